//! Margay's core. `docs/architecture.md` maps the modules and the order in which they may use each other.

// Unit tests use native-only crates, yet wasm-pack builds every test target. The WASM tests are in tests/browser.
#![cfg(not(all(test, target_arch = "wasm32")))]
// Makes `Table::new` outside `tables!` an error.
#![deny(deprecated)]

pub mod agent;
pub mod app;
pub mod dlp;
pub mod document;
pub mod domain;
pub mod features;
pub mod host;
pub mod provider;
pub mod search;
pub mod store;
pub mod userscript;
pub mod worker;
