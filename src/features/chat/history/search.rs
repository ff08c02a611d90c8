//! Full-text search by scanning the messages. An index would add a write to every turn.
//!
//! Words match as substrings, so languages without spaces need no tokenizer.

use super::{HistoryEntry, plain_text::extract_text};
use crate::{
    agent::{ConversationHeader, MESSAGES},
    dlp::PlaceholderMap,
    domain::{Result, text},
    features::chat::{ConversationRef, session::ConversationSession},
    store::{Store, to_sortable_key_part},
    worker::PortCall,
};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// With `MESSAGE_BATCH_SIZE`, this bounds memory use independently of the size of the history.
const MAX_CONCURRENT_READS: usize = 8;
const MESSAGE_BATCH_SIZE: u32 = 32;

const SNIPPET_PREFIX_CHARS: usize = 24;
const SNIPPET_SUFFIX_CHARS: usize = 120;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SearchSnippet {
    #[serde(rename = "before")]
    prefix: String,
    #[serde(rename = "found")]
    matched_text: String,
    #[serde(rename = "after")]
    suffix: String,
}

/// Returns the first `limit` conversations of `headers` that contain every word of `query`.
pub async fn search_conversations(
    store: &Store,
    headers: &[ConversationHeader],
    query: &str,
    limit: usize,
) -> Result<Vec<HistoryEntry>> {
    let query = normalize_text(query);
    let words: Vec<_> = query.split_whitespace().collect();
    let mut results =
        stream::iter(headers).map(|header| match_conversation(store, header, &words)).buffered(MAX_CONCURRENT_READS);
    let mut entries = Vec::new();
    while entries.len() < limit
        && let Some(result) = results.next().await
    {
        entries.extend(result?);
    }
    Ok(entries)
}

async fn match_conversation(
    store: &Store,
    header: &ConversationHeader,
    words: &[&str],
) -> Result<Option<HistoryEntry>> {
    let title = normalize_text(&header.title);
    let mut unmatched_words: Vec<_> = words.iter().filter(|word| !title.contains(**word)).collect();
    let (mut placeholders, mut snippet) = (PlaceholderMap::default(), None);
    let mut batch_starts = (0..header.message_count as u64).step_by(MESSAGE_BATCH_SIZE as usize);
    while !unmatched_words.is_empty() {
        let Some(start) = batch_starts.next() else { return Ok(None) };
        let key = [&*header.owner_id, &header.id];
        for message in store.list_from(MESSAGES, &key, &to_sortable_key_part(start), Some(MESSAGE_BATCH_SIZE)).await? {
            placeholders.extend(&message.secrets);
            let text = extract_text(&message, &placeholders);
            let normalized_text = normalize_text(&text);
            unmatched_words.retain(|word| {
                let Some(offset) = normalized_text.find(**word) else { return true };
                snippet.get_or_insert_with(|| {
                    SearchSnippet::from_match(&text, normalized_text[..offset].chars().count(), word.chars().count())
                });
                false
            });
        }
    }
    Ok(Some(HistoryEntry::from_header(header, snippet)))
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct MatchRequest {
    conversation: ConversationRef,
    query: String,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct MessageMatch {
    message_id: String,
    /// The number of messages before it on its branch.
    index: usize,
    is_on_current_branch: bool,
}

/// Returns the earliest of the messages that contain the most words of `query`, preferring the current branch.
pub async fn find_match(call: PortCall, request: MatchRequest) -> Result<Option<MessageMatch>> {
    let transcript = ConversationSession::new(&call, request.conversation).open_transcript().await?;
    let transcript = transcript.borrow();
    let query = normalize_text(&request.query);
    let ranked = transcript.messages().iter().map(|message| {
        let text = normalize_text(&extract_text(message, &transcript.placeholders));
        let word_count = query.split_whitespace().filter(|word| text.contains(word)).count();
        let is_current = transcript.branch().binary_search_by_key(&message.index, |other| other.index).is_ok();
        (word_count, is_current, Reverse(message.index))
    });
    let Some((1.., is_on_current_branch, Reverse(index))) = ranked.max() else { return Ok(None) };
    Ok(Some(MessageMatch {
        message_id: transcript.messages()[index].id.clone(),
        index: transcript.get_path_to(Some(index)).len() - 1,
        is_on_current_branch,
    }))
}

/// Folds case and full-width forms, one character to one, so that character offsets are valid in `text` too.
fn normalize_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let normalize_char = |character: char| match text::to_half_width(character).unwrap_or(character) {
        'ς' => 'σ',
        character => character.to_lowercase().next().unwrap_or(character),
    };
    text.chars().map(normalize_char).collect()
}

impl SearchSnippet {
    /// `start` and `length` are in characters.
    fn from_match(text: &str, start: usize, length: usize) -> Self {
        let skipped_count = start.saturating_sub(SNIPPET_PREFIX_CHARS);
        let mut characters = text.chars().skip(skipped_count);
        let mut take_chars = |count| characters.by_ref().take(count).collect::<String>();
        let prefix = format!("{}{}", if skipped_count > 0 { "…" } else { "" }, take_chars(start - skipped_count));
        Self { prefix, matched_text: take_chars(length), suffix: take_chars(SNIPPET_SUFFIX_CHARS) }
    }
}
