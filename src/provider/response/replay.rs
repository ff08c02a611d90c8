//! Records the position of a response's signed and opaque parts among its text and tool calls.
//!
//! The layout is stored as [`ReasoningReplay::data`], an array of steps that reference the message instead of copying it:
//! `{"kept": part}`, `{"textEnd": offset, "fields": {..}}` and `{"call": index, "fields": {..}}`.

use crate::domain::ReasoningReplay;
use crate::provider::config::endpoint::Endpoint;
use serde_json::{Value, json};

/// Identifies one model at one origin, which is the scope of a signature. The result is stored in
/// `ReasoningReplay::source`, so the variants of `ApiFormat` must keep their names.
pub fn get_source_id(endpoint: &Endpoint) -> String {
    format!("{:?} {} {}", endpoint.api_format, endpoint.get_origin(), endpoint.model.api_model_name)
}

/// Whether `replay` is valid only after the exact history that produced it. Item ids and the name of a reasoning field
/// are valid after any history.
pub fn is_signed(replay: &ReasoningReplay) -> bool {
    replay.data.as_array().into_iter().flatten().any(|step| match step.get("kept") {
        Some(part) => part["field"].is_null(),
        None => !step["fields"]["signature"].is_null() || !step["fields"]["extra_content"].is_null(),
    })
}

/// Sets `is_chain_start`, also for a response that has no replay data of its own.
pub fn mark_chain_start(replay: &mut Option<ReasoningReplay>, endpoint: &Endpoint) {
    let data = replay.take().map(|replay| replay.data).unwrap_or_default();
    *replay = Some(ReasoningReplay { source: get_source_id(endpoint), data, is_chain_start: true });
}

#[derive(Default)]
pub struct ReplayRecorder {
    steps: Vec<Value>,
    text_end: usize,
    /// For each tool call, its index in `steps`.
    call_step_indexes: Vec<usize>,
    has_provider_data: bool,
}

/// `text_end` is the length in bytes of the text received so far.
impl ReplayRecorder {
    pub fn record_opaque_part(&mut self, text_end: usize, part: Value) {
        self.close_text_run(text_end);
        self.steps.push(json!({ "kept": part }));
        self.has_provider_data = true;
    }

    pub fn record_call(&mut self, text_end: usize) {
        self.close_text_run(text_end);
        self.steps.push(json!({ "call": self.call_step_indexes.len() }));
        self.call_step_indexes.push(self.steps.len() - 1);
    }

    pub fn set_call_metadata(&mut self, index: usize, metadata: Value) {
        self.steps[self.call_step_indexes[index]]["fields"] = metadata;
        self.has_provider_data = true;
    }

    pub fn record_text_metadata(&mut self, text_end: usize, metadata: Value) {
        self.steps.push(json!({ "textEnd": text_end, "fields": metadata }));
        self.text_end = text_end;
        self.has_provider_data = true;
    }

    fn close_text_run(&mut self, text_end: usize) {
        if text_end > self.text_end {
            self.steps.push(json!({ "textEnd": text_end }));
            self.text_end = text_end;
        }
    }

    pub fn finish(self, source: String) -> Option<ReasoningReplay> {
        self.has_provider_data.then(|| ReasoningReplay { source, data: self.steps.into(), is_chain_start: false })
    }
}

/// `metadata` is null if the provider attached nothing.
pub enum ReplayStep<'a> {
    Opaque(&'a Value),
    Text { text: &'a str, metadata: &'a Value },
    ToolCall { index: usize, metadata: &'a Value },
}

/// Returns all of `text` and every tool call exactly once and in order, even if `layout` is missing or outdated.
pub fn resolve_steps<'a>(layout: Option<&'a Value>, text: &'a str, call_count: usize) -> Vec<ReplayStep<'a>> {
    let (mut steps, mut text_start, mut next_call_index) = (Vec::new(), 0, 0);
    for step in layout.and_then(Value::as_array).into_iter().flatten() {
        let metadata = &step["fields"];
        if let Some(part) = step.get("kept") {
            steps.push(ReplayStep::Opaque(part));
        } else if let Some(end) = step["textEnd"].as_u64() {
            let end = text.floor_char_boundary(end as usize).max(text_start);
            steps.push(ReplayStep::Text { text: &text[text_start..end], metadata });
            text_start = end;
        } else if next_call_index < call_count {
            steps.push(ReplayStep::ToolCall { index: next_call_index, metadata });
            next_call_index += 1;
        }
    }
    if text_start < text.len() {
        steps.push(ReplayStep::Text { text: &text[text_start..], metadata: &Value::Null });
    }
    steps.extend((next_call_index..call_count).map(|index| ReplayStep::ToolCall { index, metadata: &Value::Null }));
    steps
}
