//! `chrome.downloads`, and the spools of `extension/src/background/downloads.ts`, which collect a download in a Blob.

use super::{
    BrowserCall,
    call::{call_for_effect, call_for_result},
};
use crate::{domain::Result, host::Host};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SaveOptions<'a> {
    /// Relative to the downloads directory.
    pub filename: &'a str,
    pub save_as: bool,
    /// `uniquify`, `overwrite` or `prompt`, as the script gave it. The browser validates it.
    pub conflict_action: &'a str,
}

#[derive(Deserialize)]
pub struct DownloadItem {
    pub state: DownloadState,
    /// Why it was interrupted, such as `USER_CANCELED`.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DownloadState {
    InProgress,
    Complete,
    #[serde(other)]
    Interrupted,
}

/// Returns no item if the download was erased.
pub fn find_download(host: &Host, download_id: i64) -> BrowserCall<Vec<DownloadItem>> {
    call_for_result(host, "downloads.search", json!([{ "id": download_id }]))
}

pub fn cancel_download(host: &Host, download_id: i64) -> BrowserCall<()> {
    call_for_effect(host, "downloads.cancel", json!([download_id]))
}

/// Removes the download from the browser's history, and leaves its file.
pub fn erase_download(host: &Host, download_id: i64) -> BrowserCall<()> {
    call_for_effect(host, "downloads.erase", json!([{ "id": download_id }]))
}

/// Returns the file name in the value of a `Content-Disposition` header.
pub fn read_disposition_name(host: &Host, header: &str) -> BrowserCall<Option<String>> {
    call_for_result(host, "margay.readDispositionName", json!([header]))
}

pub fn open_spool(host: &Host, spool_id: &str, mime_type: &str) -> BrowserCall<()> {
    call_for_effect(host, "margay.openSpool", json!([spool_id, mime_type]))
}

pub async fn write_spool(host: &Host, spool_id: &str, bytes: &[u8]) -> Result<()> {
    host.browser.call_with_bytes("margay.writeSpool", json!([spool_id]), bytes).await.map(drop)
}

/// Starts the browser's download of the spool, and returns the download's id.
pub fn save_spool(host: &Host, spool_id: &str, options: &SaveOptions) -> BrowserCall<i64> {
    call_for_result(host, "margay.saveSpool", json!([spool_id, options]))
}

pub fn discard_spool(host: &Host, spool_id: &str) -> BrowserCall<()> {
    call_for_effect(host, "margay.discardSpool", json!([spool_id]))
}
