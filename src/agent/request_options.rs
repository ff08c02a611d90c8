//! The options that apply to each model request of a turn.

use super::{ResponseCache, context::estimate_tokens};
use crate::{
    domain::{GenerationOptions, ToolChoice},
    provider::{PromptEntry, PromptPart},
};
use serde::Deserialize;

#[derive(Default)]
pub struct RequestOptions {
    pub generation: GenerationOptions,
    /// Masked. They precede the history, and are never summarised.
    pub examples: Vec<ExampleMessage>,
    /// The maximum number of times that a response which does not match the response schema is sent back.
    pub repair_attempts: usize,
    pub response_cache: Option<Box<dyn ResponseCache>>,
}

/// One message of a few-shot example.
#[derive(Deserialize)]
pub struct ExampleMessage {
    pub role: ExampleRole,
    pub content: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExampleRole {
    User,
    Assistant,
}

impl RequestOptions {
    pub fn is_tool_call_forced(&self) -> bool {
        matches!(self.generation.tool_choice, Some(ToolChoice::Required | ToolChoice::Named { .. }))
    }

    pub fn get_forced_tool_name(&self) -> Option<&str> {
        if let Some(ToolChoice::Named { name }) = &self.generation.tool_choice { Some(name) } else { None }
    }

    pub(super) fn estimate_example_tokens(&self) -> usize {
        self.examples.iter().map(|example| 4 + estimate_tokens(&example.content)).sum()
    }

    /// Returns the examples, followed by `history`.
    pub(super) fn prepend_examples<'a>(&'a self, mut history: Vec<PromptEntry<'a>>) -> Vec<PromptEntry<'a>> {
        let mut entries = Vec::with_capacity(self.examples.len() + history.len());
        for ExampleMessage { role, content } in &self.examples {
            let text = content.into();
            entries.push(match role {
                ExampleRole::User => PromptEntry::User(vec![PromptPart::Text(text)]),
                ExampleRole::Assistant => PromptEntry::Assistant { text, thinking: "", tool_calls: &[], replay: None },
            });
        }
        entries.append(&mut history);
        entries
    }
}
