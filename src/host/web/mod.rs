//! Implements the host traits with browser APIs.

mod blobs;
mod fetch;
mod glue;
mod records;
mod runtime;

pub use blobs::OpfsBlobStore;
pub use fetch::{FetchClient, stream_blob};
pub use glue::{Glue, JsPort};
pub use records::IndexedDbRecordStore;
pub use runtime::WebRuntime;

use wasm_bindgen::prelude::*;

/// Returns the message of a JavaScript exception.
fn get_exception_message(exception: &JsValue) -> String {
    match exception.dyn_ref::<js_sys::Error>() {
        Some(error) => error.message().into(),
        None => exception.as_string().unwrap_or_else(|| "unknown error".into()),
    }
}
