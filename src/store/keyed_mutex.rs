use crate::host::IgnoreFailure;
use futures::{channel::oneshot, future::FutureExt};
use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    rc::Rc,
};

type WaitQueues = Rc<RefCell<HashMap<String, VecDeque<oneshot::Sender<LockGuard>>>>>;

/// A FIFO async mutex for each name.
#[derive(Default)]
pub struct KeyedMutex(WaitQueues);

/// Releases its lock when dropped.
pub struct LockGuard {
    queues: WaitQueues,
    name: Option<String>,
}

impl KeyedMutex {
    /// Enqueues the waiter immediately, not when the future is first polled.
    pub fn lock(&self, name: String) -> impl Future<Output = LockGuard> + use<> {
        let (sender, receiver) = oneshot::channel();
        let mut queues = self.0.borrow_mut();
        if let Some(waiters) = queues.get_mut(&name) {
            waiters.push_back(sender);
        } else {
            queues.insert(name.clone(), VecDeque::new());
            sender
                .send(LockGuard { queues: self.0.clone(), name: Some(name) })
                .ignore_failure("The receiver is still in scope.");
        }
        receiver.map(|guard| guard.expect("every waiter receives a LockGuard"))
    }
}

impl Drop for LockGuard {
    fn drop(&mut self) {
        let Some(name) = self.name.take() else { return };
        loop {
            let next_waiter = self.queues.borrow_mut().get_mut(&name).and_then(VecDeque::pop_front);
            let Some(next_waiter) = next_waiter else { break };
            match next_waiter.send(LockGuard { queues: self.queues.clone(), name: Some(name.clone()) }) {
                Ok(()) => return,
                Err(mut unclaimed_guard) => unclaimed_guard.name = None,
            }
        }
        self.queues.borrow_mut().remove(&name);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    #[test]
    fn waiters_acquire_in_fifo_order_and_dropped_waiter_is_skipped() {
        let mutex = super::KeyedMutex::default();
        let first = mutex.lock("a".into()).now_or_never();
        let [second, mut third, mut fourth] = [(); 3].map(|()| Box::pin(mutex.lock("a".into())));
        assert!(mutex.lock("b".into()).now_or_never().is_some());
        drop(second);
        assert!(third.as_mut().now_or_never().is_none());
        drop(first);
        assert!(fourth.as_mut().now_or_never().is_none());
        assert!(third.now_or_never().is_some());
        assert!(fourth.now_or_never().is_some());
        assert!(mutex.0.borrow().is_empty());
    }
}
