//! Creates, updates, deletes and restores skills. A script's namespace is derived from the authenticated caller, never
//! from request fields.

use super::{
    context_menu, create_not_found_error,
    definition::{Skill, SkillDraft, SkillScope, append_slug_suffix},
    find_skill, policy,
    records::{self, get_namespace, load_references, lock_skills},
    reject_built_in, require_skill,
};
use crate::{
    domain::{Error, Result},
    features::{
        audit_log::{self, AuditAction, AuditChange},
        scripts,
        workspaces::{self, WorkspaceRole},
    },
    store::WriteBatch,
    worker::{Caller, ChangeTopic, Core},
};
use serde_json::Value;
use std::rc::Rc;

pub async fn create_skill(core: &Rc<Core>, caller: &Caller, input: &Value) -> Result<Skill> {
    let draft = SkillDraft::from_json(&apply_default_workspace(core, caller, input).await?)?;
    let _guard = lock_skills(core).await;
    add_skill(core, caller, draft, resolve_script_id(caller, input, None)).await
}

pub async fn update_skill(core: &Rc<Core>, caller: &Caller, id_or_name: &str, changes: &Value) -> Result<Skill> {
    let _guard = lock_skills(core).await;
    let previous = load_references(core, &*require_skill(core, caller, id_or_name).await?).await?;
    check_edit_permission(core, caller, &previous).await?;
    let draft = previous.draft.with_changes(&apply_default_workspace(core, caller, changes).await?)?;
    let script_id = resolve_script_id(caller, changes, previous.script_id.as_deref());
    replace_skill(core, caller, previous, draft, script_id).await
}

/// Stores `draft` as a personal skill of `caller`, replacing any skill with the same name.
pub async fn install_skill(core: &Rc<Core>, caller: &Caller, mut draft: SkillDraft) -> Result<Skill> {
    let _guard = lock_skills(core).await;
    let script_id = resolve_script_id(caller, &Value::Null, None);
    // Different names can map to the same slug. All names without a Latin letter do.
    let base_slug = draft.slug.clone();
    let mut suffix_number = 1;
    while let Some(previous) = records::get_by_slug(core, &caller.id, &draft.slug).await? {
        if previous.draft.name == draft.name || previous.draft.slug == draft.name {
            draft.is_enabled = previous.draft.is_enabled;
            return replace_skill(core, caller, load_references(core, &previous).await?, draft, script_id).await;
        }
        suffix_number += 1;
        draft.slug = append_slug_suffix(&base_slug, suffix_number);
    }
    add_skill(core, caller, draft, script_id).await
}

/// Soft-deletes a skill, and returns whether it existed. It can be restored for 30 days, and its slug is released
/// immediately.
pub async fn remove_skill(core: &Rc<Core>, caller: &Caller, id_or_name: &str) -> Result<bool> {
    reject_built_in(id_or_name)?;
    let _guard = lock_skills(core).await;
    let Some(skill) = find_skill(core, caller, id_or_name).await? else { return Ok(false) };
    check_edit_permission(core, caller, &skill).await?;
    let mut batch = WriteBatch::default();
    records::soft_delete_skill(&mut batch, &skill, core.host.now());
    commit_change(core, caller, batch, AuditAction::SkillDeleted, &skill).await.map(|()| true)
}

pub async fn restore_skill(core: &Rc<Core>, caller: &Caller, id: &str) -> Result<Skill> {
    let _guard = lock_skills(core).await;
    let deleted = records::list_deleted_skills(core)
        .await?
        .into_iter()
        .find(|skill| skill.id == id)
        .ok_or_else(|| create_not_found_error(id))?;
    let skill = Skill { deleted_at: None, ..load_references(core, &deleted).await? };
    store_skill(core, caller, skill, None, AuditAction::SkillRestored).await
}

/// Defaults `workspaceId` to the caller's workspace. A script belongs to at most one, so it may omit the field.
async fn apply_default_workspace(core: &Core, caller: &Caller, input: &Value) -> Result<Value> {
    let mut input = input.clone();
    if input["scope"] == "workspace" && input["workspaceId"].is_null() {
        input["workspaceId"] = workspaces::get_membership(core, caller).await?.map(|membership| membership.id).into();
    }
    Ok(input)
}

/// Returns the id of the script that owns the skill if its scope is personal. Only the user can set `scriptId`.
fn resolve_script_id(caller: &Caller, input: &Value, current_script_id: Option<&str>) -> Option<String> {
    match caller.script {
        Some(_) => Some(caller.id.clone()),
        None => input.get("scriptId").map_or(current_script_id, Value::as_str).map(String::from),
    }
}

pub(super) fn apply_draft(skill: Skill, draft: SkillDraft, script_id: Option<String>) -> Skill {
    Skill {
        script_id: script_id.filter(|_| draft.scope == SkillScope::Personal),
        reference_names: draft.references.iter().map(|reference| reference.name.clone()).collect(),
        has_generated_schema: draft.has_generated_schema(),
        draft,
        ..skill
    }
}

async fn add_skill(core: &Rc<Core>, caller: &Caller, draft: SkillDraft, script_id: Option<String>) -> Result<Skill> {
    let created_by = caller.script.as_ref().map(|script| script.id.clone());
    let empty_skill =
        Skill { id: core.host.generate_random_id(), created_by, created_at: core.host.now(), ..Skill::default() };
    store_skill(core, caller, apply_draft(empty_skill, draft, script_id), None, AuditAction::SkillCreated).await
}

async fn replace_skill(
    core: &Rc<Core>,
    caller: &Caller,
    previous: Skill,
    draft: SkillDraft,
    script_id: Option<String>,
) -> Result<Skill> {
    let updated = apply_draft(previous.clone(), draft, script_id);
    // Skip the write, since scripts reinstall their skills on every page load.
    if updated == previous {
        return Ok(updated);
    }
    store_skill(core, caller, updated, Some(&previous), AuditAction::SkillUpdated).await
}

/// Stores `skill` after checking namespace access, slug uniqueness and the quota.
async fn store_skill(
    core: &Rc<Core>,
    caller: &Caller,
    mut skill: Skill,
    previous: Option<&Skill>,
    action: AuditAction,
) -> Result<Skill> {
    check_namespace_access(core, caller, &skill).await?;
    let slug = &skill.draft.slug;
    if records::get_by_slug(core, &get_namespace(&skill), slug).await?.is_some_and(|other| other.id != skill.id) {
        let reason = format!("There is already a skill /{slug} in this scope. Choose another slug, or edit that one.");
        return Err(Error::invalid_field("slug", reason).with_status(409));
    }
    let mut batch = WriteBatch::default();
    match previous {
        Some(previous) => records::release_slug(&mut batch, previous),
        None => policy::check_quota(core, 1).await?,
    }
    skill.updated_at = core.host.now();
    records::put_skill(&mut batch, skill.clone());
    commit_change(core, caller, batch, action, &skill).await?;
    Ok(skill)
}

async fn check_namespace_access(core: &Core, caller: &Caller, skill: &Skill) -> Result<()> {
    match (&skill.draft.workspace_id, &skill.script_id) {
        (Some(workspace), _) if caller.is_extension_page => workspaces::get_workspace(core, workspace).await.map(drop),
        (Some(workspace), _) => match workspaces::get_membership(core, caller).await? {
            Some(membership) if membership.id == *workspace && membership.role == WorkspaceRole::Editor => Ok(()),
            _ => Err(Error::denied("Only a workspace's editors can change its skills. See Workspaces in Margay.")),
        },
        (_, Some(script)) => scripts::get_script(core, script).await.map(drop),
        _ if caller.is_extension_page => Ok(()),
        _ => Err(Error::denied("Global skills are changed only on Margay's Skills page. Use the personal scope.")),
    }
}

async fn check_edit_permission(core: &Core, caller: &Caller, skill: &Skill) -> Result<()> {
    if caller.is_extension_page {
        return Ok(());
    }
    check_namespace_access(core, caller, skill).await?;
    if skill.draft.scope == SkillScope::Workspace && skill.created_by.as_ref() != Some(&caller.id) {
        let slug = &skill.draft.slug;
        return Err(Error::denied(format!(
            "This script did not create /{slug}. Shadow it with a personal skill of the same slug."
        )));
    }
    Ok(())
}

async fn commit_change(
    core: &Rc<Core>,
    caller: &Caller,
    batch: WriteBatch,
    action: AuditAction,
    skill: &Skill,
) -> Result<()> {
    if caller.is_private() && !caller.is_extension_page {
        return Err(Error::denied("A script cannot change skills from a private window. Use a normal one."));
    }
    let name = format!("/{}", skill.draft.slug);
    audit_log::commit_with_event(core, caller, batch, AuditChange { action, id: &skill.id, name: &name }).await?;
    core.publish_change(ChangeTopic::Skills);
    context_menu::schedule_rebuild(core);
    Ok(())
}
