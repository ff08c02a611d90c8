//! Sends a response that does not match the response schema back to the model, with the validation error.

use super::{Message, Turn, structured};
use crate::{
    domain::{MessageContent, Result, StopReason, text},
    host::on_demand,
};

/// A violation can quote a large part of the schema or of the response.
const MAX_REASON_CHARS: usize = 4000;

on_demand!(
    options,
    /// Appends a repair request if the turn's last response needs one and an attempt remains. Returns whether it did.
    pub async fn request_repair<'a>(turn: &'a Turn<'a>) -> Result<bool> {
        let Some(reason) = find_repairable_mismatch(turn)? else { return Ok(false) };
        if let Some(cache) = &turn.options.response_cache {
            cache.reject_last_response();
        }
        // The validator saw the restored values, and may quote them.
        let reason = (turn.mask)(&mut turn.transcript.borrow_mut(), &reason);
        let request = format!(
            "Your reply does not match the JSON Schema: {}\nReply with only the corrected JSON.",
            text::truncate_with_ellipsis(&reason, MAX_REASON_CHARS)
        );
        turn.append_message(Message { content: MessageContent::Text(request), is_repair: true, ..Message::default() });
        // Saved before the next round streams, so that a restarted worker resumes the round that the client is in.
        turn.save_changes().await.map(|()| true)
    }
);

fn find_repairable_mismatch(turn: &Turn) -> Result<Option<String>> {
    let transcript = turn.transcript.borrow();
    let (Some(schema), Some(response)) = (turn.response_schema, transcript.branch().last()) else { return Ok(None) };
    // Another request would be truncated, refused or filtered in the same way.
    let is_complete = matches!(response.stop_reason, Some(StopReason::Stop | StopReason::Other));
    if !is_complete || turn.count_repair_requests() >= turn.options.repair_attempts {
        return Ok(None);
    }
    let masked_text = response.content.to_text();
    let text = transcript.placeholders.restore_json(&masked_text);
    Ok(structured::validate_response(&text, schema, &*turn.file_store.host.matchers)?.err())
}
