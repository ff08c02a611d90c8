//! Exports a conversation's current branch as Markdown or JSON.

use super::plain_text::{SplitContent, split_pages};
use crate::{
    agent::{self, ChatMessage, MessageRole},
    domain::{PageContext, PagePart, Result, json},
    features::{
        chat::{ConversationInfo, ConversationRef, session::ConversationSession},
        models::{MODELS, ModelSettings},
    },
    worker::PortCall,
};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct ExportRequest {
    conversation: ConversationRef,
    format: ExportFormat,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
enum ExportFormat {
    Markdown,
    Json,
}

#[derive(Serialize)]
struct ExportDocument<'a> {
    conversation: ConversationInfo,
    #[serde(rename = "script")]
    script_name: &'a str,
    #[serde(rename = "system")]
    system_prompt: &'a str,
    messages: Vec<ExportedMessage>,
}

#[derive(Serialize)]
struct ExportedMessage {
    #[serde(flatten)]
    message: ChatMessage,
    /// The page contexts, which are removed from the message's content.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pages: Vec<PageContext>,
}

impl From<ChatMessage> for ExportedMessage {
    fn from(message: ChatMessage) -> Self {
        let SplitContent { content, pages } = split_pages(message.content);
        Self { message: ChatMessage { content, ..message }, pages }
    }
}

pub async fn export_conversation(call: PortCall, request: ExportRequest) -> Result<String> {
    let session = ConversationSession::new(&call, request.conversation);
    let shared_transcript = session.open_transcript().await?;
    let models = call.core.store.get_setting(MODELS).await?;
    let transcript = shared_transcript.borrow();
    let document = ExportDocument {
        conversation: session.get_info(&shared_transcript),
        script_name: call.caller.get_name(),
        system_prompt: &transcript.settings().system_prompt,
        messages: agent::build_chat_messages(&transcript, 0..transcript.branch().len())
            .into_iter()
            .map(Into::into)
            .collect(),
    };
    Ok(match request.format {
        ExportFormat::Markdown => render_markdown(&document, &models),
        ExportFormat::Json => json::to_string(&document),
    })
}

fn render_markdown(document: &ExportDocument, models: &ModelSettings) -> String {
    let mut blocks = vec![format!("# {}", escape_inline(&document.conversation.title))];
    // Tool messages are skipped, since each result is rendered with its tool call.
    for ExportedMessage { message, pages } in
        document.messages.iter().filter(|entry| entry.message.role != MessageRole::Tool)
    {
        let is_assistant = message.role == MessageRole::Assistant;
        blocks.push(match &message.model_id {
            Some(id) if is_assistant => {
                format!("## Assistant ({})", escape_inline(models.get(id).map_or(id, |model| &model.name)))
            }
            _ if is_assistant => "## Assistant".into(),
            _ => "## User".into(),
        });
        if let Some(thinking) = &message.thinking {
            blocks.extend(["Thinking:".into(), format_code_block(&thinking.content)]);
        }
        let text = message.content.to_text();
        if !text.is_empty() {
            blocks.push(if is_assistant { format_blockquote(&text) } else { format_code_block(&text) });
        }
        for page in pages.iter().chain(&message.page_inputs) {
            let label = match page.part {
                PagePart::Text => "Page",
                PagePart::Selection => "Selection",
                PagePart::Outline => "Structure",
            };
            blocks.extend([
                format!("{label}: {} ({})", escape_inline(&page.title), escape_inline(&page.url)),
                format_code_block(&page.text),
            ]);
        }
        for file in message.content.iter_attachments() {
            blocks.push(format!("Attachment: {}", escape_inline(file.name.as_ref().unwrap_or(&file.mime_type))));
        }
        for call in message.tool_calls.iter().flatten() {
            blocks.extend([format!("Tool call: {}", escape_inline(&call.name)), format_code_block(&call.arguments)]);
            blocks.extend(call.result.iter().flat_map(|result| ["Result:".into(), format_code_block(result)]));
        }
        blocks.extend(message.error.iter().map(|error| format!("Error: {}", escape_inline(error))));
    }
    blocks.join("\n\n") + "\n"
}

/// Escapes the Markdown syntax in `text`, and replaces control characters with spaces.
fn escape_inline(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if "\\`*_[]<>#&~|$".contains(character) {
            line.push('\\');
        }
        line.push(if character.is_control() { ' ' } else { character });
    }
    line
}

/// Wraps `text` in a code fence that is longer than any run of backticks in it.
fn format_code_block(text: &str) -> String {
    let max_backtick_count = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(max_backtick_count.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// Prefixes every line of `text` with `> `. Text that may contain HTML or an image becomes a code block instead, so
/// that opening the file loads no resource and runs no script.
fn format_blockquote(text: &str) -> String {
    if text.contains('<') || text.contains("![") {
        return format_code_block(text);
    }
    format!("> {}", text.replace("\r\n", "\n").replace(['\r', '\n'], "\n> "))
}
