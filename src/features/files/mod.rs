//! Decodes file contents that a call passes as text, a data URL or a blob.

pub mod attachments;
pub mod orphans;
pub mod routes;
pub mod tools;

use crate::{
    document::{append_charset, get_media_type_by_name, is_text_type},
    domain::{Error, Result, limits, text::get_mime_essence},
    worker::PortBlob,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{
    Deserialize, Deserializer,
    de::{self, IntoDeserializer, Visitor},
};
use std::fmt;

/// A file parameter of a call.
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(type = "string | { blob: Blob }"))]
pub enum FileParam {
    Text(FileContent),
    Blob(PortBlob),
}

impl FileParam {
    /// Returns the media type and the bytes. The type defaults to the one for the extension of `name`.
    pub async fn decode(self, name: &str) -> Result<(String, Vec<u8>)> {
        match self {
            Self::Text(text) => text.decode(name),
            Self::Blob(blob) => {
                Ok((choose_media_type(&blob.mime_type, name), blob.read_all(limits::ATTACHMENT_SIZE).await?))
            }
        }
    }
}

/// Implemented manually, because an untagged enum would buffer a copy of the text.
impl<'de> Deserialize<'de> for FileParam {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FileParamVisitor)
    }
}

struct FileParamVisitor;

impl Visitor<'_> for FileParamVisitor {
    type Value = FileParam;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<FileParam, E> {
        Ok(FileParam::Text(FileContent(text.into())))
    }

    fn visit_u64<E: de::Error>(self, blob_index: u64) -> Result<FileParam, E> {
        PortBlob::deserialize(blob_index.into_deserializer()).map(FileParam::Blob)
    }
}

fn choose_media_type(declared_type: &str, name: &str) -> String {
    let media_type = get_mime_essence(declared_type);
    let is_generic = matches!(&*media_type, "" | "application/octet-stream");
    let media_type = if is_generic { get_media_type_by_name(name).into() } else { media_type };
    if is_text_type(&media_type) { append_charset(media_type, declared_type) } else { media_type }
}

/// A file as text or as a data URL.
pub struct FileContent(pub String);

impl FileContent {
    /// Decodes a data URL, and treats any other string as text. The media type defaults to the one for the extension of
    /// `name`.
    pub fn decode(self, name: &str) -> Result<(String, Vec<u8>)> {
        // Text that only starts with "data:", such as a saved event stream, has no media type in its header.
        let is_media_type = |header: &str| {
            header.is_empty() || header.starts_with(';') || header.contains('/') && !header.starts_with([' ', '{'])
        };
        let parts = self.0.strip_prefix("data:").and_then(|url| url.split_once(','));
        let Some((header, body)) = parts.filter(|(header, _)| is_media_type(header)) else {
            return Ok((get_media_type_by_name(name).into(), self.0.into_bytes()));
        };
        let bytes = if header.ends_with(";base64") {
            limits::ATTACHMENT_SIZE.check(body.trim_end_matches('=').len() * 3 / 4)?;
            BASE64_STANDARD
                .decode(body)
                .map_err(|error| Error::invalid(format!("The data URL is not base64: {error}")))?
        } else {
            percent_encoding::percent_decode_str(body).collect()
        };
        Ok((choose_media_type(header, name), bytes))
    }
}
