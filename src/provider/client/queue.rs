//! A FIFO request queue for one provider, with a concurrency limit that adapts to its rate limit errors.

use crate::domain::Millis;
use crate::host::Host;
use std::{
    cell::RefCell,
    collections::BTreeMap,
    future::poll_fn,
    task::{Poll, Waker},
};

#[derive(Default)]
pub struct RequestQueue(RefCell<QueueState>);

#[derive(Default)]
struct QueueState {
    next_ticket_id: u64,
    /// Requests that are queued, in flight or between attempts.
    ticket_count: usize,
    wakers: BTreeMap<u64, Waker>,
    in_flight_count: usize,
    /// `None` until the provider reports overload.
    throttle: Option<Throttle>,
    paused_until: Millis,
    stats: QueueStats,
}

struct Throttle {
    max_concurrency: usize,
    /// Successes since `max_concurrency` last changed.
    success_streak: usize,
    /// `max_concurrency` increases by one after this many batches of that size succeed.
    batches_before_increase: usize,
    was_increased: bool,
}

/// Cumulative results of the requests to this provider.
#[derive(Clone, Copy, Default)]
pub struct QueueStats {
    pub success_count: u64,
    /// Requests that exhausted their retries because the provider was overloaded.
    pub exhausted_count: u64,
}

/// A request's position in the queue. It is retained across retries, and released on drop.
pub struct QueueTicket<'a> {
    queue: &'a RequestQueue,
    id: u64,
    is_in_flight: bool,
}

impl RequestQueue {
    pub fn enqueue(&self) -> QueueTicket<'_> {
        let mut state = self.0.borrow_mut();
        state.ticket_count += 1;
        state.next_ticket_id += 1;
        QueueTicket { queue: self, id: state.next_ticket_id, is_in_flight: false }
    }

    pub fn get_stats(&self) -> QueueStats {
        self.0.borrow().stats
    }

    pub fn pause_until(&self, timestamp: Millis) {
        let mut state = self.0.borrow_mut();
        state.paused_until = state.paused_until.max(timestamp);
    }

    pub fn get_remaining_pause(&self, now: Millis) -> Millis {
        self.0.borrow().paused_until.saturating_sub(now)
    }

    pub fn record_success(&self) {
        let mut state = self.0.borrow_mut();
        state.stats.success_count += 1;
        if let Some(throttle) = &mut state.throttle {
            throttle.success_streak += 1;
            if throttle.success_streak >= throttle.max_concurrency * throttle.batches_before_increase {
                *throttle = Throttle {
                    max_concurrency: throttle.max_concurrency + 1,
                    success_streak: 0,
                    was_increased: true,
                    ..*throttle
                };
            }
        }
    }

    /// Limits concurrency to the number of other requests in flight, after the provider rejected one as excess load.
    pub fn record_overload(&self) {
        let mut state = self.0.borrow_mut();
        let batches_before_increase = match &state.throttle {
            None => 2,
            Some(throttle) if throttle.was_increased => (throttle.batches_before_increase * 2).min(32),
            Some(throttle) => throttle.batches_before_increase,
        };
        state.throttle = Some(Throttle {
            max_concurrency: state.in_flight_count.saturating_sub(1).max(1),
            success_streak: 0,
            batches_before_increase,
            was_increased: false,
        });
    }

    pub fn record_exhausted_retries(&self) {
        self.0.borrow_mut().stats.exhausted_count += 1;
    }

    fn wake_first(&self) {
        let waker = self.0.borrow().wakers.values().next().cloned();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl QueueTicket<'_> {
    /// Waits until this request may be sent.
    pub async fn acquire(&mut self, host: &Host) {
        let mut slept_until = 0;
        loop {
            let paused_until = poll_fn(|context| self.poll_front(context.waker())).await;
            let now = host.now();
            if paused_until <= now.max(slept_until) {
                break;
            }
            host.runtime.sleep(paused_until - now).await;
            slept_until = paused_until;
        }
        let mut state = self.queue.0.borrow_mut();
        state.wakers.remove(&self.id);
        state.in_flight_count += 1;
        self.is_in_flight = true;
        drop(state);
        self.queue.wake_first();
    }

    /// Ready once this ticket is first and concurrency is below the limit. The value is `paused_until`.
    fn poll_front(&self, waker: &Waker) -> Poll<Millis> {
        let mut state = self.queue.0.borrow_mut();
        state.wakers.insert(self.id, waker.clone());
        let is_first = state.wakers.keys().next() == Some(&self.id);
        let has_capacity =
            state.throttle.as_ref().is_none_or(|throttle| state.in_flight_count < throttle.max_concurrency);
        if is_first && has_capacity { Poll::Ready(state.paused_until) } else { Poll::Pending }
    }

    /// Releases this request's concurrency slot.
    pub fn release(&mut self) {
        self.queue.0.borrow_mut().in_flight_count -= usize::from(std::mem::take(&mut self.is_in_flight));
        self.queue.wake_first();
    }
}

impl Drop for QueueTicket<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.0.borrow_mut();
        state.wakers.remove(&self.id);
        state.ticket_count -= 1;
        if state.ticket_count == 0 {
            state.throttle = None;
        }
        drop(state);
        self.release();
    }
}
