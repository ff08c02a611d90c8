//! Detects a file's media type from its bytes. The declared type and file name only resolve ambiguous content.

use super::{
    DocumentSource,
    format::{DOCX, ODS, PDF, XLS, XLSX},
};
use crate::domain::text::get_mime_essence;
use encoding_rs::Encoding;
use file_format::FileFormat;
use memchr::memmem;

const BINARY_MEDIA_TYPE: &str = "application/octet-stream";
/// The number of leading bytes that distinguish text from binary data. A PDF header must be within them too.
const PREFIX_BYTES: usize = 1024;

/// The extensions of notes, logs, settings and source code.
const PLAIN_TEXT_EXTENSIONS: &str = "txt text log ini cfg conf properties rst tex srt vtt diff patch sql sh bat ps1 py rb php pl \
    lua r go rs c h cc cpp hpp cs java kt swift dart scala ts tsx jsx vue svelte scss less graphql proto";

/// Returns the media type in lowercase, without parameters.
pub(super) fn detect_media_type(source: DocumentSource) -> String {
    let extension_type = get_media_type_by_name(&source.get_file_name());
    let declared_type = match get_mime_essence(source.mime_type) {
        essence if matches!(&*essence, "" | BINARY_MEDIA_TYPE) => extension_type.into(),
        essence => essence,
    };
    let prefix = source.get_prefix(PREFIX_BYTES);
    // The prefix may end inside a character.
    let is_utf8 = !str::from_utf8(prefix).is_err_and(|error| error.error_len().is_some());
    let has_nul = prefix.contains(&0);
    let is_labelled_text = is_text_type(&declared_type) || is_text_type(extension_type);
    if prefix.starts_with(b"%PDF-") || declared_type == PDF && memmem::find(prefix, b"%PDF-").is_some() {
        return PDF.into();
    }
    // Check for text before signatures, since a short signature such as "BM" also matches the text "BMW".
    if Encoding::for_bom(prefix).is_some() || !has_nul && (is_utf8 || is_labelled_text) {
        return refine_text_type(declared_type, extension_type, prefix);
    }
    let is_audio_or_video = declared_type.starts_with("audio/") || declared_type.starts_with("video/");
    let is_document = [DOCX, XLSX, XLS, ODS].contains(&&*declared_type);
    match FileFormat::from_bytes(source.bytes) {
        FileFormat::ArbitraryBinaryData if is_labelled_text || !has_nul && declared_type == BINARY_MEDIA_TYPE => {
            refine_text_type(declared_type, extension_type, prefix)
        }
        FileFormat::ArbitraryBinaryData => declared_type,
        // The parser of the declared format reports whether the file is corrupt or password-protected.
        FileFormat::Zip | FileFormat::CompoundFileBinary if is_document => declared_type,
        FileFormat::AnimatedPortableNetworkGraphics => "image/png".into(),
        FileFormat::WaveformAudio => "audio/wav".into(),
        FileFormat::Mpeg12AudioLayer3 => "audio/mpeg".into(),
        FileFormat::Id3v2 if declared_type != "audio/aac" => "audio/mpeg".into(),
        FileFormat::Mpeg4Part14 if !is_audio_or_video => "video/mp4".into(),
        format if format.kind() == file_format::Kind::Image || !is_audio_or_video => format.media_type().into(),
        // A container's signature does not distinguish audio from video.
        _ => declared_type,
    }
}

/// Returns the specific media type of a file that is known to be text.
fn refine_text_type(declared_type: String, extension_type: &str, prefix: &[u8]) -> String {
    let is_specific = |media_type: &str| is_text_type(media_type) && media_type != "text/plain";
    if is_specific(&declared_type) {
        return declared_type;
    }
    let lowercase = String::from_utf8_lossy(prefix).trim_start_matches('\u{feff}').trim_start().to_ascii_lowercase();
    let is_html = ["<!doctype html", "<html", "<table"].iter().any(|start| lowercase.starts_with(start));
    match extension_type {
        _ if is_text_type(extension_type) => extension_type,
        _ if is_html && declared_type != "text/plain" => "text/html",
        // Many programs export delimited text under a spreadsheet's name.
        XLS | XLSX => "text/csv",
        _ => "text/plain",
    }
    .into()
}

/// `media_type` is in lower case and has no parameters.
pub fn is_text_type(media_type: &str) -> bool {
    const TEXT_SUBTYPES: [&str; 10] =
        ["json", "ndjson", "xml", "yaml", "toml", "javascript", "typescript", "sql", "sh", "csv"];
    let (kind, subtype) = media_type.split_once('/').unwrap_or_default();
    kind == "text" || subtype.rsplit(['+', '-']).next().is_some_and(|suffix| TEXT_SUBTYPES.contains(&suffix))
}

pub fn get_media_type_by_name(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "jpg" | "jpeg" => "image/jpeg",
        "png" => "image/png",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "svg" => "image/svg+xml",
        "mp3" => "audio/mpeg",
        "wav" => "audio/wav",
        "mp4" => "video/mp4",
        "pdf" => PDF,
        "docx" => DOCX,
        "xlsx" => XLSX,
        "xls" => XLS,
        "ods" => ODS,
        "json" => "application/json",
        "jsonl" | "ndjson" => "application/x-ndjson",
        "js" | "mjs" | "cjs" => "application/javascript",
        "xml" => "application/xml",
        "yaml" | "yml" => "application/yaml",
        "toml" => "application/toml",
        "tsv" => "text/tab-separated-values",
        "md" | "markdown" => "text/markdown",
        "csv" => "text/csv",
        "html" | "htm" => "text/html",
        "xhtml" => "application/xhtml+xml",
        "css" => "text/css",
        extension if PLAIN_TEXT_EXTENSIONS.split(' ').any(|candidate| candidate == extension) => "text/plain",
        _ => BINARY_MEDIA_TYPE,
    }
}
