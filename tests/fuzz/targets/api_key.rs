//! Fuzzes the API key parser. Input: text pasted into a key field.
#![no_main]

use margay::provider::parse_api_key;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Ok(key) = parse_api_key(input) else { return };
    assert!(input.contains(&key) && key.bytes().all(|byte| byte.is_ascii_graphic()));
    // A stored key is checked again whenever its settings are saved.
    assert_eq!(parse_api_key(&key), Ok(key));
});
