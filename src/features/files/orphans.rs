//! Garbage collection of unreferenced files and blobs, as left by a removal, a crash or a corrupt record.

use crate::{
    agent::HEADERS,
    domain::{Millis, Result},
    features::scripts::{self, SCRIPTS},
    host::WriteOperation,
    store::{ATTACHMENT_REFERENCES, FILES, FileInfo, FileStore, LockGuard, list_pinned_blobs, lock_files, split_key},
    worker::{Core, USER_OWNER_ID},
};
use std::collections::BTreeSet;

/// An attachment that no conversation ever referenced is deleted only if it was modified before `cutoff_time`.
pub async fn delete_orphans(core: &Core, cutoff_time: Millis) -> Result<()> {
    delete_orphans_locked(core, &scripts::lock_scripts(core).await, cutoff_time).await
}

/// Requires the scripts lock, which protects the blobs of a backup restore that has not stored its records yet.
pub(crate) async fn delete_orphans_locked(core: &Core, _scripts_lock: &LockGuard, cutoff_time: Millis) -> Result<()> {
    let AttachmentReferences { released_ids, referenced_prefixes } = delete_orphaned_records(core).await?;
    for file in load_file_records(core).await?.0 {
        let file_store =
            FileStore { host: core.host.clone(), store: core.store.clone(), owner_id: file.owner_id.clone() };
        if let Some(id) =
            file.get_attachment_id().filter(|id| file.modified_at < cutoff_time || released_ids.contains(*id))
            && !referenced_prefixes.contains(&ATTACHMENT_REFERENCES.encode_key(&[&file.owner_id, id]))
        {
            file_store.delete_if_unreferenced(id).await?;
        }
    }
    let _lock = lock_files(&core.store).await;
    let (files, corrupt_records) = load_file_records(core).await?;
    // The order matters: an undo log pins a blob before it writes it.
    let (blob_names, mut referenced_blobs) =
        (core.store.blobs.list_names().await?, list_pinned_blobs(&core.store).await?);
    referenced_blobs.extend(files.into_iter().map(|file| file.blob_name));
    for name in blob_names {
        if !referenced_blobs.contains(&name) && !corrupt_records.contains(&name) {
            core.store.blobs.delete(&name).await?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct AttachmentReferences {
    /// The ids of the attachments that lost a reference.
    released_ids: BTreeSet<String>,
    /// The `ATTACHMENT_REFERENCES` key prefix of each attachment that still has a reference.
    referenced_prefixes: BTreeSet<String>,
}

/// Deletes the file records of removed scripts, and the attachment references of deleted conversations.
async fn delete_orphaned_records(core: &Core) -> Result<AttachmentReferences> {
    let store = &core.store;
    // Owners are read last, so that a record that is created concurrently is never seen without its owner.
    let (reference_keys, file_keys) = (store.list_keys(ATTACHMENT_REFERENCES).await?, store.list_keys(FILES).await?);
    let mut owner_keys = BTreeSet::from_iter(store.list_keys(HEADERS).await?);
    owner_keys.extend(store.list_keys(SCRIPTS).await?);
    let (mut deletions, mut references) = (Vec::new(), AttachmentReferences::default());
    for key in reference_keys {
        let [owner, attachment, conversation] = &split_key(&key)[..] else { continue };
        if owner_keys.contains(&HEADERS.encode_key(&[owner, conversation])) {
            references.referenced_prefixes.insert(ATTACHMENT_REFERENCES.encode_key(&[owner, attachment]));
        } else {
            references.released_ids.insert(attachment.clone());
            deletions.push(WriteOperation::Delete(key));
        }
    }
    for key in file_keys {
        if split_key(&key)
            .first()
            .is_some_and(|owner| owner != USER_OWNER_ID && !owner_keys.contains(&SCRIPTS.encode_key(&[owner])))
        {
            deletions.push(WriteOperation::Delete(key));
        }
    }
    store.write(deletions.into()).await?;
    Ok(references)
}

/// Returns the parsed file records, and the concatenated text of those that fail to parse.
async fn load_file_records(core: &Core) -> Result<(Vec<FileInfo>, String)> {
    let (mut files, mut corrupt_records) = (Vec::new(), String::new());
    for text in core.store.records.list_values(FILES.get_range(&[]), None).await? {
        match serde_json::from_str(&text) {
            Ok(file) => files.push(file),
            Err(_) => corrupt_records.push_str(&text),
        }
    }
    Ok((files, corrupt_records))
}
