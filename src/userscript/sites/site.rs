//! A URL rule that is matched by component, so that a wildcard in its host never matches text in a path.

use super::{glob, suffix};

const SCHEMES: [&str; 3] = ["http", "https", "file"];

#[derive(Clone)]
pub struct SitePattern {
    pub schemes: Vec<&'static str>,
    pub host: HostPattern,
    /// Digits and `*`. `None` is any port.
    pub port: Option<String>,
    /// Globs for the path, query and fragment, of which one must match.
    pub paths: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum HostPattern {
    Any,
    Exact(String),
    /// A domain and all its subdomains.
    Domain(String),
    /// Has other wildcards or ends in `.tld`. A leading `*.` also matches the empty string.
    Glob(String),
    /// The subdomains of a domain, without the domain itself.
    Subdomains(String),
}

/// The schemes that a glob such as `http*` matches. A bare `*` means HTTP and HTTPS, as in a match pattern.
pub fn parse_schemes(text: &str) -> Vec<&'static str> {
    let text = text.to_ascii_lowercase().replace("s?", "*");
    SCHEMES.into_iter().filter(|scheme| glob::is_match(&text, scheme) && (text != "*" || *scheme != "file")).collect()
}

/// Splits `authority` into host and port. Returns `None` if the port is invalid.
pub fn split_port(authority: &str) -> Option<(&str, Option<String>)> {
    match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        None => Some((authority, None)),
        Some((host, "" | "*")) => Some((host, None)),
        Some((host, port)) => port
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'*')
            .then(|| (host, Some(glob::normalize_glob(port)))),
    }
}

impl HostPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let labels: Option<Vec<String>> = text.trim_end_matches('.').split('.').map(to_ascii_label).collect();
        let name = labels?.join(".");
        let domain = name.strip_prefix("*.");
        let literal = domain.unwrap_or(&name);
        if name == "*" {
            return Some(Self::Any);
        }
        if literal.contains('*') || name.ends_with(".tld") {
            return is_host_text(&name).then_some(Self::Glob(name));
        }
        match (url::Host::parse(literal), domain) {
            (Ok(url::Host::Domain(_)), _) if !is_host_text(literal) => None,
            (Ok(url::Host::Domain(host)), Some(_)) => Some(Self::Domain(host)),
            (Ok(host), None) => Some(Self::Exact(host.to_string())),
            // An IP address suffix, which a match pattern cannot express.
            (_, Some(_)) => is_host_text(&name).then_some(Self::Glob(name)),
            (Err(_), None) => None,
        }
    }

    fn to_regex(&self) -> String {
        let name = match self {
            Self::Any => return "[^/]*".into(),
            Self::Exact(name) => name,
            Self::Domain(name) => &format!("*.{name}"),
            Self::Glob(name) => name,
            Self::Subdomains(name) => return glob::to_regex(&format!("*.{name}"), "[^/]") + r"\.?",
        };
        let (subdomain_regex, name) =
            name.strip_prefix("*.").map_or(("", name.as_str()), |name| (r"(?:[^/]*\.)?", name));
        let (name, suffix) = name.strip_suffix(".tld").map_or((name, ""), |name| (name, suffix::get_tld_regex()));
        let dot = if suffix.is_empty() { "" } else { r"\." };
        format!(r"{subdomain_regex}{}{dot}{suffix}\.?", glob::to_regex(name, "[^/]"))
    }

    /// The narrowest match pattern host that covers this one. `None` for a glob that only `*` or a registry suffix
    /// would cover.
    fn to_match_pattern(&self) -> Option<String> {
        match self {
            Self::Any => Some("*".into()),
            Self::Exact(name) => Some(name.clone()),
            Self::Domain(name) | Self::Subdomains(name) => Some(format!("*.{name}")),
            Self::Glob(name) => {
                let (_, domain) = name.rsplit('*').next()?.split_once('.')?;
                let host = Self::parse(&format!("*.{domain}")).filter(|host| matches!(host, Self::Domain(_)))?;
                host.to_match_pattern().filter(|_| !suffix::is_registry_suffix(domain))
            }
        }
    }
}

fn to_ascii_label(label: &str) -> Option<String> {
    match label {
        "" => None,
        _ if label.is_ascii() => Some(glob::normalize_glob(&label.to_ascii_lowercase())),
        _ => Some(url::Host::parse(label).ok()?.to_string()),
    }
}

pub fn is_host_text(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "*.-_".contains(c))
}

impl SitePattern {
    pub fn with_all_paths(schemes: Vec<&'static str>, host: HostPattern) -> Self {
        Self { schemes, host, port: None, paths: vec!["/*".into()] }
    }

    /// Widens the pattern to every path, and a domain name to its subdomains unless it is a public suffix.
    pub fn into_whole_site(self) -> Self {
        let is_registrable_domain =
            |name: &str| matches!(url::Host::parse(name), Ok(url::Host::Domain(_))) && !suffix::is_public_suffix(name);
        let host = match self.host {
            HostPattern::Exact(name) if is_registrable_domain(&name) => HostPattern::Domain(name),
            host => host,
        };
        Self { port: self.port, ..Self::with_all_paths(self.schemes, host) }
    }

    pub fn match_all_urls() -> Self {
        Self::with_all_paths(SCHEMES.into(), HostPattern::Any)
    }

    /// Returns a regex for the scheme, host and port of a URL.
    pub fn to_origin_regex(&self) -> String {
        let host = self.host.to_regex();
        let Some(port) = &self.port else { return format!(r"(?:{})://{host}(?::\d+)?", self.schemes.join("|")) };
        let origins = self.schemes.iter().map(|scheme| {
            // A URL omits the default port of its scheme.
            let is_default = glob::is_match(port, if *scheme == "http" { "80" } else { "443" });
            format!("{scheme}://{host}(?::{}){}", glob::to_regex(port, r"\d"), if is_default { "?" } else { "" })
        });
        let origins = origins.collect::<Vec<_>>().join("|");
        // A wildcard in the host must not match a different port.
        format!(r"(?![^/]*//[^/]*:(?!{}/)\d+/)(?:{origins})", glob::to_regex(port, r"\d"))
    }

    pub fn to_regex(&self) -> String {
        let paths: Vec<String> = self.paths.iter().map(|path| glob::to_tail_regex(path)).collect();
        format!("^{}(?:{})", self.to_origin_regex(), paths.join("|"))
    }

    /// Whether match patterns express this rule exactly. Firefox's patterns do not support ports, and in Chromium
    /// `/docs/*` also matches `/docs`.
    pub fn is_exact(&self) -> bool {
        let is_exact_path = |path: &String| !path.contains('#') && (path == "/*" || !path.ends_with("/*"));
        self.port.is_none()
            && !matches!(self.host, HostPattern::Glob(_) | HostPattern::Subdomains(_))
            && self.paths.iter().all(is_exact_path)
    }

    /// Appends match patterns that cover this rule to `patterns`, or appends to `globs` if a pattern would have to
    /// match every host.
    pub fn append_patterns(&self, patterns: &mut Vec<String>, globs: &mut Vec<String>) {
        let host = self.host.to_match_pattern();
        let is_web = self.schemes.starts_with(&SCHEMES[..2]);
        for &scheme in &self.schemes {
            for path in &self.paths {
                let bare_path = glob::strip_fragment(path);
                match (&host, &self.host) {
                    _ if scheme == "file" => patterns.push(format!("file://{bare_path}")),
                    (Some(_), _) if is_web && scheme == "https" => {}
                    (Some(host), _) => {
                        patterns.push(format!("{}://{host}{bare_path}", if is_web { "*" } else { scheme }))
                    }
                    (None, HostPattern::Glob(name)) => {
                        let name = name.strip_suffix(".tld").map_or(name.clone(), |name| format!("{name}."));
                        let name = name.strip_prefix("*.").map_or(name.clone(), |name| format!("*{name}"));
                        globs.push(glob::to_browser_glob(&format!("{scheme}://{name}*{path}")));
                    }
                    (None, _) => {}
                }
            }
        }
    }
}
