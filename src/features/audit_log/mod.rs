//! Audit log of changes to skills, workspaces and masking settings. It retains the latest `MAX_EVENTS` events.

pub mod routes;
pub(crate) mod tables;

pub(crate) use tables::EVENTS;

use crate::{
    domain::{Millis, Result},
    store::{WriteBatch, to_sortable_key_part},
    worker::{Caller, ChangeTopic, Core},
};
use serde::{Deserialize, Serialize};
use tables::LAST_SEQUENCE_NUMBER;

pub const MAX_EVENTS: u64 = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum AuditAction {
    SkillCreated,
    SkillUpdated,
    SkillDeleted,
    SkillRestored,
    WorkspaceCreated,
    WorkspaceUpdated,
    WorkspaceDeleted,
    WorkspaceRestored,
    MaskingUpdated,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AuditEvent {
    #[serde(rename = "number")]
    sequence_number: u64,
    #[serde(rename = "at")]
    timestamp: Millis,
    /// The script's name at the time of the change, or `None` for the user.
    actor: Option<String>,
    action: AuditAction,
    subject_id: String,
    #[serde(rename = "subject")]
    subject_name: String,
}

/// An action, with the id and name of the record that it affects.
pub struct AuditChange<'a> {
    pub action: AuditAction,
    pub id: &'a str,
    pub name: &'a str,
}

/// Writes `batch` and the audit event for `change` atomically.
pub async fn commit_with_event(core: &Core, caller: &Caller, batch: WriteBatch, change: AuditChange<'_>) -> Result<()> {
    commit_with_events(core, (!caller.is_extension_page).then(|| caller.get_name()), batch, &[change]).await
}

/// Like [`commit_with_event`], for several changes. `actor` is a script's name, or `None` for the user.
pub async fn commit_with_events(
    core: &Core,
    actor: Option<&str>,
    mut batch: WriteBatch,
    changes: &[AuditChange<'_>],
) -> Result<()> {
    let _lock = core.store.locks.lock(EVENTS.encode_key(&[])).await;
    let mut sequence_number = *core.store.get_setting(LAST_SEQUENCE_NUMBER).await?;
    for change in changes {
        sequence_number += 1;
        let event = AuditEvent {
            sequence_number,
            timestamp: core.host.now(),
            actor: actor.map(Into::into),
            action: change.action,
            subject_id: change.id.into(),
            subject_name: change.name.into(),
        };
        batch.put(EVENTS, &[&to_sortable_key_part(sequence_number)], &event);
        batch.delete(EVENTS, &[&to_sortable_key_part(sequence_number.saturating_sub(MAX_EVENTS))]);
    }
    batch.put(LAST_SEQUENCE_NUMBER, &[], &sequence_number);
    core.store.write(batch).await?;
    core.publish_change(ChangeTopic::Events);
    Ok(())
}

/// Returns the events, newest first.
pub async fn list_events(core: &Core) -> Result<Vec<AuditEvent>> {
    let mut events = core.store.list(EVENTS, &[]).await?;
    events.reverse();
    Ok(events)
}
