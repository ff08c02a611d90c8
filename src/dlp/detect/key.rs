//! Detects API keys by their prefixes, and private keys in PEM format.

use std::ops::Range;

use super::{Detections, MaskKind, count_while, is_escape};

/// Key prefixes, with the minimum length of the text after them.
const KEY_FORMATS: &[(&[&str], usize)] = &[
    (&["sk-", "rk_prod_", "rk_live_", "rk_test_", "whsec_", "sk_"], 20),
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 30),
    (&["glpat-", "glrt-", "gldt-", "glptt-", "glsa_", "GR1348941", "GOCSPX-"], 20),
    (&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"], 20),
    (&["AIza", "ya29.", "ABSK", "ATATT3", "AGE-SECRET-KEY-1"], 35),
    (&["hf_", "api_org_", "gsk_", "xai-", "pplx-", "r8_", "nvapi-", "csk-", "tvly-", "jina_", "pcsk_", "lsv2_"], 30),
    (&["npm_", "pypi-", "dop_v1_", "shpat_", "shpss_", "lin_api_", "ntn_", "sbp_", "dckr_pat_", "PMAK-"], 25),
    (&["SG.", "eyJ"], 60),
    (&["AKIA", "ASIA", "LTAI", "AKID"], 16),
];

/// The first two bytes of each prefix: indexed by the first byte, with one bit for the second. Different pairs may
/// share a bit.
static PREFIX_BITMAP: [u64; 128] = {
    let mut bitmap = [0; 128];
    let mut format_index = 0;
    while format_index < KEY_FORMATS.len() {
        let mut prefixes = KEY_FORMATS[format_index].0;
        while let [prefix, rest @ ..] = prefixes {
            bitmap[prefix.as_bytes()[0] as usize] |= 1 << (prefix.as_bytes()[1] % 64);
            prefixes = rest;
        }
        format_index += 1;
    }
    bitmap
};

/// A fast check that rejects almost every word. `start` is the offset of an ASCII letter.
#[inline(always)]
pub fn may_start_key(bytes: &[u8], start: usize) -> bool {
    start + 1 < bytes.len() && PREFIX_BITMAP[usize::from(bytes[start])] >> (bytes[start + 1] % 64) & 1 == 1
}

#[derive(Default)]
pub struct ApiKeyScanner {
    /// The end of the last rejected token, which is not scanned again.
    rejected_end_offset: usize,
}

impl ApiKeyScanner {
    /// Matches an API key at `start`, the offset of an ASCII letter.
    pub fn match_key(&mut self, bytes: &[u8], start: usize) -> Option<(Range<usize>, MaskKind)> {
        let is_inside_word = matches!(bytes[..start], [.., b'0'..=b'9']);
        if is_inside_word || start < self.rejected_end_offset {
            return None;
        }
        let (prefix, min_length) = KEY_FORMATS.iter().find_map(|(prefixes, min_length)| {
            Some((*prefixes.iter().find(|prefix| bytes[start..].starts_with(prefix.as_bytes()))?, *min_length))
        })?;
        let symbols: &[u8] = match prefix {
            "ABSK" => b"+/=",
            "ATATT3" => b"-_=",
            "SG." | "ya29." | "eyJ" | "glpat-" | "glrt-" => b"-_.",
            _ => b"-_",
        };
        let body_start = start + prefix.len();
        let length = count_while(bytes, body_start, |b| b.is_ascii_alphanumeric() || symbols.contains(b));
        let mut body = &bytes[body_start..body_start + length];
        while let [rest @ .., b'.'] = body {
            body = rest;
        }
        let end = body_start + body.len();
        // Any Base64-encoded JSON object starts with `eyJ`; a signed JWT has three parts.
        let is_complete = prefix != "eyJ" || memchr::memchr_iter(b'.', body).count() >= 2;
        if body.len() >= min_length && is_complete && is_likely_random(body) {
            return Some((start..end, MaskKind::ApiKey));
        }
        self.rejected_end_offset = end;
        None
    }
}

/// Distinguishes keys from names such as `sk-learn-model-selection-2` and from dummy values such as `sk-xxxxxxxx`.
fn is_likely_random(body: &[u8]) -> bool {
    let is_dummy_value = body.iter().all(|byte| b"xX-_.".contains(byte));
    let is_mixed = |part: &[u8]| {
        let count_class = |class: fn(&u8) -> bool| usize::from(part.iter().any(class));
        count_class(u8::is_ascii_digit) + count_class(u8::is_ascii_lowercase) + count_class(u8::is_ascii_uppercase) > 1
    };
    let is_random = |part: &[u8]| part.len() >= 16 || (part.len() >= 7 && is_mixed(part));
    !is_dummy_value && body.split(|byte| !byte.is_ascii_alphanumeric()).any(is_random)
}

pub fn find_private_keys(text: &str, matches: &mut Detections) {
    const PEM_BEGIN: &str = "-----BEGIN ";
    const PEM_DASHES: &str = "-----";
    /// The base64 of the shortest key, Ed25519, is 64 characters.
    const MIN_BODY_BYTES: usize = 32;
    let bytes = text.as_bytes();
    let find_boundary_end = |label_start: usize| {
        let end = label_start
            + count_while(bytes, label_start, |b| b.is_ascii_uppercase() || b.is_ascii_digit() || *b == b' ');
        (text[label_start..end].contains("PRIVATE KEY") && text[end..].starts_with(PEM_DASHES))
            .then_some(end + PEM_DASHES.len())
    };
    for start in memchr::memmem::find_iter(bytes, PEM_BEGIN) {
        let Some(body_start) = find_boundary_end(start + PEM_BEGIN.len()) else { continue };
        let next_boundary = body_start + text[body_start..].find(PEM_DASHES).unwrap_or(text.len() - body_start);
        let footer_end = text[next_boundary..]
            .starts_with("-----END ")
            .then(|| find_boundary_end(next_boundary + "-----END ".len()))
            .flatten();
        let end = footer_end.unwrap_or_else(|| find_base64_end(&bytes[..next_boundary], body_start));
        if end.min(next_boundary) - body_start >= MIN_BODY_BYTES {
            matches.push((start..end, MaskKind::PrivateKey));
        }
    }
}

/// Returns the end offset of a private key that has no `-----END` line.
fn find_base64_end(bytes: &[u8], mut end: usize) -> usize {
    let mut offset = end;
    while offset < bytes.len() {
        if is_escape(bytes, offset) {
            offset += 2;
        } else if bytes[offset].is_ascii_whitespace() {
            offset += 1;
        } else {
            let line_length = count_while(bytes, offset, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
            if line_length < 16 {
                break;
            }
            offset += line_length;
            end = offset;
        }
    }
    end
}
