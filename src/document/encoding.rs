//! Decodes bytes to text, with the declared encoding or UTF-8. The encoding is never guessed.

use super::{DocumentFormat, DocumentSource};
use crate::domain::{Error, Result};
use encoding_rs::{Encoding, UTF_8};
use memchr::memmem;
use std::borrow::Cow;

/// The number of leading bytes of an HTML or XML file that are searched for an encoding declaration.
const MAX_DECLARATION_OFFSET: usize = 4096;
/// UTF-16 without a byte order mark, and UTF-32, decode without an error but have a NUL among this many characters.
const NUL_CHECK_CHARS: usize = 16;

/// Decodes bytes that are required to be text, such as a script.
pub(super) fn decode_text(source: DocumentSource<'_>) -> Result<Cow<'_, str>> {
    decode_with_charset(source, source.get_charset(), false)
}

/// A byte order mark overrides `charset`.
fn decode_with_charset<'a>(
    source: DocumentSource<'a>,
    charset: Option<&str>,
    is_web_page: bool,
) -> Result<Cow<'a, str>> {
    // A declaration can be stale after a conversion to UTF-8, as in a page's `outerHTML` or a Blob made from a string.
    let is_outdated = |encoding: &'static Encoding| {
        !is_web_page && encoding.is_ascii_compatible() && str::from_utf8(source.bytes).is_ok()
    };
    let declared_encoding = charset.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    let declared_encoding = declared_encoding.filter(|encoding| !is_outdated(encoding));
    let (text, encoding, is_malformed) = declared_encoding.unwrap_or(UTF_8).decode(source.bytes);
    // As in a browser, a web page that declares its encoding decodes an invalid byte as U+FFFD.
    if is_malformed && (declared_encoding.is_none() || !is_web_page) {
        let line_number = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        return Err(create_encoding_error(source, &format!("line {line_number} is not valid {}", encoding.name())));
    }
    Ok(text)
}

/// Decodes a file whose `media_type` is text.
pub(super) fn decode_file<'a>(source: DocumentSource<'a>, media_type: &str) -> Result<Cow<'a, str>> {
    let is_markup =
        DocumentFormat::from_media_type(media_type) == Some(DocumentFormat::Html) || media_type.ends_with("xml");
    let find_declared_charset = || find_markup_charset(source.get_prefix(MAX_DECLARATION_OFFSET)).filter(|_| is_markup);
    let text =
        decode_with_charset(source, source.get_charset().or_else(find_declared_charset), source.get_url().is_some())?;
    if text.chars().take(NUL_CHECK_CHARS).any(|character| character == '\0') {
        return Err(create_encoding_error(source, "it has NUL characters, like UTF-16 without a byte order mark"));
    }
    Ok(text)
}

/// The encoding that an XML declaration or a `<meta>` element names.
fn find_markup_charset(prefix: &[u8]) -> Option<&'static str> {
    let lowercase = prefix.to_ascii_lowercase();
    let encoding = lowercase.split(|&byte| byte == b'>').find_map(|tag| {
        let tag = tag.trim_ascii_start();
        let attribute =
            if tag.starts_with(b"<?xml") { "encoding" } else { tag.starts_with(b"<meta").then_some("charset")? };
        let value = tag[memmem::find(tag, attribute.as_bytes())? + attribute.len()..].trim_ascii_start();
        let mut words = value.strip_prefix(b"=")?.split(|byte| byte.is_ascii_whitespace() || b"\"';/?".contains(byte));
        Encoding::for_label_no_replacement(words.find(|word| !word.is_empty())?)
    });
    // A declaration that parses as ASCII cannot be UTF-16, even if it declares that encoding.
    Some(encoding?.output_encoding().name())
}

/// Extension pages detect this error by its `field`, and let the user select an encoding.
fn create_encoding_error(source: DocumentSource, cause: &str) -> Error {
    let reason = format!("Its text encoding is unknown: {cause}. Save it as UTF-8.");
    Error::invalid_field("encoding", source.create_error(&reason).message)
}
