//! Runs and reverts undoable actions, which span features.

pub mod revert;
pub mod routes;
