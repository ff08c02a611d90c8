//! Copies each request attempt into the request log. Redaction is deferred, so that it adds no latency to the turn.

use super::{ExchangeStatus, HttpExchange, MAX_BODY_BYTES, RequestLog, RequestLogEntry, schedule_save};
use crate::{
    agent::AttemptResult,
    domain::{Error, ErrorCode, Model, text::truncate_to_bytes},
    host::{HttpRequest, HttpResponse},
    provider::ModelResponse,
    worker::{Caller, Core},
};
use std::{cell::RefCell, rc::Rc};

/// Bytes retained from each end of a response body. A stream's errors and stop reason are at its end.
const BODY_EXCERPT_BYTES: usize = 8 << 10;
/// Applies separately to the reply's text, reasoning and tool calls.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

/// A prefix of a text, of at most `MAX_OUTPUT_BYTES`.
#[derive(Default)]
pub(super) struct TextExcerpt {
    pub text: String,
    pub is_truncated: bool,
}

impl TextExcerpt {
    fn append(&mut self, text: &str) {
        let prefix = if self.is_truncated { "" } else { truncate_to_bytes(text, MAX_OUTPUT_BYTES - self.text.len()) };
        self.is_truncated |= prefix.len() < text.len();
        self.text.push_str(prefix);
    }
}

/// Contains secrets.
#[derive(Default)]
pub(super) struct RawResponse {
    pub url: String,
    pub status: u16,
    pub status_text: String,
    pub headers: Vec<(String, String)>,
    pub body_head: Vec<u8>,
    /// The number of bytes between `body_head` and `body_tail`.
    pub omitted_bytes: usize,
    pub body_tail: Vec<u8>,
    pub text: TextExcerpt,
    pub thinking: TextExcerpt,
    pub tool_calls: TextExcerpt,
}

impl RawResponse {
    fn append_body(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(BODY_EXCERPT_BYTES - self.body_head.len()));
        self.body_head.extend_from_slice(head);
        self.body_tail.extend_from_slice(tail);
        if self.body_tail.len() > 2 * BODY_EXCERPT_BYTES {
            self.trim_body_tail();
        }
    }

    fn trim_body_tail(&mut self) {
        self.omitted_bytes += self.body_tail.drain(..self.body_tail.len().saturating_sub(BODY_EXCERPT_BYTES)).len();
    }

    fn finish(&mut self, reply: &ModelResponse) {
        self.trim_body_tail();
        self.body_tail.shrink_to_fit();
        self.text.append(&reply.text);
        self.thinking.append(&reply.thinking);
        for call in &reply.tool_calls {
            [&call.name, " ", &call.arguments, "\n"].into_iter().for_each(|part| self.tool_calls.append(part));
        }
    }

    fn count_bytes(&self) -> usize {
        let header_bytes: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        let output_bytes = self.text.text.len() + self.thinking.text.len() + self.tool_calls.text.len();
        header_bytes + self.body_head.len() + self.body_tail.len() + output_bytes
    }
}

/// Records the attempts at one request. It records nothing for a private window.
pub struct RequestRecorder {
    core: Rc<Core>,
    caller: Caller,
    model: Rc<Model>,
    /// The id of the latest attempt in the request log.
    exchange_id: RefCell<Option<String>>,
    response: RefCell<Option<RawResponse>>,
}

impl RequestRecorder {
    pub fn new(core: &Rc<Core>, caller: &Caller, model: &Rc<Model>) -> Self {
        let (exchange_id, response) = Default::default();
        Self { core: core.clone(), caller: caller.clone(), model: model.clone(), exchange_id, response }
    }

    pub fn start_attempt(&self, request: &HttpRequest) {
        if self.caller.is_private() {
            return;
        }
        self.update_entry(|previous| previous.exchange.status = ExchangeStatus::Retried);
        let body = request.body.as_deref().unwrap_or_default();
        let exchange =
            HttpExchange { body_bytes: body.len(), ..create_exchange(&self.core, &self.caller, &self.model) };
        let request_copy = HttpRequest {
            method: request.method.clone(),
            headers: request.headers.clone(),
            body: Some(body[..body.len().min(MAX_BODY_BYTES)].into()),
            ..HttpRequest::get(&request.url)
        };
        self.exchange_id.replace(Some(exchange.id.clone()));
        add_entry(
            &self.core,
            RequestLogEntry {
                unsaved_request: Some((self.model.clone(), request_copy)),
                ..RequestLogEntry::new(exchange)
            },
        );
    }

    pub fn record_response(&self, HttpResponse { url, status, status_text, headers, .. }: &HttpResponse) {
        self.update_entry(|entry| {
            entry.exchange.http_status = Some(*status);
            let (url, status_text, headers) = (url.clone(), status_text.clone(), headers.clone());
            self.response.replace(Some(RawResponse {
                url,
                status: *status,
                status_text,
                headers,
                ..Default::default()
            }));
        });
    }

    pub fn record_body_chunk(&self, bytes: &[u8]) {
        if let Some(response) = &mut *self.response.borrow_mut() {
            response.append_body(bytes);
        }
    }

    pub fn finish_attempt(&self, &AttemptResult { response: reply, usage, first_output_ms, error }: &AttemptResult) {
        let response = self.response.take();
        self.update_entry(|RequestLogEntry { exchange, unsaved_response, .. }| {
            (exchange.status, exchange.error) = match (error, reply.explain_incomplete()) {
                (Some(error), _) if error.code == ErrorCode::Cancelled => (ExchangeStatus::Cancelled, None),
                (Some(error), _) => (ExchangeStatus::Failed, Some(error.message.clone())),
                (None, Some(cause)) => (ExchangeStatus::Incomplete, Some(cause.into())),
                (None, None) => (ExchangeStatus::Done, None),
            };
            exchange.stop_reason = error.is_none().then_some(reply.stop_reason);
            exchange.duration_ms = Some(self.core.host.now().saturating_sub(exchange.sent_at));
            exchange.first_output_ms = first_output_ms;
            exchange.usage = usage.unwrap_or_default();
            exchange.is_usage_estimated = usage.is_some() && usage != reply.usage;
            if let Some(mut response) = response {
                response.finish(reply);
                exchange.response_bytes = response.count_bytes();
                *unsaved_response = Some((self.model.clone(), response));
            }
        });
        if !self.caller.is_private() {
            self.core.get_state::<RequestLog>().evict_oldest_entries();
            schedule_save(&self.core);
        }
    }

    fn update_entry(&self, update: impl FnOnce(&mut RequestLogEntry)) {
        if let Some(id) = &*self.exchange_id.borrow() {
            self.core.get_state::<RequestLog>().update_entry(id, update);
        }
    }
}

/// Logs a request that was never sent. It replaces an identical entry, so that a loop cannot evict the sent ones.
pub fn record_unsent_request(core: &Rc<Core>, caller: &Caller, model: &Model, error: &Error) {
    if caller.is_private() {
        return;
    }
    let (status, error) = (ExchangeStatus::Unsent, Some(error.message.clone()));
    core.get_state::<RequestLog>().entries.borrow_mut().retain(|RequestLogEntry { exchange, .. }| {
        (exchange.status, &exchange.owner, &exchange.error) != (status, &caller.id, &error)
    });
    add_entry(core, RequestLogEntry::new(HttpExchange { status, error, ..create_exchange(core, caller, model) }));
}

fn create_exchange(core: &Core, caller: &Caller, model: &Model) -> HttpExchange {
    let (id, owner, model_id) = (core.host.generate_random_id(), caller.id.clone(), model.id.clone());
    HttpExchange { id, owner, model_id, sent_at: core.host.now(), ..HttpExchange::default() }
}

fn add_entry(core: &Rc<Core>, entry: RequestLogEntry) {
    let request_log = core.get_state::<RequestLog>();
    request_log.entries.borrow_mut().push_back(entry);
    request_log.evict_oldest_entries();
    schedule_save(core);
}
