//! Queries of the Public Suffix List. Each `domain` and `host` is lower-case ASCII, as `Url::host_str` returns it.

use std::sync::LazyLock;

/// The general-purpose second-level labels of country-code registries. `.tld` is evaluated in the page as a regular
/// expression, where the whole list would cost 100 KB for each rule, so it omits regional and professional suffixes.
const GENERIC_LABELS: &str = "ac ad art asn asso biz co com coop ed edu firm gen go gob gouv gov govt gr gv id idv in \
                              ind info int ltd me med mil name ne net nhs nom or org pe plc pro sc sch tm tv web";

/// Whether unrelated parties own the names directly below `domain`, as with `com`, `co.uk` and `github.io`.
pub fn is_public_suffix(domain: &str) -> bool {
    domain != "localhost" && psl2::lookup(domain).is_some_and(|entry| entry.is_public_suffix())
}

/// As [`is_public_suffix`], but false for an unlisted single label such as the intranet host `nas`.
pub fn is_listed_suffix(domain: &str) -> bool {
    psl2::lookup(domain).is_some_and(|entry| entry.is_public_suffix() && entry.is_known())
}

/// As [`is_public_suffix`], but false for a suffix that a private company operates, such as `github.io`.
pub fn is_registry_suffix(domain: &str) -> bool {
    domain != "localhost" && psl2::lookup(domain).is_some_and(|entry| entry.is_public_suffix() && !entry.is_private())
}

/// The parent domains of `host` that have the same owner, nearest first. The last is its registrable domain.
pub fn list_parent_domains(host: &str) -> impl Iterator<Item = &str> {
    host.match_indices('.').map(|(index, _)| &host[index + 1..]).take_while(|domain| !is_public_suffix(domain))
}

/// The regular expression for `.tld`, without the leading dot: any top-level domain, or a generic second level that
/// the list has under a country code. `co.de` is not listed, so its owner's subdomains do not match.
pub fn get_tld_regex() -> &'static str {
    static REGEX: LazyLock<String> = LazyLock::new(|| {
        let letter_pairs = ('a'..='z').flat_map(|first| ('a'..='z').map(move |second| format!("{first}{second}")));
        let mut regex = String::from("(?:[a-z][a-z0-9-]+");
        let country_codes: Vec<String> = letter_pairs.collect();
        for label in GENERIC_LABELS.split(' ') {
            let mut candidate = format!("{label}.");
            let has_label = |code: &&str| {
                candidate.replace_range(label.len() + 1.., code);
                is_registry_suffix(&candidate)
            };
            let codes: Vec<&str> = country_codes.iter().map(String::as_str).filter(has_label).collect();
            if !codes.is_empty() {
                regex += &format!(r"|{label}\.(?:{})", codes.join("|"));
            }
        }
        regex + ")"
    });
    &REGEX
}
