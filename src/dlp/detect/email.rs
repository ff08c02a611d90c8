use super::{Detections, MaskKind, is_escape};

/// File extensions that are not top-level domains, as in `logo@2x.png`.
const FILE_EXTENSIONS: [&str; 14] =
    ["png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "js", "css", "json", "html", "pdf", "service"];

pub fn find_emails(text: &str, matches: &mut Detections) {
    for offset in memchr::memchr_iter(b'@', text.as_bytes()) {
        let (Some(start), Some(length)) = (find_local_part_start(&text[..offset]), measure_domain(&text[offset + 1..]))
        else {
            continue;
        };
        let is_remote_login = &text[start..offset] == "git" || text[..start].ends_with("://");
        if !is_remote_login {
            matches.push((start..offset + 1 + length, MaskKind::Email));
        }
    }
}

/// Excludes writing systems without word spacing, where a match would extend over the whole clause.
fn is_letter_or_digit(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ɏ' | 'Ά'..='ӿ')
}

fn find_local_part_start(before: &str) -> Option<usize> {
    let mut start = before.trim_end_matches(|c| is_letter_or_digit(c) || "._%+-'".contains(c)).len();
    if start > 0 && is_escape(before.as_bytes(), start - 1) && start + 1 < before.len() {
        start += 1;
    }
    let local = before[start..].rsplit("..").next()?.trim_start_matches(|c| !is_letter_or_digit(c) && c != '_');
    (!local.is_empty()).then_some(before.len() - local.len())
}

/// Returns the length of the longest sequence of labels that ends in a plausible top-level domain.
fn measure_domain(after: &str) -> Option<usize> {
    let candidate = after.split(|c| !is_letter_or_digit(c) && c != '-' && c != '.').next()?;
    let mut longest_match = None;
    let mut offset = 0;
    for label in candidate.split('.').take_while(|label| !label.is_empty()) {
        let top_level_domain =
            if label.starts_with("xn--") { label } else { label.split(|c: char| !c.is_alphabetic()).next()? };
        if offset > 0 && top_level_domain.chars().nth(1).is_some() {
            longest_match = Some((offset + top_level_domain.len(), top_level_domain));
        }
        offset += label.len() + 1;
    }
    let (length, top_level_domain) = longest_match?;
    (!FILE_EXTENSIONS.iter().any(|extension| top_level_domain.eq_ignore_ascii_case(extension))).then_some(length)
}
