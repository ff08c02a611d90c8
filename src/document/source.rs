use crate::domain::{Error, text};
use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Clone, Copy)]
pub struct DocumentSource<'a> {
    pub bytes: &'a [u8],
    /// The declared `Content-Type`, or empty. Its charset overrides the document's own, so set it for a serialized DOM.
    pub mime_type: &'a str,
    /// Its extension determines the text format. A URL is also the base of relative links.
    pub name_or_url: &'a str,
}

impl<'a> DocumentSource<'a> {
    /// A file without a declared type.
    pub fn new(name_or_url: &'a str, bytes: &'a [u8]) -> Self {
        Self { bytes, mime_type: "", name_or_url }
    }

    pub(super) fn get_charset(self) -> Option<&'a str> {
        parse_charset(self.mime_type)
    }

    pub(super) fn get_url(self) -> Option<Url> {
        Url::parse(self.name_or_url).ok().filter(Url::has_host)
    }

    pub fn get_file_name(self) -> String {
        let get_last_segment = |path: &str| path.rsplit(['/', '\\']).find(|part| !part.is_empty()).map(str::to_owned);
        let name = match self.get_url() {
            Some(url) => get_last_segment(&percent_decode_str(url.path()).decode_utf8_lossy()),
            None => get_last_segment(self.name_or_url),
        };
        name.unwrap_or_else(|| self.name_or_url.into())
    }

    /// At most the first `length` bytes.
    pub(super) fn get_prefix(self, length: usize) -> &'a [u8] {
        &self.bytes[..self.bytes.len().min(length)]
    }

    pub(super) fn create_error(self, reason: &str) -> Error {
        Error::invalid(format!(
            "\"{}\" could not be read. {reason}",
            text::truncate_with_ellipsis(&self.get_file_name(), 100)
        ))
    }
}

/// Adds the charset of `content_type` to `media_type`, unless it is the default, UTF-8.
pub fn append_charset(media_type: String, content_type: &str) -> String {
    match parse_charset(content_type).filter(|charset| !charset.eq_ignore_ascii_case("utf-8")) {
        Some(charset) => format!("{media_type};charset={charset}"),
        None => media_type,
    }
}

fn parse_charset(content_type: &str) -> Option<&str> {
    let mut parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, charset) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(charset.trim().trim_matches('"'))
}
