//! The turn loop. Each step is derived from the stored messages alone, so a restarted worker resumes by running it
//! again.

use super::{
    ChatReply, ConversationStore, Message, MessageRole, RequestOptions, ResumeState, Tool, ToolCallView, Transcript,
    TurnChunk, UsageMeter, context::pair_with_results, repair, structured, tool::get_error_usage,
};
use crate::{
    domain::{Error, ErrorCode, MessageContent, Model, Result, ToolChoice, ToolStatus, json},
    host::AbortSignal,
    provider::ProviderClient,
    store::FileStore,
};
use serde_json::Value;
use std::{cell::RefCell, rc::Rc};

/// Masks sensitive values in a tool result or an attachment before it is sent to the model.
pub type MaskFunction = dyn Fn(&mut Transcript, &str) -> String;

pub struct Turn<'a> {
    pub id: &'a str,
    pub transcript: &'a RefCell<Transcript>,
    /// The conversation whose placeholders this turn uses: `transcript`, or for a sub-agent its parent's.
    pub root_transcript: &'a RefCell<Transcript>,
    pub conversation_store: &'a dyn ConversationStore,
    pub file_store: &'a FileStore,
    pub provider_client: &'a ProviderClient,
    pub meter: &'a dyn UsageMeter,
    pub model: &'a Model,
    pub system_prompt: &'a str,
    pub tools: &'a [Rc<dyn Tool>],
    /// The caller did not request the tools, so they may be omitted for a model without tool support.
    pub are_tools_optional: bool,
    /// Overrides the conversation's `max_iterations`.
    pub max_iterations: Option<u32>,
    pub response_schema: Option<&'a Value>,
    pub options: &'a RequestOptions,
    pub max_tool_result_bytes: Option<usize>,
    pub mask: &'a MaskFunction,
    /// `mask` detects new values in attachments, besides replacing the known ones.
    pub scans_all_input: bool,
    pub abort_signal: &'a AbortSignal,
    pub emit_chunk: &'a dyn Fn(TurnChunk),
}

enum TurnStep {
    RequestModel { round_index: usize },
    RunTools { round_index: usize, assistant_message: Rc<Message> },
    End,
}

impl Turn<'_> {
    /// Runs the turn on the current branch, if it is the header's `open_turn_id`. `resume_state` is set when a previous
    /// worker started it.
    pub async fn run(&self, resume_state: Option<ResumeState>) -> Result<ChatReply> {
        if self.transcript.borrow().header.open_turn_id.as_deref() != Some(self.id) {
            return self.build_reply();
        }
        match self.run_steps(resume_state).await {
            Err(error) if error.code == ErrorCode::StorageError => return Err(error),
            Err(error) => {
                let auxiliary_usage = get_error_usage(&error).unwrap_or_default();
                self.end_with_error(error, Message { auxiliary_usage, ..Message::default() });
            }
            Ok(()) => {}
        }
        self.transcript.borrow_mut().header.open_turn_id = None;
        self.transcript.borrow_mut().header.open_turn_options = None;
        self.transcript.borrow_mut().header.open_turn_schema = None;
        self.save_changes().await?;
        let reply = self.build_reply()?;
        if let Some(cache) = &self.options.response_cache {
            cache.commit_responses().await;
        }
        Ok(reply)
    }

    async fn run_steps(&self, resume_state: Option<ResumeState>) -> Result<()> {
        let max_iterations = self.max_iterations.unwrap_or(self.transcript.borrow().settings().max_iterations) as usize;
        let mut is_resumed = resume_state.is_some();
        let resume_state = resume_state.unwrap_or_default();
        let mut recovered_message = self.recover_unsaved_message(&resume_state)?;
        loop {
            match self.get_next_step() {
                TurnStep::End => {
                    if self.options.repair_attempts == 0 || !repair::request_repair(self).await? {
                        return Ok(());
                    }
                }
                TurnStep::RunTools { .. } if matches!(self.options.generation.tool_choice, Some(ToolChoice::None)) => {
                    return Err(Error::api("The model called a tool although toolChoice is \"none\". Try again."));
                }
                TurnStep::RunTools { round_index, .. }
                    if round_index >= max_iterations.saturating_add(self.count_repair_requests()) =>
                {
                    return Err(create_max_iterations_error(max_iterations));
                }
                TurnStep::RunTools { assistant_message, round_index } => {
                    self.run_tools(&assistant_message, round_index, is_resumed).await?
                }
                // A response streams while the previous step is still being saved, so the interruption may come after
                // that step.
                TurnStep::RequestModel { round_index } => match recovered_message.take() {
                    Some(assistant_message) => drop(self.append_message(assistant_message)),
                    None if resume_state.round_index == round_index && resume_state.has_output() => {
                        self.end_interrupted(&resume_state)
                    }
                    None => self.run_model_round(round_index).await?,
                },
            }
            is_resumed = false;
        }
    }

    fn get_next_step(&self) -> TurnStep {
        let transcript = self.transcript.borrow();
        let turn_messages = transcript.get_trailing_turn_messages(self.id);
        let is_assistant_message = |message: &Rc<Message>| message.role == MessageRole::Assistant;
        let assistant_message_count = turn_messages.iter().filter(|message| is_assistant_message(message)).count();
        let Some(index) = turn_messages.iter().rposition(is_assistant_message) else {
            return TurnStep::RequestModel { round_index: 0 };
        };
        match &turn_messages[index].tool_calls {
            // The user message is a repair request, unless the client modified its records. In that case, the result of
            // an unanswered tool call could no longer be adjacent to its call.
            _ if turn_messages[index + 1..].iter().any(|message| message.role == MessageRole::User) => {
                TurnStep::RequestModel { round_index: assistant_message_count }
            }
            calls if calls.is_empty() => TurnStep::End,
            calls if pair_with_results(calls, &turn_messages[index + 1..]).all(|(_, result)| result.is_some()) => {
                TurnStep::RequestModel { round_index: assistant_message_count }
            }
            _ => TurnStep::RunTools {
                round_index: assistant_message_count - 1,
                assistant_message: turn_messages[index].clone(),
            },
        }
    }

    pub(super) fn count_repair_requests(&self) -> usize {
        self.transcript.borrow().get_trailing_turn_messages(self.id).iter().filter(|message| message.is_repair).count()
    }

    fn recover_unsaved_message(&self, resume_state: &ResumeState) -> Result<Option<Message>> {
        let assistant_message: Option<Message> =
            resume_state.unsaved_message.as_deref().map(json::parse_caller_input).transpose()?;
        let recovered_message = assistant_message
            .filter(|assistant_message| self.transcript.borrow().find_message(&assistant_message.id).is_err());
        // The recovery copy is untrusted client input.
        Ok(recovered_message.map(|assistant_message| Message {
            role: MessageRole::Assistant,
            summary: None,
            ..assistant_message
        }))
    }

    fn end_interrupted(&self, resume_state: &ResumeState) {
        let mask_text = |text| self.transcript.borrow_mut().placeholders.mask_known(text).into_owned();
        let partial_message = Message {
            content: MessageContent::Text(mask_text(&resume_state.content)),
            thinking: mask_text(&resume_state.thinking),
            ..Message::default()
        };
        let reason = "The browser stopped Margay in the middle of this reply. Send the message again.";
        self.end_with_error(Error::new(ErrorCode::Interrupted, reason), partial_message);
    }

    /// Ends the turn by appending `partial_message` with `error`.
    pub(super) fn end_with_error(&self, error: Error, partial_message: Message) {
        if let TurnStep::RunTools { assistant_message, .. } = self.get_next_step() {
            for call in self.list_pending_calls(&assistant_message) {
                let tool_call =
                    ToolCallView::from_call(&self.transcript.borrow().placeholders, call, ToolStatus::Error);
                (self.emit_chunk)(TurnChunk::ToolCall { tool_call });
            }
        }
        let model_id = Some(self.model.id.clone());
        self.append_message(Message { role: MessageRole::Assistant, error: Some(error), model_id, ..partial_message });
    }

    fn build_reply(&self) -> Result<ChatReply> {
        let transcript = self.transcript.borrow();
        let (placeholders, turn_messages) = (&transcript.placeholders, transcript.get_turn_messages(self.id));
        let mut reply = ChatReply::from_turn(placeholders, turn_messages);
        let add_usage = |error: Error| {
            error.with_property("usage", serde_json::json!(reply.usage)).with_property("durationMs", reply.duration_ms)
        };
        let Some(last_message) = turn_messages
            .last()
            .filter(|last_message| last_message.role == MessageRole::Assistant && last_message.tool_calls.is_empty())
        else {
            let reason = "The browser stopped Margay, and the conversation has moved on since. Send the message again.";
            return Err(add_usage(Error::new(ErrorCode::Interrupted, reason)));
        };
        if let Some(error) = &last_message.error {
            return Err(add_usage(error.clone()));
        }
        if let Some(schema) = self.response_schema {
            let text = last_message.content.to_text();
            let data = structured::parse_response(
                &placeholders.restore_json(&text),
                reply.stop_reason,
                schema,
                &*self.file_store.host.matchers,
            );
            reply.data =
                Some(data.map_err(|error| add_usage(error).with_property("content", reply.content.to_text()))?);
        }
        Ok(reply)
    }

    pub(super) fn append_message(&self, message: Message) -> Rc<Message> {
        self.transcript.borrow_mut().append_message(&self.file_store.host, self.id, message)
    }

    pub(super) async fn save_changes(&self) -> Result<()> {
        let changes = self.transcript.borrow_mut().take_changes();
        self.conversation_store.save(changes).await
    }
}

fn create_max_iterations_error(max_iterations: usize) -> Error {
    let advice = "Send another message to continue, or raise maxIterations.";
    Error::new(
        ErrorCode::MaxIterations,
        format!("The model still requested tool calls after {max_iterations} rounds. {advice}"),
    )
}
