//! Fuzzes masking and restoring. Input: the messages of one conversation, separated by NUL.
#![no_main]

use margay::dlp::{Masker, PlaceholderMap};

/// Restores a text that arrives one character at a time.
fn restore_streamed(placeholder_map: &PlaceholderMap, masked: &str) -> String {
    let (mut restored, mut buffer) = (String::new(), String::new());
    for character in masked.chars() {
        buffer.push(character);
        let ready: String = buffer.drain(..placeholder_map.get_stable_prefix_length(&buffer)).collect();
        restored += &placeholder_map.restore(&ready);
    }
    restored + &placeholder_map.restore(&buffer)
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (masker, mut placeholder_map, mut reloaded) =
        (Masker::default(), PlaceholderMap::default(), PlaceholderMap::default());
    let mut history = Vec::new();
    for text in input.split('\0').take(4) {
        let masked = placeholder_map.mask(text, &masker).into_owned();
        reloaded.extend(&placeholder_map.take_new_secrets());
        assert_eq!(
            placeholder_map.clone().remask(&masked, &mut Default::default()),
            None,
            "a known value is left unmasked"
        );
        assert_eq!(restore_streamed(&placeholder_map, &masked), placeholder_map.restore(&masked));
        // A value in JSON text is restored without that text's escapes.
        if !text.contains('\\') || !text.trim_start().starts_with(['{', '[', '"']) {
            history.push((text, masked));
        }
    }
    for (text, masked) in history {
        assert_eq!(reloaded.restore(&masked), text);
    }
});
