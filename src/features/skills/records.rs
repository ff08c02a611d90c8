//! Skill storage. A slug is unique within its namespace: a script, the user, a workspace, or the global scope.

pub use super::tables::SKILLS;

use super::{
    definition::{Skill, SkillScope},
    tables::{DELETED, KEYS, REFERENCES, REVISION},
};
use crate::{
    domain::{Millis, Result, limits},
    store::{LockGuard, WriteBatch},
    worker::{Core, USER_OWNER_ID, bind_state},
};
use std::{cell::RefCell, mem::take, rc::Rc};

pub const GLOBAL_NAMESPACE: &str = "global";
const DELETED_RETENTION_MS: Millis = limits::DELETED_SKILL_RETENTION_DAYS * 86_400_000;

/// Caches all skills, with the `REVISION` value at the time of the read.
#[derive(Default)]
struct SkillListCache(RefCell<(Rc<()>, Vec<Rc<Skill>>)>);

bind_state!(SkillListCache => skill_list_cache);

pub fn format_workspace_namespace(id: &str) -> String {
    format!("workspace:{id}")
}

pub fn get_namespace(skill: &Skill) -> String {
    match skill.draft.scope {
        SkillScope::Personal => skill.script_id.as_deref().unwrap_or(USER_OWNER_ID).into(),
        SkillScope::Workspace => format_workspace_namespace(skill.draft.workspace_id.as_deref().unwrap_or_default()),
        SkillScope::Global => GLOBAL_NAMESPACE.into(),
    }
}

pub async fn get_by_slug(core: &Core, namespace: &str, slug: &str) -> Result<Option<Rc<Skill>>> {
    core.store.get_cached(SKILLS, &[namespace, slug]).await
}

pub async fn get_by_id(core: &Core, id: &str) -> Result<Option<Rc<Skill>>> {
    match core.store.get(KEYS, &[id]).await? {
        Some((namespace, slug)) => get_by_slug(core, &namespace, &slug).await,
        None => Ok(None),
    }
}

/// Sorted by slug, then by scope precedence.
pub async fn list_all_skills(core: &Core) -> Result<Vec<Rc<Skill>>> {
    let (cache, revision) = (core.get_state::<SkillListCache>(), core.store.get_setting(REVISION).await?);
    if !Rc::ptr_eq(&cache.0.borrow().0, &revision) {
        let mut skills: Vec<_> = core.store.list(SKILLS, &[]).await?.into_iter().map(Rc::new).collect();
        tiny_sort::stable::sort_by(&mut skills, |a, b| {
            (&a.draft.slug, a.draft.scope).cmp(&(&b.draft.slug, b.draft.scope))
        });
        cache.0.replace((revision, skills));
    }
    Ok(cache.0.borrow().1.clone())
}

pub async fn load_references(core: &Core, skill: &Skill) -> Result<Skill> {
    let mut full_skill = skill.clone();
    full_skill.draft.references = core.store.get(REFERENCES, &[&skill.id]).await?.unwrap_or_default();
    Ok(full_skill)
}

/// Returns the soft-deleted skills, which can be restored.
pub async fn list_deleted_skills(core: &Core) -> Result<Vec<Skill>> {
    core.store.list(DELETED, &[]).await
}

pub fn put_skill(batch: &mut WriteBatch, mut skill: Skill) {
    let (namespace, references) = (get_namespace(&skill), take(&mut skill.draft.references));
    batch.put(SKILLS, &[&namespace, &skill.draft.slug], &skill);
    batch.put(REFERENCES, &[&skill.id], &references);
    batch.put(KEYS, &[&skill.id], &(namespace, skill.draft.slug));
    batch.delete(DELETED, &[&skill.id]);
    batch.put(REVISION, &[], &());
}

/// Removes `skill` from `SKILLS` and `KEYS`, so that its slug can be reused.
pub fn release_slug(batch: &mut WriteBatch, skill: &Skill) {
    batch.delete(SKILLS, &[&get_namespace(skill), &skill.draft.slug]);
    batch.delete(KEYS, &[&skill.id]);
    batch.put(REVISION, &[], &());
}

pub fn soft_delete_skill(batch: &mut WriteBatch, skill: &Skill, now: Millis) {
    release_slug(batch, skill);
    batch.put(DELETED, &[&skill.id], &Skill { deleted_at: Some(now), ..skill.clone() });
}

/// Acquires the lock that serializes all changes to skills.
pub async fn lock_skills(core: &Core) -> LockGuard {
    core.store.locks.lock(SKILLS.encode_key(&[])).await
}

/// Adds the permanent deletion of all skills in `namespace` to `batch`. Hold the returned guard until the script or
/// workspace is removed.
pub async fn purge_namespace(core: &Core, batch: &mut WriteBatch, namespace: &str) -> Result<LockGuard> {
    let guard = lock_skills(core).await;
    let active_skills = core.store.list(SKILLS, &[namespace]).await?;
    for skill in
        active_skills.iter().chain(&list_deleted_skills(core).await?).filter(|skill| get_namespace(skill) == namespace)
    {
        release_slug(batch, skill);
        purge_skill(batch, skill);
    }
    Ok(guard)
}

/// Permanently deletes the skills that were soft-deleted more than `DELETED_RETENTION_MS` ago.
pub async fn purge_expired_skills(core: &Core) -> Result<()> {
    let cutoff = Some(core.host.now().saturating_sub(DELETED_RETENTION_MS));
    let mut batch = WriteBatch::default();
    list_deleted_skills(core)
        .await?
        .iter()
        .filter(|skill| skill.deleted_at < cutoff)
        .for_each(|skill| purge_skill(&mut batch, skill));
    core.store.write(batch).await
}

fn purge_skill(batch: &mut WriteBatch, skill: &Skill) {
    batch.delete(DELETED, &[&skill.id]);
    batch.delete(REFERENCES, &[&skill.id]);
}
