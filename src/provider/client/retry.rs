//! The retry policy of one request.

use super::queue::{QueueStats, RequestQueue};
use crate::domain::Millis;
use crate::provider::{Recovery, RequestFailure};

/// If the provider requests a longer delay, the request fails instead.
pub const MAX_RETRY_DELAY_MS: Millis = 60_000;
/// The count resets when any request to the provider succeeds.
const MAX_CONSECUTIVE_RETRIES: u32 = 5;
/// Bounds a request that keeps failing while others succeed.
const MAX_TOTAL_RETRIES: u32 = 30;
const INITIAL_BACKOFF_MS: Millis = 250;

pub struct RetryState<'a> {
    queue: &'a RequestQueue,
    /// The queue's statistics at the last failure.
    last_stats: QueueStats,
    consecutive_count: u32,
    total_count: u32,
    /// The last failure, if its status was 429, 503 or 529.
    overload_failure: Option<RequestFailure>,
}

impl<'a> RetryState<'a> {
    pub fn new(queue: &'a RequestQueue) -> Self {
        Self { queue, last_stats: queue.get_stats(), consecutive_count: 0, total_count: 0, overload_failure: None }
    }

    /// Returns the delay in milliseconds before the request is queued again, or the failure to report.
    pub fn schedule_retry(&mut self, mut failure: RequestFailure, now: Millis) -> Result<Millis, RequestFailure> {
        let Recovery::Retry { after_ms } = failure.recovery else { return Err(failure) };
        failure.recovery = Recovery::None;
        if let Some(delay_ms) = after_ms.filter(|&delay_ms| delay_ms > MAX_RETRY_DELAY_MS) {
            failure.error.message += &format!(" It asks for a wait of {} seconds.", delay_ms.div_ceil(1000));
            return Err(failure.error.with_property("retryAfterMs", delay_ms).into());
        }
        let stats = self.queue.get_stats();
        if stats.success_count != self.last_stats.success_count {
            self.consecutive_count = 0;
        }
        self.last_stats = stats;

        let is_rate_limited = failure.error.status == Some(429);
        let backoff_ms = INITIAL_BACKOFF_MS << (self.consecutive_count + u32::from(is_rate_limited));
        let delay_ms = after_ms.map_or(backoff_ms, |requested_ms| requested_ms.max(backoff_ms / 8));
        let is_overloaded = is_rate_limited || matches!(failure.error.status, Some(503 | 529));
        if self.consecutive_count == MAX_CONSECUTIVE_RETRIES || self.total_count == MAX_TOTAL_RETRIES {
            if is_overloaded && self.consecutive_count == MAX_CONSECUTIVE_RETRIES {
                self.queue.record_exhausted_retries();
            }
            self.queue.pause_until(now + after_ms.unwrap_or(0));
            return Err(failure);
        }
        self.consecutive_count += 1;
        self.total_count += 1;
        self.overload_failure = is_overloaded.then_some(failure);
        if !is_overloaded {
            return Ok(delay_ms);
        }
        // Pauses the whole queue. This request keeps its position.
        self.queue.record_overload();
        self.queue.pause_until(now + delay_ms);
        Ok(0)
    }

    /// Fails if this request was rejected for overload, and since then another has exhausted its retries and none has
    /// succeeded. A burst therefore fails together.
    pub fn check_shared_exhaustion(&mut self) -> Result<(), RequestFailure> {
        let stats = self.queue.get_stats();
        let is_exhausted = stats.exhausted_count != self.last_stats.exhausted_count
            && stats.success_count == self.last_stats.success_count;
        self.overload_failure.take().filter(|_| is_exhausted).map_or(Ok(()), Err)
    }
}
