//! The offscreen document, which does the work that needs a DOM or a large JavaScript library.

use super::call::call_for_result;
use crate::{
    domain::{Error, Result},
    host::Host,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum OffscreenResponse<T> {
    Result(T),
    Error(String),
}

#[derive(Clone, Copy)]
pub enum DocumentParser {
    /// The input must be UTF-8.
    Html,
    Pdf,
    Docx,
    Spreadsheet,
}

#[derive(Default, Deserialize)]
pub struct ParsedDocument {
    pub title: String,
    pub markdown: String,
}

#[derive(Deserialize)]
pub struct SearchResult {
    pub title: String,
    pub url: String,
    pub snippet: String,
}

/// Converts `bytes` to Markdown. Relative links are resolved against `url`.
pub async fn parse_document(host: &Host, parser: DocumentParser, bytes: &[u8], url: &str) -> Result<ParsedDocument> {
    let function = match parser {
        DocumentParser::Html => "readHtml",
        DocumentParser::Pdf => "readPdf",
        DocumentParser::Docx => "readDocx",
        DocumentParser::Spreadsheet => "readSpreadsheet",
    };
    call_function(host, function, json!({ "base64": BASE64_STANDARD.encode(bytes), "url": url })).await
}

/// Extracts the results from a page of DuckDuckGo's HTML search.
pub async fn parse_duckduckgo_page(host: &Host, html: &str) -> Result<Vec<SearchResult>> {
    call_function(host, "readDuckDuckGo", json!({ "html": html })).await
}

pub async fn write_clipboard(host: &Host, text: &str, mime_type: &str) -> Result<()> {
    call_function(host, "writeClipboard", json!({ "text": text, "mimeType": mime_type })).await
}

/// Runs `code` as the body of an async function in a sandboxed frame, and returns its return value.
pub async fn run_in_sandbox(host: &Host, code: &str) -> Result<Value> {
    call_function(host, "runInSandbox", json!({ "code": code })).await
}

/// Translates a message of the core. The catalogue is here so that the worker does not load it at each start.
pub async fn translate_to_chinese(host: &Host, message: &str) -> Result<String> {
    call_function(host, "translateToChinese", message.into()).await
}

async fn call_function<T: DeserializeOwned>(host: &Host, function: &str, params: Value) -> Result<T> {
    match call_for_result(host, "margay.callOffscreen", Value::Array(vec![function.into(), params])).await? {
        OffscreenResponse::Result(result) => Ok(result),
        OffscreenResponse::Error(reason) => Err(Error::invalid(reason)),
    }
}
