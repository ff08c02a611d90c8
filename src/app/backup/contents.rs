//! Parses and validates the records of a Margay backup.

use super::{
    BackupArchive,
    archive::create_corrupt_file_error,
    format::{BackupManifest, MANIFEST_FILE_NAME, RecordLine, get_blob_path, get_part_suffix},
};
use crate::{
    app::tables::list_backup_policies,
    domain::{Error, Result, text::is_random_id},
    store::{FORMAT_VERSION, RangeScan, backup_policy::BackupPolicy},
};
use aho_corasick::{automaton::Automaton, nfa::noncontiguous::NFA};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

/// Holds the manifest and id mappings that are needed to parse one part at a time.
pub(super) struct BackupReader {
    pub manifest: BackupManifest,
    file_names: BTreeSet<String>,
    /// Matchers for the backup's ids, each with the replacement ids.
    id_replacements: Vec<(NFA, Vec<String>)>,
}

/// A record whose ids have been mapped to those of this profile.
pub(super) struct BackupRecord {
    pub policy: &'static BackupPolicy,
    pub key: String,
    pub text: String,
}

fn find_policy(key: &str) -> Option<&'static BackupPolicy> {
    let (table, _) = key.split_once('/').filter(|_| key.ends_with('/'))?;
    list_backup_policies().find(|policy| policy.table == table)
}

impl BackupReader {
    pub async fn open(archive: &BackupArchive) -> Result<Self> {
        let manifest = parse_manifest(&archive.read_text(MANIFEST_FILE_NAME).await?)?;
        let mut file_names: BTreeSet<_> = archive.file_names.iter().cloned().collect();
        if let Some((name, _)) = manifest.parts.iter().find(|(name, _)| !file_names.remove(name)) {
            return Err(create_corrupt_file_error(name));
        }
        let mut reader = Self { manifest, file_names, id_replacements: Vec::new() };
        for policy in list_backup_policies().filter(|policy| policy.identity.is_some()) {
            reader.map_to_stored_ids(archive, policy).await?;
        }
        Ok(reader)
    }

    /// Parses `lines`, the content of one part listed in the manifest.
    pub fn parse_records(&self, (name, record_count): &(String, usize), lines: &str) -> Result<Vec<BackupRecord>> {
        let mut records = Vec::new();
        for line in serde_json::Deserializer::from_str(lines).into_iter() {
            let RecordLine { mut key, value } = line.map_err(|_| create_corrupt_file_error(name))?;
            let mut text = value.get().to_owned();
            for (matcher, replacements) in &self.id_replacements {
                let replace_ids = |text: &str| {
                    matcher.try_replace_all(text, replacements).map_err(|_| create_corrupt_file_error(name))
                };
                (key, text) = (replace_ids(&key)?, replace_ids(&text)?);
            }
            records.push(BackupRecord { policy: find_policy(&key).ok_or_else(create_newer_format_error)?, key, text });
        }
        if records.len() == *record_count { Ok(records) } else { Err(create_corrupt_file_error(name)) }
    }

    /// Rejects a record that does not deserialize, or whose blob is missing.
    pub fn check_record(&self, part: &str, BackupRecord { policy, text, .. }: &BackupRecord) -> Result<()> {
        match policy.get_blob_name(text) {
            _ if !(policy.is_valid_record)(text) => Err(create_corrupt_file_error(part)),
            Some(blob) if !(is_random_id(&blob) && self.file_names.contains(&get_blob_path(&blob))) => {
                Err(create_corrupt_file_error(&get_blob_path(&blob)))
            }
            _ => Ok(()),
        }
    }

    /// Maps the id of each entity that this profile stores under a different id, so that a restore does not duplicate
    /// it.
    async fn map_to_stored_ids(&mut self, archive: &BackupArchive, policy: &BackupPolicy) -> Result<()> {
        let (mut scan, mut ids_by_identity, mut incoming_identities) =
            (RangeScan::from_table(policy.table), BTreeMap::new(), Vec::new());
        while let Some(records) = scan.next_page(&archive.call.core.store).await? {
            ids_by_identity.extend(records.iter().filter_map(|(key, text)| policy.get_identity_and_id(key, text)));
        }
        let suffix = get_part_suffix(policy.table);
        for part in self.manifest.parts.iter().filter(|(name, _)| name.ends_with(&suffix)) {
            let records = self.parse_records(part, &archive.read_text(&part.0).await?)?;
            incoming_identities
                .extend(records.iter().filter_map(|record| policy.get_identity_and_id(&record.key, &record.text)));
        }
        let stored_ids: BTreeSet<_> = ids_by_identity.values().collect();
        let incoming_ids: BTreeSet<_> = incoming_identities.iter().map(|(_, id)| id).collect();
        // Random ids never occur by coincidence, so text replacement is safe.
        let (old_ids, new_ids): (Vec<_>, Vec<_>) = incoming_identities
            .iter()
            .filter_map(|(identity, id)| Some((id, ids_by_identity.get(identity)?)))
            .filter(|(old_id, new_id)| {
                is_random_id(old_id) && !stored_ids.contains(old_id) && !incoming_ids.contains(new_id)
            })
            .map(|(old_id, new_id)| (old_id, new_id.clone()))
            .unzip();
        if !old_ids.is_empty() {
            self.id_replacements.push((
                NFA::builder()
                    .prefilter(false)
                    .build(old_ids)
                    .map_err(|_| create_corrupt_file_error(MANIFEST_FILE_NAME))?,
                new_ids,
            ));
        }
        Ok(())
    }
}

fn parse_manifest(text: &str) -> Result<BackupManifest> {
    /// The only field that every future manifest format is guaranteed to have.
    #[derive(Deserialize)]
    struct VersionHeader {
        format: u32,
    }
    if serde_json::from_str(text).is_ok_and(|VersionHeader { format }| format > FORMAT_VERSION) {
        return Err(create_newer_format_error());
    }
    serde_json::from_str(text).map_err(|_| create_corrupt_file_error(MANIFEST_FILE_NAME))
}

fn create_newer_format_error() -> Error {
    Error::invalid("This backup was made by a newer Margay, so nothing was changed. Update Margay, then restore it.")
}
