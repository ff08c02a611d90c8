//! Keeps a server's access token valid. A refresh token may be valid only once, so one refresh runs at a time, it
//! cannot be cancelled, and its result is stored before it is used.

use super::{
    state::{read_state, update_state},
    tokens::{TokenGrant, TokenResponse},
};
use crate::{
    domain::{Error, Result},
    features::mcp::{McpServer, tables::SIGN_INS},
    host::ResultExt,
    store::LockGuard,
    worker::Core,
};
use futures::channel::oneshot;
use std::rc::Rc;

/// Returns the stored grant, refreshed if its access token is about to expire.
pub async fn get_current_grant(core: &Rc<Core>, server: &Rc<McpServer>) -> Result<Option<TokenGrant>> {
    let Some(grant) = read_state(core, server).await?.grant else { return Ok(None) };
    if !grant.is_refreshable() || grant.refresh_at.is_none_or(|refresh_at| core.host.now() < refresh_at) {
        return Ok(Some(grant));
    }
    // After a temporary failure, the access token may still be valid.
    let result = refresh_grant(core, server, &grant).await;
    Ok(result.log_failure_code(&core.host, "mcp.refresh_token").unwrap_or(Some(grant)))
}

/// Returns the successor of `stale_grant`, or `None` if the user must sign in again.
pub async fn refresh_grant(
    core: &Rc<Core>,
    server: &Rc<McpServer>,
    stale_grant: &TokenGrant,
) -> Result<Option<TokenGrant>> {
    let (sender, receiver) = oneshot::channel();
    let (task_core, server, stale_grant) = (core.clone(), server.clone(), stale_grant.clone());
    let keep_alive_guard = core.acquire_keep_alive();
    core.host.spawn(async move {
        // Sending fails only if the caller was cancelled.
        drop(sender.send(replace_grant(&task_core, &server, &stale_grant).await));
        drop(keep_alive_guard);
    });
    receiver.await.map_err(|_| Error::cancelled())?
}

/// Excludes a refresh while the guard is held.
pub(super) async fn lock_grant(core: &Core, server: &McpServer) -> LockGuard {
    core.store.locks.lock(SIGN_INS.encode_key(&[&server.id])).await
}

async fn replace_grant(core: &Core, server: &McpServer, stale_grant: &TokenGrant) -> Result<Option<TokenGrant>> {
    let _lock = lock_grant(core, server).await;
    let is_stale = |grant: &TokenGrant| {
        grant.list_secrets() == stale_grant.list_secrets() && grant.refresh_at == stale_grant.refresh_at
    };
    let stored_grant = read_state(core, server).await?.grant;
    if !stored_grant.as_ref().is_some_and(is_stale) {
        return Ok(stored_grant);
    }
    let mut new_grant = None;
    if stale_grant.is_refreshable()
        && let TokenResponse::Issued(grant) = stale_grant.redeem_refresh_token(core, server).await?
    {
        new_grant = Some(*grant);
    }
    update_state(core, server, |state| {
        // The user may have signed in again, or restored a backup.
        if state.grant.as_ref().is_some_and(is_stale) {
            state.grant = new_grant;
        }
        state.grant.clone()
    })
    .await
}
