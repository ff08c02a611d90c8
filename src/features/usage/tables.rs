use super::{TokenBudgets, UsageRecord};
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

tables! {
    BUDGETS: TokenBudgets = "budgets" {
        backup: Some(BackupPolicy::new(BackupKind::Settings, MergeUnit::Record)),
        uninstall: Keep,
    }

    /// Keyed by day, script and model.
    USAGE_RECORDS: UsageRecord = "spending" {
        backup: Some(BackupPolicy::new(BackupKind::Activity, MergeUnit::Record)),
        uninstall: Keep,
    }
}
