//! Tests `CAT.agent.dom` against fake tabs.

use crate::support::{TestClient, TestHarness};
use margay::domain::Error;
use serde_json::{Value, json};

fn create_harness_with_tab() -> (TestHarness, TestClient) {
    let harness = TestHarness::new();
    harness.on_browser_call("tabs.get", |_| Ok(json!({ "id": 1, "url": "https://site.test/", "active": true })));
    let script = harness.install_script_with_header("a", &["@grant CAT.agent.dom"]);
    (harness, script)
}

fn start_dom_action(script: &TestClient, action: Value) -> u64 {
    script.start_call("dom.run", json!({ "action": action, "options": {} }))
}

#[test]
fn lone_surrogate_in_result_becomes_replacement_character() {
    let (harness, script) = create_harness_with_tab();
    harness.on_browser_call("userScripts.execute", |_| Ok(json!([{ "result": { "json": r#""cut \ud83d""# } }])));
    assert_eq!(
        script.wait_for_result(start_dom_action(&script, json!({ "executeScript": "" }))).unwrap(),
        "cut \u{fffd}"
    );
}

#[test]
fn only_the_tabs_that_a_script_matches_are_listed() {
    let (harness, script) = create_harness_with_tab();
    let tabs = ["site.test/a", "other.test/", "site.test/b"].map(|url| json!({ "url": format!("https://{url}") }));
    harness.on_browser_call("tabs.query", move |_| Ok(json!(tabs)));
    let listed_tabs = script.wait_for_result(start_dom_action(&script, "listTabs".into())).unwrap();
    let urls: Vec<_> = listed_tabs.as_array().unwrap().iter().map(|tab| &tab["url"]).collect();
    assert_eq!(urls, ["https://site.test/a", "https://site.test/b"]);
}

#[test]
fn failed_or_cancelled_screenshot_restores_scroll_and_active_tab() {
    for is_cancelled in [false, true] {
        let (harness, script) = create_harness_with_tab();
        harness.on_browser_call("tabs.query", |_| Ok(json!([{ "id": 2, "url": "https://other.test/" }])));
        harness.on_browser_call("tabs.captureVisibleTab", |_| Err(Error::api("No picture.")));
        harness.on_browser_call("margay.runInPage", |arguments| {
            let layout = json!({ "area": [0, 0, 800, 3000], "scroll": [0, 700], "viewport": [800, 600] });
            let response = arguments[3].get("corner").unwrap_or(&layout);
            Ok(json!([{ "result": { "json": response.to_string() } }]))
        });
        let call = start_dom_action(&script, "screenshot".into());
        script.advance_time(50);
        if is_cancelled {
            script.cancel_call(call);
        }
        assert_eq!(script.wait_for_result(call).unwrap_err()["errorCode"] == "cancelled", is_cancelled);
        let scrolls: Vec<_> = harness.list_browser_calls("margay.runInPage")[1..]
            .iter()
            .map(|call| call[3]["corner"][1].clone())
            .collect();
        assert_eq!(scrolls, [0.0, 700.0]);
        assert_eq!(harness.list_browser_calls("tabs.update").pop(), Some(json!([2, { "active": true }])));
    }
}
