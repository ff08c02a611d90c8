//! Infers the hosts of a `/regular expression/` rule, so that its script is not injected into other pages.
//!
//! The expression is expanded into the prefixes that a match can start with. Markers represent their variable parts.

use super::GuardRegex;
use super::rule::is_host_glob;
use super::site::{self, HostPattern, SitePattern};

const MAX_PREFIXES: usize = 256;
const MAX_PREFIX_BYTES: usize = 300;
const MAX_DEPTH: usize = 32;

/// Any sequence of characters without a slash.
const NON_SLASH_MARKER: &str = "*";
/// Any sequence of characters.
const ANY_TEXT_MARKER: &str = "\u{1}";
/// An unescaped dot. Between two host labels it is treated as a literal dot.
const DOT_MARKER: &str = "\u{2}";
/// The rest of the prefix is unknown.
const UNKNOWN_MARKER: &str = "\u{3}";
const START_MARKER: &str = "\u{4}";

type Prefixes = Vec<String>;

pub struct UserRegex {
    pub guard: GuardRegex,
    /// Together they match every URL that `guard` matches.
    pub sites: Vec<SitePattern>,
    /// Its brackets are balanced and each quantifier has an operand. Only the browser can validate it fully.
    pub is_well_formed: bool,
}

impl UserRegex {
    /// Returns `None` unless `raw_rule` has the form `/source/flags`. An exclusion is never narrowed to inferred hosts.
    pub fn parse(raw_rule: &str, is_exclusion: bool) -> Option<Self> {
        let body = raw_rule.strip_prefix('/')?;
        let are_flags = |flags: &str| flags.chars().all(|flag| "dgimsuy".contains(flag));
        let delimited = body.rsplit_once('/').filter(|(source, flags)| !source.is_empty() && are_flags(flags));
        // Authors omit the closing slash, and a rule that starts with `/^` can only be a regex.
        let (source, flags) = delimited.or(body.starts_with('^').then_some((body, "")))?;
        let mut parser = RegexParser { source, offset: 0, end_anchor_offsets: Vec::new() };
        let prefixes = parser.parse_alternatives(0).filter(|_| parser.offset == source.len());
        let is_well_formed = prefixes.is_some();
        let sites = prefixes.filter(|_| !is_exclusion).and_then(|prefixes| infer_sites(&prefixes));
        let mut source = if is_well_formed { parser.rewrite_end_anchors() } else { source.into() };
        if let Some(sites) = &sites {
            let origins: Vec<String> = sites.iter().map(SitePattern::to_origin_regex).collect();
            source = format!("^(?=(?:{})/)(?:{source})", origins.join("|"));
        }
        // All other managers match case-insensitively.
        let guard = GuardRegex { source, flags: if flags.contains('u') { "iu" } else { "i" }.into() };
        Some(Self { guard, sites: sites.unwrap_or_else(|| vec![SitePattern::match_all_urls()]), is_well_formed })
    }
}

fn infer_sites(prefixes: &[String]) -> Option<Vec<SitePattern>> {
    // `^(https?:)?//` has a branch that no URL can match.
    let reachable =
        prefixes.iter().filter(|prefix| !prefix.strip_prefix(START_MARKER).is_some_and(|o| o.starts_with('/')));
    let sites: Vec<SitePattern> = reachable.map(|prefix| infer_site(prefix)).collect::<Option<_>>()?;
    Some(sites).filter(|sites| !sites.is_empty())
}

fn infer_site(prefix: &str) -> Option<SitePattern> {
    let (scheme, remainder) = prefix.split_once("://")?;
    // A prefix that starts with a scheme is treated as anchored to the start of the URL.
    let scheme = scheme.strip_prefix(START_MARKER).or(Some(scheme).filter(|scheme| scheme.starts_with(['h', 'f'])))?;
    let schemes =
        site::parse_schemes(&scheme.replace(ANY_TEXT_MARKER, NON_SLASH_MARKER).replace(DOT_MARKER, NON_SLASH_MARKER));
    if schemes.is_empty() || schemes.contains(&"file") {
        return (schemes == ["file"]).then(|| SitePattern::with_all_paths(schemes, HostPattern::Any));
    }
    let (authority, has_path) =
        remainder.split_once('/').map_or((remainder, false), |(authority, _)| (authority, true));
    let authority = resolve_dot_markers(authority);
    // `.*\.example\.com/` is treated as matching subdomains, although `.*` could also match part of a path.
    let authority = match authority.strip_prefix(ANY_TEXT_MARKER) {
        Some(rest) if has_path && is_host_glob(rest) => format!("{NON_SLASH_MARKER}{rest}"),
        _ => authority,
    };
    let known_prefix = authority.split(ANY_TEXT_MARKER).next()?.split(UNKNOWN_MARKER).next()?;
    let host = match known_prefix.split_once(':') {
        Some((host, _)) => host.into(),
        None if has_path && known_prefix == authority => authority.clone(),
        None => format!("{known_prefix}{NON_SLASH_MARKER}"),
    };
    Some(SitePattern::with_all_paths(schemes, HostPattern::parse(&host)?))
}

fn resolve_dot_markers(authority: &str) -> String {
    let mut segments = authority.split(DOT_MARKER);
    let mut text = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        let is_literal_dot = text.ends_with(char::is_alphanumeric) && segment.starts_with(char::is_alphanumeric);
        text += if is_literal_dot { "." } else { ANY_TEXT_MARKER };
        text += segment;
    }
    text
}

struct RegexParser<'a> {
    source: &'a str,
    offset: usize,
    /// The offset of each `$`.
    end_anchor_offsets: Vec<usize>,
}

impl RegexParser<'_> {
    /// Returns `source` with each `$` also matching before a fragment, unless `source` contains `#`.
    fn rewrite_end_anchors(&self) -> String {
        if self.source.contains('#') {
            return self.source.into();
        }
        let (mut text, mut start) = (String::new(), 0);
        for &end in &self.end_anchor_offsets {
            text += &self.source[start..end];
            text += "(?=#|$)";
            start = end + 1;
        }
        text + &self.source[start..]
    }

    fn get_remaining(&self) -> &str {
        &self.source[self.offset..]
    }

    fn next_char(&mut self) -> Option<char> {
        self.get_remaining().chars().next().inspect(|c| self.offset += c.len_utf8())
    }

    fn consume_literal(&mut self, text: &str) -> bool {
        let is_next = self.get_remaining().starts_with(text);
        self.offset += if is_next { text.len() } else { 0 };
        is_next
    }

    fn parse_alternatives(&mut self, depth: usize) -> Option<Prefixes> {
        let mut branches = Vec::new();
        loop {
            let mut branch = create_prefixes("");
            while !self.get_remaining().is_empty() && !self.get_remaining().starts_with(['|', ')']) {
                let atom = self.parse_atom(depth)?;
                branch = concat_prefixes(branch, &self.parse_quantifier(atom));
            }
            branches.extend(branch);
            if branches.len() > MAX_PREFIXES {
                branches = create_prefixes(UNKNOWN_MARKER);
            }
            if !self.consume_literal("|") {
                return Some(branches);
            }
        }
    }

    fn parse_atom(&mut self, depth: usize) -> Option<Prefixes> {
        Some(match self.next_char()? {
            '(' => self.parse_group(depth)?,
            '[' => create_prefixes(self.parse_class()?),
            '*' | '+' | '?' => return None,
            '^' => create_prefixes(START_MARKER),
            '$' => {
                self.end_anchor_offsets.push(self.offset - 1);
                create_prefixes(UNKNOWN_MARKER)
            }
            '.' => create_prefixes(DOT_MARKER),
            '\\' => match self.next_char()? {
                'd' | 'w' => create_prefixes(NON_SLASH_MARKER),
                'D' | 'W' | 'S' => create_prefixes(ANY_TEXT_MARKER),
                'b' | 'B' => create_prefixes(""),
                c if c.is_ascii_alphanumeric() => create_prefixes(UNKNOWN_MARKER),
                c => create_literal_prefixes(c),
            },
            c => create_literal_prefixes(c),
        })
    }

    fn parse_group(&mut self, depth: usize) -> Option<Prefixes> {
        let is_lookaround = ["?=", "?!", "?<=", "?<!"].into_iter().any(|delimiter| self.consume_literal(delimiter));
        if !is_lookaround && self.consume_literal("?") {
            // Skips the `:`, the group name or the modifiers.
            self.offset += self.get_remaining().find([':', '>'])? + 1;
        }
        let prefixes = if depth < MAX_DEPTH { self.parse_alternatives(depth + 1)? } else { return None };
        self.consume_literal(")").then(|| if is_lookaround { create_prefixes("") } else { prefixes })
    }

    fn parse_class(&mut self) -> Option<&'static str> {
        let is_negated = self.consume_literal("^");
        let mut has_slash = false;
        loop {
            has_slash |= match self.next_char()? {
                ']' => return Some(if has_slash == is_negated { NON_SLASH_MARKER } else { ANY_TEXT_MARKER }),
                '\\' => matches!(self.next_char()?, '/' | 'D' | 'W' | 'S'),
                c => c == '/',
            };
        }
    }

    /// Parses the quantifier after `atom`, if there is one, and applies it.
    fn parse_quantifier(&mut self, mut atom: Prefixes) -> Prefixes {
        let quantifier_length = self.get_remaining().strip_prefix('{').and_then(|rest| {
            let length = rest.find(|c: char| !c.is_ascii_digit() && c != ',')?;
            (length > 0 && rest[length..].starts_with('}')).then_some(length + 2)
        });
        let is_optional = self.get_remaining().starts_with(['?', '*'])
            || (quantifier_length.is_some() && self.get_remaining().starts_with("{0"));
        if !self.consume_literal("?") {
            let Some(length) = quantifier_length.or(self.get_remaining().starts_with(['*', '+']).then_some(1)) else {
                return atom;
            };
            self.offset += length;
            let has_marker = |marker: &str| atom.iter().any(|prefix| prefix.contains(marker));
            let wildcard =
                if has_marker(ANY_TEXT_MARKER) || has_marker(DOT_MARKER) { ANY_TEXT_MARKER } else { NON_SLASH_MARKER };
            atom = match () {
                () if has_marker("/") || has_marker(UNKNOWN_MARKER) => create_prefixes(UNKNOWN_MARKER),
                () if atom.iter().all(|prefix| prefix.ends_with('.')) => create_prefixes(&format!("{wildcard}.")),
                () => create_prefixes(wildcard),
            };
        }
        self.consume_literal("?");
        if is_optional && ![NON_SLASH_MARKER, ANY_TEXT_MARKER, UNKNOWN_MARKER].iter().any(|marker| atom == [*marker]) {
            atom.push(String::new());
        }
        atom
    }
}

fn create_prefixes(prefix: &str) -> Prefixes {
    vec![prefix.into()]
}

fn create_literal_prefixes(c: char) -> Prefixes {
    if c.is_ascii_graphic() && c != '*' { vec![c.to_ascii_lowercase().into()] } else { create_prefixes(UNKNOWN_MARKER) }
}

/// Returns the Cartesian product of `heads` and `tails`. A head that already contains a complete host is not extended.
fn concat_prefixes(heads: Prefixes, tails: &[String]) -> Prefixes {
    let (mut joined, incomplete): (Prefixes, Prefixes) = heads.into_iter().partition(|head| {
        head.contains(UNKNOWN_MARKER) || head.split_once("://").is_some_and(|(_, remainder)| remainder.contains('/'))
    });
    let exceeds_limit = joined.len() + incomplete.len() * tails.len() > MAX_PREFIXES;
    for head in incomplete {
        if exceeds_limit || head.len() > MAX_PREFIX_BYTES {
            joined.push(head + UNKNOWN_MARKER);
        } else {
            joined.extend(tails.iter().map(|tail| format!("{head}{tail}")));
        }
    }
    joined
}
