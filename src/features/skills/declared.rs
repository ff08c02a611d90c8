//! The skills that a script declares with `@skill`. They are personal skills of the script, and follow its source
//! unless they have been edited or deleted.

use super::{
    change::apply_draft,
    definition::{
        Skill, SkillDraft,
        import::{self, ImportedSkill, SkillFile},
    },
    fetch::resolve_reference_url,
    policy, records,
    tables::DECLARED,
};
use crate::{
    domain::{Error, IntoMap, Result, text::truncate_with_ellipsis},
    features::{
        audit_log::{self, AuditAction, AuditChange},
        scripts::{DependencyCache, SkillDependency, download::ByteCounter},
    },
    host::Host,
    store::WriteBatch,
    userscript::Dependency,
    worker::{ChangeTopic, Core},
};
use percent_encoding::percent_decode_str;
use std::collections::{BTreeMap, BTreeSet};
use url::Url;

/// Adds to each of `files` the references that it lists, from `cache` or the network. `lines` are their `@skill` lines.
pub(crate) async fn fetch_declared_references(
    host: &Host,
    lines: &[Dependency],
    files: &mut [SkillDependency],
    cache: &DependencyCache,
    byte_counter: &ByteCounter,
) -> Result<()> {
    for (line, file) in lines.iter().zip(files) {
        for name in parse_skill_file(file)?.into_iter().flat_map(|skill| skill.missing_references) {
            if !line.integrity.is_empty() {
                let reason = "Its hash does not cover the references that it lists. Use Margay's JSON export of the \
                              skill, which contains them.";
                return Err(create_install_error(file, reason));
            }
            let url = Url::parse(&file.url).ok().and_then(|url| resolve_reference_url(&url, &name));
            let url = url.ok_or_else(|| create_install_error(file, "A data URL cannot have references."))?;
            let reference = cache.fetch_file(host, &url, &Dependency::default(), byte_counter).await?;
            let text = reference.decode_raw_text(url.as_str()).await?;
            file.references.push((name, url.into(), text));
        }
    }
    Ok(())
}

/// Returns the skills in `files`. Fails if any is invalid, or if two have the same slug.
pub(crate) fn parse_declared_skills(files: &[SkillDependency]) -> Result<Vec<SkillDraft>> {
    let (mut drafts, mut slugs) = (Vec::new(), BTreeSet::new());
    for file in files {
        for ImportedSkill { draft, .. } in parse_skill_file(file)? {
            if !slugs.insert(draft.slug.clone()) {
                let reason = format!("Another @skill line also defines /{}. Rename one of them.", draft.slug);
                return Err(create_install_error(file, &reason));
            }
            drafts.push(draft);
        }
    }
    Ok(drafts)
}

fn parse_skill_file(file: &SkillDependency) -> Result<Vec<ImportedSkill>> {
    // A data URL has no path, so its format is detected as for pasted text.
    let url = Url::parse(&file.url).ok().filter(|url| !url.cannot_be_a_base());
    let path = url.map(|url| percent_decode_str(url.path()).decode_utf8_lossy().into_owned()).unwrap_or_default();
    let references = file.references.iter().map(|(name, _, text)| (name.as_str(), text.as_str()));
    import::parse_file_strictly(&SkillFile { path, text: file.text.clone() }, references)
        .map_err(|error| create_install_error(file, &error.message))
}

fn create_install_error(file: &SkillDependency, reason: &str) -> Error {
    Error::invalid(format!("The skill {} cannot be installed. {reason}", truncate_with_ellipsis(&file.url, 200)))
}

/// Writes `batch` atomically with the changes that give each script its declared skills. `drafts_by_script` is keyed by
/// script id.
pub(crate) async fn commit_with_declared_skills(
    core: &Core,
    mut batch: WriteBatch,
    drafts_by_script: BTreeMap<String, Vec<SkillDraft>>,
) -> Result<()> {
    let _guard = records::lock_skills(core).await;
    let mut changes = Vec::new();
    for (script_id, drafts) in drafts_by_script {
        changes.extend(stage_script_skills(core, &mut batch, &script_id, drafts).await?);
    }
    if changes.is_empty() {
        return core.store.write(batch).await;
    }
    let count_changes = |expected| changes.iter().filter(|(action, ..)| *action == expected).count();
    let added_count = count_changes(AuditAction::SkillCreated).saturating_sub(count_changes(AuditAction::SkillDeleted));
    if added_count > 0 {
        policy::check_quota(core, added_count).await?;
    }
    let events: Vec<_> = changes.iter().map(|(action, id, name)| AuditChange { action: *action, id, name }).collect();
    audit_log::commit_with_events(core, None, batch, &events).await?;
    core.publish_change(ChangeTopic::Skills);
    Ok(())
}

/// Merges `drafts` into the script's skills, with the drafts that were last installed as the base. Returns the action,
/// skill id and display name of each change.
async fn stage_script_skills(
    core: &Core,
    batch: &mut WriteBatch,
    script_id: &str,
    drafts: Vec<SkillDraft>,
) -> Result<Vec<(AuditAction, String, String)>> {
    let key_by_slug = |drafts: Vec<SkillDraft>| drafts.into_iter().map(|draft| (draft.slug.clone(), draft)).into_map();
    let mut bases = key_by_slug(core.store.get(DECLARED, &[script_id]).await?.unwrap_or_default());
    let mut drafts = key_by_slug(drafts);
    let slugs: BTreeSet<String> = bases.keys().chain(drafts.keys()).cloned().collect();
    let (now, mut changes, mut next_bases) = (core.host.now(), Vec::new(), Vec::new());
    for slug in &slugs {
        let stored = match records::get_by_slug(core, script_id, slug).await? {
            Some(skill) => Some(records::load_references(core, &skill).await?),
            None => None,
        };
        let (base, draft) = (bases.remove(slug), drafts.remove(slug));
        let is_stored = |draft: &SkillDraft| stored.as_ref().is_some_and(|skill| has_same_content(&skill.draft, draft));
        let is_unedited = base.as_ref().map_or(stored.is_none(), is_stored);
        let is_current = draft.as_ref().is_some_and(is_stored);
        let mut add_change = |action, skill: &Skill| changes.push((action, skill.id.clone(), format!("/{slug}")));
        match (draft, stored) {
            (Some(draft), _) if is_current => next_bases.push(draft),
            // The old base is retained, so that updates resume if the user reverts the edit or the deletion.
            (Some(draft), _) if !is_unedited => next_bases.push(base.unwrap_or(draft)),
            (Some(draft), stored) => {
                next_bases.push(draft.clone());
                let action = if stored.is_some() { AuditAction::SkillUpdated } else { AuditAction::SkillCreated };
                let is_enabled = stored.as_ref().map_or(draft.is_enabled, |skill| skill.draft.is_enabled);
                let skill = stored.unwrap_or_else(|| Skill {
                    id: core.host.generate_random_id(),
                    created_by: Some(script_id.into()),
                    created_at: now,
                    ..Skill::default()
                });
                let skill = Skill { updated_at: now, ..skill };
                let skill = apply_draft(skill, SkillDraft { is_enabled, ..draft }, Some(script_id.into()));
                add_change(action, &skill);
                records::put_skill(batch, skill);
            }
            (None, Some(mut skill)) if is_unedited => {
                // The references remain in their own table.
                skill.draft.references.clear();
                records::soft_delete_skill(batch, &skill, now);
                add_change(AuditAction::SkillDeleted, &skill);
            }
            (None, _) => {}
        }
    }
    if !next_bases.is_empty() {
        batch.put(DECLARED, &[script_id], &next_bases);
    } else if !slugs.is_empty() {
        batch.delete(DECLARED, &[script_id]);
    }
    Ok(changes)
}

/// Enabling or disabling a skill is not an edit.
fn has_same_content(left: &SkillDraft, right: &SkillDraft) -> bool {
    *left == SkillDraft { is_enabled: left.is_enabled, ..right.clone() }
}
