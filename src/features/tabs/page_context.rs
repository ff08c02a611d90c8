//! Reads the active tab's content as context for the chat.

use super::TabInfo;
use crate::{
    domain::{Error, Millis, PageContext, PagePart, Result},
    host::browser::{
        page,
        tabs::{self, TabFilter},
    },
    worker::PortCall,
};
use serde::Deserialize;

/// A page that is frozen or has an open dialog runs no script.
const READ_TIMEOUT_MS: Millis = 5000;

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PageRequest {
    window_id: i64,
    part: PagePart,
    /// If the active tab is the caller's, reads the most recently used web page instead.
    #[serde(rename = "orLastUsed")]
    fall_back_to_last_used: bool,
}

pub async fn read_page_context(
    call: PortCall,
    PageRequest { window_id, part, fall_back_to_last_used }: PageRequest,
) -> Result<PageContext> {
    let host = &call.core.host;
    let tabs = tabs::list_tabs(host, &TabFilter { window_id: Some(window_id), ..TabFilter::default() }).await?;
    // The browser omits the URL of a tab that the extension has no host permission for.
    let is_readable = |tab: &&TabInfo| ["http:", "https:", "file:"].iter().any(|scheme| tab.url.starts_with(scheme));
    let tab = match tabs.iter().find(|tab| tab.active) {
        Some(active_tab) if fall_back_to_last_used && is_caller_tab(&call, active_tab) => {
            tabs.iter().filter(is_readable).max_by(|a, b| a.last_accessed.total_cmp(&b.last_accessed))
        }
        active => active.filter(is_readable),
    };
    let tab = tab.ok_or_else(|| Error::not_found("There is no web page to read here. Open one in this window."))?;
    let create_read_error = |reason: &str| Error::api(format!("\"{}\" could not be read: {reason}", tab.title));
    let text = host.with_timeout(READ_TIMEOUT_MS, page::read_text(host, tab.id, part)).await;
    let text = text.ok_or_else(|| create_read_error("it is not responding. Close any dialog on it, or reload it."))?;
    let text = text.map_err(|error| create_read_error(&error.message))?;
    Ok(PageContext { part, title: tab.title.clone(), url: tab.url.clone(), text })
}

fn is_caller_tab(call: &PortCall, tab: &TabInfo) -> bool {
    call.caller.sender.tab.as_ref().is_some_and(|caller_tab| caller_tab.id == tab.id)
}
