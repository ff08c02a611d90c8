//! A collection: the knowledge entries of one kind in one namespace.

pub(crate) use super::tables::{CHUNKS, ENTRIES};

use super::{
    KnowledgeEntry, KnowledgeKind,
    index::{INDEXES, InvertedIndex, create_corrupt_index_error},
};
use crate::{
    document::DocumentFormat,
    domain::{Error, Result, limits, text},
    host::Host,
    search::{self, IndexSegment},
    store::{LockGuard, Store, WriteBatch, to_sortable_key_part},
};
use serde::{Deserialize, Serialize};
use std::{ops::Range, rc::Rc};

const MAX_NAME_CHARS: usize = 200;
/// Larger than `MAX_NAME_CHARS`, because the header row of a wide table is longer than any heading.
const MAX_HEADER_CHARS: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Passage {
    #[serde(rename = "name")]
    pub entry_name: String,
    pub heading: String,
    pub text: String,
}

pub struct EntryDraft<'a> {
    pub name: &'a str,
    pub title: &'a str,
    pub format: DocumentFormat,
    pub text: &'a str,
    /// The version to replace. The write fails if the stored entry has another version.
    pub expected_version: Option<&'a str>,
}

#[derive(Clone)]
pub struct KnowledgeCollection {
    pub store: Rc<Store>,
    /// The id of a script or a workspace, or `USER_OWNER_ID` for the user.
    pub namespace: String,
    pub kind: KnowledgeKind,
}

impl KnowledgeCollection {
    pub(super) fn build_key<'a>(&'a self, suffix: &[&'a str]) -> Vec<&'a str> {
        [&[self.namespace.as_str(), self.kind.as_str()], suffix].concat()
    }

    /// Reads and writes span several store operations, so this lock serializes them.
    pub(super) fn lock(&self) -> impl Future<Output = LockGuard> + use<> {
        self.store.locks.lock(ENTRIES.encode_key(&self.build_key(&[])))
    }

    pub(super) async fn load_index(&self) -> Result<Rc<InvertedIndex>> {
        Ok(self.store.get_cached(INDEXES, &self.build_key(&[])).await?.unwrap_or_default())
    }

    pub async fn list_entries(&self) -> Result<Vec<KnowledgeEntry>> {
        self.store.list(ENTRIES, &self.build_key(&[])).await
    }

    pub async fn get_entry(&self, name: &str) -> Result<Option<Rc<KnowledgeEntry>>> {
        self.store.get_cached(ENTRIES, &self.build_key(&[&self.kind.normalize_name(name)])).await
    }

    pub(super) async fn get_passage(&self, chunk: u32) -> Result<Passage> {
        self.store
            .get(CHUNKS, &self.build_key(&[&to_sortable_key_part(chunk.into())]))
            .await?
            .ok_or_else(create_corrupt_index_error)
    }

    pub async fn read_entry(&self, name: &str) -> Result<Option<(Rc<KnowledgeEntry>, String)>> {
        let _lock = self.lock().await;
        let Some(entry) = self.get_entry(name).await? else { return Ok(None) };
        let (first_key, chunk_count) = (to_sortable_key_part(entry.chunks.start.into()), entry.chunks.len());
        let passages = self.store.list_from(CHUNKS, &self.build_key(&[]), &first_key, Some(chunk_count as u32)).await?;
        if passages.iter().filter(|passage| passage.entry_name == entry.name).count() != chunk_count {
            return Err(create_corrupt_index_error());
        }
        Ok(Some((entry, passages.into_iter().map(|passage| passage.text).collect())))
    }

    pub async fn write_entry(&self, host: &Host, draft: EntryDraft<'_>) -> Result<KnowledgeEntry> {
        let name = self.validate_draft(&draft)?;
        let _lock = self.lock().await;
        let previous_entry = self.get_entry(&name).await?;
        if previous_entry.as_ref().is_some_and(|entry| Some(&*entry.version) != draft.expected_version) {
            let reason = format!("\"{name}\" already exists, or has just changed. Open it again or use another name.");
            return Err(Error::invalid_field("name", reason).with_status(409));
        }
        let (mut index, mut batch) = (InvertedIndex::clone(&*self.load_index().await?), WriteBatch::default());
        let removed_chunks = previous_entry.map_or(0..0, |entry| self.stage_removal(&entry, &mut index, &mut batch));
        let (first_chunk, mut segment, mut term_count) = (index.next_chunk, IndexSegment::default(), 0);
        // Each CSV chunk gets the column names as its heading, since its rows are meaningless without them.
        let columns = (draft.format == DocumentFormat::Csv).then(|| search::find_csv_header(draft.text));
        // A document's file name is indexed too. For the other kinds, the title is the name.
        let file_name = if self.kind == KnowledgeKind::Document && name != draft.title { &name } else { "" };
        for chunk in search::split_into_chunks(draft.text) {
            let heading = match (columns, chunk.table_header) {
                (Some(columns), _) => text::truncate_with_ellipsis(columns, MAX_HEADER_CHARS),
                (None, "") => text::truncate_with_ellipsis(chunk.heading, MAX_NAME_CHARS),
                (None, header) => {
                    let (section, header) = (
                        text::truncate_with_ellipsis(chunk.heading, MAX_NAME_CHARS),
                        text::truncate_with_ellipsis(header, MAX_HEADER_CHARS),
                    );
                    format!("{section} {header}").trim_start().into()
                }
            };
            let texts = [file_name, draft.title, &heading, chunk.text, &chunk.hyphenated_words];
            term_count += u64::from(segment.add_chunk(index.next_chunk, &texts));
            let passage = Passage { entry_name: name.clone(), heading, text: chunk.text.into() };
            batch.put(CHUNKS, &self.build_key(&[&to_sortable_key_part(index.next_chunk.into())]), &passage);
            index.next_chunk += 1;
        }
        let entry = KnowledgeEntry {
            name,
            title: draft.title.into(),
            format: draft.format.get_extension().into(),
            size: draft.text.len(),
            modified_at: host.now(),
            version: host.generate_random_id(),
            chunks: first_chunk..index.next_chunk,
            term_count,
        };
        index.totals.chunk_count += index.next_chunk - first_chunk;
        index.totals.term_count += term_count;
        batch.put(ENTRIES, &self.build_key(&[&entry.name]), &entry);
        index.apply_changes(self, &mut batch, removed_chunks, Some((first_chunk, segment))).await?;
        self.store.write(batch).await?;
        Ok(entry)
    }

    /// Validates the name and text of `draft`, and returns the normalized name.
    pub fn validate_draft(&self, draft: &EntryDraft) -> Result<String> {
        let name = self.kind.normalize_name(draft.name);
        if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
            return Err(Error::invalid_field("name", format!("Give a name of 1 to {MAX_NAME_CHARS} characters.")));
        }
        limits::KNOWLEDGE_TEXT_SIZE.check(draft.text.len())?;
        if draft.text.trim().is_empty() {
            return Err(Error::invalid_field("content", format!("\"{name}\" has no text, so it was not saved.")));
        }
        Ok(name)
    }

    pub async fn delete_entry(&self, name: &str) -> Result<()> {
        let _lock = self.lock().await;
        let Some(entry) = self.get_entry(name).await? else { return Ok(()) };
        let (mut index, mut batch) = (InvertedIndex::clone(&*self.load_index().await?), WriteBatch::default());
        let removed_chunks = self.stage_removal(&entry, &mut index, &mut batch);
        index.apply_changes(self, &mut batch, removed_chunks, None).await?;
        self.store.write(batch).await
    }

    fn stage_removal(&self, entry: &KnowledgeEntry, index: &mut InvertedIndex, batch: &mut WriteBatch) -> Range<u32> {
        batch.delete(ENTRIES, &self.build_key(&[&entry.name]));
        let (first, end) =
            (to_sortable_key_part(entry.chunks.start.into()), to_sortable_key_part(entry.chunks.end.into()));
        batch.delete_range(CHUNKS, &self.build_key(&[&first]), &self.build_key(&[&end]));
        index.totals.chunk_count -= entry.chunks.len() as u32;
        index.totals.term_count -= entry.term_count;
        entry.chunks.clone()
    }
}
