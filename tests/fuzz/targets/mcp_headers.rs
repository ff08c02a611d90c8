//! Fuzzes the MCP client's header handling. Input: a `WWW-Authenticate` value, or the JSON parameters of a tool call
//! with the tool's input schema in `schema`.
#![no_main]

use base64::{Engine, prelude::BASE64_STANDARD};
use margay::{
    domain::json,
    features::mcp::{oauth::BearerChallenge, request_metadata::build_headers},
};
use std::collections::HashSet;

libfuzzer_sys::fuzz_target!(|input: &str| {
    if let Some(challenge) = BearerChallenge::parse(input) {
        assert!(input.to_ascii_lowercase().contains("bearer"));
        assert!(challenge.scopes.iter().all(|scope| !scope.is_empty() && !scope.contains(' ')));
    }
    let Ok(params) = json::parse_value(input) else { return };
    let mut seen_names = HashSet::new();
    for (name, value) in build_headers("tools/call", &params, &params["schema"]) {
        assert!(name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':'));
        assert!(seen_names.insert(name.to_ascii_lowercase()));
        assert!(value.trim() == value && value.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        if let ("mcp-name", Some(tool_name)) = (name.as_str(), params["name"].as_str()) {
            let encoded = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
            let decoded = encoded.map_or(value.clone().into_bytes(), |text| BASE64_STANDARD.decode(text).unwrap());
            assert_eq!(decoded, tool_name.as_bytes());
        }
    }
});
