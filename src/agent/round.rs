//! Runs one round: a model request and its streamed response.

use super::{
    Message, MessageRole, ToolCallView, Turn, TurnChunk, compaction,
    context::{PromptContext, estimate_tokens},
};
use crate::{
    domain::{ContentBlock, Error, ErrorCode, MessageContent, Millis, Result, TokenUsage, ToolSpec, ToolStatus, json},
    provider::{Media, ModelResponse, Prompt, Recovery, RequestFailure, truncates_prompts},
};
use futures::future::{Either, select};
use std::{cell::Cell, collections::HashMap, pin::pin};

/// Saving the user message is deferred this long, so that it does not delay the request and a fast response shares the
/// write.
const SAVE_DELAY_MS: Millis = 50;

/// How much of a streaming response has been emitted.
#[derive(Default)]
struct StreamOffsets {
    text_bytes: Cell<usize>,
    thinking_bytes: Cell<usize>,
    call_count: Cell<usize>,
}

impl Turn<'_> {
    pub(super) async fn run_model_round(&self, round_index: usize) -> Result<()> {
        if round_index > 0 {
            (self.emit_chunk)(TurnChunk::NewMessage { round_index });
        }
        let started_at = self.file_store.host.now();
        let (mut response, offsets, mut auxiliary_usage) =
            (ModelResponse::default(), StreamOffsets::default(), TokenUsage::default());
        let result = {
            let mut request = pin!(self.request_with_compaction(&mut response, &offsets, &mut auxiliary_usage));
            match self.file_store.host.with_timeout(SAVE_DELAY_MS, request.as_mut()).await {
                Some(result) => result,
                // Save the user message while the request is in flight. A failed write aborts the request.
                None => match select(request, pin!(self.save_changes())).await {
                    Either::Left((result, save_future)) => save_future.await.map(|()| result)?,
                    Either::Right((save_result, request)) => save_result.map(|()| request)?.await,
                },
            }
        };
        let blocks = self.store_media(&response.media).await?;
        let message = Message {
            role: MessageRole::Assistant,
            content: MessageContent::with_blocks(response.text, blocks),
            thinking: response.thinking,
            model_id: Some(self.model.id.clone()),
            usage: response.usage,
            auxiliary_usage,
            duration_ms: Some(self.file_store.host.now().saturating_sub(started_at)),
            ..Message::default()
        };
        match result {
            Ok(()) => drop(self.append_message(Message {
                tool_calls: response.tool_calls,
                replay: response.replay,
                stop_reason: Some(response.stop_reason),
                is_cached: self.options.response_cache.as_ref().is_some_and(|cache| cache.was_last_lookup_hit()),
                ..message
            })),
            Err(error) => {
                for call in &response.tool_calls[..offsets.call_count.get()] {
                    let tool_call =
                        ToolCallView::from_call(&self.transcript.borrow().placeholders, call, ToolStatus::Error);
                    (self.emit_chunk)(TurnChunk::ToolCall { tool_call });
                }
                self.end_with_error(error, message);
            }
        }
        Ok(())
    }

    /// Adds the cost of any summary requests to `auxiliary_usage`.
    async fn request_with_compaction(
        &self,
        response: &mut ModelResponse,
        offsets: &StreamOffsets,
        auxiliary_usage: &mut TokenUsage,
    ) -> Result<()> {
        let forced_name = self.options.get_forced_tool_name();
        let listed_tools =
            self.tools.iter().filter(|tool| tool.get_options().is_listed || forced_name == Some(tool.get_name()));
        let tools: Vec<&ToolSpec> = listed_tools.map(|tool| tool.get_spec()).collect();
        let preamble_tokens = estimate_tokens(self.system_prompt)
            + estimate_tokens(&json::to_string(&tools))
            + self.options.estimate_example_tokens();
        let mut context = self.build_context().await?;
        let mut token_count = context.estimate_request_tokens(preamble_tokens);
        let has_summary_failed = self.transcript.borrow().summary_failure_turn_id.as_deref() == Some(self.id);
        if !has_summary_failed
            && let summarised_count @ 1.. = compaction::plan_before_request(&context, token_count, preamble_tokens)
        {
            match self.compact_history(&context, summarised_count, auxiliary_usage).await {
                Ok(()) => context = self.build_context().await?,
                Err(error) if matches!(error.code, ErrorCode::Cancelled | ErrorCode::BudgetExceeded) => {
                    return Err(error);
                }
                // The request may still fit without a summary.
                Err(_) => self.transcript.borrow_mut().summary_failure_turn_id = Some(self.id.into()),
            }
            token_count = context.estimate_request_tokens(preamble_tokens);
        }
        let Err(failure) = self.send_request(&context, &tools, token_count, response, offsets).await else {
            return Ok(());
        };
        let Recovery::Compact { context_window: reported_window } = failure.recovery else { return Err(failure.error) };
        if let Some(reported_window) = reported_window {
            self.transcript.borrow_mut().set_reported_window(self.model, reported_window);
            context = self.build_context().await?;
        }
        // A smaller context window truncates tool results further, which may be enough.
        let truncated_token_count = context.estimate_request_tokens(preamble_tokens);
        if truncated_token_count >= token_count
            || compaction::is_compaction_due(truncated_token_count, context.window_tokens)
        {
            match compaction::plan_after_rejection(
                &context,
                reported_window.is_none() && failure.error.status == Some(413),
            ) {
                0 => return Err(failure.error),
                summarised_count => self.compact_history(&context, summarised_count, auxiliary_usage).await?,
            }
            context = self.build_context().await?;
        }
        *auxiliary_usage += std::mem::take(response).usage.unwrap_or_default();
        self.send_request(&context, &tools, context.estimate_request_tokens(preamble_tokens), response, offsets)
            .await
            .map_err(|failure| failure.error)
    }

    async fn build_context(&self) -> Result<PromptContext> {
        let mut context =
            PromptContext::from_transcript(&self.transcript.borrow(), self.model, self.max_tool_result_bytes);
        context.media = self.load_media(&context).await?;
        Ok(context)
    }

    async fn send_request(
        &self,
        context: &PromptContext,
        tools: &[&ToolSpec],
        token_count: usize,
        response: &mut ModelResponse,
        offsets: &StreamOffsets,
    ) -> Result<(), RequestFailure> {
        if token_count > context.window_tokens && truncates_prompts(self.model) {
            return Err(create_truncation_failure(token_count, context.window_tokens));
        }
        let (mut generation, is_tool_call_forced) =
            (self.options.generation.clone(), self.options.is_tool_call_forced());
        // A provider forces a tool call after every user message, which would include a repair request.
        if is_tool_call_forced && self.count_repair_requests() > 0 {
            generation.tool_choice = None;
        }
        let prompt = Prompt {
            system: self.system_prompt,
            entries: self.options.prepend_examples(context.build_entries()),
            tools: tools.to_vec(),
            tools_optional: self.are_tools_optional && !is_tool_call_forced,
            use_cache: self.transcript.borrow().settings().uses_cache,
            response_schema: self.response_schema,
            generation,
        };
        self.request_completion(&prompt, token_count, response, &|response, is_final| {
            self.emit_deltas(response, offsets, is_final)
        })
        .await
    }

    /// Emits the new part of `response`. Unless `is_final`, withholds a suffix that may be the start of a placeholder.
    fn emit_deltas<'r>(&self, response: &'r ModelResponse, offsets: &StreamOffsets, is_final: bool) {
        let placeholders = &self.transcript.borrow().placeholders;
        let take_stable_text = |full_text: &'r str, emitted_bytes: &Cell<usize>| {
            let new_text = &full_text[emitted_bytes.get()..];
            let stable_text =
                if is_final { new_text } else { &new_text[..placeholders.get_stable_prefix_length(new_text)] };
            emitted_bytes.set(emitted_bytes.get() + stable_text.len());
            (!stable_text.is_empty()).then_some(stable_text)
        };
        if let Some(masked_text) = take_stable_text(&response.thinking, &offsets.thinking_bytes) {
            (self.emit_chunk)(TurnChunk::from_thinking(placeholders.restore(masked_text).into()));
        }
        if let Some(masked_text) = take_stable_text(&response.text, &offsets.text_bytes) {
            let restored_values = placeholders.list_restored_values(masked_text);
            (self.emit_chunk)(TurnChunk::ContentDelta {
                content: placeholders.restore(masked_text).into(),
                restored_values,
            });
        }
        let identified_calls = response.tool_calls[offsets.call_count.get()..]
            .iter()
            .take_while(|call| !call.id.is_empty() && !call.name.is_empty());
        for call in identified_calls {
            offsets.call_count.set(offsets.call_count.get() + 1);
            (self.emit_chunk)(TurnChunk::ToolCall {
                tool_call: ToolCallView::from_call(placeholders, call, ToolStatus::Pending),
            });
        }
    }

    async fn load_media(&self, context: &PromptContext) -> Result<HashMap<String, Media>> {
        let mut media = HashMap::new();
        // Files are read concurrently but masked in order, so that placeholder numbers are deterministic.
        for (id, file) in self.read_attachments(context).await? {
            media.insert(id, self.mask_media(file));
        }
        Ok(media)
    }

    /// The stored file is not modified. New placeholders are stored with the assistant message.
    fn mask_media(&self, mut file: Media) -> Media {
        let transcript = &mut self.transcript.borrow_mut();
        if file.is_text() {
            file.bytes = (self.mask)(transcript, &String::from_utf8_lossy(&file.bytes)).into_bytes();
        }
        Media { name: (self.mask)(transcript, &file.name), ..file }
    }

    pub(super) async fn store_media(&self, media: &[Media]) -> Result<Vec<ContentBlock>> {
        let mut blocks = Vec::new();
        for file in media {
            let block = ContentBlock::from_attachment(
                self.file_store.store_attachment(&file.name, &file.mime_type, &file.bytes).await?,
            );
            (self.emit_chunk)(TurnChunk::ContentBlock { block: block.clone() });
            blocks.push(block);
        }
        Ok(blocks)
    }
}

/// Creates the context-length error that a server which silently truncates prompts does not return.
fn create_truncation_failure(token_count: usize, window_tokens: usize) -> RequestFailure {
    let message = format!(
        "This is about {token_count} tokens, and Ollama would silently cut it to {window_tokens}. Send less, or raise both \
         Ollama's context length (OLLAMA_CONTEXT_LENGTH) and the context window in the model's settings."
    );
    RequestFailure {
        error: Error::new(ErrorCode::ContextTooLarge, message),
        recovery: Recovery::Compact { context_window: None },
    }
}
