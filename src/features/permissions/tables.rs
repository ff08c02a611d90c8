use super::Permission;
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

tables! {
    /// Keyed by script, tool, site, and the id of the [`PermissionResource`] if there is one.
    PERMISSIONS: Permission = "permission" {
        backup: Some(BackupPolicy::new(BackupKind::Settings, MergeUnit::Record)),
        uninstall: Delete,
    }
}
