//! Attachment metadata for the Files section. The paths in `uploads/` contain only ids.

use crate::{
    domain::Result,
    store::{ATTACHMENT_REFERENCES, FileStore, split_key},
};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AttachmentInfo {
    path: String,
    name: Option<String>,
    mime_type: String,
    /// The number of stored conversations that reference the attachment.
    conversation_count: usize,
}

pub async fn list_attachments(file_store: &FileStore) -> Result<Vec<AttachmentInfo>> {
    let mut counts = BTreeMap::<_, usize>::new();
    for key in
        file_store.store.records.list_keys(ATTACHMENT_REFERENCES.get_range(&[&file_store.owner_id]), None).await?
    {
        *counts.entry(split_key(&key).swap_remove(1)).or_default() += 1;
    }
    let attachments = file_store.list_files("uploads").await?.into_iter().filter_map(|file| {
        let conversation_count = counts.get(file.get_attachment_id()?).copied().unwrap_or(0);
        Some(AttachmentInfo { path: file.path, name: file.name, mime_type: file.mime_type, conversation_count })
    });
    Ok(attachments.collect())
}
