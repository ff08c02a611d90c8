use super::MaskingSettings;
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

tables! {
    MASKING: MaskingSettings = "masking" {
        backup: Some(BackupPolicy::new(BackupKind::Settings, MergeUnit::Record)),
        uninstall: Keep,
    }
}
