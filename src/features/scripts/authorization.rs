//! Cancels a script's running calls when it is disabled or removed.

use super::SCRIPTS;
use crate::{
    domain::{Error, Result},
    host::AbortSignal,
    worker::{Caller, Core, bind_state},
};
use std::{
    cell::RefCell,
    rc::{Rc, Weak},
};

/// While this guard exists, disabling or removing the caller's script fires `cancel_signal`.
pub struct CancelOnDisableGuard {
    caller: Caller,
    cancel_signal: AbortSignal,
}

#[derive(Default)]
struct ActiveGuards(RefCell<Vec<Weak<CancelOnDisableGuard>>>);

bind_state!(ActiveGuards => cancel_on_disable_guards);

pub fn cancel_on_disable(core: &Core, caller: &Caller, cancel_signal: &AbortSignal) -> Rc<CancelOnDisableGuard> {
    let (guards, guard) = (
        core.get_state::<ActiveGuards>(),
        Rc::new(CancelOnDisableGuard { caller: caller.clone(), cancel_signal: cancel_signal.clone() }),
    );
    let mut guards = guards.0.borrow_mut();
    guards.retain(|weak_guard| weak_guard.strong_count() > 0);
    guards.push(Rc::downgrade(&guard));
    guard
}

/// Cancels the guarded calls of disabled and removed scripts. Call it after any script changes.
pub async fn cancel_disabled_calls(core: &Core) {
    let guards = core.get_state::<ActiveGuards>().0.borrow().clone();
    for guard in guards.iter().filter_map(Weak::upgrade) {
        if check_enabled(core, &guard.caller).await.is_err() {
            guard.cancel_signal.abort();
        }
    }
}

/// Fails if the caller's script is removed, or is disabled and the caller is not the user acting for it.
pub async fn check_enabled(core: &Core, caller: &Caller) -> Result<()> {
    if caller.script.is_none() {
        return Ok(());
    }
    // Authentication has already cached this record.
    let script = core.store.get_cached(SCRIPTS, &[&caller.id]).await?;
    if script.is_some_and(|script| script.enabled || caller.is_extension_page) {
        Ok(())
    } else {
        Err(create_disabled_error())
    }
}

pub fn create_disabled_error() -> Error {
    Error::denied("This script is disabled or was removed. Enable it in Margay and reload the page.")
}
