use super::{KnowledgeToolArguments, MAX_RESULTS, open_collections, save_entry};
use crate::{
    agent::ToolOutput,
    document::{self, DocumentFormat, DocumentSource},
    domain::{Error, Result},
    features::{
        knowledge::{EntryDraft, EntryFilter, KnowledgeEntry, KnowledgeKind, SearchHit},
        tools::{ToolContext, parse_arguments},
    },
};
use chrono::NaiveDate;
use serde_json::{Value, json};

pub async fn search_documents(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let KnowledgeToolArguments { query, document_types, date_from, date_to, .. } = parse_arguments(request)?;
    let (start_date, end_date) = (parse_date("dateFrom", &date_from)?, parse_date("dateTo", &date_to)?);
    let formats: Vec<_> =
        document_types.iter().filter_map(|name| DocumentFormat::from_extension(name.trim_start_matches('.'))).collect();
    let matches_filters = |entry: &KnowledgeEntry| {
        let added_date = scope.core.host.get_local_date(entry.modified_at);
        (document_types.is_empty() || formats.iter().any(|format| format.get_extension() == entry.format))
            && start_date.is_none_or(|start_date| start_date <= added_date)
            && end_date.is_none_or(|end_date| added_date <= end_date)
    };
    let has_filters = !document_types.is_empty() || start_date.or(end_date).is_some();
    Ok(json!({ "results": search_with_citations(scope, &query, has_filters.then_some(&matches_filters)).await? })
        .into())
}

pub async fn search_with_citations(
    scope: &ToolContext,
    query: &str,
    filter: Option<EntryFilter<'_>>,
) -> Result<Vec<Value>> {
    let hits = open_collections(scope, KnowledgeKind::Document).await?.search(query, filter, MAX_RESULTS).await?;
    let format_citation = |(number, SearchHit { entry, passage_number, heading, text, .. }): (u32, SearchHit)| {
        json!({
            "citation": format!("[{number}]"),
            "documentId": entry.name,
            "title": entry.title,
            "section": heading,
            "part": format!("{passage_number} of {}", entry.chunks.len()),
            "text": text,
        })
    };
    Ok((1..).zip(hits).map(format_citation).collect())
}

/// Parses `text` as a date, ignoring any time of day. `field` names the argument in the error.
fn parse_date(field: &str, text: &str) -> Result<Option<NaiveDate>> {
    let date = text.trim().split(['T', ' ']).next().filter(|date| !date.is_empty());
    let create_date_error = |_| Error::invalid(format!("{field} must be a date such as 2026-01-31."));
    date.map(|date| date.parse().map_err(create_date_error)).transpose()
}

pub async fn index_document(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let KnowledgeToolArguments { file_path, document_id, .. } = parse_arguments(request)?;
    let file_store = scope.get_file_store();
    let file = match (file_store.get_info(&file_path).await?, file_store.get_attachment(&file_path).await?) {
        (None, Some(attachment)) => attachment,
        _ => file_store.require_info(&file_path).await?,
    };
    // An attachment's path contains only its id, with no file extension.
    let name_or_url = if file.is_attachment { file.name.as_ref().unwrap_or(&document_id) } else { &file.path };
    let source =
        DocumentSource { bytes: &file_store.read_bytes(&file).await?, mime_type: &file.mime_type, name_or_url };
    let extracted = document::extract_markdown(&scope.core.host, source).await?;
    let draft = EntryDraft {
        name: &document_id,
        title: &extracted.title,
        format: extracted.format,
        text: &extracted.markdown,
        expected_version: None,
    };
    let entry =
        save_entry(scope, "document_temp_process", &open_collections(scope, KnowledgeKind::Document).await?, draft)
            .await?;
    Ok(json!({ "documentId": entry.name, "title": entry.title, "chunks": entry.chunks.len() }).into())
}
