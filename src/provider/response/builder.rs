//! The events that every stream parser emits, and the builder that accumulates them into a response.

use super::{PayloadError, replay::ReplayRecorder, think_tags::ThinkTagParser};
use crate::domain::{Error, StopReason, TokenUsage, ToolCall, json};
use crate::provider::{Media, ModelResponse};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub enum StreamEvent<'a> {
    Text(&'a str),
    Thinking(&'a str),
    /// A fragment of a tool call. Any field may be empty. `provider_index` is the provider's index for the call.
    CallDelta {
        provider_index: Option<u64>,
        id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    /// Starts a tool call, without matching it to previous fragments.
    NewCall {
        provider_index: Option<u64>,
        id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    /// Replaces the arguments of the last updated tool call.
    CompleteArguments(&'a str),
    Media(Media),
    /// Cumulative counts. A zero keeps the previous count.
    Usage(TokenUsage),
    /// A part that must be replayed to the model unmodified.
    Opaque(Value),
    /// Fields to replay with the text since the previous part.
    TextMetadata(Value),
    /// Fields to replay with the last updated tool call.
    CallMetadata(Value),
    /// The response is complete, though usage may follow.
    Stop(StopReason),
    Done,
}

impl StreamEvent<'_> {
    pub fn decode_media(mime_type: &str, base64: &str) -> Result<Self, PayloadError> {
        let create_error =
            |_| PayloadError::Failed(Error::api("The model's image or file arrived damaged. Try again.").into());
        Ok(Self::Media(Media {
            mime_type: mime_type.into(),
            name: String::new(),
            bytes: BASE64_STANDARD.decode(base64).map_err(create_error)?,
        }))
    }
}

pub struct ResponseBuilder<'a> {
    response: &'a mut ModelResponse,
    think_tags: ThinkTagParser,
    replay_recorder: ReplayRecorder,
    indexes_by_provider_index: BTreeMap<u64, usize>,
    indexes_by_id: BTreeMap<String, usize>,
    /// The index of the last updated tool call.
    last_call_index: Option<usize>,
    has_stop_reason: bool,
    is_done: bool,
}

impl<'a> ResponseBuilder<'a> {
    pub fn new(response: &'a mut ModelResponse) -> Self {
        let (think_tags, replay_recorder, indexes_by_provider_index, indexes_by_id) = Default::default();
        Self {
            response,
            think_tags,
            replay_recorder,
            indexes_by_provider_index,
            indexes_by_id,
            last_call_index: None,
            has_stop_reason: false,
            is_done: false,
        }
    }

    pub fn get_response(&self) -> &ModelResponse {
        self.response
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    pub fn is_complete(&self) -> bool {
        self.has_stop_reason || self.is_done
    }

    pub fn has_provider_index(&self, provider_index: Option<u64>) -> bool {
        provider_index.is_some_and(|key| self.indexes_by_provider_index.contains_key(&key))
    }

    pub fn apply(&mut self, event: StreamEvent) {
        match event {
            StreamEvent::Text(delta) => self.think_tags.push(delta, self.response),
            StreamEvent::Thinking(delta) => self.response.thinking.push_str(delta),
            StreamEvent::CallDelta { provider_index, id, name, arguments } => {
                match self.find_call(provider_index, id, name, arguments) {
                    Some(index) => self.extend_call(index, provider_index, id, name, arguments),
                    None if id.is_empty() && name.is_empty() && arguments.is_empty() => {}
                    None => self.apply(StreamEvent::NewCall { provider_index, id, name, arguments }),
                }
            }
            StreamEvent::NewCall { provider_index, id, name, arguments } => {
                self.replay_recorder.record_call(self.response.text.len());
                self.response.tool_calls.push(ToolCall::default());
                self.extend_call(self.response.tool_calls.len() - 1, provider_index, id, name, arguments);
            }
            StreamEvent::CompleteArguments(arguments) => {
                if let Some(index) = self.last_call_index.filter(|_| !arguments.is_empty()) {
                    arguments.clone_into(&mut self.response.tool_calls[index].arguments);
                }
            }
            StreamEvent::Media(media) => {
                let name = format!("generated-{}.{}", self.response.media.len() + 1, media.get_extension());
                self.response.media.push(Media { name, ..media });
            }
            StreamEvent::Usage(latest) if latest == TokenUsage::default() => {}
            StreamEvent::Usage(latest) => {
                let usage = self.response.usage.get_or_insert_default();
                let update_count =
                    |current: &mut u64, latest: u64| *current = if latest == 0 { *current } else { latest };
                update_count(&mut usage.input_tokens, latest.input_tokens);
                update_count(&mut usage.output_tokens, latest.output_tokens);
                update_count(&mut usage.cache_read_input_tokens, latest.cache_read_input_tokens);
                update_count(&mut usage.cache_creation_input_tokens, latest.cache_creation_input_tokens);
            }
            StreamEvent::Opaque(part) => self.replay_recorder.record_opaque_part(self.response.text.len(), part),
            StreamEvent::TextMetadata(metadata) => {
                self.replay_recorder.record_text_metadata(self.response.text.len(), metadata)
            }
            StreamEvent::CallMetadata(metadata) => {
                if let Some(index) = self.last_call_index {
                    self.replay_recorder.set_call_metadata(index, metadata);
                }
            }
            StreamEvent::Stop(reason) => {
                // `StopReason::Stop` does not overwrite a more specific reason.
                if reason != StopReason::Stop {
                    self.response.stop_reason = reason;
                }
                self.has_stop_reason = true;
            }
            StreamEvent::Done => self.is_done = true,
        }
    }

    fn find_call(&self, provider_index: Option<u64>, id: &str, name: &str, arguments: &str) -> Option<usize> {
        let current_index =
            provider_index.map_or(self.last_call_index, |key| self.indexes_by_provider_index.get(&key).copied());
        let Some(index) = current_index else {
            // With an unknown `provider_index`, only a fragment without a name can continue a call.
            return self.indexes_by_id.get(id).copied().filter(|_| name.is_empty());
        };
        let call = &self.response.tool_calls[index];
        let has_different_id = !id.is_empty() && !call.id.is_empty() && id != call.id;
        if has_different_id {
            // Gateways reuse index 0 for every call, and some servers generate a new id for every fragment.
            let continued_index = (name.is_empty() && !arguments.is_empty()).then_some(index);
            return self.indexes_by_id.get(id).copied().or(continued_index);
        }
        // Some servers repeat the name with the arguments that replace a placeholder.
        if name == call.name
            && (provider_index.is_some() || !call.id.is_empty())
            && is_placeholder(&call.arguments)
            && !is_placeholder(arguments)
        {
            return Some(index);
        }
        // Without a distinguishing index or id, a name after complete arguments starts a new call.
        let starts_new_call = id.is_empty()
            && !name.is_empty()
            && call.arguments.ends_with('}')
            && (provider_index.is_none() || arguments.starts_with('{'))
            && json::parse_value(&call.arguments).is_ok();
        (!starts_new_call).then_some(index)
    }

    fn extend_call(&mut self, index: usize, provider_index: Option<u64>, id: &str, name: &str, arguments: &str) {
        let call = &mut self.response.tool_calls[index];
        if call.id.is_empty() && !id.is_empty() {
            call.id = id.into();
            self.indexes_by_id.insert(id.into(), index);
        }
        // Some servers repeat the name in every fragment, and a few split it across fragments.
        if call.name != name && (call.name.is_empty() || call.arguments.is_empty()) {
            call.name.push_str(name);
        }
        append_arguments(&mut call.arguments, arguments);
        self.indexes_by_provider_index.extend(provider_index.map(|key| (key, index)));
        self.last_call_index = Some(index);
    }

    /// `source` is `None` if the stream was interrupted, as its signatures may then lack the parts that they sign.
    /// `id_salt` makes the ids that are generated for tool calls unique.
    pub fn finish(mut self, source: Option<String>, id_salt: &str) {
        self.think_tags.flush(self.response);
        let response = self.response;
        let is_complete = source.is_some() && response.stop_reason != StopReason::Length;
        let mut used_ids = BTreeSet::new();
        for (index, call) in response.tool_calls.iter_mut().enumerate() {
            if call.id.is_empty() || !used_ids.insert(call.id.clone()) {
                call.id = format!("call_{id_salt}{index}");
            }
            if is_complete && matches!(call.arguments.trim(), "" | "null") {
                call.arguments = "{}".into();
            }
        }
        if response.stop_reason == StopReason::Stop && !response.tool_calls.is_empty() {
            response.stop_reason = StopReason::ToolCalls;
        }
        response.replay = source.and_then(|source| self.replay_recorder.finish(source));
    }
}

/// Some servers send a placeholder before a call's arguments, and some send one, or the arguments again, after them.
fn append_arguments(arguments: &mut String, fragment: &str) {
    if is_placeholder(arguments) && !fragment.trim().is_empty() {
        arguments.clear();
    }
    let is_redundant = arguments.ends_with('}')
        && (is_placeholder(fragment) || fragment == arguments)
        && json::parse_value(arguments).is_ok();
    if !is_redundant {
        arguments.push_str(fragment);
    }
}

fn is_placeholder(arguments: &str) -> bool {
    arguments.len() <= 8 && matches!(arguments.trim(), "{}" | "{ }" | "null")
}
