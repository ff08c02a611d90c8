//! Disables a script on one site, through the exclusions in the user's overrides.

use super::configure;
use crate::{
    domain::{Error, Result, address::parse_web_url},
    features::scripts::{Script, ScriptSettings, get_script},
    host::Matchers,
    userscript::{self, Overrides},
    worker::Core,
};
use serde::Serialize;

/// How a script's rules treat a URL that one of its inclusions matches.
#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SiteStatus {
    url: String,
    /// `None` for a `file:` URL.
    host: Option<String>,
    /// Empty if the script runs there.
    exclusions: Vec<SiteExclusion>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct SiteExclusion {
    rule: String,
    /// It is in the user's overrides, and not only in the script's header.
    is_override: bool,
    /// [`set_site_excluded`] deletes it.
    is_removable: bool,
}

/// `None` if no inclusion of `script` matches `url`.
pub async fn get_site_status(core: &Core, script: &Script, url: &str) -> Result<Option<SiteStatus>> {
    let Some(rules) = script.metadata.rules.find_exclusions(url, &*core.host.matchers) else { return Ok(None) };
    let mut exclusions = Vec::new();
    if !rules.is_empty() {
        let overrides = ScriptSettings::load(core, &script.id).await?.overrides;
        exclusions.extend(rules.into_iter().map(|rule| {
            let is_override = overrides.has_exclusion(rule);
            SiteExclusion {
                rule: rule.into(),
                is_override,
                is_removable: is_override && userscript::is_single_site(rule),
            }
        }));
    }
    Ok(Some(SiteStatus { url: url.into(), host: get_host(url).ok(), exclusions }))
}

/// Excludes the host of `url`, or deletes each single-site override that excludes `url`.
pub async fn set_site_excluded(core: &Core, id: &str, url: &str, excluded: bool) -> Result<()> {
    let host_rule = format!("*://{}/*", get_host(url)?);
    let script = get_script(core, id).await?;
    configure::update_overrides(core, id, &|ScriptSettings { overrides, .. }| {
        if !excluded {
            remove_exclusions(overrides, &script, url, &*core.host.matchers);
        } else if !overrides.has_exclusion(&host_rule) {
            overrides.exclude_matches.entries.retain(|entry| !entry.trim().is_empty());
            overrides.exclude_matches.entries.push(host_rule.clone());
        }
        Ok(())
    })
    .await
}

fn remove_exclusions(overrides: &mut Overrides, script: &Script, url: &str, matchers: &dyn Matchers) {
    let rules = script.metadata.rules.find_exclusions(url, matchers).unwrap_or_default();
    for rule in rules.into_iter().filter(|rule| userscript::is_single_site(rule)) {
        overrides.remove_exclusion(rule);
    }
}

fn get_host(url: &str) -> Result<String> {
    // A `*` is valid in a host, and would be a wildcard in a rule.
    let host = parse_web_url(url)?.host_str().filter(|host| !host.contains('*')).map(String::from);
    host.ok_or_else(|| Error::invalid_field("url", "The URL has no host that a site rule can name."))
}
