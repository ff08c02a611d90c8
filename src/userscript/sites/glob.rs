//! Globs, in which `*` matches any sequence of characters.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// The characters that browsers percent-encode in every URL component after the host.
const PERCENT_ENCODE_SET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');

/// Percent-encodes `glob` like a URL path, and collapses consecutive `*` characters.
pub fn normalize_glob(glob: &str) -> String {
    let mut normalized = String::new();
    for c in utf8_percent_encode(glob, PERCENT_ENCODE_SET).flat_map(str::chars) {
        if c != '*' || !normalized.ends_with('*') {
            normalized.push(c);
        }
    }
    normalized
}

/// Converts `glob` to a regex in which each `*` is a repetition of `class`. Every `*` but the last stops at the first
/// occurrence of the following segment, which loses no match and prevents backtracking.
pub fn to_regex(glob: &str, class: &str) -> String {
    let mut segments = glob.split('*').map(escape_regex).peekable();
    let mut regex = segments.next().unwrap_or_default();
    while let Some(segment) = segments.next() {
        regex += &match segments.peek() {
            Some(_) => format!("(?:(?!{segment}){class})*{segment}"),
            None => format!("{class}*{segment}"),
        };
    }
    regex
}

/// Converts `glob` to a regex for the remainder of a URL. The fragment is ignored unless `glob` contains `#`.
pub fn to_tail_regex(glob: &str) -> String {
    if glob.contains('#') { to_regex(glob, ".") + "$" } else { to_regex(glob, "[^#]") + "(?:#|$)" }
}

/// Converts `glob` to a browser glob that matches a superset of its URLs, whether or not the browser matches against
/// fragments.
pub fn to_browser_glob(glob: &str) -> String {
    normalize_glob(&format!("{}*", strip_fragment(glob).replace('\\', "*")))
}

pub fn strip_fragment(glob: &str) -> &str {
    glob.split_once('#').map_or(glob, |(before, _)| before)
}

pub fn is_match(glob: &str, text: &str) -> bool {
    let Some((first, rest)) = glob.split_once('*') else { return glob == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_circumfix(first, last);
    between
        .and_then(|text| middle.split('*').try_fold(text, |text, segment| Some(text.split_once(segment)?.1)))
        .is_some()
}

fn escape_regex(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if r"\^$.|?+()[]{}".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
