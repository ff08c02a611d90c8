use super::definition::{Skill, SkillDraft, SkillReference};
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit, RecordIdentity},
    schema::tables,
};

const SKILL: MergeUnit = MergeUnit::KeyParts("skill", 1);

tables! {
    /// By namespace and slug.
    SKILLS: Skill = "skill" {
        backup: Some(BackupPolicy {
            identity: Some(RecordIdentity::Key),
            ..BackupPolicy::new(BackupKind::Skills, MergeUnit::Id("skill"))
        }),
        uninstall: Custom,
    }

    /// By id. Soft-deleted skills, which reserve no slug.
    DELETED: Skill = "skill-deleted" {
        backup: Some(BackupPolicy::new(BackupKind::Skills, SKILL)),
        uninstall: Custom,
    }

    /// By id.
    REFERENCES: Vec<SkillReference> = "skill-references" {
        backup: Some(BackupPolicy::new(BackupKind::Skills, SKILL)),
        uninstall: Custom,
    }

    /// By id: the key in `SKILLS`.
    KEYS: (String, String) = "skill-key" {
        backup: Some(BackupPolicy::new(BackupKind::Skills, SKILL)),
        uninstall: Custom,
    }

    /// By script id: its `@skill` skills as they were last installed, to detect edits. Restored with the script.
    DECLARED: Vec<SkillDraft> = "script-skills" {
        backup: Some(BackupPolicy::new(BackupKind::Scripts, MergeUnit::KeyParts("script", 1))),
        uninstall: Delete,
    }

    /// Written with every change, which evicts it from the store's cache and so invalidates `SkillListCache`.
    REVISION: () = "skill-revision" {
        backup: None,
        uninstall: Keep,
    }
}
