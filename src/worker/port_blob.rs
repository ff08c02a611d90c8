//! Blobs that accompany a frame. They cross the port by handle, and the frame's JSON refers to them by index.

use crate::domain::{Result, limits::SizeLimit};
use futures::{TryStreamExt, stream::LocalBoxStream};
use serde::{Deserialize, Deserializer, de::Error};
use std::{cell::RefCell, mem::DropGuard};

/// No byte is read until `body` is polled.
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(type = "{ blob: Blob }"))]
pub struct PortBlob {
    pub size: u64,
    pub mime_type: String,
    pub body: LocalBoxStream<'static, Result<Vec<u8>>>,
}

thread_local! {
    /// Serde passes no context to `Deserialize`, so the blobs of the frame being parsed are here.
    static FRAME_BLOBS: RefCell<Vec<Option<PortBlob>>> = const { RefCell::new(Vec::new()) };
}

impl PortBlob {
    /// Runs `parse`, in which each index into `blobs` can be deserialized once.
    pub fn parse_with<T>(blobs: Vec<Self>, parse: impl FnOnce() -> T) -> T {
        FRAME_BLOBS.set(blobs.into_iter().map(Some).collect());
        let _clear_guard = DropGuard::new((), |()| drop(FRAME_BLOBS.take()));
        parse()
    }

    /// Fails before reading if the size exceeds `limit`.
    pub async fn read_all(mut self, limit: SizeLimit) -> Result<Vec<u8>> {
        let size = usize::try_from(self.size).unwrap_or(usize::MAX);
        limit.check(size)?;
        let mut bytes = Vec::with_capacity(size);
        while let Some(chunk) = self.body.try_next().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

impl<'de> Deserialize<'de> for PortBlob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let index = usize::deserialize(deserializer)?;
        let blob = FRAME_BLOBS.with_borrow_mut(|blobs| blobs.get_mut(index)?.take());
        blob.ok_or_else(|| D::Error::custom("the frame has no blob at this index"))
    }
}
