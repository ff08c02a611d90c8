use super::ScriptError;
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

tables! {
    /// By script, newest first.
    ERRORS: Vec<ScriptError> = "script-errors" {
        backup: Some(BackupPolicy::new(BackupKind::Activity, MergeUnit::Record)),
        uninstall: Delete,
    }
}
