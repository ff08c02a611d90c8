use super::{McpServer, oauth::SignInRecord};
use crate::store::{
    backup_policy::{BackupKind, BackupPolicy, MergeUnit},
    schema::tables,
};
use std::rc::Rc;

tables! {
    SERVERS: Vec<Rc<McpServer>> = "mcp-servers" {
        backup: Some(BackupPolicy {
            secret_fields: &["/apiKey", "/headers"],
            url_fields: &["/url"],
            ..BackupPolicy::new(BackupKind::Settings, MergeUnit::Items(""))
        }),
        uninstall: Keep,
    }

    /// Keyed by server id.
    SIGN_INS: SignInRecord = "mcp-sign-in" {
        backup: Some(BackupPolicy {
            kind: None,
            secret_fields: &["/state"],
            url_fields: &["/url"],
            ..BackupPolicy::new(BackupKind::Settings, MergeUnit::Record)
        }),
        uninstall: Keep,
    }
}
