//! The `opfs_*` tools, which access the calling script's files.

use super::FileContent;
use crate::{
    agent::ToolOutput,
    document::FileContents,
    domain::{Error, Result, json},
    features::{
        permissions::PermissionTarget,
        tools::{ToolContext, ToolDefinition, ToolEffect, parse_arguments},
    },
    provider::Media,
    store::FileInfo,
    worker::ChangeTopic,
};
use serde::Deserialize;
use serde_json::{Value, json};

const DEFAULT_LINE_LIMIT: usize = 200;

pub const TOOLS: &[ToolDefinition] = &[
    ToolDefinition {
        name: "opfs_write",
        description: "Writes a file. A data URL is stored as its bytes.",
        properties: r#"{"path":{"type":"string"},"content":{"type":"string"}}"#,
        required: &["path", "content"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(write_file(scope, request)),
    },
    ToolDefinition {
        name: "opfs_read",
        description: "Reads a text file, PDF, DOCX or spreadsheet, 200 lines at a time from line `offset`. Any other file, or any in mode blob, is attached to the result.",
        properties: r#"{"path":{"type":"string"},"mode":{"enum":["auto","text","blob"]},"offset":{"type":"integer","minimum":1},"limit":{"type":"integer","minimum":1}}"#,
        required: &["path"],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| Box::pin(read_file(scope, request)),
    },
    ToolDefinition {
        name: "opfs_list",
        description: "Lists a folder, by default the top one.",
        properties: r#"{"path":{"type":"string"}}"#,
        required: &[],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| Box::pin(list_directory(scope, request)),
    },
    ToolDefinition {
        name: "opfs_delete",
        description: "Deletes a file, or a folder with all in it.",
        properties: r#"{"path":{"type":"string"}}"#,
        required: &["path"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(delete_path(scope, request)),
    },
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct FileToolArguments {
    path: String,
    content: String,
    mode: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

async fn write_file(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let FileToolArguments { path, content, .. } = parse_arguments(request)?;
    let (mime_type, bytes) = FileContent(content).decode(&path)?;
    let file_store = scope.get_file_store();
    authorize_file_removal(scope, "opfs_write", async || Ok(Vec::from_iter(file_store.get_info(&path).await?))).await?;
    let file = file_store.write_file(&path, &mime_type, &bytes).await?;
    scope.record_written_version(file.blob_name);
    scope.core.publish_change(ChangeTopic::Files);
    Ok(json!({ "path": file.path, "size": file.size }).into())
}

async fn read_file(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let FileToolArguments { path, mode, offset, limit, .. } = parse_arguments(request)?;
    let file_store = scope.get_file_store();
    let file = file_store.require_info(&path).await?;
    let name = file.name.as_ref().unwrap_or(&file.path);
    let (contents, bytes) = match &*mode {
        "blob" => (FileContents::Binary { media_type: file.mime_type.clone() }, file_store.read_bytes(&file).await?),
        _ => file_store.read_contents(&file, name, false).await?,
    };
    let text = match contents {
        FileContents::Text(text) | FileContents::Extracted(text) => text,
        FileContents::Binary { media_type } if mode == "text" => {
            return Err(Error::invalid(format!("\"{}\" has no text: its type is {media_type}.", file.path)));
        }
        FileContents::Binary { media_type } => {
            let metadata = json!({ "path": file.path, "size": file.size, "mimeType": media_type, "attached": true });
            let attachments = vec![Media { mime_type: media_type, name: name.clone(), bytes }];
            return Ok(ToolOutput { attachments, ..metadata.into() });
        }
    };
    let (start_line, lines) = (offset.unwrap_or(1), text.split_inclusive('\n'));
    let content: String =
        lines.clone().skip(start_line.saturating_sub(1)).take(limit.unwrap_or(DEFAULT_LINE_LIMIT)).collect();
    let (line_count, total_line_count) = (content.split_inclusive('\n').count(), lines.count());
    Ok(json!({ "path": file.path, "startLine": start_line, "lines": line_count, "totalLines": total_line_count, "content": content }).into())
}

async fn list_directory(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let FileToolArguments { path, .. } = parse_arguments(request)?;
    Ok(json::to_string(&scope.get_file_store().list_entries(&path).await?).into())
}

async fn delete_path(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let FileToolArguments { path, .. } = parse_arguments(request)?;
    let file_store = scope.get_file_store();
    authorize_file_removal(scope, "opfs_delete", async || file_store.list_files(&path).await).await?;
    file_store.delete_existing(&path, false).await?;
    scope.core.publish_change(ChangeTopic::Files);
    match file_store.list_files(&path).await?.len() {
        0 => Ok(json!({ "success": true }).into()),
        remaining_count => Err(Error::denied(format!(
            "{remaining_count} attachments under this path were not deleted, because stored conversations reference them."
        ))),
    }
}

async fn authorize_file_removal(
    scope: &ToolContext,
    tool: &str,
    list_files: impl AsyncFn() -> Result<Vec<FileInfo>>,
) -> Result<()> {
    let files = list_files().await?;
    let foreign_paths: Vec<_> = files
        .iter()
        .filter(|file| !scope.has_written_version(&file.blob_name))
        .map(|file| file.path.as_str())
        .collect();
    let list_blob_names = |files: &[FileInfo]| files.iter().map(|file| file.blob_name.clone()).collect::<Vec<_>>();
    let is_unchanged = async { Ok(list_blob_names(&list_files().await?) == list_blob_names(&files)) };
    if foreign_paths.is_empty() {
        Ok(())
    } else {
        scope
            .require_permission_if_unchanged(
                tool,
                "files",
                PermissionTarget::from_text(&foreign_paths.join("\n")),
                is_unchanged,
            )
            .await
    }
}
