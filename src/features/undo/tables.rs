use super::UndoableAction;
use crate::store::schema::tables;

tables! {
    /// Keyed by the action id, which the page generates.
    ACTIONS: UndoableAction = "undo-action" {
        backup: None,
        uninstall: Keep,
    }
}
