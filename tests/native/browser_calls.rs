//! Typed browser calls, the fake browser's strictness, and the log of failures that no caller receives.

use crate::support::TestHarness;
use futures::FutureExt;
use margay::{
    domain::{Error, Result},
    host::{
        ResultExt,
        browser::{cookies, events::BrowserEvent, network_rules, notifications, tabs},
    },
};
use serde_json::json;
use std::path::PathBuf;

fn read_extension_file(path: &str) -> String {
    std::fs::read_to_string(format!("{}/extension/src/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
#[should_panic(expected = "unknown browser method tabs.craete")]
fn the_fake_rejects_a_call_to_an_unknown_method() {
    TestHarness::without_model().get_core().host.browser.call("tabs.craete", json!([])).now_or_never();
}

#[test]
#[should_panic(expected = "unscripted browser method tabs.get")]
fn the_fake_rejects_a_call_to_an_unscripted_method() {
    tabs::get_tab(&TestHarness::without_model().get_core().host, 1).now_or_never();
}

#[test]
#[should_panic(expected = "unknown browser method tabs.craete")]
fn a_test_cannot_assert_on_an_unknown_method() {
    TestHarness::without_model().list_browser_calls("tabs.craete");
}

#[test]
fn unset_parameters_are_omitted() {
    let harness = TestHarness::without_model();
    let options = notifications::NotificationOptions { title: "t", message: "m", icon_url: "i", ..Default::default() };
    notifications::create_notification(&harness.get_core().host, None, &options).now_or_never().unwrap().unwrap();
    let expected = json!([{ "type": "basic", "title": "t", "message": "m", "iconUrl": "i" }]);
    assert_eq!(harness.list_browser_calls("notifications.create"), [expected]);
}

#[test]
fn cookie_preserves_unknown_fields() {
    let harness = TestHarness::new();
    let script = harness.install_script_with_header("reader", &["@grant GM_cookie"]);
    let cookies =
        json!([{ "name": "a", "value": "1", "domain": "site.test", "expirationDate": 1.5, "partitionKey": null }]);
    let expected = cookies.clone();
    harness.on_browser_call("cookies.getAllCookieStores", |_| Ok(json!([{ "id": "0", "tabIds": [1] }])));
    harness.on_browser_call("cookies.getAll", move |_| Ok(cookies.clone()));
    assert_eq!(
        script.call_ok("gm.listCookies", json!({ "details": { "name": "a", "storeId": "1", "value": 5 } })),
        expected
    );
    let filter = json!([{ "url": "https://site.test/", "name": "a", "storeId": "0" }]);
    assert_eq!(harness.list_browser_calls("cookies.getAll"), [filter]);
}

#[test]
fn unexpected_result_error_includes_method_but_no_value() {
    let harness = TestHarness::without_model();
    harness.on_browser_call("cookies.getAll", |_| Ok(json!(["session=secret"])));
    let result = cookies::list_cookies(&harness.get_core().host, &Default::default()).now_or_never().unwrap();
    let expected = "Failed to parse the browser's response to cookies.getAll: invalid type: string.";
    assert_eq!(result.err().unwrap().message, expected);
}

#[test]
fn a_spawned_call_logs_its_failure_unless_that_is_expected() {
    let harness = TestHarness::without_model();
    harness.on_browser_call("tabs.remove", |_| Err(Error::api("No tab with id: 7.")));
    tabs::remove_tab(&harness.get_core().host, 7).spawn();
    tabs::remove_tab(&harness.get_core().host, 7).spawn_ignoring_failure("The tab may have closed.");
    harness.advance_time(1);
    assert_eq!(harness.list_browser_calls("tabs.remove").len(), 2);
    assert_eq!(harness.fake_host.logged_errors.take(), ["tabs.remove: ApiError No tab with id: 7."]);
}

#[test]
fn log_failure_code_omits_error_message() {
    let harness = TestHarness::without_model();
    let result: Result<()> = Err(Error::api("Invalid token abc").with_status(401));
    assert_eq!(result.log_failure_code(&harness.get_core().host, "mcp.refresh"), None);
    assert_eq!(Ok(1).log_failure(&harness.get_core().host, "mcp.refresh"), Some(1));
    assert_eq!(harness.fake_host.logged_errors.take(), ["mcp.refresh: ApiError 401"]);
}

#[test]
fn start_up_logs_a_failure_to_build_the_menu_but_not_a_missing_menu() {
    let harness = TestHarness::new();
    harness.on_browser_call("contextMenus.remove", |_| Err(Error::api("No such item.")));
    harness.dispatch_event("runtime.onStartup", vec![]);
    assert_eq!(harness.list_browser_calls("contextMenus.remove").len(), 1);
    assert_eq!(harness.fake_host.logged_errors.take(), [""; 0]);

    harness.on_browser_call("contextMenus.create", |_| Err(Error::api("Too many items.")));
    harness.dispatch_event("runtime.onStartup", vec![]);
    assert_eq!(harness.fake_host.logged_errors.take(), ["skills.build_menu: ApiError Too many items."]);
}

#[test]
fn every_forwarded_event_is_parsed() {
    let source = read_extension_file("background/events.ts");
    let names: Vec<_> =
        source.lines().filter_map(|line| line.trim().strip_prefix('"')?.split_once("\": chrome.")).collect();
    assert!(names.len() >= 10);
    for (name, _) in names {
        let details =
            if name.starts_with("notifications.") { json!("id") } else { json!({ "name": "a", "menuItemId": "b" }) };
        assert!(BrowserEvent::parse(name, &[details]).is_some(), "{name}");
    }
}

#[test]
fn snapshot_rules_use_their_declared_ids() {
    let source = read_extension_file("background/snapshots/redirect-rules.ts").replace('_', "");
    assert!(source.contains(&format!("const FALLBACKRULEID = {};", network_rules::ids::FIRST_SNAPSHOT)));
}

#[test]
fn only_the_typed_functions_use_the_transport() {
    let mut paths = vec![PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))];
    let mut transport_users = Vec::new();
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if std::fs::read_to_string(&path)
            .unwrap()
            .split_whitespace()
            .collect::<String>()
            .contains("browser.call")
        {
            transport_users.push(path);
        }
    }
    assert!(!transport_users.is_empty());
    transport_users.retain(|path| !path.parent().unwrap().ends_with("host/browser"));
    assert!(transport_users.is_empty(), "add a typed function to src/host/browser for {transport_users:?}");
}
