//! Compiles a script's URL rules to the browser's match patterns and globs, plus a runtime guard for what those cannot
//! express.

mod compare;
mod glob;
mod regex;
mod rule;
mod scope;
mod site;
mod suffix;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use serde::{Deserialize, Serialize};
use url::Url;

use self::rule::UrlRule;
pub(super) use self::rule::{RuleKind, is_origin};
pub use self::scope::{RuleScope, is_single_site};
pub(super) use self::suffix::{is_listed_suffix, list_parent_domains};
use super::block::strip_comment;
use super::remove_duplicates;
use crate::domain::{Error, Result, text};
use crate::host::Matchers;

pub const ALL_URLS: &str = "<all_urls>";
/// The value of `matches` for a script that has only globs, because Chromium requires at least one pattern.
const UNMATCHABLE_PATTERN: &str = "https://no-page.invalid/";

/// The raw values of `@match`, `@include`, `@exclude` and `@exclude-match`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub struct UrlRules {
    pub matches: Vec<String>,
    pub includes: Vec<String>,
    pub excludes: Vec<String>,
    pub exclude_matches: Vec<String>,
}

/// The arguments of `userScripts.register`, which match a superset of the URLs that the rules match.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CompiledRules {
    /// Empty if the rules match no URL.
    pub matches: Vec<String>,
    pub exclude_matches: Vec<String>,
    /// Browsers inject into the union of these globs and `matches`, so both must be registered.
    pub include_globs: Vec<String>,
    /// `None` when the lists above are exact.
    pub guard: Option<UrlGuard>,
    full_guard: UrlGuard,
}

/// The script runs if any `include` and no `exclude` matches `location.protocol + "//" + location.host +
/// location.pathname + location.search + location.hash`. That is `href` without the user name, which could spoof a
/// host.
///
/// An `include` that does not compile matches nothing. An `exclude` that does not compile matches everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct UrlGuard {
    pub include: Vec<GuardRegex>,
    pub exclude: Vec<GuardRegex>,
}

/// The arguments of JavaScript's `new RegExp`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct GuardRegex {
    pub source: String,
    pub flags: String,
}

impl UrlRules {
    /// An invalid exclusion is still added, because omitting it would run the script on pages that its author excluded.
    pub(super) fn add(
        &mut self,
        kind: RuleKind,
        raw_rule: &str,
        matchers: Option<&dyn Matchers>,
    ) -> Result<(), &'static str> {
        let raw_rule = strip_comment(raw_rule);
        let rule = UrlRule::parse(kind, raw_rule);
        if rule.is_ok() || kind.is_exclusion() {
            match kind {
                RuleKind::Match => &mut self.matches,
                RuleKind::Include => &mut self.includes,
                RuleKind::Exclude => &mut self.excludes,
                RuleKind::ExcludeMatch => &mut self.exclude_matches,
            }
            .push(raw_rule.into());
        }
        match (rule?, matchers) {
            (UrlRule::Regex(regex), Some(matchers)) => matchers
                .test_regex(&regex.guard.source, &regex.guard.flags, "")
                .map(drop)
                .ok_or(kind.get_invalid_regex_warning()),
            _ => Ok(()),
        }
    }

    /// Fails on the first invalid rule.
    pub(super) fn validate(&self) -> Result<()> {
        match self
            .iter_inclusions()
            .chain(self.iter_exclusions())
            .find(|(kind, raw_rule)| UrlRule::parse(*kind, raw_rule).is_err())
        {
            Some((_, raw_rule)) => Err(Error::invalid(format!(
                "\"{}\" is not a site rule. Write a pattern such as https://example.com/* or a /regular expression/.",
                text::truncate_with_ellipsis(raw_rule, 200)
            ))),
            None => Ok(()),
        }
    }

    pub fn compile(&self) -> CompiledRules {
        let included = self.parse_inclusions();
        let mut compiled = CompiledRules::default();
        let mut is_exact = true;
        for rule in &included {
            rule.append_patterns(&mut compiled.matches, &mut compiled.include_globs);
            is_exact &= rule.to_exact_patterns().is_some();
            compiled.full_guard.include.push(rule.to_regex());
        }
        let included_hosts = included.iter().filter_map(UrlRule::get_exact_host).collect();
        for (kind, raw_rule) in self.iter_exclusions() {
            for rule in UrlRule::parse_exclusion(kind, raw_rule, &included_hosts) {
                match rule.to_exact_patterns() {
                    Some(patterns) => compiled.exclude_matches.extend(patterns),
                    None => is_exact = false,
                }
                is_exact &= !rule.ignores_case(kind);
                compiled.full_guard.exclude.push(rule.to_exclusion_regex(kind));
            }
        }
        if compiled.matches.is_empty() && !compiled.include_globs.is_empty() {
            compiled.matches.push(UNMATCHABLE_PATTERN.into());
        }
        for list in [&mut compiled.matches, &mut compiled.exclude_matches, &mut compiled.include_globs] {
            remove_duplicates(list);
        }
        compiled.guard = (!is_exact).then(|| compiled.full_guard.clone());
        compiled
    }

    /// Match patterns that cover every included URL, for browser APIs that do not support globs.
    pub fn list_covering_patterns(&self) -> Vec<String> {
        let (mut patterns, mut globs) = (Vec::new(), Vec::new());
        self.parse_inclusions().iter().for_each(|rule| rule.append_patterns(&mut patterns, &mut globs));
        remove_duplicates(&mut patterns);
        if globs.is_empty() { patterns } else { vec![ALL_URLS.into()] }
    }

    fn parse_inclusions(&self) -> Vec<UrlRule> {
        self.iter_inclusions().filter_map(|(kind, raw_rule)| UrlRule::parse(kind, raw_rule).ok()).collect()
    }

    fn iter_inclusions(&self) -> impl Iterator<Item = (RuleKind, &str)> {
        iter_rules(RuleKind::Match, &self.matches).chain(iter_rules(RuleKind::Include, &self.includes))
    }

    fn iter_exclusions(&self) -> impl Iterator<Item = (RuleKind, &str)> {
        iter_rules(RuleKind::Exclude, &self.excludes).chain(iter_rules(RuleKind::ExcludeMatch, &self.exclude_matches))
    }
}

fn iter_rules(kind: RuleKind, list: &[String]) -> impl Iterator<Item = (RuleKind, &str)> {
    list.iter()
        .map(|raw_rule| raw_rule.trim())
        .filter(|raw_rule| !raw_rule.is_empty())
        .map(move |raw_rule| (kind, raw_rule))
}

impl CompiledRules {
    /// Whether the script runs at `url`, after both the browser's patterns and the guard are applied.
    pub fn matches_url(&self, url: &str, matchers: &dyn Matchers) -> bool {
        let Some(guard_url) = build_guard_url(url) else { return false };
        let test_regex = |regex: &GuardRegex| matchers.test_regex(&regex.source, &regex.flags, &guard_url);
        self.full_guard.include.iter().any(|regex| test_regex(regex) == Some(true))
            && self.full_guard.exclude.iter().all(|regex| test_regex(regex) == Some(false))
    }
}

/// Builds the string that a guard is tested against. Returns `None` if scripts cannot run on the scheme of `url`.
fn build_guard_url(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "file"))?;
    let format_component = |delimiter: char, text: Option<&str>| {
        text.filter(|text| !text.is_empty()).map(|text| format!("{delimiter}{text}")).unwrap_or_default()
    };
    let host_and_path = &url[url::Position::BeforeHost..url::Position::AfterPath];
    Some(format!(
        "{}://{host_and_path}{}{}",
        url.scheme(),
        format_component('?', url.query()),
        format_component('#', url.fragment())
    ))
}
