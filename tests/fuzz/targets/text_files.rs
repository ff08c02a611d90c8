//! Fuzzes text decoding. Input: a file's bytes, decoded under several file names.
#![no_main]

use futures::executor::block_on;
use margay::document::{DocumentSource, read_text_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in ["a", "a.txt", "a.html", "a.xml", "a.docx"] {
        let Ok(text) = block_on(read_text_file(DocumentSource::new(name, bytes))) else { continue };
        let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(block_on(read_text_file(DocumentSource::new(name, &utf16))).unwrap(), text);
        if name == "a.txt"
            && let Ok(original) = str::from_utf8(bytes)
        {
            assert_eq!(text, original.strip_prefix('\u{feff}').unwrap_or(original));
        }
    }
});
