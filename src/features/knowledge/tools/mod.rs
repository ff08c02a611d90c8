//! Tools for the documents, memories and wiki of the calling script and its workspace.

mod documents;
mod memory;
mod wiki;

use super::{CollectionSet, EntryDraft, KnowledgeEntry, KnowledgeKind};
use crate::{
    domain::{Error, Result, text},
    features::{
        permissions::PermissionTarget,
        tools::{ToolContext, ToolDefinition, ToolEffect},
        workspaces::{self, WorkspaceRole},
    },
    worker::ChangeTopic,
};
use serde::Deserialize;

const MAX_RESULTS: usize = 5;
const MAX_LISTED_NAMES: usize = 100;
const MAX_PREVIEW_CHARS: usize = 2000;

pub const TOOLS: &[ToolDefinition] = &[
    ToolDefinition {
        name: "rag_search",
        description: "Finds passages in the user's documents by keywords, in the documents' language. Cite their sources.",
        properties: r#"{"query":{"type":"string"},"documentTypes":{"type":"array","items":{"type":"string"},"description":"Of pdf, docx, html, md, txt, csv, json"},"dateFrom":{"type":"string","description":"First day added, YYYY-MM-DD"},"dateTo":{"type":"string","description":"Last day added, YYYY-MM-DD"}}"#,
        required: &["query"],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| Box::pin(documents::search_documents(scope, request)),
    },
    ToolDefinition {
        name: "document_temp_process",
        description: "Makes a file or an attachment searchable with rag_search: text, Markdown, HTML, CSV, JSON, PDF or DOCX.",
        properties: r#"{"filePath":{"type":"string","description":"A path, or an attachment's id"},"documentId":{"type":"string","description":"A name to cite it by"}}"#,
        required: &["filePath", "documentId"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(documents::index_document(scope, request)),
    },
    ToolDefinition {
        name: "memory_search",
        description: "Finds notes kept with workspace_memory, by keywords.",
        properties: r#"{"query":{"type":"string"}}"#,
        required: &["query"],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| Box::pin(memory::search_memories(scope, request)),
    },
    ToolDefinition {
        name: "workspace_memory",
        description: "Reads or writes a note that outlasts this conversation. Writing replaces the note with that key.",
        properties: r#"{"action":{"type":"string","enum":["read","write"]},"key":{"type":"string","description":"By default general"},"content":{"type":"string"}}"#,
        required: &["action"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(memory::read_or_write_memory(scope, request)),
    },
    ToolDefinition {
        name: "wiki_query",
        description: "Reads wiki pages by `slug` or by keywords in `query`, with pages up to `depth` links away; or lists them.",
        properties: r#"{"query":{"type":"string"},"slug":{"type":"string"},"list":{"type":"boolean"},"depth":{"type":"integer","minimum":0,"maximum":3}}"#,
        required: &[],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| Box::pin(wiki::query_wiki(scope, request)),
    },
    ToolDefinition {
        name: "wiki_write",
        description: "Creates or replaces a wiki page, in Markdown. [[slug]] links to another page.",
        properties: r#"{"slug":{"type":"string"},"content":{"type":"string"},"action":{"type":"string","enum":["create","update"]},"archiveId":{"type":"string","description":"Not needed: there is one wiki"}}"#,
        required: &["slug", "content", "action"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(wiki::write_page(scope, request)),
    },
];

/// The union of the arguments of all knowledge tools. Each tool's schema declares its subset.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct KnowledgeToolArguments {
    query: String,
    document_types: Vec<String>,
    date_from: String,
    date_to: String,
    file_path: String,
    document_id: String,
    action: String,
    key: String,
    content: String,
    slug: String,
    #[serde(rename = "list")]
    should_list: bool,
    depth: Option<u32>,
}

async fn open_collections(scope: &ToolContext, kind: KnowledgeKind) -> Result<CollectionSet> {
    CollectionSet::from_caller(&scope.core, &scope.caller, kind).await
}

/// Writes `draft` to the workspace if the caller has one, which requires the user's permission. So does replacing an
/// entry that this conversation did not write.
async fn save_entry(
    scope: &ToolContext,
    tool: &str,
    collections: &CollectionSet,
    draft: EntryDraft<'_>,
) -> Result<KnowledgeEntry> {
    let collection = collections.get_writable_collection();
    let name = collection.validate_draft(&draft)?;
    let existing = collections.get_entry(&name).await?;
    let description = if existing.is_some() { format!("Replace \"{name}\"") } else { format!("Add \"{name}\"") };
    let target = PermissionTarget {
        description: &description,
        text: &text::truncate_with_ellipsis(draft.text, MAX_PREVIEW_CHARS),
    };
    match &collections.workspace {
        Some(workspace) if workspace.role == WorkspaceRole::Viewer => {
            let reason = format!(
                "This script may only read the workspace \"{}\". The user can make it an editor.",
                workspace.name
            );
            return Err(Error::denied(reason));
        }
        Some(workspace) => {
            let is_unchanged =
                async { Ok(workspaces::get_membership(&scope.core, &scope.caller).await?.as_ref() == Some(workspace)) };
            scope
                .require_permission_if_unchanged(
                    tool,
                    &workspaces::get_permission_site(&workspace.name),
                    target,
                    is_unchanged,
                )
                .await?;
        }
        None if existing.as_ref().is_none_or(|entry| scope.has_written_version(&entry.version)) => {}
        None => scope.require_permission(tool, collection.kind.as_str(), target).await?,
    }
    let expected_version = existing.as_ref().map(|entry| entry.version.as_str());
    let entry = collection.write_entry(&scope.core.host, EntryDraft { expected_version, ..draft }).await?;
    scope.record_written_version(entry.version.clone());
    scope.core.publish_change(ChangeTopic::Knowledge);
    Ok(entry)
}
