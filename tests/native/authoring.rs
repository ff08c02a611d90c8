use crate::support::{TestClient, TestHarness};
use serde_json::{Value, json};
use std::{cell::RefCell, rc::Rc};

/// Responds to the first `readLog` callback with one line of `text`. Returns the sequence numbers that were requested.
fn serve_log_line(page: &TestClient, text: String) -> Rc<RefCell<Vec<Value>>> {
    let requested = Rc::new(RefCell::new(Vec::new()));
    let sequences = requested.clone();
    page.on_callback("readLog", move |last_sequence| {
        sequences.borrow_mut().push(last_sequence.clone());
        let line =
            json!({ "sequence": 7, "timestamp": 1, "level": "info", "text": text, "droppedCount": 0, "url": "" });
        (*last_sequence == 0).then(|| Ok(json!({ "sessionId": "a", "lines": [line] })))
    });
    page.call_ok("gm.confirmConnection", json!({}));
    requested
}

fn stub_tabs(harness: &TestHarness, tabs: Value) {
    harness.on_browser_call("tabs.query", move |_| Ok(tabs.clone()));
}

fn list_called_tab_ids(harness: &TestHarness, method: &str) -> Vec<i64> {
    harness.list_browser_calls(method).iter().map(|arguments| arguments[0].as_i64().unwrap()).collect()
}

#[test]
fn log_lines_are_forwarded_once_with_limits_and_are_not_stored() {
    let harness = TestHarness::new();
    let (page, user) = (harness.install_script("a"), harness.open_user_page());
    let requested = serve_log_line(&page, "LINE".repeat(10_000));
    user.start_call("scripts.watchLog", json!({ "id": page.get_script_id() }));
    page.advance_time(2_000);
    user.advance_time(0);

    assert_eq!(*requested.borrow(), [0, 7]);
    let events = user.events.borrow();
    assert_eq!(events.len(), 1);
    assert_eq!(events[0]["lines"][0]["text"], format!("{}L...", "LINE".repeat(500)));
    assert!(!harness.dump_database().contains("LINE"));
}

#[test]
fn log_excludes_private_windows_and_other_scripts() {
    let harness = TestHarness::new();
    let (mut private_page, other_page) = (harness.install_script("a"), harness.install_script("b"));
    private_page.sender["tab"]["incognito"] = true.into();
    let requested = [&private_page, &other_page].map(|page| serve_log_line(page, "text".into()));
    let (user, params) = (harness.open_user_page(), json!({ "id": private_page.get_script_id() }));
    user.start_call("scripts.watchLog", params.clone());
    private_page.advance_time(1_000);
    other_page.advance_time(1_000);

    assert!(requested.iter().all(|sequences| sequences.borrow().is_empty()));
    assert_eq!(other_page.call("scripts.watchLog", params).unwrap_err()["errorCode"], "permission_denied");
}

#[test]
fn log_view_polls_matching_tabs_only_until_it_is_cancelled() {
    let harness = TestHarness::new();
    let (page, user) = (harness.install_script("a"), harness.open_user_page());
    stub_tabs(
        &harness,
        json!([
            { "id": 2, "url": "https://site.test/" },
            { "id": 3, "url": "https://other.test/" },
            { "id": 4, "url": "https://site.test/", "frozen": true },
            { "id": 5, "url": "https://site.test/", "incognito": true },
        ]),
    );
    let call_id = user.start_call("scripts.watchLog", json!({ "id": page.get_script_id() }));
    user.advance_time(600);
    user.cancel_call(call_id);
    assert_eq!(user.wait_for_result(call_id).unwrap_err()["errorCode"], "cancelled");
    user.advance_time(60_000);

    assert_eq!(list_called_tab_ids(&harness, "tabs.sendMessage"), [2, 3, 2, 2]);
}

#[test]
fn reload_affects_only_loaded_tabs_that_the_script_runs_in() {
    let harness = TestHarness::new();
    let page = harness.install_script_with_header("a", &["@include *", "@exclude */skip", "@run-in normal-tabs"]);
    let (user, id) = (harness.open_user_page(), page.get_script_id());
    stub_tabs(
        &harness,
        json!([
            { "id": 1, "url": "https://site.test/" },
            { "id": 2, "url": "https://site.test/skip" },
            { "id": 3, "url": "https://site.test/", "discarded": true },
            { "id": 4, "url": "https://site.test/", "incognito": true },
            { "id": 5, "url": "chrome-extension://margay/manage.html" },
            { "id": 6, "url": "http://other.test/" },
        ]),
    );
    user.call_ok("scripts.reloadTabs", json!({ "id": id }));
    user.call_ok("scripts.setEnabled", json!({ "id": id, "enabled": false }));
    user.call_ok("scripts.reloadTabs", json!({ "id": id }));

    assert_eq!(list_called_tab_ids(&harness, "tabs.reload"), [1, 6]);
}
