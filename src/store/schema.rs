//! Declares tables with their backup and uninstall policies.

use super::{Table, WriteBatch, backup_policy::BackupPolicy, table::get_range};
use crate::host::WriteOperation;
use serde::de::DeserializeOwned;

/// What happens to a table's records when a script is uninstalled.
#[derive(Clone, Copy, PartialEq)]
pub enum UninstallPolicy {
    /// The records whose first key part is the script's id are deleted.
    Delete,
    /// No record is deleted.
    Keep,
    /// `app::uninstall` calls the feature, which finds the script's records itself.
    Custom,
}

pub struct TableSchema {
    name: &'static str,
    /// `None` for a table that holds no user data and has no meaning in another browser profile.
    pub backup: Option<BackupPolicy>,
    uninstall: UninstallPolicy,
}

impl TableSchema {
    pub const fn new<T: DeserializeOwned>(
        table: Table<T>,
        backup: Option<BackupPolicy>,
        uninstall: UninstallPolicy,
    ) -> Self {
        let backup = match backup {
            Some(policy) => Some(BackupPolicy {
                table: table.name,
                is_valid_record: |text| serde_json::from_str::<T>(text).is_ok(),
                ..policy
            }),
            None => None,
        };
        Self { name: table.name, backup, uninstall }
    }
}

impl WriteBatch {
    /// Deletes the records of `owner_id` from each of `tables` whose policy is [`UninstallPolicy::Delete`].
    pub fn delete_owned_records(&mut self, tables: &[TableSchema], owner_id: &str) {
        for table in tables.iter().filter(|table| table.uninstall == UninstallPolicy::Delete) {
            self.writes.push(WriteOperation::DeleteRange(get_range(table.name, &[owner_id])));
        }
    }
}

/// Declares a module's tables as `NAME: Record = "stored-name" { backup: .., uninstall: .., }`.
///
/// It also defines `TABLES`, which is dead code, and so a compile error, until `app::tables` lists it.
macro_rules! tables {
    ($($(#[$attribute:meta])* $table:ident: $record:ty = $name:literal {
        backup: $backup:expr,
        uninstall: $uninstall:ident,
    })*) => {
        $(
            $(#[$attribute])*
            #[expect(deprecated)]
            pub const $table: $crate::store::Table<$record> = $crate::store::Table::new($name);
        )*

        #[deny(dead_code)]
        pub(crate) const TABLES: &[$crate::store::schema::TableSchema] = &[$(
            $crate::store::schema::TableSchema::new($table, $backup, $crate::store::schema::UninstallPolicy::$uninstall)
        ),*];
    };
}

pub(crate) use tables;
