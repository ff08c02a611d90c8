//! Reverts the deletion of an entry. The index may have changed since, so the entry is written and indexed again.

use super::{
    EntryDraft, KnowledgeCollection, KnowledgeEntry,
    collection::{CHUNKS, ENTRIES},
};
use crate::{
    document::DocumentFormat,
    domain::Result,
    features::undo::{UndoContext, create_conflict_error},
};

impl KnowledgeCollection {
    pub async fn restore_entry(&self, undo: &UndoContext) -> Result<()> {
        let previous = undo.get_previous_record(ENTRIES, &self.build_key(&[])).await?;
        match self.get_entry(&previous.name).await? {
            Some(current) if current.version == previous.version => return Ok(()),
            Some(_) => return Err(create_conflict_error(&format!("A newer entry is named \"{}\".", previous.name))),
            None => {}
        }
        let passages = undo.log.list(CHUNKS, &self.build_key(&[])).await?;
        let text: String = passages.into_iter().map(|passage| passage.text).collect();
        let format = DocumentFormat::from_extension(&previous.format).unwrap_or(DocumentFormat::Markdown);
        let draft =
            EntryDraft { name: &previous.name, title: &previous.title, format, text: &text, expected_version: None };
        let new_entry = self.write_entry(&undo.call.core.host, draft).await?;
        let _lock = self.lock().await;
        if self.get_entry(&new_entry.name).await?.is_none_or(|current| current.version != new_entry.version) {
            return Ok(());
        }
        let entry = KnowledgeEntry { modified_at: previous.modified_at, version: previous.version, ..new_entry };
        self.store.put(ENTRIES, &self.build_key(&[&entry.name]), &entry).await
    }
}
