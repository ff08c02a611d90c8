//! Sends requests through one queue for each provider, retries transient failures, and streams the responses.

#[cfg(test)]
mod fake_host;
mod idle_timeout;
mod listing;
mod observer;
mod ollama;
mod queue;
mod rate_limit;
mod retry;
#[cfg(test)]
mod tests;

pub use listing::ListedModel;
pub use observer::{RequestObserver, WaitReason};
pub(super) use rate_limit::parse_duration_ms;

use super::{
    ModelResponse, Prompt, PromptEntry, PromptPart, Recovery, RequestFailure,
    config::endpoint::Endpoint,
    request::{self, Fallback, FallbackSet},
    response::{
        ResponseDecoder,
        error::{ProviderError, create_excerpt},
        replay,
    },
};
use crate::domain::{Error, Millis, Model, Result};
use crate::host::{Host, HttpRequest, HttpResponse};
use futures::StreamExt;
use idle_timeout::IdleTimeout;
use observer::NoopObserver;
use queue::RequestQueue;
use retry::{MAX_RETRY_DELAY_MS, RetryState};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

/// Bounds a connection test or a model listing. A local server may first have to load the model.
const SETTINGS_TIMEOUT_MS: Millis = 60_000;
/// Bounds reading an error body, or the remainder of a body after its terminal event.
const DRAIN_TIMEOUT_MS: Millis = 2000;
const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;

pub struct ProviderClient {
    host: Host,
    /// Keyed by origin.
    queues: RefCell<BTreeMap<String, Rc<RequestQueue>>>,
    /// The fallbacks that each model has required, keyed by replay source id.
    learned_fallbacks: RefCell<BTreeMap<String, FallbackSet>>,
}

/// The state of one request across its attempts.
struct PendingRequest<'a> {
    prompt: &'a Prompt<'a>,
    endpoint: Endpoint<'a>,
    /// The same model in its vendor's other API format, for `Fallback::AlternateFormat`.
    alternate_endpoint: Option<Endpoint<'a>>,
    queue: Rc<RequestQueue>,
    source_id: String,
    fallbacks: FallbackSet,
}

impl ProviderClient {
    pub fn new(host: Host) -> Self {
        Self { host, queues: RefCell::default(), learned_fallbacks: RefCell::default() }
    }

    /// Queues, sends, retries and streams one request. `output` retains partial output if this fails or is dropped. A
    /// failure's recovery is never [`Recovery::Retry`], and is [`Recovery::None`] once there is output.
    pub async fn complete(
        &self,
        model: &Model,
        prompt: &Prompt<'_>,
        output: &mut ModelResponse,
        observer: &dyn RequestObserver,
    ) -> Result<(), RequestFailure> {
        let needs_flattening = prompt.tools.iter().any(|tool| request::has_root_combinator(tool));
        let flat_tools = if needs_flattening { request::flatten_tool_schemas(prompt).await } else { Vec::new() };
        let flat_prompt = needs_flattening.then(|| Prompt { tools: flat_tools.iter().collect(), ..prompt.clone() });
        let mut pending_request = self.prepare_request(model, flat_prompt.as_ref().unwrap_or(prompt))?;
        let queue = pending_request.queue.clone();
        let (mut ticket, mut retries) = (queue.enqueue(), RetryState::new(&queue));
        let mut wait_reason = WaitReason::RateLimit;
        loop {
            observer.on_wait(wait_reason, queue.get_remaining_pause(self.host.now()));
            ticket.acquire(&self.host).await;
            retries.check_shared_exhaustion()?;
            let Err(failure) = self.run_attempt(&mut pending_request, output, observer).await else {
                queue.record_success();
                return Ok(());
            };
            if output.get_output_size() > 0 {
                return Err(failure.error.into());
            }
            wait_reason = if failure.error.status == Some(429) { WaitReason::RateLimit } else { WaitReason::Retry };
            let delay_ms = retries.schedule_retry(failure, self.host.now())?;
            observer.check_retry()?;
            ticket.release();
            if delay_ms > 0 {
                observer.on_wait(wait_reason, delay_ms);
                self.host.runtime.sleep(delay_ms).await;
            }
        }
    }

    /// Sends a minimal prompt, bypassing the queue and without retries.
    pub async fn test_connection(&self, model: &Model) -> Result<ModelResponse> {
        let entry = PromptEntry::User(vec![PromptPart::Text("Reply with the word OK.".into())]);
        let prompt = Prompt { entries: vec![entry], ..Prompt::default() };
        let mut output = ModelResponse::default();
        let mut pending_request = self.prepare_request(model, &prompt)?;
        match self
            .host
            .with_timeout(SETTINGS_TIMEOUT_MS, self.run_attempt(&mut pending_request, &mut output, &NoopObserver))
            .await
        {
            Some(Err(failure)) => return Err(failure.error),
            None if output.get_output_size() == 0 => return Err(create_timeout_error()),
            // Output before the timeout proves that the connection works.
            None => return Ok(output),
            Some(Ok(())) => output.extract_unopened_reasoning(),
        }
        match output.explain_incomplete() {
            Some(cause) if output.is_empty() => Err(Error::api(cause)),
            _ => Ok(output),
        }
    }

    fn prepare_request<'a>(&self, model: &'a Model, prompt: &'a Prompt) -> Result<PendingRequest<'a>> {
        let endpoint = Endpoint::new(model)?;
        let origin = endpoint.get_origin();
        let source_id = replay::get_source_id(&endpoint);
        let fallbacks = self.learned_fallbacks.borrow().get(&source_id).copied().unwrap_or_default();
        let queue = self.queues.borrow_mut().entry(origin).or_default().clone();
        Ok(PendingRequest {
            prompt,
            alternate_endpoint: endpoint.create_alternate(),
            endpoint,
            queue,
            source_id,
            fallbacks,
        })
    }

    /// Sends the request, and resends it with a fallback as long as one matches the server's error.
    async fn run_attempt(
        &self,
        pending_request: &mut PendingRequest<'_>,
        output: &mut ModelResponse,
        observer: &dyn RequestObserver,
    ) -> Result<(), RequestFailure> {
        let response = loop {
            let request = pending_request.build_request(pending_request.fallbacks)?;
            *output = ModelResponse::default();
            observer.on_request(&request);
            match self.send_request(pending_request.endpoint.model, request, observer).await {
                Ok(response) => break response,
                Err(failure) => {
                    observer.on_attempt_end(output, Some(&failure.error));
                    pending_request.fallbacks = pending_request.find_fallback(&failure).ok_or(failure)?;
                }
            }
        };
        self.learned_fallbacks
            .borrow_mut()
            .insert(pending_request.source_id.clone(), pending_request.fallbacks.retain_persistent());
        let now = self.host.now();
        if let Some(delay_ms) =
            rate_limit::get_quota_reset_delay(&response, now).filter(|&delay_ms| delay_ms <= MAX_RETRY_DELAY_MS)
        {
            pending_request.queue.pause_until(now + delay_ms);
        }
        let result = self.read_stream(pending_request, response, output, observer).await;
        observer.on_attempt_end(output, result.as_ref().err().map(|failure| &failure.error));
        result
    }

    /// A response with a status other than 2xx is returned as a failure.
    async fn send_request(
        &self,
        model: &Model,
        request: HttpRequest,
        observer: &dyn RequestObserver,
    ) -> Result<HttpResponse, RequestFailure> {
        let url = request.url.split('?').next().unwrap_or_default().to_owned();
        let mut response = IdleTimeout::new(&self.host).wait_for(self.host.http.send(request)).await?.map_err(|error| {
            RequestFailure::new_transient(format!(
                "Could not reach {}. Check the model's base URL, and that its server is running and the network is up. ({})",
                create_excerpt(model, &url),
                create_excerpt(model, &error.message)
            ))
        })?;
        observer.on_response(&response);
        if response.is_ok() {
            return Ok(response);
        }
        if response.is_redirect() {
            let advice =
                "Margay does not follow redirects, which could leak the API key. Enter the final URL as the base URL.";
            return Err(
                Error::api(format!("{} answered with a redirect. {advice}", create_excerpt(model, &url))).into()
            );
        }
        let mut body = Vec::new();
        let read_body = async {
            while body.len() < MAX_ERROR_BODY_BYTES
                && let Some(Ok(chunk)) = response.body.next().await
            {
                observer.on_body_chunk(&chunk);
                body.extend(chunk);
            }
        };
        self.host.with_timeout(DRAIN_TIMEOUT_MS, read_body).await;
        let delay_ms = rate_limit::get_retry_delay(&response, self.host.now());
        let mut failure =
            ProviderError::new(Some(response.status), &String::from_utf8_lossy(&body)).to_failure(model, delay_ms);
        if response.get_header("x-should-retry") == Some("false") && matches!(failure.recovery, Recovery::Retry { .. })
        {
            failure.recovery = Recovery::None;
        }
        Err(failure)
    }

    async fn read_stream(
        &self,
        pending_request: &PendingRequest<'_>,
        response: HttpResponse,
        output: &mut ModelResponse,
        observer: &dyn RequestObserver,
    ) -> Result<(), RequestFailure> {
        let mut body = response.body;
        let endpoint = pending_request.get_endpoint(pending_request.fallbacks);
        let mut decoder = ResponseDecoder::new(endpoint, output);
        let mut reported_size = 0;
        let mut report_progress = |output: &ModelResponse| {
            if std::mem::replace(&mut reported_size, output.get_output_size()) != output.get_output_size() {
                observer.on_progress(output);
            }
        };
        let (mut read_result, mut idle_timeout) = (Ok(()), IdleTimeout::new(&self.host));
        while read_result.is_ok() && !decoder.is_done() {
            read_result = match idle_timeout.wait_for(body.next()).await {
                Ok(Some(Ok(bytes))) => {
                    observer.on_body_chunk(&bytes);
                    decoder.feed(&bytes)
                }
                // A connection error is treated as the end of the body. The decoder detects truncation.
                Ok(_) => break,
                Err(failure) => Err(failure),
            };
            report_progress(decoder.get_response());
        }
        if decoder.is_done() {
            // Dropping a body before its end would close a connection that the next request can use.
            let host = self.host.clone();
            self.host.spawn(async move { _ = host.with_timeout(DRAIN_TIMEOUT_MS, body.next()).await });
        }
        let result =
            decoder.finish(read_result, replay::get_source_id(endpoint), &self.host.generate_random_id()[..12]);
        if result.is_ok() && pending_request.fallbacks.contains(Fallback::NoReplay) {
            replay::mark_chain_start(&mut output.replay, endpoint);
        }
        report_progress(output);
        result
    }
}

impl<'a> PendingRequest<'a> {
    fn get_endpoint(&self, fallbacks: FallbackSet) -> &Endpoint<'a> {
        let alternate = self.alternate_endpoint.as_ref().filter(|_| fallbacks.contains(Fallback::AlternateFormat));
        alternate.unwrap_or(&self.endpoint)
    }

    fn build_request(&self, fallbacks: FallbackSet) -> Result<HttpRequest> {
        request::build_request(self.get_endpoint(fallbacks), self.prompt, fallbacks)
    }

    /// The current fallbacks plus the first one that matches `failure` and changes the request body.
    fn find_fallback(&self, failure: &RequestFailure) -> Option<FallbackSet> {
        if failure.recovery != Recovery::None {
            return None;
        }
        let build_body = |fallbacks| self.build_request(fallbacks).ok()?.body;
        self.fallbacks
            .iter_candidates(&failure.error)
            .find(|&candidate| build_body(candidate) != build_body(self.fallbacks))
    }
}

fn create_timeout_error() -> Error {
    let seconds = SETTINGS_TIMEOUT_MS / 1000;
    Error::api(format!(
        "The server did not respond within {seconds} seconds. Check the base URL, or wait for the model to load."
    ))
}
