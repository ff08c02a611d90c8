//! Lists, searches and exports the stored conversations of all owners, for the extension's pages.

mod export;
mod plain_text;
mod search;

pub use export::export_conversation;
pub use search::find_match;

use super::{ConversationRef, active_turn::ActiveTurn, session::ConversationSession};
use crate::{
    agent::{ConversationHeader, HEADERS},
    domain::{Millis, Result},
    worker::{PortCall, USER_OWNER_ID},
};
use search::SearchSnippet;
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, collections::BTreeMap};

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
pub struct HistoryRequest {
    /// A script's id, or "owner" for the user. `None` selects all conversations.
    owner: Option<String>,
    /// Words that must all occur in a conversation's title or messages.
    query: Option<String>,
    limit: usize,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct HistoryPage {
    /// Sorted by update time, newest first.
    entries: Vec<HistoryEntry>,
    /// Whether more than `limit` conversations match.
    #[serde(rename = "more")]
    has_more: bool,
    /// The number of conversations of each owner, regardless of the filters.
    #[serde(rename = "counts")]
    counts_by_owner: BTreeMap<String, usize>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct HistoryEntry {
    owner: String,
    id: String,
    title: String,
    #[serde(rename = "updatetime")]
    updated_at: Millis,
    message_count: usize,
    /// An excerpt around the first match. `None` if the title contains every word of the query.
    snippet: Option<SearchSnippet>,
}

impl HistoryEntry {
    fn from_header(header: &ConversationHeader, snippet: Option<SearchSnippet>) -> Self {
        Self {
            owner: header.owner_id.clone(),
            id: header.id.clone(),
            title: header.get_display_title().into(),
            updated_at: header.updated_at,
            message_count: header.message_count,
            snippet,
        }
    }
}

pub async fn list_history(call: PortCall, request: HistoryRequest) -> Result<HistoryPage> {
    let mut headers = call.core.store.list(HEADERS, &[]).await?;
    // Hides the empty conversations that the chat creates when its first input is a command or is rejected.
    headers.retain(|header| header.owner_id != USER_OWNER_ID || header.message_count > 0 || !header.title.is_empty());
    let mut counts_by_owner = BTreeMap::new();
    for header in &headers {
        *counts_by_owner.entry(header.owner_id.clone()).or_default() += 1;
    }
    headers.retain(|header| request.owner.as_ref().is_none_or(|owner| *owner == header.owner_id));
    tiny_sort::stable::sort_by_key(&mut headers, |header| Reverse(header.updated_at));
    let (query, fetch_limit) = (request.query.unwrap_or_default(), request.limit.saturating_add(1));
    let mut entries = call
        .abort_signal
        .run_until_aborted(search::search_conversations(&call.core.store, &headers, &query, fetch_limit))
        .await??;
    let has_more = entries.len() > request.limit;
    entries.truncate(request.limit);
    Ok(HistoryPage { entries, has_more, counts_by_owner })
}

/// Whether this worker is running a turn of `conversation`.
pub async fn is_turn_running(call: PortCall, conversation: ConversationRef) -> Result<bool> {
    Ok(ActiveTurn::find(&ConversationSession::new(&call, conversation)).is_some())
}
