//! Reads the cached dependencies in Tampermonkey and ScriptCat backups. Each is a file named
//! `<script>.user.js-<hash>-<file>`, with a JSON descriptor.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{BackupArchive, SCRIPT_SUFFIX};
use crate::domain::Result;
use crate::userscript::Dependency;

const DESCRIPTOR_SUFFIXES: [&str; 3] = [".requires.json", ".resources.json", ".requires.css.json"];

#[derive(Debug, PartialEq)]
pub struct CachedFile {
    /// Without the integrity fragment, as in `Dependency`.
    pub url: String,
    pub mime_type: Option<String>,
    pub bytes: Vec<u8>,
}

#[derive(Deserialize)]
struct FileDescriptor {
    url: Option<String>,
    mimetype: Option<String>,
}

/// Whether `path` is a cached file or its descriptor. `has_path` tests whether the archive contains a path.
pub(super) fn is_cache_file(path: &str, has_path: &dyn Fn(&str) -> bool) -> bool {
    let has_descriptor = || DESCRIPTOR_SUFFIXES.iter().any(|suffix| has_path(&format!("{path}{suffix}")));
    get_content_path(path).is_some_and(|content_path| find_script_path(content_path, has_path).is_some())
        || (find_script_path(path, has_path).is_some() && has_descriptor())
}

fn get_content_path(descriptor_path: &str) -> Option<&str> {
    DESCRIPTOR_SUFFIXES.iter().find_map(|suffix| descriptor_path.strip_suffix(suffix))
}

fn find_script_path<'a>(content_path: &'a str, has_path: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    let mut script_paths =
        content_path.match_indices(SCRIPT_SUFFIX).map(|(offset, suffix)| &content_path[..offset + suffix.len()]);
    script_paths.find(|script_path| has_path(script_path) && *script_path != content_path)
}

/// Removes the cached files from `archive`, and returns them by script path.
pub(super) fn take_cached_files(archive: &mut BackupArchive) -> Result<BTreeMap<String, Vec<CachedFile>>> {
    let mut cached_files = BTreeMap::<_, Vec<_>>::new();
    for path in archive.files.keys().cloned().collect::<Vec<_>>() {
        let Some(content_path) = get_content_path(&path) else { continue };
        let Some(script_path) = find_script_path(content_path, &|path| archive.files.contains_key(path)) else {
            continue;
        };
        let Some(FileDescriptor { url, mimetype }) = archive.take_json(&path)? else { continue };
        match (url, archive.files.remove(content_path)) {
            (Some(url), Some(bytes)) => {
                let file = CachedFile { url: Dependency::new(&url).url, mime_type: mimetype, bytes };
                cached_files.entry(script_path.into()).or_default().push(file);
            }
            _ => archive
                .skip_file(content_path, "This saved copy is incomplete, so the file has to be downloaded again."),
        }
    }
    Ok(cached_files)
}
