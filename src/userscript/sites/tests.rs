use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;
use crate::userscript::{parse_metadata, tests::build_source};

struct RegressMatchers;

impl Matchers for RegressMatchers {
    fn test_regex(&self, source: &str, flags: &str, text: &str) -> Option<bool> {
        Some(regress::Regex::with_flags(source, flags).ok()?.find(text).is_some())
    }

    fn validate_schema(&self, _: &Value, _: &Value) -> Result<Vec<String>> {
        unreachable!("rules have no schemas")
    }
}

fn compile_rules(lines: &str) -> CompiledRules {
    parse_metadata(&build_source(lines)).unwrap().rules.compile()
}

/// Models `userScripts.register`, including Chromium's lenient handling of a trailing `/*`.
fn is_injected(sites: &CompiledRules, url: &str) -> bool {
    let url = Url::parse(url).unwrap();
    let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
    let matches_pattern = |pattern: &String| {
        let (scheme, rest) = pattern.split_once("://").unwrap();
        let (host, paths) = rest.split_at(rest.find('/').unwrap());
        let url_host = url.host_str().unwrap_or_default();
        (scheme == url.scheme() || (scheme == "*" && url.scheme() != "file"))
            && (glob::is_match(host, url_host) || host.strip_prefix("*.") == Some(url_host))
            && (glob::is_match(paths, path) || paths.strip_suffix("/*") == Some(path))
    };
    let matches_glob = sites.include_globs.iter().any(|text| glob::is_match(text, &url[..url::Position::AfterQuery]));
    (matches_glob || sites.matches.iter().any(matches_pattern)) && !sites.exclude_matches.iter().any(matches_pattern)
}

/// Also asserts that the browser's patterns and the guard together agree with `matches_url`.
fn is_executed(sites: &CompiledRules, url: &str) -> bool {
    let is_match = sites.matches_url(url, &RegressMatchers);
    assert_eq!(is_injected(sites, url) && (sites.guard.is_none() || is_match), is_match, "{url} {sites:?}");
    is_match
}

/// Each line is `rules => matching URLs => non-matching URLs`.
const CASES: &str = r"
@match http://a.test/* => http://a.test:8080/x http://me@a.test/ => https://a.test/ http://a.test@b.test/ http://x.a.test/
@match http://a.test:8080/* => http://a.test:8080/x => http://a.test:9090/ http://a.test/
@match *://*:80/* => http://a.test/ https://a.test:80/ => http://a.test:8080/ https://a.test/
@match http://a.test:*/* => http://a.test/x http://a.test:1/ => http://b.test/
@match http://[::1]:8/* => http://[::1]:8/ => http://[::1]/
@match http://a.test/p => http://a.test/p#h => http://a.test/p?q=1 http://a.test/pp
@match http://a.test/p/* => http://a.test/p/ => http://a.test/p
@match http://a.test/#x* => http://a.test/#xy => http://a.test/ http://a.test/#y
@match HTTP*://A.test => https://a.test/ http://a.test/ => https://a.test/x
@match a.test/* => https://a.test/x => https://b.test/a.test/
@match c.test => https://c.test/ http://c.test:1/x?y https://www.c.test/x => https://notc.test/ https://b.test/c.test
@include c.test:8 => http://c.test:8/x => http://c.test/x
@match *.c.test => https://c.test/x https://www.c.test/x => https://b.test/x.c.test
@match 127.0.0.1 => http://127.0.0.1:8/x => http://127.0.0.2/
@match github.io => https://github.io/x => https://tenant.github.io/
@match *;; @exclude a.test => https://b.test/a.test https://nota.test/ => https://a.test/ https://a.test/x https://www.a.test/x
@match https://a.test/*;; @exclude a.test => => https://a.test/x
@match *;; @exclude-match A.test => https://b.test/ => https://a.test/x
@include https://g.tld/* => https://g.me.uk/ https://g.gob.mx/ https://g.com.np/ https://g.co.ck/ => https://g.github.io/ https://g.com.de/
@match * => https://a.test/x => file:///x
@match <all_urls> => https://a.test/x file:///x =>
@match file:///*/* => file:///a/b => https://a.test/a/b
@match https://*a.test/* => https://www.a.test/ https://a.test/ => https://nota.test/
@match https://bücher.test/ü* => https://bücher.test/über => https://bucher.test/über
@match *://www.g.*/s* => https://www.g.de/s => https://www.g.de/x/s https://b.test/www.g.de/s
@include https://*.g.tld/* => https://g.co.uk/ https://www.g.de/ => https://g.evil.test/ https://g.co.de/ https://gg.de/
@include *://*.a.test/* => https://x.a.test/ http://a.test:1/ => https://b.test/?http://x.a.test/
@include http://*/login => http://a.test/login http://a.test/x/login => http://a.test/logins
@include https://w*.a.test/* => https://w3.a.test/ => https://x.a.test/ https://w.test/.a.test/
@include http*a.test/* => https://www.a.test/ => https://b.test/a.test/
@include *a.test* => https://www.a.test/x => https://b.test/?a.test
@include *.pdf => https://a.test/x.pdf#page=2 file:///x.pdf => https://a.test/x.pdfs
@include http://*.pdf => http://a.test/x.pdf => https://a.test/x.pdf
@include */review/* => https://a.test/review/1 https://a.test/x/review/1 => https://a.test/#/review/
@include http://a.test/?q=* => http://a.test/?q=1 => http://a.test/xq=1
@include /A\.TEST/ => http://a.test/ => http://b.test/
@include /^https://a.test/p$/gi => https://a.test/p https://a.test/p#h => https://axtest/p https://a.test/pp
@include /https?:\/\/(www\.)?a\.test\// => http://www.a.test/ => https://b.test/?http://a.test/
@include /^https?://.*\.a\.test// => http://x.y.a.test/ => https://b.test/x.a.test/
@include /^https?://a\.test.*log/ => http://a.test/x/log => http://b.test/log
@include /^https?://(a|b)\.test/* => http://b.test/x => http://c.test/
@include /^https?://.*\.php/ => http://a.test/x/y.php => http://a.test/
@include /^https://a\.test/|wiki/ => https://b.test/wiki => https://b.test/
@include /^https?://[^/]+:8090// => http://a.test:8090/ => http://a.test/
@include /^(https?:)?\/\/([\w-]+\.)*a\.test(:\d+)?\// => http://a.test:1/ http://x.y.a.test/ => http://nota.test/
@include *;; @exclude *://a.test/p/* => https://a.test/p => https://a.test/p/
@include *;; @exclude https://a.test/login.aspx* => https://a.test/log => https://a.test/Login.aspx https://a.test/login.aspx
@include *;; @exclude */Admin/* => https://a.test/ => https://a.test/x/admin/y
@include *;; @exclude-match https://a.test/x => https://a.test/X => https://a.test/x
@include *;; @exclude http://a.test:1/* => http://a.test:2/ => http://a.test:1/
@include *;; @exclude *://*.a.test/* => https://b.test/ => https://a.test/ https://x.a.test/
@include *://a.test/*;; @exclude *://*.a.test/* => https://a.test/ => https://x.a.test/
@include *;; @exclude *chat.*;; @exclude %exclude% => https://a.test/ => https://chat.a.test/
@include *;; @exclude-match ttps://a.test/*;; @exclude ftp://* => https://b.test/ => https://a.test/
@include *;; @exclude /bank(/ => => https://a.test/
@include *;; @exclude /[z-a]/ => => https://a.test/
@include /[z-a]/;; @match a.test/* => https://a.test/ => https://b.test/
@exclude https://b.test/* => => https://a.test/";

#[test]
fn rules_match_only_the_expected_urls() {
    for case in CASES.trim().lines() {
        let [rules, matching_urls, other_urls] = case.split("=>").collect::<Vec<_>>()[..] else { panic!("{case}") };
        let sites = compile_rules(rules);
        matching_urls.split_whitespace().for_each(|url| assert!(is_executed(&sites, url), "{rules} must run at {url}"));
        other_urls
            .split_whitespace()
            .for_each(|url| assert!(!is_executed(&sites, url), "{rules} must not run at {url}"));
    }
}

#[test]
fn rules_compile_to_the_narrowest_patterns() {
    for (rules, matches, globs, is_guarded) in [
        ("@include http*://*.a.test/x*", "*://*.a.test/x*", "", false),
        ("@match http://localhost:8080/*", "http://localhost/*", "", true),
        ("@include https://w*.a.test/*", "https://*.a.test/*", "", true),
        (r"@include /^https://(a|b)\.test\/(x|y)/", "https://a.test/* https://b.test/*", "", true),
        (r"@include /^https://[^.]+\.a\.test//", "https://*.a.test/*", "", true),
        ("@include https://www.g.tld/*", UNMATCHABLE_PATTERN, "https://www.g.*/*", true),
        ("@include *.pdf", UNMATCHABLE_PATTERN, "*.pdf*", true),
        ("@match https://a.test/*;; @exclude https://b.test/*", "https://a.test/*", "", false),
        ("", "", "", false),
    ] {
        let sites = compile_rules(rules);
        let actual = (sites.matches.join(" "), sites.include_globs.join(" "), sites.guard.is_some());
        assert_eq!(actual, (matches.into(), globs.into(), is_guarded), "{rules}");
    }
}

#[test]
fn broad_rules_are_classified_by_scope() {
    let every_site =
        ["*", "**", "*://*/*", "<all_urls>", "http*", "http://*", "https://*/*", "*://*.*/*", "/.*/", "/^https?:/"];
    let any_site = ["*/admin/*", "*.pdf", "*://*/login", "*://*.com/*", "*://*.github.io/*", "/wiki/", "*://www.*/*"];
    let specific_site =
        ["a.test", "*://*.a.test/*", "*://www.g.*/*", "*://*.g.tld/*", "file:///*", r"/^https://a\.test//"];
    let cases =
        [(&every_site[..], Some(RuleScope::EverySite)), (&any_site, Some(RuleScope::AnySite)), (&specific_site, None)];
    for (rules, expected) in cases {
        for rule in rules {
            let rules = parse_metadata(&build_source(&format!("@include {rule}"))).unwrap().rules;
            assert_eq!(rules.list_broad_rules(&RegressMatchers).next().map(|(_, scope)| scope), expected, "{rule}");
        }
    }
}

/// With a plain `.*` for each wildcard, backtracking would not terminate in practice.
#[test]
fn many_wildcards_do_not_backtrack() {
    let sites = compile_rules(&format!("@include https://a.test/{}b", "*a".repeat(40)));
    assert!(!is_executed(&sites, &format!("https://a.test/{}", "a".repeat(2000))));
}

const GLOB_PATTERN: &str =
    r"(\*://|https://|http\*://)?(\*|\*\.|a|b\.){0,2}(a\.test|a\.tld|\*)(:80|:8|:\*)?(/[ab*/?#]{0,3})?";
const REGEX_PATTERN: &str = r"/\^?https\??://(\(b\\\.\)[?*]|\[\^/\]\+|\.\*|\\w\+)?a\\?\.test(/|/a|\$|\.\*|/\*)?/";
const URL_PATTERN: &str = r"https?://(a|b\.){0,2}a\.test(:8)?/[ab/]{0,3}(\?[ab])?(#[ab])?";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn glob_and_its_regex_are_equivalent(text in "[ab.*]{0,7}", subject in "[ab.]{0,8}") {
        let regex = format!("^{}", glob::to_tail_regex(&text));
        prop_assert_eq!(RegressMatchers.test_regex(&regex, "", &subject), Some(glob::is_match(&text, &subject)));
    }

    #[test]
    fn browser_patterns_and_guard_are_equivalent_to_matches_url(
        key in "match|include", rule in prop_oneof![3 => GLOB_PATTERN, 1 => REGEX_PATTERN], exclusion in GLOB_PATTERN, urls in [URL_PATTERN; 8],
    ) {
        let included = compile_rules(&format!("@{key} {rule}"));
        let narrowed = compile_rules(&format!("@{key} {rule};; @exclude {exclusion}"));
        for url in urls {
            prop_assert!(is_executed(&narrowed, &url) <= is_executed(&included, &url));
        }
    }

    #[test]
    fn rules_without_added_inclusions_match_no_new_url(before in GLOB_PATTERN, after in GLOB_PATTERN, urls in [URL_PATTERN; 8]) {
        let [before, after] = [before, after].map(|rule| UrlRules { includes: vec![rule], ..UrlRules::default() });
        if after.list_added_inclusions(&before).is_empty() {
            for url in urls {
                prop_assert!(is_executed(&after.compile(), &url) <= is_executed(&before.compile(), &url), "{}", url);
            }
        }
    }
}
