//! Parses one URL rule, tolerating common authoring mistakes.

use std::collections::BTreeSet;

use super::regex::UserRegex;
use super::site::{self, HostPattern, SitePattern};
use super::{GuardRegex, glob, suffix};

/// Distinguishes a file glob such as `*.pdf` from a host glob such as `*.org`.
const FILE_EXTENSIONS: &str = "asp aspx cfm cgi css csv do gif htm html jpeg jpg js json jsp log md mp3 mp4 pdf php png \
                          shtml svg txt webm webp xhtml xml yaml yml";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleKind {
    Match,
    Include,
    Exclude,
    ExcludeMatch,
}

impl RuleKind {
    pub fn is_exclusion(self) -> bool {
        matches!(self, Self::Exclude | Self::ExcludeMatch)
    }

    pub fn get_invalid_regex_warning(self) -> &'static str {
        match self.is_exclusion() {
            false => "is skipped: it is not a valid regular expression.",
            true => "is not a valid regular expression. The script runs nowhere until it is fixed.",
        }
    }

    fn is_glob(self) -> bool {
        matches!(self, Self::Include | Self::Exclude)
    }
}

pub enum UrlRule {
    Site(SitePattern),
    /// A glob for the whole URL that specifies no host, such as `*/admin/*`.
    UrlGlob(String),
    Regex(UserRegex),
}

impl UrlRule {
    /// The error is the text of a warning, which is appended to the rule's `@key`.
    pub fn parse(kind: RuleKind, raw_rule: &str) -> Result<Self, &'static str> {
        match (UserRegex::parse(raw_rule, kind.is_exclusion()), kind.is_exclusion()) {
            (Some(regex), _) if regex.is_well_formed => Ok(Self::Regex(regex)),
            (Some(_), _) => Err(kind.get_invalid_regex_warning()),
            (None, false) => Self::parse_glob(kind, raw_rule)
                .ok_or("is skipped: it is not a valid URL pattern, such as https://example.com/*."),
            (None, true) => Self::parse_glob(kind, raw_rule)
                .ok_or("is not a valid URL pattern, so it excludes any URL that contains its text."),
        }
    }

    /// Parses an exclusion. If `raw_rule` is ambiguous, returns a rule for each interpretation.
    pub fn parse_exclusion(kind: RuleKind, raw_rule: &str, included_hosts: &BTreeSet<&str>) -> Vec<Self> {
        if let Some(regex) = UserRegex::parse(raw_rule, true) {
            return vec![Self::Regex(regex)];
        }
        match Self::parse_glob(kind, raw_rule) {
            Some(Self::Site(mut site)) => {
                // Including `a.test` and excluding `*.a.test` means the domain without its subdomains.
                if let HostPattern::Domain(name) = &site.host
                    && kind == RuleKind::Exclude
                    && site.paths == ["/*"]
                    && !is_bare_host(raw_rule)
                    && included_hosts.contains(name.as_str())
                {
                    site.host = HostPattern::Subdomains(name.clone());
                }
                let is_also_url_glob =
                    raw_rule.starts_with('*') && !raw_rule.contains("://") && site.host != HostPattern::Any;
                let url_glob = is_also_url_glob.then(|| Self::UrlGlob(glob::normalize_glob(raw_rule)));
                [Self::Site(site)].into_iter().chain(url_glob).collect()
            }
            Some(rule) => vec![rule],
            None => {
                // An invalid scheme must not disable the exclusion of a valid host.
                let remainder = raw_rule.split_once("://").map_or(raw_rule, |(_, remainder)| remainder);
                let site = parse_site(kind, "*", remainder).filter(|site| site.host != HostPattern::Any);
                let is_ftp = raw_rule.starts_with("ftp");
                let url_glob = Self::UrlGlob(glob::normalize_glob(&format!("*{raw_rule}*")));
                site.filter(|_| !is_ftp).map(Self::Site).into_iter().chain([url_glob]).collect()
            }
        }
    }

    fn parse_glob(kind: RuleKind, raw_rule: &str) -> Option<Self> {
        if raw_rule == "<all_urls>" || (kind.is_glob() && raw_rule.bytes().all(|byte| byte == b'*')) {
            return Some(Self::Site(SitePattern::match_all_urls()));
        }
        let with_scheme = raw_rule.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '.', '=']));
        let (scheme, remainder) = match with_scheme {
            Some(parts) => parts,
            // In `http*` and `http*example.com/*`, the wildcard also matches the `://`.
            None => match ["https", "http"]
                .into_iter()
                .find(|s| raw_rule.strip_prefix(s).is_some_and(|r| r.starts_with('*')))
            {
                Some(scheme) => (&raw_rule[..=scheme.len()], &raw_rule[scheme.len()..]),
                None => ("*", raw_rule.trim_start_matches("//")),
            },
        };
        let (authority, path) = split_authority(remainder);
        let is_hostless = authority.starts_with('*')
            && match with_scheme {
                _ if authority == "*" => path.starts_with(['?', '#']),
                Some(_) => {
                    !path.starts_with('/')
                        && (has_file_extension(authority) || !path.is_empty() && !is_host_glob(authority))
                }
                None => !(is_host_glob(authority) || (path.starts_with('/') && authority.ends_with(".*"))),
            };
        let site = if is_hostless && scheme != "file" { None } else { parse_site(kind, scheme, remainder) };
        let site = site.map(|site| if is_bare_host(raw_rule) { site.into_whole_site() } else { site });
        let may_be_url_glob = remainder.starts_with('*') && !site::parse_schemes(scheme).is_empty();
        site.map(Self::Site).or_else(|| may_be_url_glob.then(|| Self::UrlGlob(glob::normalize_glob(raw_rule))))
    }

    pub fn append_patterns(&self, patterns: &mut Vec<String>, globs: &mut Vec<String>) {
        match self {
            Self::Site(site) => site.append_patterns(patterns, globs),
            Self::UrlGlob(text) => globs.push(glob::to_browser_glob(text)),
            Self::Regex(regex) => regex.sites.iter().for_each(|site| site.append_patterns(patterns, globs)),
        }
    }

    /// Returns match patterns that are equivalent to this rule, or `None` if there are none.
    pub fn to_exact_patterns(&self) -> Option<Vec<String>> {
        let mut patterns = Vec::new();
        matches!(self, Self::Site(site) if site.is_exact()).then(|| {
            self.append_patterns(&mut patterns, &mut Vec::new());
            patterns
        })
    }

    /// `@exclude` is case-insensitive, as in other managers. Match patterns cannot express that.
    pub fn ignores_case(&self, kind: RuleKind) -> bool {
        let has_letter = |glob: &String| glob.contains(|c: char| c.is_ascii_alphabetic());
        kind == RuleKind::Exclude
            && match self {
                Self::Site(site) => site.paths.iter().any(has_letter),
                Self::UrlGlob(glob) => has_letter(glob),
                Self::Regex(_) => false,
            }
    }

    pub fn to_regex(&self) -> GuardRegex {
        let source = match self {
            Self::Site(site) => site.to_regex(),
            Self::UrlGlob(text) => format!("^{}", glob::to_tail_regex(text)),
            Self::Regex(regex) => return regex.guard.clone(),
        };
        GuardRegex { source, flags: String::new() }
    }

    pub fn to_exclusion_regex(&self, kind: RuleKind) -> GuardRegex {
        let regex = self.to_regex();
        if self.ignores_case(kind) { GuardRegex { flags: "i".into(), ..regex } } else { regex }
    }

    pub fn get_exact_host(&self) -> Option<&str> {
        match self {
            Self::Site(SitePattern { host: HostPattern::Exact(name), .. }) => Some(name),
            _ => None,
        }
    }
}

/// Whether `text` has neither a scheme nor a path, as in `example.com` or `*.example.com:8080`.
fn is_bare_host(text: &str) -> bool {
    !text.contains(['/', '?', '#'])
}

/// Whether `text` has a scheme but no path, as in `https://example.com`, and so matches only the home page.
pub fn is_origin(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, authority)| {
        !scheme.contains('/') && scheme != "file" && is_bare_host(authority) && !authority.ends_with('*')
    })
}

fn split_authority(remainder: &str) -> (&str, &str) {
    remainder.split_at(remainder.find(['/', '?', '#']).unwrap_or(remainder.len()))
}

fn parse_site(kind: RuleKind, scheme: &str, remainder: &str) -> Option<SitePattern> {
    let schemes = site::parse_schemes(scheme);
    if schemes == ["file"] {
        let path = glob::normalize_glob(&format!("/{}", remainder.trim_start_matches('/').replace('\\', "/")));
        return Some(SitePattern { paths: vec![path], ..SitePattern::with_all_paths(schemes, HostPattern::Any) });
    }
    let schemes: Vec<_> = schemes.into_iter().filter(|scheme| *scheme != "file").collect();
    let (authority, path) = split_authority(remainder);
    let (host, port) = site::split_port(authority).filter(|_| !schemes.is_empty())?;
    let host = match host.strip_prefix('*') {
        // `@match *example.com` is treated as a typo for `*.example.com`, and does not match `notexample.com`.
        Some(name) if kind == RuleKind::Match && is_registrable(name) => HostPattern::parse(&format!("*.{name}")),
        _ => HostPattern::parse(host),
    }?;
    let has_trailing_wildcard = authority.ends_with('*');
    let path = match path {
        "" if has_trailing_wildcard => "/*".into(),
        _ if path.starts_with('/') => glob::normalize_glob(path),
        _ => glob::normalize_glob(&format!("/{}{path}", if has_trailing_wildcard { "*" } else { "" })),
    };
    // In a glob, a wildcard at the end of the host extends into the path: `http://*/login` also matches `/a/login`.
    let nested_path = (kind.is_glob() && has_trailing_wildcard && !path.starts_with("/*")).then(|| format!("/*{path}"));
    Some(SitePattern { schemes, host, port, paths: [path].into_iter().chain(nested_path).collect() })
}

fn is_registrable(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.split_once('.').is_some_and(|(_, rest)| suffix::is_public_suffix(&rest.to_ascii_lowercase()))
}

fn get_last_label(text: &str) -> Option<&str> {
    text.trim_end_matches('*').rsplit_once('.').map(|(_, label)| label)
}

fn has_file_extension(text: &str) -> bool {
    get_last_label(text)
        .is_some_and(|label| FILE_EXTENSIONS.split(' ').any(|extension| extension.eq_ignore_ascii_case(label)))
}

/// Whether `text`, which may contain wildcards, has the form of a host name.
pub fn is_host_glob(text: &str) -> bool {
    let host = text.split(':').next().unwrap_or(text);
    site::is_host_text(host) && get_last_label(host).is_some_and(|label| !label.is_empty()) && !has_file_extension(host)
}
