//! Documents, memories and wiki pages. Each script and workspace has its own index, so one's entries cannot affect
//! another's search results.

mod collection;
mod collection_set;
mod index;
mod restore;
pub mod routes;
pub(crate) mod tables;
pub mod tools;

pub use collection::{EntryDraft, KnowledgeCollection};
pub use collection_set::{CollectionSet, EntryFilter, SearchHit};

use crate::domain::Millis;
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum KnowledgeKind {
    Document,
    Memory,
    Wiki,
}

impl KnowledgeKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::Memory => "memory",
            Self::Wiki => "wiki",
        }
    }

    /// Wiki slugs ignore case and separators, so "Release Notes" equals "release-notes". Memory keys ignore case.
    pub fn normalize_name(self, name: &str) -> String {
        match self {
            Self::Document => name.trim().into(),
            Self::Memory => name.trim().to_lowercase(),
            Self::Wiki => {
                let words = name
                    .split(|character: char| character.is_whitespace() || character == '-' || character == '_')
                    .filter(|word| !word.is_empty());
                words.collect::<Vec<_>>().join("-").to_lowercase()
            }
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct KnowledgeEntry {
    /// A document's id, a memory's key or a wiki page's slug.
    pub name: String,
    pub title: String,
    /// The file extension of the source format.
    pub format: String,
    pub size: usize,
    #[serde(rename = "modified")]
    pub modified_at: Millis,
    /// A random id that changes with every write.
    pub version: String,
    pub chunks: Range<u32>,
    #[serde(rename = "terms")]
    term_count: u64,
}
