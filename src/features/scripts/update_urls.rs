//! The URLs at which a script is checked for updates.

use super::ScriptSettings;
use crate::{domain::address::is_web_url, userscript::Metadata};
use url::Url;

/// The URLs of a script's latest metadata block and latest source.
pub struct UpdateUrls {
    pub header_url: Url,
    pub source_url: Url,
}

impl UpdateUrls {
    pub fn from_metadata(metadata: &Metadata, settings: &ScriptSettings) -> Option<Self> {
        let (header_url, source_url) = (metadata.update_url.as_deref(), metadata.download_url.as_deref());
        if [header_url, source_url].iter().flatten().any(|raw_url| raw_url.eq_ignore_ascii_case("none")) {
            return None;
        }
        let install_url = settings.url.as_deref().and_then(|url| Url::parse(url).ok());
        let resolve_url =
            |raw_url: &str| Url::options().base_url(install_url.as_ref()).parse(raw_url).ok().filter(is_web_url);
        let derive_source_url = || resolve_url(&header_url?.replace(".meta.js", ".user.js"));
        let source_url = source_url.and_then(resolve_url).or_else(|| install_url.clone()).or_else(derive_source_url)?;
        Some(Self { header_url: header_url.and_then(resolve_url).unwrap_or_else(|| source_url.clone()), source_url })
    }
}

/// Returns the URL that scheduled update checks request, or `None` if they skip the script.
pub fn get_scheduled_update_url(metadata: &Metadata, settings: &ScriptSettings) -> Option<String> {
    let is_checked = !settings.is_pinned && !metadata.version.is_empty();
    UpdateUrls::from_metadata(metadata, settings).filter(|_| is_checked).map(|urls| urls.header_url.into())
}
