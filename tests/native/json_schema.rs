//! The fake host's validator must agree with the production one: tests/unit/json-schema.test.mjs runs the same cases.

use crate::support::TestHarness;
use margay::host::Matchers;
use serde_json::{Value, json};

#[test]
fn fake_validator_passes_shared_cases() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../fixtures/json-schema-cases.json")).unwrap();
    let validator = TestHarness::without_model().fake_host;
    for case in cases {
        let (name, schema) = (&case["name"], &case["schema"]);
        assert_eq!(validator.validate_schema(schema, &json!({})).is_err(), case["unusable"] == true, "{name}");
        for (key, is_valid) in [("valid", true), ("invalid", false)] {
            for value in case[key].as_array().into_iter().flatten() {
                assert_eq!(validator.validate_schema(schema, value).unwrap().is_empty(), is_valid, "{name}: {value}");
            }
        }
    }
}
