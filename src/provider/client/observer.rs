//! Callbacks through which the client reports each attempt at a request.

use crate::{
    domain::{Error, Millis, Result},
    host::{HttpRequest, HttpResponse},
    provider::ModelResponse,
};
use serde::Serialize;

/// Why a request is delayed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum WaitReason {
    /// The provider returned 429, or its headers report an exhausted quota.
    RateLimit,
    /// The last attempt failed with a transient error.
    Retry,
    /// Other requests in flight have reserved the rest of the caller's budget.
    Budget,
}

/// Requests and responses are passed unredacted, so they may contain secrets.
pub trait RequestObserver {
    /// Starts an attempt.
    fn on_request(&self, _request: &HttpRequest) {}
    fn on_response(&self, _response: &HttpResponse) {}
    fn on_body_chunk(&self, _bytes: &[u8]) {}
    /// Called after each network read that added output.
    fn on_progress(&self, _output: &ModelResponse) {}
    /// Ends an attempt. It is not called if the client's future is dropped.
    fn on_attempt_end(&self, _output: &ModelResponse, _error: Option<&Error>) {}
    fn on_wait(&self, _reason: WaitReason, _delay_ms: Millis) {}
    /// An error prevents the retry, and becomes the request's result.
    fn check_retry(&self) -> Result<()> {
        Ok(())
    }
}

pub(super) struct NoopObserver;

impl RequestObserver for NoopObserver {}
