//! Downloads and parses skills from a URL.

use super::definition::import::{self, MAX_FILES, SkillFile, SkillImport};
use crate::{
    domain::{Result, address::parse_web_url, limits},
    features::scripts::download::{self, ByteCounter},
    worker::PortCall,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use url::Url;

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

/// A zip is extracted by the calling page. For a single file, its declared references are downloaded from the sibling
/// `references/` directory.
pub async fn fetch_skills(call: &PortCall, raw_url: &str) -> Result<SkillImport> {
    let (host, url, byte_counter) =
        (&call.core.host, resolve_raw_url(raw_url)?, ByteCounter::with_limit(limits::SKILL_IMPORT_SIZE));
    let path = percent_decode_str(&url.path()[1..]).decode_utf8_lossy().into_owned();
    let file = download::fetch_dependency(host, &url, &byte_counter).await?;
    if file.bytes.starts_with(ZIP_SIGNATURE) {
        return import::parse_files(
            &call.invoke_callback::<Vec<SkillFile>>("unzip", &[path, BASE64_STANDARD.encode(file.bytes)]).await?,
        );
    }
    let text = file.decode_raw_text(url.as_str()).await?;
    let directory = path[..path.rfind('/').map_or(0, |slash_index| slash_index + 1)].to_owned();
    let mut files = vec![SkillFile { path, text }];
    let manifest_import = import::parse_files(&files)?;
    for name in manifest_import.skills.iter().flat_map(|skill| &skill.missing_references).take(MAX_FILES - 1) {
        // A reference that fails to download is reported in the import's warnings.
        if let Some(reference_url) = resolve_reference_url(&url, name)
            && let Ok(reference) = download::fetch_dependency(host, &reference_url, &byte_counter).await
            && let Ok(text) = reference.decode_raw_text(name).await
        {
            files.push(SkillFile { path: format!("{directory}references/{name}"), text });
        }
        byte_counter.check_limit()?;
    }
    import::parse_files(&files)
}

/// Parses `raw_url`, and converts a GitHub `blob` URL, which serves HTML, to the URL of the raw file.
fn resolve_raw_url(raw_url: &str) -> Result<Url> {
    let url = parse_web_url(raw_url)?;
    match (url.host_str(), &url.path().splitn(5, '/').collect::<Vec<_>>()[..]) {
        (Some("github.com" | "www.github.com"), ["", owner, repository, "blob", file]) => {
            parse_web_url(&format!("https://raw.githubusercontent.com/{owner}/{repository}/{file}"))
        }
        _ => Ok(url),
    }
}

/// Returns the URL of the reference `name`, in the `references/` directory beside `skill_url`. A data URL has none.
pub(super) fn resolve_reference_url(skill_url: &Url, name: &str) -> Option<Url> {
    let mut url = skill_url.clone();
    url.set_query(None);
    url.set_fragment(None);
    url.path_segments_mut().ok()?.pop().push("references").extend(name.split('/'));
    Some(url)
}
