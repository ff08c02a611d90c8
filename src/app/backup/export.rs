use super::{
    BackupArchive,
    archive::{CHUNK_BYTES, check_size},
    format::{BackupManifest, MANIFEST_FILE_NAME, RecordLine, get_blob_path, get_part_suffix},
    snapshot::StoreSnapshot,
};
use crate::{
    app::tables::list_backup_policies,
    domain::{Error, Result, json},
    features::scripts,
    store::{FILES, FORMAT_VERSION, FileInfo, RangeScan, Store, WriteBatch, backup_policy::BackupKind},
};

/// Writes a snapshot of all stored data to `archive`. API keys are included only with `includes_secrets`.
pub async fn export_backup(mut archive: BackupArchive, includes_secrets: bool) -> Result<()> {
    let core = archive.call.core.clone();
    let scripts_lock = scripts::lock_scripts(&core).await;
    // Flushes the deferred writes.
    core.store.write(WriteBatch::default()).await?;
    // Fail early: files dominate a backup's size, and their sizes are known without reading them.
    check_size(sum_file_sizes(&core.store).await?)?;
    let snapshot = StoreSnapshot::create(&core, &scripts_lock);
    let write_result = write_snapshot(&mut archive, &snapshot, includes_secrets).await;
    snapshot.close().await;
    write_result
}

async fn sum_file_sizes(store: &Store) -> Result<usize> {
    let records = store.records.list_values(FILES.get_range(&[]), None).await?;
    let files = records.iter().filter_map(|text| serde_json::from_str::<FileInfo>(text).ok());
    Ok(files.fold(0, |sum, file| file.size.saturating_add(sum)))
}

async fn write_snapshot(archive: &mut BackupArchive, snapshot: &StoreSnapshot, includes_secrets: bool) -> Result<()> {
    let core = archive.call.core.clone();
    let mut manifest = BackupManifest {
        format_version: FORMAT_VERSION,
        created_at: core.host.now(),
        includes_secrets,
        parts: Vec::new(),
    };
    for (table_index, policy) in list_backup_policies().enumerate() {
        let (mut scan, mut part) = (RangeScan::from_table(policy.table), PartBuffer::default());
        while let Some(records) = snapshot.next_page(table_index, &mut scan).await? {
            for (key, text) in records {
                // A corrupt record would make a restore reject the whole backup.
                let create_error =
                    || Error::storage(format!("The stored record \"{key}\" is damaged. Delete it first."));
                let text = match policy
                    .prepare_for_export(text, includes_secrets)
                    .filter(|text| (policy.is_valid_record)(text))
                {
                    // Skip a corrupt log entry instead of failing: the user cannot delete a single entry.
                    None if policy.kind == Some(BackupKind::Activity) => continue,
                    text => text.ok_or_else(create_error)?,
                };
                let value = serde_json::from_str(&text).map_err(|_| create_error())?;
                if let Some(blob) = policy.get_blob_name(&text) {
                    // Skip a file whose blob is missing.
                    let Some(bytes) = core.store.blobs.read(&blob).await? else { continue };
                    archive.write_file(&get_blob_path(&blob), &bytes).await?;
                }
                part.add_line(&RecordLine { key, value });
                if part.text.len() >= CHUNK_BYTES {
                    std::mem::take(&mut part).flush(archive, &mut manifest, policy.table).await?;
                }
            }
        }
        part.flush(archive, &mut manifest, policy.table).await?;
    }
    archive.write_file(MANIFEST_FILE_NAME, json::to_string(&manifest).as_bytes()).await
}

#[derive(Default)]
struct PartBuffer {
    text: String,
    line_count: usize,
}

impl PartBuffer {
    fn add_line(&mut self, line: &RecordLine) {
        // A raw line break in JSON is always insignificant whitespace.
        self.text.push_str(&json::to_string(line).replace(['\n', '\r'], " "));
        self.text.push('\n');
        self.line_count += 1;
    }

    async fn flush(self, archive: &mut BackupArchive, manifest: &mut BackupManifest, table: &str) -> Result<()> {
        if self.line_count > 0 {
            let name = format!("records/{:04}{}", manifest.parts.len(), get_part_suffix(table));
            archive.write_file(&name, self.text.as_bytes()).await?;
            manifest.parts.push((name, self.line_count));
        }
        Ok(())
    }
}
