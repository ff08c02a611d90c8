//! Tests whether one set of URL rules matches more URLs than another. An undecidable case counts as matching more.

use std::collections::BTreeSet;

use super::rule::{RuleKind, UrlRule};
use super::site::{HostPattern, SitePattern};
use super::{UrlRules, glob};

/// A changed rule is compared with at most this many others, so the running time is linear.
const MAX_COMPARED_RULES: usize = 1000;

impl UrlRules {
    /// The inclusions that may match a URL that no inclusion of `previous` matches.
    pub(in crate::userscript) fn list_added_inclusions(&self, previous: &Self) -> Vec<String> {
        list_uncovered_rules(self.iter_inclusions().collect(), previous.iter_inclusions().collect())
    }

    /// The exclusions of `previous` that no exclusion of `self` covers.
    pub(in crate::userscript) fn list_removed_exclusions(&self, previous: &Self) -> Vec<String> {
        list_uncovered_rules(previous.iter_exclusions().collect(), self.iter_exclusions().collect())
    }
}

fn list_uncovered_rules(rules: Vec<(RuleKind, &str)>, baseline: BTreeSet<(RuleKind, &str)>) -> Vec<String> {
    let parse_rule = |&(kind, raw_rule): &(RuleKind, &str)| Some((kind, UrlRule::parse(kind, raw_rule).ok()?));
    let parsed: Vec<_> = baseline.iter().filter_map(parse_rule).take(MAX_COMPARED_RULES).collect();
    let is_covered = |(kind, rule): (RuleKind, UrlRule)| {
        let is_case_compatible = |baseline_rule: RuleKind| baseline_rule == kind || !rule.ignores_case(kind);
        parsed.iter().any(|(baseline_kind, baseline_rule)| {
            is_case_compatible(*baseline_kind) && baseline_rule.is_superset_of(&rule)
        })
    };
    let changed = rules.iter().filter(|rule| !baseline.contains(rule));
    changed.filter(|rule| !parse_rule(rule).is_some_and(is_covered)).map(|(_, raw_rule)| (*raw_rule).into()).collect()
}

impl UrlRule {
    fn is_superset_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Site(site), Self::Site(other)) => site.is_superset_of(other),
            (Self::Site(site), Self::Regex(regex)) => regex.sites.iter().all(|other| site.is_superset_of(other)),
            (Self::Site(site), Self::UrlGlob(_)) => site.is_superset_of(&SitePattern::match_all_urls()),
            (Self::UrlGlob(glob), Self::UrlGlob(other)) => is_glob_superset(glob, other),
            _ => false,
        }
    }
}

impl SitePattern {
    fn is_superset_of(&self, other: &Self) -> bool {
        other.schemes.iter().all(|scheme| self.schemes.contains(scheme))
            && self.host.is_superset_of(&other.host)
            && (self.port.is_none() || self.port == other.port)
            && other.paths.iter().all(|other| self.paths.iter().any(|path| is_glob_superset(path, other)))
    }
}

impl HostPattern {
    fn is_superset_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (Self::Domain(domain), Self::Exact(name) | Self::Domain(name) | Self::Glob(name)) => {
                name.strip_suffix(domain).is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
            }
            _ => self == other,
        }
    }
}

/// Matches `other` as literal text. Only a `*` in `glob` can match a `*` in `other`, and it then matches any expansion
/// of it.
fn is_glob_superset(glob: &str, other: &str) -> bool {
    glob::is_match(glob, if glob.contains('#') { other } else { glob::strip_fragment(other) })
}
