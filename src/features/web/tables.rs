use super::search::SearchSettings;
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};

tables! {
    SEARCH_SETTINGS: SearchSettings = "web-search" {
        backup: Some(BackupPolicy {
            secret_fields: &["/apiKey"],
            url_fields: &["/engine", "/baseUrl"],
            ..BackupPolicy::new(BackupKind::Settings, MergeUnit::Record)
        }),
        uninstall: Keep,
    }
}
