use super::{Script, ScriptDependencies, ScriptSettings, settings::PendingUpdate, settings::RevisionContent};
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit, RecordIdentity},
    schema::tables,
};

const SCRIPT_UNIT: MergeUnit = MergeUnit::KeyParts("script", 1);

tables! {
    /// By script id. Every call reads this record, so the source is in a separate table.
    SCRIPTS: Script = "script" {
        backup: Some(BackupPolicy {
            identity: Some(RecordIdentity::Fields(&["/metadata/namespace", "/metadata/name"])),
            credential_field: Some("/secret"),
            ..BackupPolicy::new(BackupKind::Scripts, SCRIPT_UNIT)
        }),
        uninstall: Delete,
    }

    SOURCES: String = "script-source" {
        backup: Some(BackupPolicy::new(BackupKind::Scripts, SCRIPT_UNIT)),
        uninstall: Delete,
    }

    /// By script id.
    DEPENDENCIES: ScriptDependencies = "script-libraries" {
        backup: Some(BackupPolicy::new(BackupKind::Scripts, SCRIPT_UNIT)),
        uninstall: Delete,
    }

    /// By script id.
    SETTINGS: ScriptSettings = "script-settings" {
        backup: Some(BackupPolicy::new(BackupKind::Scripts, SCRIPT_UNIT)),
        uninstall: Delete,
    }

    /// By script id and [`ScriptRevision::saved_at`].
    REVISIONS: RevisionContent = "script-earlier" {
        backup: Some(BackupPolicy::new(BackupKind::Scripts, SCRIPT_UNIT)),
        uninstall: Delete,
    }

    /// By script id.
    PENDING_UPDATES: PendingUpdate = "script-waiting" {
        backup: Some(BackupPolicy::new(BackupKind::Scripts, SCRIPT_UNIT)),
        uninstall: Delete,
    }

    RUNTIME_KEY: String = "runtime-key" {
        backup: None,
        uninstall: Keep,
    }
}
