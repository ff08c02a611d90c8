use super::Workspace;
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

tables! {
    WORKSPACES: Vec<Workspace> = "workspaces" {
        backup: Some(BackupPolicy {
            members_field: Some("/members"),
            ..BackupPolicy::new(BackupKind::Workspaces, MergeUnit::Items(""))
        }),
        uninstall: Custom,
    }
}
