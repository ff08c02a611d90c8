use super::{KnowledgeToolArguments, MAX_LISTED_NAMES, MAX_RESULTS, open_collections, save_entry};
use crate::{
    agent::ToolOutput,
    document::DocumentFormat,
    domain::{Error, Result},
    features::{
        knowledge::{CollectionSet, EntryDraft, KnowledgeKind},
        tools::{ToolContext, parse_arguments},
    },
};
use serde_json::{Value, json};
use std::collections::{HashSet, VecDeque};

const MAX_PAGES: usize = 10;
const MAX_LINKS_PER_PAGE: usize = 100;
const NO_CONTENT_MARKER: &str = "[WIKI_NO_CONTENT]";

pub async fn query_wiki(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let KnowledgeToolArguments { query, slug, should_list, depth, .. } = parse_arguments(request)?;
    let wiki = open_collections(scope, KnowledgeKind::Wiki).await?;
    let pages = if should_list || slug.trim().is_empty() && query.trim().is_empty() {
        let entries = wiki.list_entries().await?;
        entries.iter().take(MAX_LISTED_NAMES).map(|entry| json!({ "slug": entry.name, "title": entry.title })).collect()
    } else if slug.trim().is_empty() {
        let hits = wiki.search(&query, None, MAX_RESULTS).await?;
        traverse_links(&wiki, hits.iter().map(|hit| hit.entry.name.clone()).collect(), depth.unwrap_or(1)).await?
    } else {
        traverse_links(&wiki, vec![slug], depth.unwrap_or(1)).await?
    };
    Ok(if pages.is_empty() { NO_CONTENT_MARKER.to_owned().into() } else { json!({ "pages": pages }).into() })
}

/// Reads the pages within `depth` links of `slugs`, breadth first and without duplicates.
async fn traverse_links(wiki: &CollectionSet, slugs: Vec<String>, depth: u32) -> Result<Vec<Value>> {
    let mut queue: VecDeque<_> = slugs.into_iter().map(|slug| (slug, 0)).collect();
    let (mut visited, mut pages) = (HashSet::new(), Vec::new());
    while pages.len() < MAX_PAGES
        && let Some((slug, distance)) = queue.pop_front()
    {
        if visited.insert(KnowledgeKind::Wiki.normalize_name(&slug))
            && let Some((entry, content)) = wiki.read_entry(&slug).await?
        {
            if distance < depth {
                queue.extend(extract_links(&content).take(MAX_LINKS_PER_PAGE).map(|link| (link.into(), distance + 1)));
            }
            pages.push(json!({ "slug": entry.name, "title": entry.title, "content": content }));
        }
    }
    Ok(pages)
}

/// The slugs in `[[slug]]`, `[[slug|label]]` and `[[slug#section]]`.
fn extract_links(content: &str) -> impl Iterator<Item = &str> {
    content.split("[[").skip(1).filter_map(|rest| rest.split_once("]]")?.0.split(['|', '#']).next())
}

pub async fn write_page(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let KnowledgeToolArguments { slug, content, action, .. } = parse_arguments(request)?;
    let wiki = open_collections(scope, KnowledgeKind::Wiki).await?;
    match (action.as_str(), wiki.get_entry(&slug).await?) {
        ("create", Some(_)) => {
            return Err(Error::invalid(format!("The page \"{slug}\" exists. Read it, then update it.")));
        }
        ("update", None) => return Err(Error::not_found(format!("There is no page \"{slug}\". Create it."))),
        _ => {}
    }
    let draft = EntryDraft {
        name: &slug,
        title: slug.trim(),
        format: DocumentFormat::Markdown,
        text: &content,
        expected_version: None,
    };
    let entry = save_entry(scope, "wiki_write", &wiki, draft).await?;
    Ok(json!({ "slug": entry.name, "saved": true }).into())
}
