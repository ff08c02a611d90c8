//! Named groups of scripts, which share skills, documents, memory and a wiki.

pub mod routes;
pub(crate) mod tables;

pub use tables::WORKSPACES;

use crate::{
    domain::{Error, Result},
    features::{
        audit_log::{self, AuditAction, AuditChange},
        permissions, scripts,
        undo::{UndoContext, create_conflict_error, create_expired_error},
    },
    store::WriteBatch,
    worker::{Caller, ChangeTopic, Core},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MAX_NAME_CHARS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum WorkspaceRole {
    Viewer,
    Editor,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct Workspace {
    /// Empty until the workspace is first saved.
    pub id: String,
    pub name: String,
    /// Keyed by script id. A script is in at most one workspace.
    pub members: BTreeMap<String, WorkspaceRole>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    pub id: String,
    pub name: String,
    pub role: WorkspaceRole,
}

pub async fn list_workspaces(core: &Core) -> Result<Vec<Workspace>> {
    Ok(core.store.get_setting(WORKSPACES).await?.to_vec())
}

pub async fn get_workspace(core: &Core, id: &str) -> Result<Workspace> {
    let create_not_found_error = || Error::not_found("That workspace no longer exists. Choose another.");
    core.store
        .get_setting(WORKSPACES)
        .await?
        .iter()
        .find(|workspace| workspace.id == id)
        .cloned()
        .ok_or_else(create_not_found_error)
}

/// Returns `None` for a script in no workspace, and for the user unless acting for a script.
pub async fn get_membership(core: &Core, caller: &Caller) -> Result<Option<Membership>> {
    Ok(core.store.get_setting(WORKSPACES).await?.iter().find_map(|Workspace { id, name, members }| {
        members.get(&caller.id).map(|&role| Membership { id: id.clone(), name: name.clone(), role })
    }))
}

/// Adds or replaces a workspace, and removes its `members` from all other workspaces. Returns its id.
pub async fn save_workspace(
    core: &Core,
    caller: &Caller,
    Workspace { id, name, members }: Workspace,
) -> Result<String> {
    let _lock = core.store.locks.lock(WORKSPACES.encode_key(&[])).await;
    let (id, action) = match id.as_str() {
        "" => (core.host.generate_random_id(), AuditAction::WorkspaceCreated),
        id => (get_workspace(core, id).await?.id, AuditAction::WorkspaceUpdated),
    };
    let name = name.trim();
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Err(Error::invalid_field(
            "name",
            format!("Give the workspace a name of 1 to {MAX_NAME_CHARS} characters."),
        ));
    }
    let mut workspaces = list_workspaces(core).await?;
    let previous = workspaces.extract_if(.., |other| other.id == id).next();
    if is_name_in_use(&workspaces, name) {
        let reason = format!("Another workspace is named \"{name}\". Choose another name.");
        return Err(Error::invalid_field("name", reason).with_status(409));
    }
    for script_id in members.keys() {
        scripts::get_script(core, script_id).await?;
    }
    for other in &mut workspaces {
        other.members.retain(|script_id, _| !members.contains_key(script_id));
    }
    workspaces.push(Workspace { id: id.clone(), name: name.into(), members });
    sort_by_name(&mut workspaces);
    let mut batch = WriteBatch::default();
    if let Some(previous) = previous.filter(|previous| previous.name != name) {
        let (old_site, new_site) = (get_permission_site(&previous.name), get_permission_site(name));
        for mut permission in
            permissions::revoke_matching_permissions(core, &mut batch, |permission| permission.site == old_site).await?
        {
            permission.site.clone_from(&new_site);
            batch.put(permissions::PERMISSIONS, &permission.get_key(), &permission);
        }
    }
    commit_workspaces(core, caller, batch, workspaces, AuditChange { action, id: &id, name }).await?;
    Ok(id)
}

/// Returns the `site` of the permissions to write to workspace `name`. They are updated when it is renamed, and deleted
/// with it.
pub fn get_permission_site(name: &str) -> String {
    format!("workspace {name}")
}

fn is_name_in_use(workspaces: &[Workspace], name: &str) -> bool {
    workspaces.iter().any(|other| other.name.to_lowercase() == name.to_lowercase())
}

fn sort_by_name(workspaces: &mut [Workspace]) {
    tiny_sort::stable::sort_by_key(workspaces, |workspace| workspace.name.to_lowercase());
}

/// Reverts `workspaces.remove`. Members that have since been removed or have joined another workspace are dropped.
pub async fn restore_workspace(undo: &UndoContext, id: &str) -> Result<()> {
    let (core, previous) = (&undo.call.core, undo.get_previous_record(WORKSPACES, &[]).await?);
    let mut workspace = previous.into_iter().find(|workspace| workspace.id == id).ok_or_else(create_expired_error)?;
    let (store_lock, _lock) = (undo.lock_store().await?, core.store.locks.lock(WORKSPACES.encode_key(&[])).await);
    let (mut workspaces, name) = (list_workspaces(core).await?, workspace.name.clone());
    if is_name_in_use(&workspaces, &name) {
        return Err(create_conflict_error(&format!("Another workspace is named \"{name}\".")));
    }
    let installed_keys = core.store.list_keys(scripts::SCRIPTS).await?;
    workspace.members.retain(|script_id, _| {
        installed_keys.contains(&scripts::SCRIPTS.encode_key(&[script_id]))
            && workspaces.iter().all(|other| !other.members.contains_key(script_id))
    });
    workspaces.push(workspace);
    sort_by_name(&mut workspaces);
    let mut batch = WriteBatch::default();
    batch.put(WORKSPACES, &[], &workspaces);
    undo.commit(&store_lock, batch).await?;
    let change = AuditChange { action: AuditAction::WorkspaceRestored, id, name: &name };
    audit_log::commit_with_event(core, &undo.call.caller, WriteBatch::default(), change).await
}

/// Removes `script_id` from its workspace, when the script is uninstalled.
pub async fn remove_member(core: &Core, script_id: &str) -> Result<()> {
    let remove_from_all = |workspaces: &mut Vec<Workspace>| {
        workspaces.iter_mut().for_each(|workspace| workspace.members.retain(|member, _| member != script_id));
        Ok(())
    };
    core.store.update_setting(WORKSPACES, remove_from_all).await?;
    core.publish_change(ChangeTopic::Workspaces);
    Ok(())
}

pub(crate) async fn commit_workspaces(
    core: &Core,
    caller: &Caller,
    mut batch: WriteBatch,
    workspaces: Vec<Workspace>,
    change: AuditChange<'_>,
) -> Result<()> {
    batch.put(WORKSPACES, &[], &workspaces);
    audit_log::commit_with_event(core, caller, batch, change).await?;
    core.publish_change(ChangeTopic::Workspaces);
    core.publish_change(ChangeTopic::Skills);
    core.publish_change(ChangeTopic::Permissions);
    Ok(())
}
