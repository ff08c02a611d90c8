//! Log of the latest model requests and responses, for the Inspector.
//!
//! A turn only copies them. Redaction, and the write to `storage.session` that preserves them across worker restarts,
//! are deferred until no request has started or ended for `SAVE_DEBOUNCE_MS`.

pub mod clearing;
mod recorder;
mod redact;
pub mod routes;

pub use recorder::{RequestRecorder, record_unsent_request};

use crate::{
    domain::{Error, Millis, Model, Result, StopReason, TokenUsage, json},
    host::{HttpRequest, ResultExt, browser::storage, on_demand},
    store::LockGuard,
    worker::{ChangeTopic, Core, bind_state},
};
use recorder::RawResponse;
use serde::{Deserialize, Serialize};
use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

const MAX_LOGGED_REQUESTS: usize = 100;
/// `storage.session` has a quota of 10 MB for the whole extension.
const MAX_LOG_BYTES: usize = 5 << 20;
const MAX_BODY_BYTES: usize = 2 << 20;
const SAVE_DEBOUNCE_MS: Millis = 2000;
/// The key of the list in `storage.session`. Each request and response has a key of its own, so that it is written once.
const LIST_KEY: &str = "inspector";

/// One attempt at one request.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct HttpExchange {
    id: String,
    owner: String,
    model_id: String,
    sent_at: Millis,
    body_bytes: usize,
    /// The size of the retained part of the response.
    response_bytes: usize,
    status: ExchangeStatus,
    http_status: Option<u16>,
    stop_reason: Option<StopReason>,
    first_output_ms: Option<Millis>,
    duration_ms: Option<Millis>,
    usage: TokenUsage,
    is_usage_estimated: bool,
    error: Option<String>,
    /// The id of the undoable action that cleared it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(not(target_arch = "wasm32"), ts(skip))]
    cleared_by: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ExchangeStatus {
    #[default]
    Running,
    Done,
    /// The response was valid, but its reply was truncated, filtered or empty.
    Incomplete,
    Failed,
    Cancelled,
    /// It was rejected locally, for example by the budget.
    Unsent,
    /// It failed, and the next exchange is its retry.
    Retried,
    /// The worker was terminated during the attempt.
    Interrupted,
}

/// A sent request, with its secrets redacted.
#[derive(Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct InspectedRequest {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: String,
    /// `body` is only a prefix of the sent body.
    #[serde(rename = "cut")]
    is_truncated: bool,
}

/// A received response, with its secrets redacted.
#[derive(Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct InspectedResponse {
    status: u16,
    status_text: String,
    headers: Vec<(String, String)>,
    body: String,
    /// The number of bytes that are missing from the middle of `body`.
    omitted_bytes: usize,
    /// The reply as it was decoded from the body.
    text: String,
    thinking: String,
    tool_calls: String,
    /// The request's URL with more of its path visible, if the server has no API there.
    unknown_url: Option<String>,
}

/// The request and the response contain secrets, and are dropped once they are in `storage.session`.
struct RequestLogEntry {
    exchange: HttpExchange,
    unsaved_request: Option<(Rc<Model>, HttpRequest)>,
    unsaved_response: Option<(Rc<Model>, RawResponse)>,
    has_saved_parts: bool,
}

#[derive(Clone, Copy)]
enum MessageDirection {
    Request,
    Response,
}

impl MessageDirection {
    const ALL: [Self; 2] = [Self::Request, Self::Response];

    fn format_key(self, id: &str) -> String {
        format!("{LIST_KEY}/{id}/{}", self as u8)
    }
}

impl RequestLogEntry {
    fn new(exchange: HttpExchange) -> Self {
        Self { exchange, unsaved_request: None, unsaved_response: None, has_saved_parts: false }
    }

    /// The redacted request or response as JSON, if it is not in `storage.session` yet.
    fn serialize_unsaved(&self, direction: MessageDirection) -> Option<String> {
        let HttpExchange { body_bytes, stop_reason, .. } = self.exchange;
        Some(match direction {
            MessageDirection::Request => {
                let (model, request) = self.unsaved_request.as_ref()?;
                json::to_string(&redact::redact_request(model, request, body_bytes > MAX_BODY_BYTES))
            }
            MessageDirection::Response => {
                let (model, response) = self.unsaved_response.as_ref()?;
                json::to_string(&redact::redact_response(model, response, stop_reason.is_none()))
            }
        })
    }

    fn mark_saved(&mut self, direction: MessageDirection) {
        self.has_saved_parts = true;
        match direction {
            MessageDirection::Request => self.unsaved_request = None,
            MessageDirection::Response => self.unsaved_response = None,
        }
    }
}

#[derive(Default)]
struct RequestLog {
    /// Oldest first.
    entries: RefCell<VecDeque<RequestLogEntry>>,
    /// The keys of saved requests and responses that are no longer listed.
    stale_keys: RefCell<Vec<String>>,
    is_loaded: Cell<bool>,
    /// Set while a save is scheduled.
    save_deadline: Cell<Option<Millis>>,
}

bind_state!(RequestLog => request_log);

impl RequestLog {
    fn evict_oldest_entries(&self) {
        let mut entries = self.entries.borrow_mut();
        let count_bytes =
            |entry: &RequestLogEntry| entry.exchange.body_bytes.min(MAX_BODY_BYTES) + entry.exchange.response_bytes;
        while entries.len() > MAX_LOGGED_REQUESTS || entries.iter().map(count_bytes).sum::<usize>() > MAX_LOG_BYTES {
            entries.pop_front().inspect(|oldest| self.drop_saved_parts(oldest));
        }
    }

    fn drop_saved_parts(&self, entry: &RequestLogEntry) {
        if entry.has_saved_parts {
            self.stale_keys
                .borrow_mut()
                .extend(MessageDirection::ALL.map(|direction| direction.format_key(&entry.exchange.id)));
        }
    }

    fn list_exchanges(&self) -> Vec<HttpExchange> {
        self.entries.borrow().iter().map(|entry| entry.exchange.clone()).collect()
    }

    fn update_entry<T>(&self, id: &str, update: impl FnOnce(&mut RequestLogEntry) -> T) -> Option<T> {
        self.entries.borrow_mut().iter_mut().rfind(|entry| entry.exchange.id == id).map(update)
    }
}

/// Returns the exchanges that are not cleared, newest first.
pub async fn list_exchanges(core: &Core) -> Result<Vec<HttpExchange>> {
    let (request_log, _lock) = open_log(core).await?;
    Ok(request_log.list_exchanges().into_iter().rev().filter(|exchange| exchange.cleared_by.is_none()).collect())
}

/// `None` if nothing was sent.
pub async fn get_request(core: &Core, id: &str) -> Result<Option<InspectedRequest>> {
    json::parse_caller_input(&read_part(core, id, MessageDirection::Request).await?)
}

/// `None` until the attempt has ended, and if no response arrived.
pub async fn get_response(core: &Core, id: &str) -> Result<Option<InspectedResponse>> {
    json::parse_caller_input(&read_part(core, id, MessageDirection::Response).await?)
}

async fn read_part(core: &Core, id: &str, direction: MessageDirection) -> Result<String> {
    let (request_log, _lock) = open_log(core).await?;
    let create_evicted_error =
        || Error::not_found("This request was removed from the log, which is full. Send it again to inspect it.");
    match request_log.update_entry(id, |entry| entry.serialize_unsaved(direction)).ok_or_else(create_evicted_error)? {
        Some(text) => Ok(text),
        None => Ok(read_session_item(core, &direction.format_key(id)).await?.unwrap_or_else(|| "null".into())),
    }
}

pub async fn clear_log(core: &Core) -> Result<()> {
    let (request_log, _lock) = open_log(core).await?;
    request_log.entries.take().iter().for_each(|entry| request_log.drop_saved_parts(entry));
    save_log(core, &request_log).await
}

/// Locks and returns the request log. The first call loads the entries that previous workers saved.
async fn open_log(core: &Core) -> Result<(Rc<RequestLog>, LockGuard)> {
    let (request_log, lock) = (core.get_state::<RequestLog>(), core.store.locks.lock(LIST_KEY.into()).await);
    if !request_log.is_loaded.get() {
        let stored_exchanges: Vec<HttpExchange> =
            json::parse_caller_input(read_session_item(core, LIST_KEY).await?.as_deref().unwrap_or("[]"))?;
        for mut exchange in stored_exchanges.into_iter().rev() {
            if exchange.status == ExchangeStatus::Running {
                exchange.status = ExchangeStatus::Interrupted;
            }
            request_log
                .entries
                .borrow_mut()
                .push_front(RequestLogEntry { has_saved_parts: true, ..RequestLogEntry::new(exchange) });
        }
        request_log.is_loaded.set(true);
        request_log.evict_oldest_entries();
    }
    Ok((request_log, lock))
}

fn schedule_save(core: &Rc<Core>) {
    let request_log = core.get_state::<RequestLog>();
    if request_log.save_deadline.replace(Some(core.host.now() + SAVE_DEBOUNCE_MS)).is_some() {
        return;
    }
    let core = core.clone();
    core.host.clone().spawn(async move {
        while let Some(delay_ms) =
            request_log.save_deadline.get().and_then(|deadline| deadline.checked_sub(core.host.now() + 1))
        {
            core.host.runtime.sleep(delay_ms + 1).await;
        }
        request_log.save_deadline.set(None);
        // Unsaved entries stay in memory, and the save is retried after the next request.
        open_and_save_log(&core).await.log_failure_code(&core.host, "inspector.save");
    });
}

on_demand!(
    maintenance,
    async fn open_and_save_log<'a>(core: &'a Core) -> Result<()> {
        let (request_log, _lock) = open_log(core).await?;
        save_log(core, &request_log).await
    }
);

async fn save_log(core: &Core, request_log: &RequestLog) -> Result<()> {
    core.publish_change(ChangeTopic::Inspector);
    let exchanges = request_log.list_exchanges();
    storage::remove_session_items(&core.host, &request_log.stale_keys.take()).await?;
    write_session_item(core, LIST_KEY, json::to_string(&exchanges)).await?;
    for HttpExchange { id, .. } in &exchanges {
        for direction in MessageDirection::ALL {
            let Some(text) = request_log.update_entry(id, |entry| entry.serialize_unsaved(direction)).flatten() else {
                continue;
            };
            write_session_item(core, &direction.format_key(id), text).await?;
            if request_log.update_entry(id, |entry| entry.mark_saved(direction)).is_none() {
                request_log.stale_keys.borrow_mut().push(direction.format_key(id));
            }
        }
    }
    Ok(())
}

async fn read_session_item(core: &Core, key: &str) -> Result<Option<String>> {
    storage::get_session_item(&core.host, key).await
}

async fn write_session_item(core: &Core, key: &str, text: String) -> Result<()> {
    storage::set_session_item(&core.host, key, text.into()).await
}
