//! Tests the storage and fetch layers in a real service worker.
#![cfg(target_arch = "wasm32")]

mod fetch;
mod storage;

wasm_bindgen_test::wasm_bindgen_test_configure!(run_in_service_worker);
