//! The browser's "Allow user scripts" toggle. Chromium has no change event for it, so while it is off the worker polls
//! it when running, and a probe content script triggers a check on each page load.

use crate::{
    domain::Result,
    host::{
        IgnoreFailure,
        browser::{
            scripting::{ContentScript, InjectionTime, Registration},
            user_scripts,
        },
    },
    worker::Core,
};

const PROBE_ID: &str = "switch-probe";

/// Whether the user has allowed user scripts.
pub async fn is_allowed(core: &Core) -> bool {
    user_scripts::is_allowed(&core.host).await
}

/// Called when the toggle may have been turned on.
pub async fn resume_registration(core: &Core) -> Result<()> {
    let _guard = core.store.locks.lock(PROBE_ID.into()).await;
    let probes = ContentScript::list_entries(&core.host, Some(&[PROBE_ID])).await?;
    if !probes.is_empty() { super::sync_all_scripts(core).await } else { Ok(()) }
}

pub(super) async fn start_watching_toggle(core: &Core) -> Result<()> {
    let probe = ContentScript {
        id: PROBE_ID.into(),
        js: Some(vec!["userscript/probe.js".into()]),
        matches: Some(vec!["<all_urls>".into()]),
        all_frames: None,
        run_at: Some(InjectionTime::DocumentStart),
    };
    ContentScript::register_entries(&core.host, &[&probe]).await.ignore_failure("The probe may be registered already.");
    user_scripts::watch_toggle(&core.host).await
}

pub(super) async fn stop_watching_toggle(core: &Core) {
    ContentScript::unregister_entries(&core.host, &[PROBE_ID]).await.ignore_failure("There may be no probe.");
}
