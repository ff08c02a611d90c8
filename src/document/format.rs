pub(super) const PDF: &str = "application/pdf";
pub(super) const DOCX: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
pub(super) const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub(super) const XLS: &str = "application/vnd.ms-excel";
pub(super) const ODS: &str = "application/vnd.oasis.opendocument.spreadsheet";

/// A kind of file whose text can be extracted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DocumentFormat {
    Text,
    Markdown,
    Csv,
    Json,
    Html,
    Pdf,
    Docx,
    Xlsx,
    Xls,
    Ods,
}

impl DocumentFormat {
    /// The usual file name extension.
    pub fn get_extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Markdown => "md",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Html => "html",
            Self::Pdf => "pdf",
            Self::Docx => "docx",
            Self::Xlsx => "xlsx",
            Self::Xls => "xls",
            Self::Ods => "ods",
        }
    }

    pub fn from_extension(extension: &str) -> Option<Self> {
        Self::from_media_type(super::get_media_type_by_name(extension))
    }

    /// `media_type` is in lower case and has no parameters.
    pub(super) fn from_media_type(media_type: &str) -> Option<Self> {
        Some(match media_type {
            "text/html" | "application/xhtml+xml" => Self::Html,
            "text/markdown" => Self::Markdown,
            "text/csv" | "text/tab-separated-values" => Self::Csv,
            PDF => Self::Pdf,
            DOCX => Self::Docx,
            XLSX => Self::Xlsx,
            XLS => Self::Xls,
            ODS => Self::Ods,
            _ if media_type.ends_with("json") => Self::Json,
            _ if super::is_text_type(media_type) => Self::Text,
            _ => return None,
        })
    }
}
