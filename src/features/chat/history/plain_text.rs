//! Extracts the readable text of a message, without its JSON encoding.

use crate::{
    agent::{Message, MessageRole},
    dlp::PlaceholderMap,
    domain::{ContentBlock, MessageContent, PageContext, json},
};
use serde_json::Value;

/// A message's content, with its page contexts decoded and separated from the other blocks.
pub struct SplitContent {
    pub content: MessageContent,
    pub pages: Vec<PageContext>,
}

pub fn split_pages(content: MessageContent) -> SplitContent {
    let MessageContent::Blocks(mut blocks) = content else { return SplitContent { content, pages: Vec::new() } };
    let mut pages = Vec::new();
    blocks.retain(|block| {
        let ContentBlock::Text { text } = block else { return true };
        PageContext::from_block_text(text).map(|page| pages.push(page)).is_none()
    });
    SplitContent { content: MessageContent::Blocks(blocks), pages }
}

/// Returns the searchable text of `message`, one part per line, with `placeholders` restored.
pub fn extract_text(message: &Message, placeholders: &PlaceholderMap) -> String {
    let SplitContent { content, pages } = split_pages(message.raw_input.as_ref().unwrap_or(&message.content).clone());
    let text = content.to_text();
    let mut parts = Vec::new();
    if message.role == MessageRole::Tool {
        push_json_values(&text, &mut parts);
    } else {
        parts.push(text.into_owned());
    }
    let pages = pages.into_iter().chain(message.page_inputs.iter().cloned());
    parts.extend(pages.flat_map(|page| [page.title, page.url, page.text]));
    if message.raw_input.is_none() {
        parts.iter_mut().for_each(|part| *part = placeholders.restore(part).into_owned());
    }
    let file_names = message.content.iter_attachments().filter_map(|file| file.name.as_ref());
    parts.extend(file_names.map(|name| placeholders.restore(name).into_owned()));
    for call in &message.tool_calls {
        push_json_values(&placeholders.restore_json(&call.arguments), &mut parts);
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// Appends the strings and numbers of `text` to `parts`, or `text` itself if it is not JSON.
fn push_json_values(text: &str, parts: &mut Vec<String>) {
    fn push_leaves(value: Value, parts: &mut Vec<String>) {
        match value {
            Value::String(text) => parts.push(text),
            Value::Number(number) => parts.push(number.to_string()),
            Value::Array(items) => items.into_iter().for_each(|item| push_leaves(item, parts)),
            Value::Object(fields) => fields.into_iter().for_each(|(_, field)| push_leaves(field, parts)),
            Value::Bool(_) | Value::Null => {}
        }
    }
    match json::parse_value(text) {
        Ok(value @ (Value::String(_) | Value::Array(_) | Value::Object(_))) => push_leaves(value, parts),
        _ => parts.push(text.into()),
    }
}
