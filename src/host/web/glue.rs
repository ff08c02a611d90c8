//! Bindings to the functions that the service worker's JavaScript provides.

use super::get_exception_message;
use crate::{
    domain::{Error, Result, json},
    host::{Browser, Matchers},
};
use async_trait::async_trait;
use js_sys::{Array, Uint8Array};
use serde::Serialize;
use serde_json::Value;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const TYPESCRIPT_DECLARATIONS: &str = "
export interface Glue {
  call(name: string, args: unknown[]): Promise<string>;
  regex(source: string, flags: string, text: string): boolean;
  validate(schema: string, value: string): string[];
}
export interface JsPort {
  post(text: string): void;
  postBytes(id: number, bytes: Uint8Array): void;
  postBlob(id: number, bytes: Uint8Array<ArrayBuffer>): void;
}
";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Glue")]
    pub type Glue;

    #[wasm_bindgen(method, catch, js_name = call)]
    async fn call_js(this: &Glue, name: &str, arguments: JsValue) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, catch, js_name = regex)]
    fn regex_js(this: &Glue, source: &str, flags: &str, text: &str) -> Result<bool, JsValue>;

    #[wasm_bindgen(method, catch)]
    fn validate(this: &Glue, schema: &str, value: &str) -> Result<Vec<String>, JsValue>;

    #[wasm_bindgen(typescript_type = "JsPort")]
    pub type JsPort;

    #[wasm_bindgen(method, js_name = post)]
    pub fn post_js(this: &JsPort, text: &str);

    #[wasm_bindgen(method, js_name = postBytes)]
    pub fn post_bytes_js(this: &JsPort, id: u32, bytes: &[u8]);

    #[wasm_bindgen(method, js_name = postBlob)]
    pub fn post_blob_js(this: &JsPort, id: u32, bytes: &[u8]);
}

impl Glue {
    async fn call_function(&self, name: &str, arguments: Value, bytes: Option<&[u8]>) -> Result<String> {
        let to_api_error = |exception: JsValue| {
            Error::api(format!("The browser call {name} failed: {}", get_exception_message(&exception)))
        };
        let arguments =
            arguments.serialize(&Serializer::json_compatible()).map_err(|error| to_api_error(error.into()))?;
        if let Some(bytes) = bytes {
            arguments.unchecked_ref::<Array>().push(&Uint8Array::from(bytes));
        }
        Ok(self.call_js(name, arguments).await.map_err(to_api_error)?.as_string().unwrap_or_default())
    }
}

#[async_trait(?Send)]
impl Browser for Glue {
    async fn call(&self, name: &str, arguments: Value) -> Result<String> {
        self.call_function(name, arguments, None).await
    }

    async fn call_with_bytes(&self, name: &str, arguments: Value, bytes: &[u8]) -> Result<String> {
        self.call_function(name, arguments, Some(bytes)).await
    }
}

impl Matchers for Glue {
    fn test_regex(&self, source: &str, flags: &str, text: &str) -> Option<bool> {
        self.regex_js(source, flags, text).ok()
    }

    fn validate_schema(&self, schema: &Value, value: &Value) -> Result<Vec<String>> {
        let violations = self.validate(&json::to_string(schema), &json::to_string(value));
        violations.map_err(|exception| Error::invalid(get_exception_message(&exception)))
    }
}
