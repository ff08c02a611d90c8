//! Answers a repeated model request with a stored response.
//!
//! A turn's responses are stored only when the turn succeeds, so a retry never replays the steps that led to a failure.

mod key;
mod storage;

pub use storage::{CacheRecord, CacheSize, IndexEntry, clear_cache_scope, get_cache_size, is_cache_record};

use super::Turn;
use crate::{
    domain::{Error, Millis, Result, StopReason},
    host::{Host, ResultExt},
    provider::{ModelResponse, Prompt},
    store::Store,
};
use async_trait::async_trait;
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

/// These bound the duration of a streamed hit. Deltas without an interval would be joined.
const MAX_DELTA_COUNT: usize = 20;
const MIN_DELTA_BYTES: usize = 8;
const DELTA_INTERVAL_MS: Millis = 10;

/// The cache as one turn uses it. A trait keeps the implementation out of the main WASM part.
#[async_trait(?Send)]
pub trait ResponseCache {
    /// `prompt` must be masked. The response has no usage.
    async fn find_response(&self, turn: &Turn<'_>, prompt: &Prompt<'_>) -> Result<Option<ModelResponse>>;
    /// Moves `cached_response` into `output`, and calls `on_progress` for each intermediate state.
    async fn deliver_response(
        &self,
        cached_response: ModelResponse,
        output: &mut ModelResponse,
        on_progress: &dyn for<'r> Fn(&'r ModelResponse),
    );
    /// Whether the last call of `find_response` returned a response.
    fn was_last_lookup_hit(&self) -> bool;
    /// Records the provider's response to `prompt`, which `find_response` has just missed.
    fn record_response(&self, prompt: &Prompt<'_>, response: &ModelResponse);
    /// Discards the last recorded response. The next one answers its request instead.
    fn reject_last_response(&self);
    /// Stores the recorded responses. A failure is only logged, because the turn has succeeded.
    async fn commit_responses(&self);
}

pub struct CachePolicy {
    /// Entries are shared, limited in size and deleted by scope. Removing a script deletes the scope that is its id.
    pub scope: String,
    /// The maximum age of an entry that is read, and the lifetime of one that is written. `None` is unlimited.
    pub ttl_ms: Option<Millis>,
    pub mode: CacheMode,
    /// Delivers a hit in several deltas, as a provider would.
    pub is_streamed: bool,
}

pub enum CacheMode {
    ReadWrite,
    /// Sends every request, and replaces its entry.
    WriteOnly,
    /// Sends no request. A miss fails with this error.
    ReadOnly(Error),
}

/// Call it only from an on-demand WASM part.
pub fn create_response_cache(host: &Host, store: &Rc<Store>, policy: CachePolicy) -> Box<dyn ResponseCache> {
    let (was_hit, missed_key, rejected_key, pending_responses) = Default::default();
    let (host, store) = (host.clone(), store.clone());
    Box::new(StoredResponseCache { host, store, policy, was_hit, missed_key, rejected_key, pending_responses })
}

struct StoredResponseCache {
    host: Host,
    store: Rc<Store>,
    policy: CachePolicy,
    was_hit: Cell<bool>,
    missed_key: Cell<Option<String>>,
    /// The key of the request whose response is being repaired.
    rejected_key: Cell<Option<String>>,
    pending_responses: RefCell<Vec<(String, ModelResponse)>>,
}

#[async_trait(?Send)]
impl ResponseCache for StoredResponseCache {
    async fn find_response(&self, turn: &Turn<'_>, prompt: &Prompt<'_>) -> Result<Option<ModelResponse>> {
        let key = key::compute_cache_key(turn.model, prompt, &turn.root_transcript.borrow().placeholders)?;
        let response = if matches!(self.policy.mode, CacheMode::WriteOnly) {
            None
        } else {
            let result = storage::read_response(&self.store, &self.policy, &key, self.host.now()).await;
            result.log_failure(&self.host, "responseCache.read").flatten()
        };
        self.was_hit.set(response.is_some());
        if response.is_some() && prompt.response_schema.is_some() {
            self.rejected_key.set(None);
        }
        self.missed_key.set(response.is_none().then_some(key));
        match (&self.policy.mode, response) {
            (CacheMode::ReadOnly(error), None) => Err(error.clone()),
            (_, response) => Ok(response),
        }
    }

    async fn deliver_response(
        &self,
        cached_response: ModelResponse,
        output: &mut ModelResponse,
        on_progress: &dyn for<'r> Fn(&'r ModelResponse),
    ) {
        if self.policy.is_streamed {
            let (thinking, text) = (&cached_response.thinking, &cached_response.text);
            let total_bytes = thinking.len() + text.len();
            for end in (0..total_bytes).step_by(total_bytes.div_ceil(MAX_DELTA_COUNT).max(MIN_DELTA_BYTES)).skip(1) {
                output.thinking = thinking[..thinking.floor_char_boundary(end)].into();
                output.text = text[..text.floor_char_boundary(end.saturating_sub(thinking.len()))].into();
                on_progress(output);
                self.host.runtime.sleep(DELTA_INTERVAL_MS).await;
            }
        }
        *output = cached_response;
    }

    fn was_last_lookup_hit(&self) -> bool {
        self.was_hit.get()
    }

    fn record_response(&self, prompt: &Prompt<'_>, response: &ModelResponse) {
        // A summary request, which has no schema, may come between a rejected response and its replacement.
        let entry = match prompt.response_schema.and_then(|_| self.rejected_key.take()) {
            // Signatures are valid only after the history that includes the repair request.
            Some(key) => Some((key, ModelResponse { replay: None, ..response.clone() })),
            None => self.missed_key.take().map(|key| (key, response.clone())),
        };
        self.pending_responses.borrow_mut().extend(entry);
    }

    fn reject_last_response(&self) {
        let rejected_entry = self.pending_responses.borrow_mut().pop_if(|_| !self.was_hit.get());
        self.rejected_key.set(rejected_entry.map(|(key, _)| key));
    }

    async fn commit_responses(&self) {
        let responses = self.pending_responses.take();
        if !responses.iter().all(|(_, response)| is_complete(response)) {
            return;
        }
        for (key, response) in responses {
            let result = storage::write_response(&self.store, &self.policy, &key, response, self.host.now()).await;
            result.log_failure(&self.host, "responseCache.write");
        }
    }
}

fn is_complete(response: &ModelResponse) -> bool {
    matches!(response.stop_reason, StopReason::Stop | StopReason::ToolCalls) && response.explain_incomplete().is_none()
}
