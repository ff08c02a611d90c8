//! The errors that scripts report.

use crate::support::{TestClient, TestHarness};
use serde_json::{Value, json};

fn get_detail(harness: &TestHarness, script: &TestClient) -> Value {
    harness.open_user_page().call_ok("scripts.get", json!({ "id": script.get_script_id() }))
}

#[test]
fn error_is_outdated_after_script_source_changes() {
    let harness = TestHarness::new();
    let script = harness.install_script("thrower");
    let report_error = |message: &str, updatetime: &Value| {
        script.call_ok("gm.reportError", json!({ "message": message, "trace": "", "updatetime": updatetime }));
    };
    let list_states = || {
        let errors = harness.open_user_page().call_ok("scripts.errors", json!({ "id": script.get_script_id() }));
        Value::from_iter(errors.as_array().unwrap().iter().map(|error| json!([error["message"], error["isOutdated"]])))
    };
    let detail = get_detail(&harness, &script);
    let old_updatetime = &detail["script"]["updatetime"];
    report_error("fixed", old_updatetime);
    report_error("unfixed", old_updatetime);
    assert_eq!(list_states(), json!([["unfixed", false], ["fixed", false]]));

    harness
        .open_user_page()
        .call_ok("scripts.install", json!({ "source": format!("{}\n// edit", detail["source"].as_str().unwrap()) }));
    assert_eq!(list_states(), json!([["unfixed", true], ["fixed", true]]));

    // A page that was not reloaded still runs the previous source.
    report_error("unfixed", &get_detail(&harness, &script)["script"]["updatetime"]);
    report_error("unfixed", old_updatetime);
    report_error("fixed", old_updatetime);
    assert_eq!(list_states(), json!([["fixed", true], ["unfixed", false]]));
}
