//! Fuzzes the slash command parser. Input: a user message.
#![no_main]

use margay::{
    domain::ErrorCode,
    features::skills::definition::{PageValues, SkillInvocation, split_slash},
};
use margay_fuzz::{assert_wrapped_once, create_skill};

libfuzzer_sys::fuzz_target!(|raw_input: &str| {
    let Some(slash) = split_slash(raw_input) else { return };
    assert!(!slash.name.contains(char::is_whitespace));
    assert!(raw_input.ends_with(&format!("{}{}", slash.name, slash.rest)));
    let (skill, page) = (create_skill(), PageValues::new());
    let call = SkillInvocation::from_arguments_text(&skill, slash.rest);
    match call.render(&page, "nonce", &mut str::to_owned) {
        Ok(entry) => assert_wrapped_once(&entry),
        Err(error) => return assert_eq!(error.code, ErrorCode::ParamError),
    }
    if !slash.rest.contains(['=', '＝', '\\']) {
        // Enclosing quotation marks are stripped, so the first and last characters are not compared.
        let mut inner = slash.rest.trim().chars();
        let inner = inner.next().and(inner.next_back()).map_or("", |_| inner.as_str());
        assert!(call.compile(&page).unwrap().contains(inner), "free text must be preserved verbatim");
    }
});
