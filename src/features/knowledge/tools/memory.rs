use super::{KnowledgeToolArguments, MAX_LISTED_NAMES, MAX_RESULTS, documents, open_collections, save_entry};
use crate::{
    agent::ToolOutput,
    document::DocumentFormat,
    domain::Result,
    features::{
        knowledge::{EntryDraft, KnowledgeKind},
        tools::{ToolContext, parse_arguments},
    },
};
use serde_json::{Value, json};

pub async fn search_memories(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let KnowledgeToolArguments { query, .. } = parse_arguments(request)?;
    let hits = open_collections(scope, KnowledgeKind::Memory).await?.search(&query, None, MAX_RESULTS).await?;
    let memories: Vec<_> = hits.iter().map(|hit| json!({ "key": hit.entry.name, "content": hit.text })).collect();
    Ok(json!({ "memories": memories }).into())
}

pub async fn read_or_write_memory(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let KnowledgeToolArguments { action, key, content, .. } = parse_arguments(request)?;
    let key = if key.trim().is_empty() { "general" } else { key.trim() };
    let memories = open_collections(scope, KnowledgeKind::Memory).await?;
    if action == "write" {
        let draft =
            EntryDraft { name: key, title: key, format: DocumentFormat::Text, text: &content, expected_version: None };
        let entry = save_entry(scope, "workspace_memory", &memories, draft).await?;
        return Ok(json!({ "key": entry.name, "saved": true }).into());
    }
    if let Some((entry, content)) = memories.read_entry(key).await? {
        return Ok(json!({ "key": entry.name, "content": content }).into());
    }
    let keys: Vec<_> =
        memories.list_entries().await?.into_iter().take(MAX_LISTED_NAMES).map(|entry| entry.name).collect();
    let documents = if scope.is_tool_available("rag_search") {
        documents::search_with_citations(scope, key, None).await?
    } else {
        Vec::new()
    };
    Ok(json!({ "key": key, "content": null, "otherKeys": keys, "fromDocuments": documents }).into())
}
