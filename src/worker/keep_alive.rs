//! Keeps the worker alive. Browsers terminate it after 30 seconds without an extension API call, even during a request.

use super::{Core, bind_state};
use crate::host::browser;
use std::{cell::Cell, rc::Rc};

const KEEP_ALIVE_INTERVAL_MS: u64 = 20_000;

#[derive(Default)]
struct KeepAliveState {
    guard_count: Cell<u32>,
    is_timer_running: Cell<bool>,
}

bind_state!(KeepAliveState => keep_alive);

pub struct KeepAliveGuard(Rc<KeepAliveState>);

impl Core {
    /// Keeps the worker running until the returned guard is dropped.
    pub fn acquire_keep_alive(&self) -> KeepAliveGuard {
        let state = self.get_state::<KeepAliveState>();
        state.guard_count.update(|guard_count| guard_count + 1);
        if !state.is_timer_running.replace(true) {
            let (host, state) = (self.host.clone(), state.clone());
            self.host.spawn(async move {
                loop {
                    host.runtime.sleep(KEEP_ALIVE_INTERVAL_MS).await;
                    if state.guard_count.get() == 0 {
                        return state.is_timer_running.set(false);
                    }
                    browser::runtime::reset_idle_timer(&host).spawn();
                }
            });
        }
        KeepAliveGuard(state)
    }
}

impl Drop for KeepAliveGuard {
    fn drop(&mut self) {
        self.0.guard_count.update(|guard_count| guard_count - 1);
    }
}
