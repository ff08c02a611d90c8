//! Parses server-sent events, and enforces the size limit of one event.

use crate::domain::{Result, limits};
use sse_core::{SseDecoder, SseEvent};
use std::num::NonZeroUsize;

pub use sse_core::MessageEvent as Event;

pub struct EventReader {
    decoder: SseDecoder,
    /// The reconnection delay that the stream last set with a `retry` field.
    pub retry_ms: Option<u32>,
}

impl Default for EventReader {
    fn default() -> Self {
        let decoder = SseDecoder::with_limit(const { NonZeroUsize::new(limits::STREAM_EVENT_SIZE.max_bytes).unwrap() });
        Self { decoder, retry_ms: None }
    }
}

impl EventReader {
    /// Consumes `bytes` up to the end of the next event. Returns `None` once `bytes` is exhausted.
    pub fn read_event(&mut self, bytes: &mut &[u8]) -> Result<Option<Event>> {
        while let Some(event) = self.decoder.next(bytes) {
            match event.map_err(|_| limits::STREAM_EVENT_SIZE.create_error())? {
                SseEvent::Message(event) => return Ok(Some(event)),
                SseEvent::Retry(retry_ms) => self.retry_ms = Some(retry_ms),
            }
        }
        Ok(None)
    }

    /// Call at the end of the body. Returns a final event that lacks its terminating blank line, and may be truncated.
    pub fn finish(&mut self) -> Result<Option<Event>> {
        self.read_event(&mut &b"\n\n"[..])
    }
}
