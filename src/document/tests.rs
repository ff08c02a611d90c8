use super::{
    DocumentSource,
    encoding::decode_file,
    format::{DOCX, PDF, XLS},
    media_type::detect_media_type,
};
use crate::domain::Result;

const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01";
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
const WAV: &[u8] = b"RIFF\x24\0\0\0WAVEfmt ";
/// "中文" in GBK.
const GBK: &[u8] = b"\xd6\xd0\xce\xc4";

fn read_text(name_or_url: &str, mime_type: &str, bytes: &[u8]) -> Result<String> {
    let source = DocumentSource { bytes, mime_type, name_or_url };
    decode_file(source, &detect_media_type(source)).map(Into::into)
}

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn media_type_is_detected_from_content() {
    let cases: [(&str, &str, &[u8], &str); 21] = [
        ("photo.png", "image/png", JPEG, "image/jpeg"),
        ("photo.txt", "text/plain", PNG, "image/png"),
        ("scan", "", b"%PDF-1.7\n", PDF),
        ("a.pdf", PDF, b"\r\n%PDF-1.4\n", PDF),
        ("notes.md", "", b"A PDF starts with %PDF-1.7", "text/markdown"),
        ("voice.mp3", "audio/mpeg", WAV, "audio/wav"),
        ("voice", "audio/webm", b"\x1a\x45\xdf\xa3\x01\0\0\0", "audio/webm"),
        // What operating systems declare for these names.
        ("main.ts", "video/mp2t", b"let a = 1;", "text/plain"),
        ("rows.csv", XLS, b"a,b\n1,2", "text/csv"),
        ("rows.csv", XLS, b"M\xfcller,1", "text/csv"),
        ("go.mod", "audio/x-mod", b"module a", "text/plain"),
        ("Makefile", "", b"all:", "text/plain"),
        ("LIESMICH", "", b"F\xfcr alle", "text/plain"),
        ("cars.csv", "", b"BMW,M\xfcnchen", "text/csv"),
        ("export.xls", XLS, b"a\tb\n1\t2", "text/csv"),
        ("export.xls", XLS, b"<table><tr><td>1", "text/html"),
        ("photo.png", "image/png", b"<!DOCTYPE html><p>Not found", "text/html"),
        ("https://a.test/readme.md?raw", "text/plain", b"# Title", "text/markdown"),
        ("cut.docx", "", b"PK\x03\x04\x14\0\0\0", DOCX),
        ("song", "", b"ID3\x04\0\0\0\0", "audio/mpeg"),
        ("data.bin", "", b"\x07\0\xfe\x01", "application/octet-stream"),
    ];
    for (name_or_url, mime_type, bytes, expected) in cases {
        assert_eq!(detect_media_type(DocumentSource { bytes, mime_type, name_or_url }), expected, "{name_or_url}");
    }
}

#[test]
fn character_split_by_prefix_boundary_is_detected_as_text() {
    for padding in 0..3 {
        let text = " ".repeat(padding) + &"中".repeat(400);
        assert_eq!(detect_media_type(DocumentSource::new("a.png", text.as_bytes())), "text/plain");
    }
}

#[test]
fn a_byte_order_mark_overrides_every_declaration() {
    let text = "<meta charset=gbk>Müller 中文 😀";
    let text_with_bom = format!("\u{feff}{text}");
    for bytes in [
        encode_utf16(&text_with_bom, u16::to_le_bytes),
        encode_utf16(&text_with_bom, u16::to_be_bytes),
        text_with_bom.into(),
    ] {
        assert_eq!(read_text("a.html", "text/html; charset=latin1", &bytes).unwrap(), text);
    }
}

#[test]
fn a_declared_encoding_is_used() {
    assert_eq!(read_text("a.txt", "text/plain; Charset=\"GBK\"", GBK).unwrap(), "中文");
    for (name, declaration) in [
        ("a.html", "<title>x</title>\n<META CHARSET = 'gb2312'/>"),
        ("a.html", "<meta http-equiv=Content-Type content=\"text/html; charset=gbk\">"),
        ("a.xml", "<?xml version=\"1.0\" encoding=\"GBK\"?>"),
    ] {
        let bytes = [declaration.as_bytes(), GBK].concat();
        assert_eq!(read_text(name, "", &bytes).unwrap(), format!("{declaration}中文"));
        let converted = format!("{declaration}中文");
        assert_eq!(read_text(name, "", converted.as_bytes()).unwrap(), converted);
        assert!(read_text("a.txt", "", &bytes).is_err(), "plain text declares nothing");
    }
    assert_eq!(read_text("a.html", "", "<meta charset=utf-16>é".as_bytes()).unwrap(), "<meta charset=utf-16>é");
}

#[test]
fn an_undeclared_encoding_is_rejected_with_the_cause() {
    let utf32: Vec<u8> = "\u{feff}ab".chars().flat_map(|character| u32::from(character).to_le_bytes()).collect();
    let cases: [(&str, &[u8], &str); 6] = [
        ("rows.csv", b"name\nM\xfcller", "line 2 is not valid UTF-8"),
        ("a.html", b"<p>\xd6\xd0\xce\xc4", "line 1 is not valid UTF-8"),
        ("a.html", b"<meta charset=utf-8>\xe9", "line 1 is not valid UTF-8"),
        ("https://a.test/a.html", b"<p>caf\xe9", "line 1 is not valid UTF-8"),
        ("rows.csv", &encode_utf16("a,b", u16::to_le_bytes), "NUL characters"),
        ("rows.csv", &utf32, "NUL characters"),
    ];
    for (name, bytes, cause) in cases {
        let error = read_text(name, "", bytes).unwrap_err();
        assert!(error.message.contains(cause) && error.message.contains("Save it as UTF-8"), "{name}: {error}");
        assert_eq!(error.extra_properties.unwrap()["field"], "encoding");
    }
}

#[test]
fn web_page_with_declared_encoding_tolerates_invalid_bytes() {
    let text = read_text("https://a.test/", "text/html; charset=utf-8", b"<p>caf\xc3\xa9 \xe4\xb8...").unwrap();
    assert_eq!(text, "<p>café \u{fffd}...");
}
