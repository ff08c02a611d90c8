//! `chrome.windows`.

use super::{
    BrowserCall,
    call::{call_for_effect, call_for_result},
    tabs::TabInfo,
};
use crate::host::Host;
use serde::Deserialize;
use serde_json::json;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WindowInfo {
    pub id: i64,
    pub incognito: bool,
    pub focused: bool,
    /// Only [`create_window`] populates it.
    pub tabs: Vec<TabInfo>,
}

/// Includes popup windows.
pub fn list_windows(host: &Host) -> BrowserCall<Vec<WindowInfo>> {
    call_for_result(host, "windows.getAll", json!([]))
}

/// Returns the windows that have a tab strip.
pub fn list_normal_windows(host: &Host) -> BrowserCall<Vec<WindowInfo>> {
    call_for_result(host, "windows.getAll", json!([{ "windowTypes": ["normal"] }]))
}

pub fn create_window(host: &Host, url: &str, is_private: bool) -> BrowserCall<WindowInfo> {
    call_for_result(host, "windows.create", json!([{ "url": url, "incognito": is_private }]))
}

pub fn create_popup(host: &Host, url: &str, width: u32, height: u32) -> BrowserCall<()> {
    call_for_effect(host, "windows.create", json!([{ "url": url, "type": "popup", "width": width, "height": height }]))
}

pub fn focus_window(host: &Host, window_id: i64) -> BrowserCall<()> {
    call_for_effect(host, "windows.update", json!([window_id, { "focused": true }]))
}
