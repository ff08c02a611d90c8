//! Reserves budget for each model request, and reports the usage of each attempt.

use super::{
    Turn, TurnChunk,
    context::{estimate_tokens, mask_prompt},
};
use crate::{
    domain::{Error, ErrorCode, Millis, Model, Result, TokenUsage},
    host::{HttpRequest, HttpResponse},
    provider::{ModelResponse, Prompt, RequestFailure, RequestObserver, WaitReason},
};
use async_trait::async_trait;
use std::{cell::Cell, mem::DropGuard};

/// A shorter delay is not worth a chunk.
const MIN_REPORTED_WAIT_MS: Millis = 1000;

/// Enforces the budget for, and records the usage of, every model request of one turn.
#[async_trait(?Send)]
pub trait UsageMeter {
    /// Fails if the budget is exhausted. While other requests have reserved the remainder, calls `on_wait` and waits.
    async fn reserve_budget(
        &self,
        model: &Model,
        prompt_tokens: u64,
        max_output_tokens: Option<u32>,
        on_wait: &dyn Fn(),
    ) -> Result<Box<dyn Reservation>>;
    /// Logs a request that failed with `error` before its first attempt.
    fn record_unsent_request(&self, model: &Model, error: &Error);
}

/// The budget that is reserved for one request and its retries. Dropping it releases the reservation.
pub trait Reservation {
    fn start_attempt(&self, request: &HttpRequest);
    fn record_response(&self, response: &HttpResponse);
    fn record_body_chunk(&self, bytes: &[u8]);
    /// Charges `result.usage`.
    fn finish_attempt(&self, result: &AttemptResult);
    /// Fails if the budget has been exhausted since the reservation was made.
    fn check_budget(&self) -> Result<()>;
}

pub struct AttemptResult<'a> {
    pub response: &'a ModelResponse,
    /// As reported by the provider, completed with estimates.
    pub usage: Option<TokenUsage>,
    pub first_output_ms: Option<Millis>,
    pub error: Option<&'a Error>,
}

#[derive(Clone, Copy)]
struct RequestAttempt {
    sent_at: Millis,
    first_output_ms: Option<Millis>,
    /// Whether the response's status is 2xx. `None` until its headers arrive.
    is_accepted: Option<bool>,
}

struct AttemptTracker<'a> {
    turn: &'a Turn<'a>,
    reservation: Box<dyn Reservation>,
    prompt_tokens: usize,
    on_progress: &'a dyn Fn(&ModelResponse),
    open_attempt: Cell<Option<RequestAttempt>>,
    has_sent: &'a Cell<bool>,
    /// The charge for the last attempt that ended.
    last_usage: Cell<Option<TokenUsage>>,
}

impl RequestObserver for AttemptTracker<'_> {
    fn on_request(&self, request: &HttpRequest) {
        self.turn.transcript.borrow_mut().abandoned_usage += self.last_usage.take().unwrap_or_default();
        let sent_at = self.turn.file_store.host.now();
        self.open_attempt.set(Some(RequestAttempt { sent_at, first_output_ms: None, is_accepted: None }));
        self.has_sent.set(true);
        self.reservation.start_attempt(request);
    }

    fn on_response(&self, response: &HttpResponse) {
        self.open_attempt.update(|attempt| Some(RequestAttempt { is_accepted: Some(response.is_ok()), ..attempt? }));
        self.reservation.record_response(response);
    }

    fn on_body_chunk(&self, bytes: &[u8]) {
        self.reservation.record_body_chunk(bytes);
    }

    fn on_progress(&self, response: &ModelResponse) {
        if let Some(attempt @ RequestAttempt { first_output_ms: None, .. }) = self.open_attempt.get() {
            let first_output_ms = Some(self.turn.file_store.host.now().saturating_sub(attempt.sent_at));
            self.open_attempt.set(Some(RequestAttempt { first_output_ms, ..attempt }));
        }
        (self.on_progress)(response);
    }

    fn on_attempt_end(&self, response: &ModelResponse, error: Option<&Error>) {
        let Some(RequestAttempt { first_output_ms, is_accepted, .. }) = self.open_attempt.take() else { return };
        // Providers do not bill an HTTP error or a failed connection, but do bill a request that the client aborts.
        let is_billed = is_accepted.unwrap_or_else(|| error.is_some_and(|error| error.code == ErrorCode::Cancelled));
        let usage = is_billed.then(|| compute_usage(self.prompt_tokens, response, error.is_none()));
        self.last_usage.set(usage);
        self.reservation.finish_attempt(&AttemptResult { response, usage, first_output_ms, error });
    }

    fn on_wait(&self, reason: WaitReason, delay_ms: Millis) {
        if delay_ms >= MIN_REPORTED_WAIT_MS {
            (self.turn.emit_chunk)(TurnChunk::Waiting { reason, delay_ms: Some(delay_ms) });
        }
    }

    fn check_retry(&self) -> Result<()> {
        self.reservation.check_budget()
    }
}

impl Turn<'_> {
    /// Sends every model request, with masking, caching, budget reservation, usage accounting and cancellation. `on_progress`
    /// receives the partial response and whether it is final.
    pub(super) async fn request_completion(
        &self,
        prompt: &Prompt<'_>,
        prompt_tokens: usize,
        response: &mut ModelResponse,
        on_progress: &dyn Fn(&ModelResponse, bool),
    ) -> Result<(), RequestFailure> {
        let has_masked_values = self.root_transcript.borrow().placeholders.has_values();
        let masked = if has_masked_values { Some(mask_prompt(self, prompt).await) } else { None };
        let masked = masked.as_ref().map(|masked| masked.to_prompt(prompt));
        let prompt = masked.as_ref().unwrap_or(prompt);
        let cache = self.options.response_cache.as_deref();
        if let Some(cache) = cache
            && let Some(cached_response) =
                self.abort_signal.run_until_aborted(cache.find_response(self, prompt)).await??
        {
            let on_delta = |response: &ModelResponse| on_progress(response, false);
            let result =
                self.abort_signal.run_until_aborted(cache.deliver_response(cached_response, response, &on_delta)).await;
            on_progress(response, true);
            return Ok(result?);
        }
        let has_sent = Cell::new(false);
        let send_request = async {
            let on_wait = || (self.emit_chunk)(TurnChunk::Waiting { reason: WaitReason::Budget, delay_ms: None });
            let tracker = AttemptTracker {
                turn: self,
                reservation: self
                    .meter
                    .reserve_budget(self.model, prompt_tokens as u64, prompt.generation.max_output_tokens, &on_wait)
                    .await?,
                prompt_tokens,
                on_progress: &|response| on_progress(response, false),
                open_attempt: Cell::default(),
                has_sent: &has_sent,
                last_usage: Cell::default(),
            };
            // An attempt is still open here only if this future is dropped, as on cancellation.
            let mut response = DropGuard::new(&mut *response, |response| {
                tracker.on_attempt_end(response, Some(&Error::cancelled()));
                response.usage = tracker.last_usage.get();
            });
            self.provider_client.complete(self.model, prompt, &mut response, &tracker).await
        };
        let result = self.abort_signal.run_until_aborted(send_request).await;
        on_progress(response, true);
        response.extract_unopened_reasoning();
        result?.inspect_err(|failure| {
            if !has_sent.get() {
                self.meter.record_unsent_request(self.model, &failure.error);
            }
        })?;
        if let Some(cache) = cache {
            cache.record_response(prompt, response);
        }
        Ok(())
    }
}

/// Returns the reported usage if `is_complete`. Otherwise estimates the counts that may be missing or stale.
fn compute_usage(prompt_tokens: usize, response: &ModelResponse, is_complete: bool) -> TokenUsage {
    if let Some(reported_usage) = response.usage.filter(|_| is_complete) {
        return reported_usage;
    }
    let reported_usage = response.usage.unwrap_or_default();
    let output =
        [&response.text, &response.thinking].into_iter().chain(response.tool_calls.iter().map(|call| &call.arguments));
    TokenUsage {
        input_tokens: if reported_usage.input_tokens > 0 { reported_usage.input_tokens } else { prompt_tokens as u64 },
        output_tokens: reported_usage.output_tokens.max(output.map(|text| estimate_tokens(text) as u64).sum()),
        ..reported_usage
    }
}
