//! Fuzzes the metadata parser. Input: a script's source.
#![no_main]

use margay::userscript::{Metadata, compare_versions, explain_missing_grants, find_header, parse_metadata};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let Ok(metadata) = parse_metadata(source) else { return };
    assert!(!metadata.name.trim().is_empty());
    assert!(find_header(source).is_some());
    for link in metadata.homepage.iter().chain(&metadata.support_url) {
        assert!(link.to_lowercase().starts_with("http"), "{link}");
    }
    let stored = serde_json::to_string(&metadata).unwrap();
    assert_eq!(serde_json::from_str::<Metadata>(&stored).unwrap(), metadata);
    if !source.contains('\r') {
        let windows_source = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        assert_eq!(parse_metadata(&windows_source).unwrap(), metadata);
    }
    for message in ["CAT is not defined", "Cannot read properties of undefined (reading 'a')", source] {
        let hint = explain_missing_grants(&metadata.grants, message, source, Some(source.lines().count()));
        for name in hint.iter().flat_map(|hint| hint.lines()).filter_map(|line| line.rsplit("@grant ").next()) {
            assert!(!metadata.grants.has(name.split('"').next().unwrap()), "{name}");
        }
    }
    let (left, right) = (&metadata.version, &metadata.description);
    assert!(compare_versions(left, left).is_eq());
    assert_eq!(compare_versions(left, right), compare_versions(right, left).reverse());
});
