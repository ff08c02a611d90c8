//! Routes for `CAT.agent.opfs`, `CAT.agent.document` and the Files section.

use super::{
    FileParam,
    attachments::{self, AttachmentInfo},
};
use crate::{
    document::{self, DocumentSource},
    domain::{Error, Result, limits},
    store::{FileEntry, FileInfo},
    worker::{
        ChangeTopic, PortCall,
        route::{EmptyParams, RouteAccess, routes},
    },
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

const REQUIRED_ACCESS: RouteAccess = RouteAccess::Grant("CAT.agent.opfs");

routes! {
    "files.write": REQUIRED_ACCESS => write_file,
    "files.add": RouteAccess::ExtensionPage => add_file,
    "files.read": REQUIRED_ACCESS => read_file,
    "files.readText": REQUIRED_ACCESS => read_text,
    "files.decodeText": RouteAccess::ExtensionPage => decode_text,
    "document.extractText": RouteAccess::Grant("CAT.agent.document") => extract_text,
    "files.listAttachments": RouteAccess::ExtensionPage => list_attachments,
    "files.readAttachment": REQUIRED_ACCESS => read_attachment,
    "files.list": REQUIRED_ACCESS => list_files,
    "files.delete": REQUIRED_ACCESS => delete_path,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct WriteFileRequest {
    path: String,
    content: FileParam,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct PathRequest {
    path: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
struct FileQuery {
    path: String,
    /// Sends the content as a binary event, which a client that parses only JSON cannot receive.
    #[serde(rename = "binary")]
    is_binary: Option<bool>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
struct AttachmentQuery {
    id: String,
    /// See [`FileQuery::is_binary`].
    #[serde(rename = "binary")]
    is_binary: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct WriteFileResponse {
    path: String,
    size: usize,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct ReadFileResponse {
    path: String,
    size: usize,
    mime_type: String,
    /// Empty if the content was sent as an event.
    base64: String,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct TextFile {
    path: String,
    size: usize,
    mime_type: String,
    content: String,
}

async fn write_file(call: PortCall, file: WriteFileRequest) -> Result<WriteFileResponse> {
    let (mime_type, bytes) = file.content.decode(&file.path).await?;
    let FileInfo { path, size, .. } =
        call.core.get_file_store(&call.caller).write_file(&file.path, &mime_type, &bytes).await?;
    call.core.publish_change(ChangeTopic::Files);
    Ok(WriteFileResponse { path, size })
}

/// Like `write_file`, but never overwrites a file.
async fn add_file(call: PortCall, file: WriteFileRequest) -> Result<()> {
    let (mime_type, bytes) = file.content.decode(&file.path).await?;
    call.core.get_file_store(&call.caller).create_file(&file.path, &mime_type, &bytes).await?;
    call.core.publish_change(ChangeTopic::Files);
    Ok(())
}

async fn read_file(call: PortCall, FileQuery { path, is_binary }: FileQuery) -> Result<ReadFileResponse> {
    let file_store = call.core.get_file_store(&call.caller);
    let file = file_store.require_info(&path).await?;
    let bytes = file_store.read_bytes(&file).await?;
    let mut base64 = String::new();
    if is_binary == Some(true) {
        call.emit_binary(&bytes);
    } else {
        BASE64_STANDARD.encode_string(bytes, &mut base64);
    }
    Ok(ReadFileResponse { path: file.path, size: file.size, mime_type: file.mime_type, base64 })
}

async fn read_text(call: PortCall, PathRequest { path }: PathRequest) -> Result<TextFile> {
    let file_store = call.core.get_file_store(&call.caller);
    let file = file_store.require_info(&path).await?;
    let source = DocumentSource {
        bytes: &file_store.read_bytes(&file).await?,
        mime_type: &file.mime_type,
        name_or_url: &file.path,
    };
    let content = document::decode_text(source).await?;
    Ok(TextFile { path: file.path, size: file.size, mime_type: file.mime_type, content })
}

/// Decodes a file that the user opened in an extension page, without storing it.
async fn decode_text(_: PortCall, file: WriteFileRequest) -> Result<String> {
    let (mime_type, bytes) = file.content.decode(&file.path).await?;
    document::read_text_file(DocumentSource { bytes: &bytes, mime_type: &mime_type, name_or_url: &file.path }).await
}

/// Returns the text of a document, without storing it. `file.path` is its name.
async fn extract_text(call: PortCall, file: WriteFileRequest) -> Result<String> {
    let (mime_type, bytes) = file.content.decode(&file.path).await?;
    let source = DocumentSource { bytes: &bytes, mime_type: &mime_type, name_or_url: &file.path };
    let text =
        call.abort_signal.run_until_aborted(document::extract_markdown(&call.core.host, source)).await??.markdown;
    limits::KNOWLEDGE_TEXT_SIZE.check(text.len()).map(|()| text)
}

async fn list_attachments(call: PortCall, _: EmptyParams) -> Result<Vec<AttachmentInfo>> {
    attachments::list_attachments(&call.core.get_file_store(&call.caller)).await
}

async fn read_attachment(
    call: PortCall,
    AttachmentQuery { id, is_binary }: AttachmentQuery,
) -> Result<ReadFileResponse> {
    let file = call.core.get_file_store(&call.caller).get_attachment(&id).await?;
    let path = file.ok_or_else(|| Error::not_found(format!("There is no attachment \"{id}\".")))?.path;
    read_file(call, FileQuery { path, is_binary }).await
}

async fn list_files(call: PortCall, PathRequest { path }: PathRequest) -> Result<Vec<FileEntry>> {
    call.core.get_file_store(&call.caller).list_entries(&path).await
}

async fn delete_path(call: PortCall, PathRequest { path }: PathRequest) -> Result<()> {
    call.core.get_file_store(&call.caller).delete_existing(&path, call.caller.is_extension_page).await?;
    call.core.publish_change(ChangeTopic::Files);
    Ok(())
}
