//! Fails a connection that stays open without sending data. Browsers have no such timeout.

use crate::{
    domain::{Error, Millis},
    host::Host,
    provider::RequestFailure,
};
use futures::future::{Either, LocalBoxFuture, select};
use std::pin::pin;

/// A local model on a CPU can take an hour to process a long prompt.
const IDLE_TIMEOUT_MINUTES: u64 = 90;
const IDLE_TIMEOUT_MS: Millis = IDLE_TIMEOUT_MINUTES * 60_000;

/// Uses one timer for a whole response, so that a network read does not create one.
pub struct IdleTimeout<'a> {
    host: &'a Host,
    timer: LocalBoxFuture<'static, ()>,
}

impl<'a> IdleTimeout<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, timer: host.runtime.sleep(IDLE_TIMEOUT_MS) }
    }

    pub async fn wait_for<T>(&mut self, future: impl Future<Output = T>) -> Result<T, RequestFailure> {
        let (mut future, deadline) = (pin!(future), self.host.now() + IDLE_TIMEOUT_MS);
        loop {
            if let Either::Left((value, _)) = select(&mut future, &mut self.timer).await {
                return Ok(value);
            }
            let remaining_ms = deadline.saturating_sub(self.host.now());
            if remaining_ms == 0 {
                let message = format!(
                    "The provider sent nothing for {IDLE_TIMEOUT_MINUTES} minutes. Check its server and try again."
                );
                return Err(Error::api(message).into());
            }
            self.timer = self.host.runtime.sleep(remaining_ms);
        }
    }
}
