use super::{ScheduledTask, TaskRun};
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

const TASK_BACKUP_UNIT: MergeUnit = MergeUnit::KeyParts("task", 2);

tables! {
    /// Keyed by owner and task id.
    TASKS: ScheduledTask = "task" {
        backup: Some(BackupPolicy::new(BackupKind::Tasks, TASK_BACKUP_UNIT)),
        uninstall: Delete,
    }

    /// Keyed by owner, task id and run number.
    RUNS: TaskRun = "task-run" {
        backup: Some(BackupPolicy::new(BackupKind::Tasks, TASK_BACKUP_UNIT)),
        uninstall: Delete,
    }
}
