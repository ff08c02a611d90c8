//! Parses Violentmonkey's manifest, the one file that contains the settings and values of all scripts.

use std::collections::BTreeMap;

use icu_normalizer::DecomposingNormalizerBorrowed;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::settings::{
    is_enabled, parse_flag, parse_list_override, parse_position, parse_run_at, parse_string, parse_strings,
};
use super::{BackupArchive, ImportedScript, SCRIPT_SUFFIX, get_file_name, values};
use crate::domain::Result;
use crate::userscript::{ListOverride, Metadata, Overrides};

/// The user overrides that `Overrides` cannot represent.
const UNSUPPORTED_OVERRIDES: [&str; 5] = ["name", "injectInto", "updateURL", "homepageURL", "comment"];

#[derive(Deserialize)]
pub(super) struct ViolentmonkeyManifest {
    #[serde(skip)]
    path: String,
    /// By file name, which comes from the script's localised name.
    #[serde(default)]
    scripts: BTreeMap<String, Value>,
    /// The entries moved out of `scripts` because their key matches a file name, by that file's path.
    #[serde(skip)]
    entries_by_path: BTreeMap<String, Value>,
    /// By the result of `build_values_key`, which uses the unlocalised name.
    #[serde(default)]
    values: BTreeMap<String, Option<values::RawValues>>,
    settings: Option<IgnoredAny>,
}

pub(super) fn is_manifest_file(path: &str) -> bool {
    get_file_name(path).eq_ignore_ascii_case("violentmonkey")
}

impl ViolentmonkeyManifest {
    pub fn extract_from_archive(archive: &mut BackupArchive) -> Result<Option<Self>> {
        let path = archive.files.keys().find(|path| is_manifest_file(path));
        let Some(path) = path.cloned() else { return Ok(None) };
        Ok(archive.take_json(&path)?.map(|manifest| Self { path, ..manifest }))
    }

    pub fn pair_by_file_name(&mut self, paths: &[String]) {
        for path in paths {
            let entry = get_file_name(path).strip_suffix(SCRIPT_SUFFIX).and_then(|stem| self.scripts.remove(stem));
            self.entries_by_path.extend(entry.map(|entry| (path.clone(), entry)));
        }
    }

    /// Finds a script's entry by its metadata, because zipping a backup again can re-encode non-ASCII file names. Each
    /// key is one of the script's names, with the suffix `_1` for a second script of that name.
    fn take_by_script_name(&mut self, stem: &str, metadata: &Metadata) -> Option<Value> {
        let suffix = stem.rsplit_once('_').map_or("", |(_, suffix)| suffix);
        let names = [&metadata.name].into_iter().chain(metadata.localized_names.values());
        let mut candidates =
            names.flat_map(|name| [format!("{name}_{suffix}"), name.clone()]).chain([get_file_name(stem).into()]);
        let key = candidates.find_map(|candidate| {
            let normalized_name = normalize_name(&candidate);
            let mut keys = self.scripts.keys().filter(|key| normalize_name(key) == normalized_name);
            let unique = keys.next().filter(|_| keys.next().is_none());
            self.scripts.get_key_value(&candidate).map(|(key, _)| key).or(unique).cloned()
        })?;
        self.scripts.remove(&key)
    }

    pub fn apply_to_script(
        &mut self,
        archive: &mut BackupArchive,
        stem: &str,
        metadata: &Metadata,
        script: &mut ImportedScript,
    ) {
        let path = format!("{stem}{SCRIPT_SUFFIX}");
        if let Some(raw_values) = self.values.remove(&build_values_key(metadata)).flatten() {
            script.values = values::decode_values(archive, &path, raw_values);
        }
        let Some(entry) = self.entries_by_path.remove(&path).or_else(|| self.take_by_script_name(stem, metadata))
        else {
            // One of the unmatched entries may be this script's, and may disable it or exclude sites.
            if !self.scripts.is_empty() {
                script.enabled = false;
                archive.skip_file(
                    &path,
                    "Its settings could not be found, so it is disabled. Check where it runs before enabling it.",
                );
            }
            return;
        };
        let (config, custom) = (&entry["config"], &entry["custom"]);
        // Older versions stored `enabled` and `update` outside `config`.
        script.enabled = is_enabled(config.get("enabled").or(entry.get("enabled")));
        script.check_for_updates = parse_flag(&config["shouldUpdate"]).or(parse_flag(&entry["update"])).unwrap_or(true);
        script.position = parse_position(&entry["position"]);
        script.download_url = parse_string(&custom["downloadURL"]).or_else(|| parse_string(&custom["lastInstallURL"]));
        script.tags = match custom["tags"].as_str() {
            Some(tags) => tags.split_whitespace().map(Into::into).collect(),
            None => parse_strings(&custom["tag"]),
        };
        script.overrides = Overrides {
            matches: parse_list_override(&custom["match"], &custom["origMatch"]),
            includes: parse_list_override(&custom["include"], &custom["origInclude"]),
            excludes: parse_list_override(&custom["exclude"], &custom["origExclude"]),
            exclude_matches: parse_list_override(&custom["excludeMatch"], &custom["origExcludeMatch"]),
            connects: ListOverride::default(),
            run_at: parse_run_at(&custom["runAt"]),
            noframes: parse_flag(&custom["noframes"]),
            run_in: None,
        };
        for key in UNSUPPORTED_OVERRIDES.into_iter().filter(|key| parse_string(&custom[*key]).is_some()) {
            archive.skip_file(&path, format!("Your own {key} setting is not imported."));
        }
    }

    pub fn report_unmatched_entries(self, archive: &mut BackupArchive) {
        for name in self.scripts.keys() {
            archive.skip_file(&self.path, format!("The settings of \"{name}\" belong to no imported script."));
        }
        for key in self.values.keys() {
            archive.skip_file(&self.path, format!("The values stored under \"{key}\" belong to no imported script."));
        }
        if self.settings.is_some() {
            archive.skip_file(
                &self.path,
                "Violentmonkey's own settings, its list of blocked sites included, are not imported.",
            );
        }
    }
}

/// Applies NFD normalization and retains only alphanumeric characters, since file names cannot contain some of the
/// others.
fn normalize_name(name: &str) -> String {
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize_iter(name.chars());
    decomposed.filter(|character| character.is_alphanumeric()).collect()
}

fn build_values_key(metadata: &Metadata) -> String {
    let mut key = String::new();
    for c in format!("{}\n{}\n", metadata.namespace, metadata.name).chars() {
        if c.is_whitespace() || r#"-\/:*?"<>|%"#.contains(c) {
            key += &format!("-{:02x}", u32::from(c));
        } else {
            key.push(c);
        }
    }
    key
}
