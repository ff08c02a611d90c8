//! `extension/src/background/redirects.ts`, which reads through `chrome.webRequest` what `fetch` hides of a response.

use super::{
    BrowserCall,
    call::{call_for_effect, call_for_result},
};
use crate::host::Host;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
pub struct WatchedResponse {
    pub status: u16,
    /// Names are in lowercase.
    pub headers: Vec<(String, String)>,
}

/// Records the response to the extension's next request for `url`.
pub fn watch_response(host: &Host, watch_id: &str, url: &str) -> BrowserCall<()> {
    call_for_effect(host, "margay.watchResponse", json!([watch_id, url]))
}

/// The event can arrive after `fetch` has resolved. With `is_required`, the timeout for it is longer.
pub fn get_watched_response(host: &Host, watch_id: &str, is_required: bool) -> BrowserCall<Option<WatchedResponse>> {
    call_for_result(host, "margay.getWatchedResponse", json!([watch_id, is_required]))
}

pub fn unwatch_response(host: &Host, watch_id: &str) -> BrowserCall<()> {
    call_for_effect(host, "margay.unwatchResponse", json!([watch_id]))
}
