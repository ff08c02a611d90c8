use crate::support::{API_KEY, TestHarness, model};
use serde_json::json;

#[test]
fn model_views_omit_secrets() {
    let harness = TestHarness::without_model();
    harness.add_model(
        json!({ "id": "m", "headers": { "x-token": "HEADER-SECRET" }, "baseUrl": "https://llm.test/PATH-SECRET/v1" }),
    );
    let user_view = harness.open_user_page().call_ok("models.list", json!({})).to_string();
    assert!(!user_view.contains(API_KEY) && !user_view.contains("HEADER-SECRET") && user_view.contains("x-token"));
    let script_view = harness
        .install_script_with_header("a", &["@grant CAT.agent.model"])
        .call_ok("models.summaries", json!({}))
        .to_string();
    assert!(!script_view.contains(API_KEY) && !script_view.contains("SECRET") && script_view.contains("llm.test"));
}

#[test]
fn blank_api_key_reuses_stored_key_only_for_same_server() {
    let harness = TestHarness::new();
    let user = harness.open_user_page();
    let mut model = user.call_ok("models.list", json!({}))["models"][0].take();
    user.call_ok("models.test", json!({ "model": model, "replaces": "m" }));
    assert!(harness.get_last_request().headers.iter().any(|(_, value)| value.contains(API_KEY)));

    for base_url in ["https://elsewhere.test/v1", "http://localhost:11434/v1"] {
        model["baseUrl"] = base_url.into();
        for method in ["models.test", "models.save"] {
            let error = user.call(method, json!({ "model": model, "replaces": "m" })).unwrap_err();
            assert_eq!(error["extra"]["field"], "apiKey");
        }
    }
    user.call_ok("models.test", json!({ "model": model, "replaces": "m", "dropKey": true }));
    assert!(harness.get_last_request().url.contains("localhost"));
    assert!(!harness.get_last_request().headers.iter().any(|(_, value)| value.contains(API_KEY)));
}

#[test]
fn url_change_requires_header_values_and_blank_header_is_not_sent() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "id": "m", "headers": { "X-Team": "blue", "Authorization": "" } }));
    let user = harness.open_user_page();
    let mut model = user.call_ok("models.list", json!({}))["models"][0].take();
    (model["baseUrl"], model["apiKey"]) = ("http://localhost:8001/v1".into(), "new-key".into());
    for blank in ["", " "] {
        model["headers"]["X-Team"] = blank.into();
        let error = user.call("models.save", json!({ "model": model, "replaces": "m" })).unwrap_err();
        assert!(error["extra"]["field"] == "headers" && error["message"].as_str().unwrap().contains("X-Team"));
    }
    model["headers"]["X-Team"] = "red".into();
    user.call_ok("models.test", json!({ "model": model, "replaces": "m" }));
    let request_headers = harness.get_last_request().headers;
    assert!(request_headers.contains(&("authorization".into(), "Bearer new-key".into())), "{request_headers:?}");
}

#[test]
fn ids_are_made_unique_and_the_default_follows_renames_and_removals() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({}));
    harness.add_model(json!({}));
    let user = harness.open_user_page();
    let mut model = user.call_ok("models.list", json!({}))["models"][0].take();
    model["id"] = "name-2".into();
    assert_eq!(
        user.call("models.save", json!({ "model": model, "replaces": "name" })).unwrap_err()["extra"]["field"],
        "id"
    );
    model["id"] = "renamed".into();
    user.call_ok("models.save", json!({ "model": model, "replaces": "name" }));
    assert_eq!(user.call_ok("models.list", json!({}))["defaultId"], "renamed");
    user.call_ok("models.remove", json!({ "id": "renamed" }));
    assert_eq!(user.call_ok("models.list", json!({}))["defaultId"], "name-2");
}

#[test]
fn stored_secrets_are_retained_for_equivalent_url_and_header_name() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "id": "m", "baseUrl": "http://localhost:8000/v1", "headers": { "X-Team": "blue" } }));
    let user = harness.open_user_page();
    let mut model = user.call_ok("models.list", json!({}))["models"][0].take();
    model["baseUrl"] = "localhost:8000/v1".into();
    model["headers"] = json!({ "x-team": "" });
    user.call_ok("models.save", json!({ "model": model, "replaces": "m" }));
    user.send_message(&user.create_conversation(json!({})), "hi").unwrap();
    let request_headers = harness.get_last_request().headers;
    assert!(
        request_headers.iter().any(|(_, value)| value.contains(API_KEY))
            && request_headers.contains(&("x-team".into(), "blue".into()))
    );
}

#[test]
fn conversation_can_disable_anthropic_prompt_caching() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "wire": "anthropic" }));
    harness.set_server(|_, _| model::reply_with_error(401, "Only the request matters."));
    let script = harness.install_script("a");
    for (options, is_cached) in [(json!({}), true), (json!({ "cache": false }), false)] {
        script.send_message(&script.create_conversation(options), "hi").unwrap_err();
        assert_eq!(harness.get_last_request().text.contains("cache_control"), is_cached);
    }
}

#[test]
fn user_can_delete_each_stored_secret() {
    let harness = TestHarness::without_model();
    let user = harness.open_user_page();
    harness.add_model(json!({ "id": "m", "headers": { "x-token": "HEADER-SECRET" } }));
    user.call_ok("search.save", json!({ "engine": "brave", "apiKey": "SEARCH-SECRET" }));
    let server =
        json!({ "name": "s", "url": "https://mcp.test/", "apiKey": "MCP-SECRET", "headers": { "x": "X-SECRET" } });
    let server = user.call_ok("mcp.add", server);
    let secrets = [API_KEY, "HEADER-SECRET", "SEARCH-SECRET", "MCP-SECRET", "X-SECRET"];
    let check_stored_secrets = || secrets.map(|secret| harness.dump_database().contains(secret));
    assert_eq!(check_stored_secrets(), [true; 5]);

    let mut model = user.call_ok("models.list", json!({}))["models"][0].take();
    user.call_ok("models.test", json!({ "model": model, "replaces": "m", "dropKey": true }));
    assert!(!harness.get_last_request().headers.iter().any(|(_, value)| value.contains(API_KEY)));
    user.call_ok("models.save", json!({ "model": model, "replaces": "m", "dropKey": true }));
    assert_eq!(check_stored_secrets(), [false, true, true, true, true]);
    model["headers"] = json!({});
    user.call_ok("models.save", json!({ "model": model, "replaces": "m" }));
    user.call_ok("search.save", json!({ "engine": "duckduckgo" }));
    user.call_ok("mcp.update", json!({ "id": server["id"], "change": { "apiKey": "", "headers": {} } }));
    assert_eq!(check_stored_secrets(), [false; 5]);
}
