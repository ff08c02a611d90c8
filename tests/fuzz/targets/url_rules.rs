//! Fuzzes URL rule matching. Input: a rule on the first line, and a URL on the second.
#![no_main]

use margay::{
    host::Matchers,
    userscript::{CompiledRules, UrlRules},
};
use margay_fuzz::support::TestHarness;

fn compile_rules(rules: UrlRules, matchers: &dyn Matchers) -> CompiledRules {
    let sites = rules.compile();
    for regex in sites.guard.iter().flat_map(|guard| guard.include.iter().chain(&guard.exclude)) {
        assert!(matchers.test_regex(&regex.source, &regex.flags, "").is_some(), "{regex:?} does not compile");
    }
    for pattern in sites.matches.iter().chain(&sites.exclude_matches) {
        let has_path = pattern.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
        assert!(has_path || pattern == "<all_urls>", "invalid match pattern {pattern:?}");
    }
    sites
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((rule, url)) = input.split_once('\n') else { return };
    let fake_host = TestHarness::without_model().fake_host;
    let create_rule_list = || vec![rule.to_owned()];
    // A user-supplied regular expression may be invalid or slow, which only the browser's engine can determine.
    if rule.trim_start().starts_with('/') {
        return drop(
            UrlRules { includes: create_rule_list(), excludes: create_rule_list(), ..UrlRules::default() }.compile(),
        );
    }
    let matches_url = |rules| {
        let sites = compile_rules(rules, &*fake_host);
        let is_matched = sites.matches_url(url, &*fake_host);
        assert!(!is_matched || !sites.matches.is_empty(), "the script would not be registered");
        is_matched
    };
    if matches_url(UrlRules { matches: create_rule_list(), ..UrlRules::default() }) {
        assert!(!matches_url(UrlRules {
            matches: create_rule_list(),
            exclude_matches: create_rule_list(),
            ..UrlRules::default()
        }));
    }
    if matches_url(UrlRules { includes: create_rule_list(), ..UrlRules::default() }) {
        assert!(!matches_url(UrlRules {
            includes: create_rule_list(),
            excludes: create_rule_list(),
            ..UrlRules::default()
        }));
    }
});
