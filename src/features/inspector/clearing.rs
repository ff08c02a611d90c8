//! Undoable clearing of the request log. Requests are never written to disk, so they have no undo log. Cleared entries
//! stay in `storage.session`, hidden and marked with the id of the action that cleared them.

use super::{RequestLogEntry, open_log, save_log};
use crate::{domain::Result, worker::Core};

fn is_cleared_by(entry: &RequestLogEntry, action_id: Option<&str>) -> bool {
    entry.exchange.cleared_by.as_deref() == action_id
}

async fn replace_cleared_by(core: &Core, old_id: Option<&str>, new_id: Option<&str>) -> Result<()> {
    let (request_log, _lock) = open_log(core).await?;
    for entry in request_log.entries.borrow_mut().iter_mut().filter(|entry| is_cleared_by(entry, old_id)) {
        entry.exchange.cleared_by = new_id.map(String::from);
    }
    save_log(core, &request_log).await
}

pub async fn mark_entries_cleared(core: &Core, action_id: &str) -> Result<()> {
    replace_cleared_by(core, None, Some(action_id)).await
}

pub async fn restore_cleared_entries(core: &Core, action_id: &str) -> Result<()> {
    replace_cleared_by(core, Some(action_id), None).await
}

pub async fn has_cleared_entries(core: &Core, action_id: &str) -> Result<bool> {
    let (request_log, _lock) = open_log(core).await?;
    Ok(request_log.entries.borrow().iter().any(|entry| is_cleared_by(entry, Some(action_id))))
}

pub async fn delete_cleared_entries(core: &Core, action_id: &str) -> Result<()> {
    let (request_log, _lock) = open_log(core).await?;
    let (cleared, remaining) =
        request_log.entries.take().into_iter().partition(|entry| is_cleared_by(entry, Some(action_id)));
    request_log.entries.replace(remaining);
    cleared.iter().for_each(|entry| request_log.drop_saved_parts(entry));
    if cleared.is_empty() { Ok(()) } else { save_log(core, &request_log).await }
}
