use super::AuditEvent;
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

const LOG_BACKUP_UNIT: MergeUnit = MergeUnit::KeyParts("event", 0);

tables! {
    /// Keyed by sequence number.
    EVENTS: AuditEvent = "event" {
        backup: Some(BackupPolicy::new(BackupKind::Activity, LOG_BACKUP_UNIT)),
        uninstall: Keep,
    }

    LAST_SEQUENCE_NUMBER: u64 = "event-count" {
        backup: Some(BackupPolicy::new(BackupKind::Activity, LOG_BACKUP_UNIT)),
        uninstall: Keep,
    }
}
