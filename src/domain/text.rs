//! Truncates text at character boundaries, and normalizes names.

pub fn truncate_to_bytes(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Returns the first `max_chars` characters of `text`, followed by "..." if it was truncated.
pub fn truncate_with_ellipsis(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// Converts a full-width form to its ASCII character.
pub fn to_half_width(full_width: char) -> Option<char> {
    matches!(full_width, '！'..='～').then(|| char::from((full_width as u32 - 0xFEE0) as u8))
}

/// Joins the runs of ASCII letters and digits in `name` with `separator`.
pub fn join_ascii_words(name: &str, separator: &str) -> String {
    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(separator)
}

/// Returns `mime_type` in lowercase, without parameters.
pub fn get_mime_essence(mime_type: &str) -> String {
    mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Returns the first available name of `name`, "name-2", "name-3" and so on.
pub fn find_unique_name(name: &str, mut is_available: impl FnMut(&str) -> bool) -> String {
    let mut candidates = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    candidates.find(|name| is_available(name)).unwrap_or_default()
}

/// Whether `text` has the format of `Host::generate_random_id`.
pub fn is_random_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Escapes `text` for a context menu title, in which "&" marks an access key and "%s" expands to the selection.
pub fn escape_menu_title(text: &str) -> String {
    text.replace('&', "&&").replace("%s", "%\u{200b}s")
}

/// Soft hyphens, zero-width characters and directional marks, which text that is copied from a page or an app often has.
pub fn is_invisible(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}')
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_and_mime_types_are_normalized() {
        assert_eq!(super::join_ascii_words(" My 文档 (v2)!", "-"), "My-v2");
        assert_eq!(super::get_mime_essence(" Text/HTML ; charset=UTF-8"), "text/html");
    }
}
