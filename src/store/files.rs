//! Per-owner file storage: one record per path, which points to an immutable blob.

pub use super::tables::{ATTACHMENT_REFERENCES, FILES};

use super::{LockGuard, Store, WriteBatch, split_key};
use crate::{
    domain::{Attachment, Error, Millis, Result, json::is_default, limits},
    host::{Host, ResultExt},
};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

const UPLOADS_DIRECTORY: &str = "uploads";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileInfo {
    #[serde(rename = "owner")]
    pub owner_id: String,
    pub path: String,
    pub mime_type: String,
    pub size: usize,
    #[serde(rename = "modified")]
    pub modified_at: Millis,
    #[serde(rename = "blob")]
    pub blob_name: String,
    /// An attachment is deleted once no conversation references it.
    #[serde(default, skip_serializing_if = "is_default")]
    #[serde(rename = "attached")]
    pub is_attachment: bool,
    /// An attachment's file name, since its path is only an id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl FileInfo {
    pub fn get_attachment_id(&self) -> Option<&str> {
        self.path.strip_prefix(UPLOADS_DIRECTORY)?.strip_prefix('/').filter(|_| self.is_attachment)
    }
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum FileEntry {
    File { name: String, size: usize },
    Directory { name: String },
}

#[derive(Clone)]
pub struct FileStore {
    pub host: Host,
    pub store: Rc<Store>,
    pub owner_id: String,
}

impl FileStore {
    pub async fn get_info(&self, path: &str) -> Result<Option<FileInfo>> {
        self.store.get(FILES, &self.build_key(path)?).await
    }

    pub async fn require_info(&self, path: &str) -> Result<FileInfo> {
        self.get_info(path).await?.ok_or_else(|| create_not_found_error(path))
    }

    /// Lists the direct children of the directory at `path`. A directory exists only while it contains a file.
    pub async fn list_entries(&self, path: &str) -> Result<Vec<FileEntry>> {
        let depth = self.build_key(path)?.len() - 1;
        let mut entries = Vec::new();
        for file in self.list_files(path).await? {
            let mut relative_parts = file.path.split('/').skip(depth);
            let create_not_directory_error = || Error::invalid(format!("\"{path}\" is a file, not a directory."));
            let name = relative_parts.next().ok_or_else(create_not_directory_error)?.to_owned();
            if relative_parts.next().is_none() {
                entries.push(FileEntry::File { name, size: file.size });
            } else if !matches!(entries.last(), Some(FileEntry::Directory { name: last_name }) if *last_name == name) {
                entries.push(FileEntry::Directory { name });
            }
        }
        Ok(entries)
    }

    pub async fn read_bytes(&self, file: &FileInfo) -> Result<Vec<u8>> {
        let create_missing_blob_error =
            || Error::storage(format!("The content of \"{}\" is missing. Write it again.", file.path));
        self.store.blobs.read(&file.blob_name).await?.ok_or_else(create_missing_blob_error)
    }

    /// Returns the file at `path`, or all files below it.
    pub async fn list_files(&self, path: &str) -> Result<Vec<FileInfo>> {
        self.store.list(FILES, &self.build_key(path)?).await
    }

    pub async fn write_file(&self, path: &str, mime_type: &str, bytes: &[u8]) -> Result<FileInfo> {
        self.put_file(path, mime_type, bytes, WriteMode::Overwrite).await
    }

    /// Fails with status 409 if a file exists at `path`.
    pub async fn create_file(&self, path: &str, mime_type: &str, bytes: &[u8]) -> Result<FileInfo> {
        self.put_file(path, mime_type, bytes, WriteMode::CreateNew).await
    }

    /// Deletes a file or a directory other than the root. Referenced attachments are deleted only if `is_forced`.
    pub async fn delete_existing(&self, path: &str, is_forced: bool) -> Result<()> {
        if self.build_key(path)?.len() == 1 {
            return Err(Error::invalid("The path must name a file or directory other than the root."));
        }
        if self.delete_path(path, is_forced).await? { Ok(()) } else { Err(create_not_found_error(path)) }
    }

    /// Returns false if no file exists at or below `path`.
    async fn delete_path(&self, path: &str, is_forced: bool) -> Result<bool> {
        let _files_lock = lock_files(&self.store).await;
        let files = self.list_files(path).await?;
        let (mut batch, mut blobs) = (WriteBatch::default(), Vec::new());
        for file in &files {
            if is_forced || !self.is_referenced(file).await? {
                batch.delete(FILES, &self.build_key(&file.path)?);
                blobs.push(&file.blob_name);
            }
        }
        self.store.write(batch).await?;
        for blob in blobs {
            self.store.delete_blob(blob).await?;
        }
        Ok(!files.is_empty())
    }

    /// Whether `file` is an attachment that a stored conversation references.
    async fn is_referenced(&self, file: &FileInfo) -> Result<bool> {
        let id = file.path.rsplit('/').next().unwrap_or_default();
        Ok(file.is_attachment && self.store.has_any(ATTACHMENT_REFERENCES, &[&self.owner_id, id]).await?)
    }

    pub async fn get_attachment(&self, id: &str) -> Result<Option<FileInfo>> {
        self.get_info(&format!("{UPLOADS_DIRECTORY}/{id}")).await
    }

    /// Stores `bytes` as an attachment with a new id.
    pub async fn store_attachment(&self, name: &str, mime_type: &str, bytes: &[u8]) -> Result<Attachment> {
        let id = self.host.generate_random_id();
        let file = self
            .put_file(&format!("{UPLOADS_DIRECTORY}/{id}"), mime_type, bytes, WriteMode::Attachment { name })
            .await?;
        Ok(Attachment { attachment_id: id, mime_type: file.mime_type, name: Some(name.into()) })
    }

    pub fn add_reference(&self, batch: &mut WriteBatch, attachment_id: &str, conversation_id: &str) {
        batch.put(ATTACHMENT_REFERENCES, &[&self.owner_id, attachment_id, conversation_id], &());
    }

    pub fn remove_reference(&self, batch: &mut WriteBatch, attachment_id: &str, conversation_id: &str) {
        batch.delete(ATTACHMENT_REFERENCES, &[&self.owner_id, attachment_id, conversation_id]);
    }

    pub async fn delete_if_unreferenced(&self, attachment_id: &str) -> Result<()> {
        if let Some(file) = self.get_attachment(attachment_id).await?
            && file.is_attachment
        {
            self.delete_path(&file.path, false).await?;
        }
        Ok(())
    }

    async fn put_file(&self, path: &str, mime_type: &str, bytes: &[u8], mode: WriteMode<'_>) -> Result<FileInfo> {
        limits::ATTACHMENT_SIZE.check(bytes.len())?;
        let key = self.build_key(path)?;
        let _files_lock = lock_files(&self.store).await;
        let previous_file = self.store.get(FILES, &key).await?;
        match &previous_file {
            None => self.check_path_available(&key).await?,
            Some(_) if mode == WriteMode::CreateNew => {
                return Err(Error::invalid(format!("\"{path}\" is already here. Delete it first.")).with_status(409));
            }
            Some(file) if self.is_referenced(file).await? => {
                return Err(Error::invalid(format!("\"{path}\" is a conversation's attachment. Use another path.")));
            }
            Some(_) => {}
        }
        let name = if let WriteMode::Attachment { name } = mode { Some(name.into()) } else { None };
        let file = FileInfo {
            owner_id: self.owner_id.clone(),
            path: key[1..].join("/"),
            mime_type: if mime_type.is_empty() { "application/octet-stream" } else { mime_type }.into(),
            size: bytes.len(),
            modified_at: self.host.now(),
            blob_name: self.host.generate_random_id(),
            is_attachment: name.is_some(),
            name,
        };
        let write_result = async {
            self.store.blobs.write(&file.blob_name, bytes).await?;
            self.store.put(FILES, &key, &file).await
        }
        .await;
        if let Some(unused_file) = if write_result.is_ok() { previous_file.as_ref() } else { Some(&file) } {
            // If this fails, the next orphan sweep deletes the blob.
            self.store.delete_blob(&unused_file.blob_name).await.log_failure(&self.host, "files.delete_blob");
        }
        write_result.map(|()| file)
    }

    /// Fails unless `file` can be stored at its path without replacing another file or a directory.
    pub async fn check_restorable(&self, file: &FileInfo) -> Result<()> {
        match self.get_info(&file.path).await? {
            None => self.check_path_available(&self.build_key(&file.path)?).await,
            Some(current) if current.blob_name == file.blob_name => Ok(()),
            Some(_) => Err(Error::invalid(format!("A newer file has the path \"{}\".", file.path))),
        }
    }

    /// Fails if `key` is a directory, or if one of its ancestors is a file.
    async fn check_path_available(&self, key: &[&str]) -> Result<()> {
        if key.len() == 1 || self.store.has_any(FILES, key).await? {
            return Err(Error::invalid(format!("\"/{}\" is a directory. Specify a file name.", key[1..].join("/"))));
        }
        for end in 2..key.len() {
            if let Some(file) = self.store.get(FILES, &key[..end]).await? {
                return Err(Error::invalid(format!("\"{}\" is a file, not a directory. Use another path.", file.path)));
            }
        }
        Ok(())
    }

    fn build_key<'a>(&'a self, path: &'a str) -> Result<Vec<&'a str>> {
        let mut key = vec![self.owner_id.as_str()];
        key.extend(path.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")));
        if path.len() > 1024 {
            Err(Error::invalid("A path may be at most 1,024 bytes long."))
        } else if key.contains(&"..") {
            Err(Error::invalid(format!(
                "The path \"{path}\" contains \"..\". Specify it relative to the root directory."
            )))
        } else {
            Ok(key)
        }
    }
}

#[derive(PartialEq)]
enum WriteMode<'a> {
    Overwrite,
    CreateNew,
    Attachment { name: &'a str },
}

/// The key in [`FILES`] of the attachment that a key in [`ATTACHMENT_REFERENCES`] refers to.
pub(super) fn get_referenced_file_key(reference_key: &str) -> Option<String> {
    let [owner_id, attachment_id, _conversation_id] = &split_key(reference_key)[..] else { return None };
    Some(FILES.encode_key(&[owner_id, UPLOADS_DIRECTORY, attachment_id]))
}

fn create_not_found_error(path: &str) -> Error {
    Error::not_found(format!("There is no file \"{path}\". List its directory to see the existing files."))
}

/// Locks out other blob writes and deletions by a [`FileStore`]. A restore holds the scripts lock instead.
pub fn lock_files(store: &Store) -> impl Future<Output = LockGuard> + use<> {
    store.locks.lock(FILES.encode_key(&[]))
}
