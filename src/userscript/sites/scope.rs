//! Classifies rules for the install page and the popup.

use serde::Serialize;

use super::rule::{RuleKind, UrlRule};
use super::site::{HostPattern, SitePattern};
use super::{UrlRules, suffix};
use crate::host::Matchers;

/// URLs with no host or path in common. A rule that matches all of them is treated as matching every site.
const UNRELATED_URLS: [&str; 3] = ["https://qzj.vkx/", "https://www.b7.wyf/m/5?u=1", "https://c.d.e8.ghn/r.x"];

/// The scope of a rule that is not limited to one site.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum RuleScope {
    /// `*`, `<all_urls>`, `*://*/*`, `/.*/`.
    EverySite,
    /// Unrelated sites, where the URL matches: `*/admin/*`, `*://*.com/*`.
    AnySite,
}

impl UrlRules {
    /// The raw inclusions that are not limited to one site, each with its scope.
    pub fn list_broad_rules(&self, matchers: &dyn Matchers) -> impl Iterator<Item = (&str, RuleScope)> {
        self.iter_inclusions()
            .filter_map(|(kind, text)| Some((text, UrlRule::parse(kind, text).ok()?.get_scope(matchers)?)))
    }

    /// The raw exclusions that match `url`. `None` if no inclusion matches `url`.
    pub fn find_exclusions(&self, url: &str, matchers: &dyn Matchers) -> Option<Vec<&str>> {
        let inclusions = Self { matches: self.matches.clone(), includes: self.includes.clone(), ..Self::default() };
        if !inclusions.compile().matches_url(url, matchers) {
            return None;
        }
        let guard_url = super::build_guard_url(url)?;
        let included = self.parse_inclusions();
        let included_hosts = included.iter().filter_map(UrlRule::get_exact_host).collect();
        let is_applicable = |&(kind, text): &(RuleKind, &str)| {
            UrlRule::parse_exclusion(kind, text, &included_hosts).iter().any(|rule| {
                let regex = rule.to_exclusion_regex(kind);
                matchers.test_regex(&regex.source, &regex.flags, &guard_url) != Some(false)
            })
        };
        Some(self.iter_exclusions().filter(is_applicable).map(|(_, text)| text).collect())
    }
}

/// Whether the exclusion `text` applies only within one site, so that deleting it affects no other.
pub fn is_single_site(text: &str) -> bool {
    match UrlRule::parse(RuleKind::Exclude, text) {
        Ok(UrlRule::Site(SitePattern { host: HostPattern::Exact(_), .. })) => true,
        Ok(UrlRule::Site(SitePattern { host: HostPattern::Domain(domain), .. })) => !suffix::is_public_suffix(&domain),
        _ => false,
    }
}

impl UrlRule {
    fn get_scope(&self, matchers: &dyn Matchers) -> Option<RuleScope> {
        let matches_unrelated_hosts = match self {
            Self::Site(site) => site.matches_unrelated_hosts(),
            Self::Regex(regex) => regex.sites.iter().any(SitePattern::matches_unrelated_hosts),
            Self::UrlGlob(_) => true,
        };
        if !matches_unrelated_hosts {
            return None;
        }
        let regex = self.to_regex();
        let matches_all = |scheme: &str| {
            UNRELATED_URLS.iter().all(|url| {
                matchers.test_regex(&regex.source, &regex.flags, &url.replacen("https", scheme, 1)) == Some(true)
            })
        };
        Some(if matches_all("https") || matches_all("http") { RuleScope::EverySite } else { RuleScope::AnySite })
    }
}

impl SitePattern {
    fn matches_unrelated_hosts(&self) -> bool {
        self.schemes != ["file"]
            && match &self.host {
                HostPattern::Any => true,
                HostPattern::Exact(_) => false,
                HostPattern::Domain(domain) | HostPattern::Subdomains(domain) => suffix::is_public_suffix(domain),
                // `www.google.*` and `*.google.tld` identify one site across country domains; `*.*` and `www.*.com`
                // identify none.
                HostPattern::Glob(glob) => glob
                    .split('.')
                    .all(|label| matches!(label.trim_matches('*'), "" | "www" | "tld" | "com" | "net" | "org" | "co")),
            }
    }
}
