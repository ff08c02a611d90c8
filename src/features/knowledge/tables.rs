use super::{KnowledgeEntry, collection::Passage, index::InvertedIndex};
use crate::{
    search::SegmentPage,
    store::{
        backup_policy::{BackupKind, BackupPolicy, MergeUnit},
        schema::tables,
    },
};

/// An index refers to its chunks by number, so a restore treats a collection as one unit and never merges it.
const COLLECTION_BACKUP_UNIT: MergeUnit = MergeUnit::KeyParts("knowledge", 2);

tables! {
    /// Keyed by namespace, kind and name.
    ENTRIES: KnowledgeEntry = "knowledge" {
        backup: Some(BackupPolicy::new(BackupKind::Knowledge, COLLECTION_BACKUP_UNIT)),
        uninstall: Delete,
    }

    /// Keyed by namespace, kind and chunk number. The chunks are the only copy of an entry's text.
    CHUNKS: Passage = "knowledge-chunk" {
        backup: Some(BackupPolicy::new(BackupKind::Knowledge, COLLECTION_BACKUP_UNIT)),
        uninstall: Delete,
    }

    /// Keyed by namespace and kind.
    INDEXES: InvertedIndex = "knowledge-index" {
        backup: Some(BackupPolicy::new(BackupKind::Knowledge, COLLECTION_BACKUP_UNIT)),
        uninstall: Delete,
    }

    /// Keyed by namespace, kind, the segment's first chunk number and the page number.
    PAGES: SegmentPage = "knowledge-postings" {
        backup: Some(BackupPolicy::new(BackupKind::Knowledge, COLLECTION_BACKUP_UNIT)),
        uninstall: Delete,
    }
}
