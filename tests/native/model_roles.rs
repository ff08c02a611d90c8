//! The models that `modelRole` selects.

use crate::support::TestHarness;
use serde_json::{Value, json};

/// The ids of the fast, smart and vision models.
fn list_role_models(harness: &TestHarness) -> Value {
    let summaries = harness.open_user_page().call_ok("models.summaries", json!({}));
    let find_model = |role: &str| {
        let has_role = |model: &&Value| model["roles"].as_array().unwrap().contains(&role.into());
        summaries["models"].as_array().unwrap().iter().find(has_role).map(|model| model["id"].clone())
    };
    json!(["fast", "smart", "vision"].map(find_model))
}

fn create_harness() -> TestHarness {
    let harness = TestHarness::without_model();
    let create_price = |output: f64| json!({ "input": 0, "output": output });
    harness.add_model(json!({ "id": "large", "price": create_price(10.0) }));
    harness.add_model(
        json!({ "id": "other", "baseUrl": "https://other.test", "vision": true, "price": create_price(0.1) }),
    );
    harness.add_model(json!({ "id": "small", "vision": true, "price": create_price(1.0) }));
    harness.add_model(json!({ "id": "local", "preset": "ollama" }));
    harness.add_model(json!({ "id": "cloud", "preset": "ollama", "model": "a:cloud", "vision": true }));
    harness
}

#[test]
fn automatic_roles_prefer_the_provider_of_the_default_model() {
    assert_eq!(list_role_models(&create_harness()), json!(["small", "large", "small"]));
}

#[test]
fn automatic_roles_are_never_hosted_if_the_default_model_is_local() {
    let harness = create_harness();
    harness.open_user_page().call_ok("models.setDefault", json!({ "id": "local" }));
    assert_eq!(list_role_models(&harness), json!(["local", "local", null]));
    harness.add_model(json!({ "id": "llava", "baseUrl": "http://gpu.local", "vision": true }));
    assert_eq!(list_role_models(&harness), json!(["local", "local", "llava"]));
}

#[test]
fn an_assignment_follows_a_rename_and_has_no_substitute_after_a_removal() {
    let harness = create_harness();
    let user = harness.open_user_page();
    user.call("models.assignRole", json!({ "role": "fast", "modelId": "unknown" })).unwrap_err();
    user.call_ok("models.assignRole", json!({ "role": "fast", "modelId": "local" }));
    let mut model = user.call_ok("models.list", json!({}))["models"][3].take();
    model["id"] = "renamed".into();
    user.call_ok("models.save", json!({ "model": model, "replaces": "local" }));
    assert_eq!(list_role_models(&harness)[0], "renamed");
    user.call_ok("models.remove", json!({ "id": "renamed" }));
    assert_eq!(list_role_models(&harness)[0], Value::Null);
    user.call_ok("models.assignRole", json!({ "role": "fast" }));
    assert_eq!(list_role_models(&harness)[0], "small");
}
