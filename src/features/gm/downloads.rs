//! `GM_download`. The download manager would follow redirects unchecked, so the file is fetched like a request, into a
//! spool in the browser's blob storage, and the download manager saves that.

use super::{
    file_name::{sanitize_path, suggest_name},
    request::{self, RequestDetails, ResponseSource, TransferResult},
};
use crate::{
    domain::{Error, Millis, Result},
    host::{
        Host, HttpResponse,
        browser::downloads::{self, DownloadState, SaveOptions},
    },
    worker::{PortBlob, PortCall},
};
use futures::{
    TryStreamExt,
    future::{Either, pending, select},
};
use serde::{Deserialize, Serialize};
use std::pin::pin;

const POLL_INTERVAL_MS: Millis = 50;
const PROGRESS_INTERVAL_MS: Millis = 100;
/// After the page has closed, only this timeout can end a stalled download.
const IDLE_TIMEOUT_MS: Millis = 300_000;

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ScriptDownload"))]
#[serde(rename_all = "camelCase")]
pub struct DownloadRequest {
    request: RequestDetails,
    /// See [`RequestDetails::blob`].
    #[cfg_attr(not(target_arch = "wasm32"), ts(skip))]
    blob: Option<PortBlob>,
    /// A path under the downloads directory, or empty for the name that the response suggests.
    name: String,
    save_as: bool,
    conflict_action: String,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct DownloadProgress {
    loaded: u64,
    total: u64,
}

/// Dropping it frees the spool, and cancels the browser's download if that is incomplete.
struct DownloadSpool<'a> {
    call: &'a PortCall,
    id: String,
    download_id: Option<i64>,
    is_complete: bool,
}

impl Drop for DownloadSpool<'_> {
    fn drop(&mut self) {
        let core = &self.call.core;
        downloads::discard_spool(&core.host, &self.id).spawn();
        let Some(download_id) = self.download_id.take() else { return };
        if !self.is_complete {
            downloads::cancel_download(&core.host, download_id)
                .spawn_ignoring_failure("The download may have ended already.");
        }
        // The worker's downloads appear in the download history of normal windows.
        if self.call.caller.is_private() {
            downloads::erase_download(&core.host, download_id).spawn();
        }
    }
}

pub async fn download_file(
    call: &PortCall,
    DownloadRequest { request, blob, name, save_as, conflict_action }: DownloadRequest,
) -> Result<TransferResult> {
    if request.url.is_empty() {
        return Err(Error::invalid("The download has no \"url\"."));
    }
    let options = SaveOptions { filename: &name, save_as, conflict_action: &conflict_action };
    let transfer = async {
        let timeout = request.timeout;
        // The timeout starts after any permission prompt.
        let source = ResponseSource::resolve(call, RequestDetails { blob, ..request }).await?;
        request::run_with_timeout(call, timeout, save_response(call, source, options)).await
    };
    match select(pin!(wait_for_abort(call)), pin!(transfer)).await {
        Either::Left(_) => Err(Error::cancelled()),
        Either::Right((result, _)) => result,
    }
}

/// A download continues after its page closes, so only the script's `abort` call cancels it.
async fn wait_for_abort(call: &PortCall) {
    call.abort_signal.wait_for_abort().await;
    if call.client.close_signal.is_aborted() {
        pending().await
    }
}

async fn save_response(call: &PortCall, source: ResponseSource, options: SaveOptions<'_>) -> Result<()> {
    let host = &call.core.host;
    let response = with_idle_timeout(host, source.open(call)).await?;
    if !response.is_ok() {
        return Err(Error::api(format!("The download failed with HTTP status {}.", response.status)));
    }
    let mut path = sanitize_path(options.filename);
    if path.is_empty() {
        let header = response.get_header("content-disposition").unwrap_or_default();
        path = suggest_name(downloads::read_disposition_name(host, header).await?, &response.url);
    }
    // From a more specific type, Chromium derives an extension that replaces the name's.
    let has_extension = path.rsplit('/').next().is_some_and(|name| name.contains('.'));
    let mime_type =
        response.get_header("content-type").filter(|_| !has_extension).unwrap_or("application/octet-stream");

    let mut spool = DownloadSpool { call, id: host.generate_random_id(), download_id: None, is_complete: false };
    downloads::open_spool(host, &spool.id, mime_type).await?;
    spool.write_body(response).await?;
    let download_id = downloads::save_spool(host, &spool.id, &SaveOptions { filename: &path, ..options }).await?;
    spool.download_id = Some(download_id);
    wait_until_saved(host, download_id).await?;
    spool.is_complete = true;
    Ok(())
}

impl DownloadSpool<'_> {
    async fn write_body(&self, mut response: HttpResponse) -> Result<()> {
        let host = &self.call.core.host;
        let mut progress = DownloadProgress { loaded: 0, total: request::get_body_size(&response) };
        let mut next_report_time = 0;
        while let Some(bytes) = with_idle_timeout(host, response.body.try_next()).await? {
            downloads::write_spool(host, &self.id, &bytes).await?;
            progress.loaded += bytes.len() as u64;
            if host.now() >= next_report_time {
                next_report_time = host.now() + PROGRESS_INTERVAL_MS;
                self.call.emit_event(&progress);
            }
        }
        self.call.emit_event(&DownloadProgress { total: progress.loaded, ..progress });
        Ok(())
    }
}

async fn with_idle_timeout<T>(host: &Host, read: impl Future<Output = Result<T>>) -> Result<T> {
    let create_timeout_error =
        || Error::api(format!("The server sent nothing for {} seconds.", IDLE_TIMEOUT_MS / 1000));
    host.with_timeout(IDLE_TIMEOUT_MS, read).await.ok_or_else(create_timeout_error)?
}

async fn wait_until_saved(host: &Host, download_id: i64) -> Result<()> {
    loop {
        let item = downloads::find_download(host, download_id).await?.pop();
        let error = item.as_ref().and_then(|item| item.error.as_deref()).unwrap_or("erased");
        match item.as_ref().map(|item| item.state) {
            Some(DownloadState::Complete) => return Ok(()),
            Some(DownloadState::InProgress) => host.runtime.sleep(POLL_INTERVAL_MS).await,
            _ => return Err(Error::api(format!("The download failed: {error}."))),
        }
    }
}
