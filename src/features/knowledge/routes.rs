//! Routes for the Knowledge section. Scripts access knowledge only through the built-in tools.

use super::{CollectionSet, EntryDraft, KnowledgeCollection, KnowledgeEntry, KnowledgeKind, SearchHit};
use crate::{
    document::{self, DocumentFormat, DocumentSource},
    domain::{Error, Result},
    features::{files::FileParam, scripts, workspaces},
    worker::{
        ChangeTopic, PortCall, USER_OWNER_ID,
        route::{RouteAccess::ExtensionPage, routes},
    },
};
use serde::Deserialize;

const MAX_RESULTS: usize = 20;

routes! {
    "knowledge.list": ExtensionPage => list_entries,
    "knowledge.search": ExtensionPage => search_entries,
    "knowledge.read": ExtensionPage => read_entry,
    "knowledge.write": ExtensionPage => write_entry,
    "knowledge.import": ExtensionPage => import_file,
    "knowledge.remove": ExtensionPage => remove_entry,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub(crate) struct KnowledgeCollectionRef {
    /// The id of a script or a workspace, or "owner" for the user.
    #[serde(rename = "space")]
    namespace: String,
    kind: KnowledgeKind,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct KnowledgeQuery {
    #[serde(rename = "collection")]
    collection: KnowledgeCollectionRef,
    query: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct KnowledgeEntryRef {
    #[serde(rename = "collection")]
    collection: KnowledgeCollectionRef,
    name: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
struct KnowledgeFile {
    #[serde(rename = "collection")]
    collection: KnowledgeCollectionRef,
    name: String,
    content: FileParam,
    /// See [`KnowledgeDraft::expected_version`].
    #[serde(rename = "replaces")]
    expected_version: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
struct KnowledgeDraft {
    #[serde(rename = "collection")]
    collection: KnowledgeCollectionRef,
    name: String,
    content: String,
    /// The version that is being edited.
    #[serde(rename = "replaces")]
    expected_version: Option<String>,
}

impl KnowledgeCollectionRef {
    pub(crate) async fn open(self, call: &PortCall) -> Result<KnowledgeCollection> {
        let Self { namespace, kind } = self;
        if namespace != USER_OWNER_ID && workspaces::get_workspace(&call.core, &namespace).await.is_err() {
            scripts::get_script(&call.core, &namespace).await?;
        }
        Ok(KnowledgeCollection { store: call.core.store.clone(), namespace, kind })
    }
}

async fn list_entries(call: PortCall, collection: KnowledgeCollectionRef) -> Result<Vec<KnowledgeEntry>> {
    collection.open(&call).await?.list_entries().await
}

async fn search_entries(
    call: PortCall,
    KnowledgeQuery { collection, query }: KnowledgeQuery,
) -> Result<Vec<SearchHit>> {
    CollectionSet::from(collection.open(&call).await?).search(&query, None, MAX_RESULTS).await
}

async fn read_entry(call: PortCall, KnowledgeEntryRef { collection, name }: KnowledgeEntryRef) -> Result<String> {
    let entry_with_text = collection.open(&call).await?.read_entry(&name).await?;
    Ok(entry_with_text.ok_or_else(|| Error::not_found(format!("\"{name}\" has been deleted.")))?.1)
}

async fn write_entry(
    call: PortCall,
    KnowledgeDraft { collection, name, content, expected_version }: KnowledgeDraft,
) -> Result<KnowledgeEntry> {
    let expected_version = expected_version.as_deref();
    save_entry(
        &call,
        collection,
        EntryDraft {
            name: &name,
            title: name.trim(),
            format: DocumentFormat::Markdown,
            text: &content,
            expected_version,
        },
    )
    .await
}

async fn import_file(
    call: PortCall,
    KnowledgeFile { collection, name, content, expected_version }: KnowledgeFile,
) -> Result<KnowledgeEntry> {
    let (mime_type, bytes) = content.decode(&name).await?;
    let source = DocumentSource { bytes: &bytes, mime_type: &mime_type, name_or_url: &name };
    let extracted = document::extract_markdown(&call.core.host, source).await?;
    let (format, expected_version) = (extracted.format, expected_version.as_deref());
    save_entry(
        &call,
        collection,
        EntryDraft { name: &name, title: &extracted.title, format, text: &extracted.markdown, expected_version },
    )
    .await
}

async fn save_entry(
    call: &PortCall,
    collection: KnowledgeCollectionRef,
    draft: EntryDraft<'_>,
) -> Result<KnowledgeEntry> {
    let entry = collection.open(call).await?.write_entry(&call.core.host, draft).await?;
    call.core.publish_change(ChangeTopic::Knowledge);
    Ok(entry)
}

async fn remove_entry(call: PortCall, KnowledgeEntryRef { collection, name }: KnowledgeEntryRef) -> Result<()> {
    collection.open(&call).await?.delete_entry(&name).await?;
    call.core.publish_change(ChangeTopic::Knowledge);
    Ok(())
}
