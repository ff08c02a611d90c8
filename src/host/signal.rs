use super::IgnoreFailure;
use crate::domain::{Error, Result};
use futures::{
    FutureExt,
    channel::oneshot,
    future::{Either, Shared, select},
};
use std::{cell::RefCell, pin::pin, rc::Rc};

/// A one-shot cancellation signal, like the DOM's `AbortSignal`.
#[derive(Clone)]
pub struct AbortSignal {
    sender: Rc<RefCell<Option<oneshot::Sender<()>>>>,
    receiver: Shared<oneshot::Receiver<()>>,
}

impl Default for AbortSignal {
    fn default() -> Self {
        let (sender, receiver) = oneshot::channel();
        Self { sender: Rc::new(RefCell::new(Some(sender))), receiver: receiver.shared() }
    }
}

impl AbortSignal {
    pub fn abort(&self) {
        self.sender.take();
    }

    pub fn is_aborted(&self) -> bool {
        self.sender.borrow().is_none()
    }

    pub async fn wait_for_abort(&self) {
        self.receiver.clone().await.ignore_failure("`fire` signals by dropping the sender.");
    }

    /// Runs `future`. If the signal is aborted first, drops `future` and fails with `ErrorCode::Cancelled`.
    pub async fn run_until_aborted<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        match select(self.receiver.clone(), pin!(future)).await {
            Either::Left(_) => Err(Error::cancelled()),
            Either::Right((value, _)) => Ok(value),
        }
    }
}
