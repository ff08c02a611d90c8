//! Sanitizes download file names. Scripts derive them from page titles, which contain characters that browsers reject.

use icu_properties::props::{BinaryProperty, EnumeratedProperty, GeneralCategory, NoncharacterCodePoint};
use percent_encoding::percent_decode_str;
use url::Url;

/// Returns a response's default file name: `header_name`, from `Content-Disposition`, or else the last path segment of
/// `url`.
pub fn suggest_name(header_name: Option<String>, url: &str) -> String {
    let get_url_name = || Some(Url::parse(url).ok()?.path_segments()?.next_back()?.to_owned());
    let name = header_name.filter(|name| !name.is_empty()).or_else(get_url_name).unwrap_or_default();
    // `fetch` decodes a header as Latin-1, though servers send names in UTF-8.
    let bytes: Option<Vec<u8>> = name.chars().map(|character| u8::try_from(character).ok()).collect();
    let name = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(name);
    let name = sanitize_path(&percent_decode_str(&name).decode_utf8_lossy().replace(['/', '\\'], "_"));
    if name.is_empty() { "download".into() } else { name }
}

/// Converts `name` to a relative path that cannot escape the downloads directory.
pub fn sanitize_path(name: &str) -> String {
    let sanitized: String = name.chars().filter(|&character| !is_invisible(character)).map(sanitize_char).collect();
    let parts = sanitized.split(['/', '\\']).map(|part| part.trim_matches([' ', '.', '~']));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

fn sanitize_char(character: char) -> char {
    match character {
        // Firefox rejects all other whitespace.
        _ if character.is_whitespace() => ' ',
        _ if character.is_control() || "<>:\"|?*".contains(character) => '_',
        _ => character,
    }
}

/// Unicode's format characters (Cf) and noncharacters.
fn is_invisible(character: char) -> bool {
    GeneralCategory::for_char(character) == GeneralCategory::Format || NoncharacterCodePoint::for_char(character)
}

#[cfg(test)]
mod tests {
    use super::{sanitize_path, suggest_name};

    #[test]
    fn a_suggested_name_is_decoded_and_has_no_directory() {
        for (header_name, url, expected) in [
            (None, "https://a.test/x/%E4%BD%A0.zip?a=b", "你.zip"),
            (None, "https://a.test/", "download"),
            (None, "data:text/plain,a/b", "download"),
            (Some("\u{e4}\u{bd}\u{a0}.txt"), "https://a.test/x", "你.txt"),
            (Some("é.txt"), "https://a.test/x", "é.txt"),
            (Some("../a/b.txt"), "https://a.test/x", "_a_b.txt"),
        ] {
            assert_eq!(suggest_name(header_name.map(Into::into), url), expected);
        }
    }

    #[test]
    fn path_cannot_escape_the_downloads_directory() {
        for (name, path) in [("a/b.txt", "a/b.txt"), ("../../x", "x"), ("C:\\a\\b?.txt", "C_/a/b_.txt"), ("/. /", "")] {
            assert_eq!(sanitize_path(name), path);
        }
    }

    #[test]
    fn only_characters_that_browsers_reject_are_removed() {
        assert_eq!(sanitize_path("\u{200e} 👨\u{200d}👩\u{a0}a~b.jpg\u{3000}"), "👨👩 a~b.jpg");
        assert_eq!(sanitize_path(".\u{200b}./~a\n~"), "a");
        assert_eq!(sanitize_path("a\u{ad}\u{fdd0}\u{1fffe}\u{e0067}\u{feff}b"), "ab");
    }
}
