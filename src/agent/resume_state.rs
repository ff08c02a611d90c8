//! Resumes a turn after a worker restart: tracks what the client received, and replays what it missed.

use super::{Message, MessageRole, Transcript, TurnChunk, context::pair_with_results};
use crate::domain::Attachment;
use serde::Deserialize;

/// The output of the current round that the client has received.
#[derive(Default, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", default)]
pub struct ResumeState {
    #[serde(rename = "round")]
    pub round_index: usize,
    pub content: String,
    pub thinking: String,
    /// The ids of the attachments and the completed calls.
    #[serde(rename = "finished")]
    pub completed_ids: Vec<String>,
    /// The client's recovery copy of the last assistant message. Requesting that message again could repeat its tool
    /// calls.
    #[serde(rename = "unsaved")]
    pub unsaved_message: Option<String>,
}

impl ResumeState {
    pub(super) fn has_output(&self) -> bool {
        !self.content.is_empty() || !self.thinking.is_empty()
    }

    /// Returns the stored chunks that the client has not received. A browser closes a worker's ports before it
    /// terminates the worker, which may store more of the turn in between.
    pub fn list_missed_chunks(&self, transcript: &Transcript, turn_id: &str) -> Vec<TurnChunk> {
        let (placeholders, turn_messages, empty_state) =
            (&transcript.placeholders, transcript.get_turn_messages(turn_id), Self::default());
        let assistant_messages =
            turn_messages.iter().enumerate().filter(|(_, message)| message.role == MessageRole::Assistant);
        let mut chunks = Vec::new();
        for (round_index, (index, assistant_message)) in assistant_messages.enumerate().skip(self.round_index) {
            let received = if round_index == self.round_index { self } else { &empty_state };
            let get_missed_suffix = |full_text: &str, received_prefix: &str| {
                placeholders
                    .restore(full_text)
                    .strip_prefix(received_prefix)
                    .filter(|suffix| !suffix.is_empty())
                    .map(str::to_owned)
            };
            let thinking = get_missed_suffix(&assistant_message.thinking, &received.thinking);
            let content = get_missed_suffix(&assistant_message.content.to_text(), &received.content);
            // An error message without text may only record that the previous round failed.
            if round_index > self.round_index
                && (assistant_message.error.is_none() || thinking.is_some() || content.is_some())
            {
                chunks.push(TurnChunk::NewMessage { round_index });
            }
            chunks.extend(thinking.map(TurnChunk::from_thinking));
            let restored_values = placeholders.list_restored_values(&assistant_message.content.to_text());
            chunks.extend(content.map(|content| TurnChunk::ContentDelta { content, restored_values }));
            chunks.extend(received.list_missed_blocks(assistant_message));
            for (call, result) in pair_with_results(&assistant_message.tool_calls, &turn_messages[index + 1..]) {
                let Some(result) = result.filter(|_| !received.completed_ids.contains(&call.id)) else { continue };
                chunks.extend(received.list_missed_blocks(result).chain(TurnChunk::from_tool_result(
                    placeholders,
                    call,
                    result,
                )));
            }
        }
        chunks
    }

    fn list_missed_blocks(&self, message: &Message) -> impl Iterator<Item = TurnChunk> {
        let is_new = |file: &Attachment| !self.completed_ids.contains(&file.attachment_id);
        let blocks = message.content.as_blocks().iter().filter(move |block| block.as_attachment().is_some_and(is_new));
        blocks.map(|block| TurnChunk::ContentBlock { block: block.clone() })
    }
}
