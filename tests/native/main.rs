//! Integration tests of the core through its ports, on an in-memory host with simulated time.
#![cfg(not(target_arch = "wasm32"))]

mod support;

mod access;
mod attachment_contents;
mod backup;
mod backup_reads;
mod browser_calls;
mod budgets;
mod built_in;
mod compaction;
mod conversations;
mod dom;
mod edits;
mod faults;
mod files;
mod generated_media;
mod gm;
mod gm_transfers;
mod history;
mod incomplete_replies;
mod inspector;
mod json_schema;
mod knowledge;
mod layers;
mod limits;
mod masking;
mod mcp;
mod models;
mod permissions;
mod races;
mod recovery;
mod registration;
mod request_masking;
mod resumed_streams;
mod script_errors;
mod scripts;
mod skill_calls;
mod skill_fetch;
mod skill_inputs;
mod skill_scopes;
mod tasks;
mod tools;
mod translations;
mod undo;
mod values;
