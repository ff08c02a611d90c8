//! Fuzzes the model name parser. Input: a model's name in its provider's API.
#![no_main]

use margay::provider::ModelName;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let name = ModelName::parse(input);
    assert_eq!(name.rank_relative(&name).is_some(), !name.words.is_empty());
    assert_eq!(ModelName::parse(&format!("vendor/{input}-20260101")), name);
});
