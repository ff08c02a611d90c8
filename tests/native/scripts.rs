//! Installing, editing and updating scripts.

use crate::support::{MockResponse, TestClient, TestHarness};
use serde_json::{Value, json};
use std::{cell::RefCell, collections::HashMap, rc::Rc};

const SCRIPT_URL: &str = "https://host.test/a.user.js";
/// The MD5 hash of the text "library".
const DEPENDENCY_MD5: &str = "d521f765a49c72507257a2620612ee96";

pub fn build_script_source(lines: &[&str], code: &str) -> String {
    let lines: String = lines.iter().map(|line| format!("// {line}\n")).collect();
    format!("// ==UserScript==\n{lines}// @name A\n// @match https://site.test/*\n// ==/UserScript==\n{code}")
}

pub struct InstallerFixture {
    pub harness: TestHarness,
    pub user: TestClient,
    pub files: Rc<RefCell<HashMap<String, MockResponse>>>,
}

impl InstallerFixture {
    pub fn new() -> Self {
        let (harness, files) = (TestHarness::without_model(), Rc::<RefCell<HashMap<String, MockResponse>>>::default());
        let served_files = files.clone();
        harness.set_server(move |request, _| {
            served_files
                .borrow()
                .get(&request.url)
                .cloned()
                .unwrap_or(MockResponse { status: 404, ..MockResponse::default() })
        });
        Self { user: harness.open_user_page(), harness, files }
    }

    pub fn serve_file(&self, url: &str, content: impl Into<Vec<u8>>) {
        let response = MockResponse {
            status: 200,
            chunks: vec![content.into()],
            header_delay_ms: 1000,
            ..MockResponse::default()
        };
        self.files.borrow_mut().insert(url.into(), response);
    }

    pub fn install_script(&self, source: &str) -> Value {
        self.user.call_ok("scripts.install", json!({ "source": source, "url": SCRIPT_URL }))["id"].clone()
    }

    pub fn get_script(&self, id: &Value) -> Value {
        self.user.call_ok("scripts.get", json!({ "id": id }))
    }

    fn get_base_version(&self, id: &Value) -> Value {
        json!({ "id": id, "updatetime": self.get_script(id)["script"]["updatetime"] })
    }

    pub fn save_script(&self, id: &Value, source: &str) {
        self.user.call_ok("scripts.save", json!({ "source": source, "base": self.get_base_version(id) }));
    }

    fn check_updates(&self) -> Value {
        self.user.call_ok("scripts.checkUpdates", json!({}))[0]["outcome"]["state"].clone()
    }

    pub fn assert_rejected(&self, method: &str, params: Value) -> String {
        let previous_dump = self.harness.dump_database();
        let error = self.user.call(method, params).unwrap_err();
        assert_eq!(self.harness.dump_database(), previous_dump);
        error["message"].as_str().unwrap().into()
    }
}

#[test]
fn dependencies_are_fetched_concurrently_and_stored_in_order() {
    let fixture = InstallerFixture::new();
    fixture.serve_file("https://host.test/one.js", "first");
    fixture.files.borrow_mut().get_mut("https://host.test/one.js").unwrap().header_delay_ms = 5000;
    fixture.serve_file("https://cdn.test/two.js", "library");
    fixture.serve_file("https://cdn.test/logo", [0, 255]);
    let require_with_hash = format!("@require https://cdn.test/two.js#md5={DEPENDENCY_MD5}");
    fixture.install_script(&build_script_source(
        &["@require one.js", &require_with_hash, "@resource logo https://cdn.test/logo"],
        "",
    ));
    let requests = fixture.harness.list_requests();
    assert_eq!(requests.iter().map(|request| request.sent_at).collect::<Vec<_>>(), [requests[0].sent_at; 3]);
    let disk = fixture.harness.dump_database();
    assert!(disk.contains(r#""code":"first"},{"url":"https://cdn.test/two.js","code":"library"}"#), "{disk}");
    assert!(disk.contains(r#""base64":"AP8=""#));
}

#[test]
fn dependency_is_decoded_exactly_or_rejected_with_line_number() {
    let install_with_dependency = |content_type: &str, bytes: &[u8]| {
        let fixture = InstallerFixture::new();
        fixture.serve_file("https://cdn.test/a.js", bytes);
        let headers = vec![("content-type".into(), content_type.into())];
        fixture.files.borrow_mut().get_mut("https://cdn.test/a.js").unwrap().headers = headers;
        let source = build_script_source(&["@require https://cdn.test/a.js"], "");
        fixture.user.call("scripts.install", json!({ "source": source })).map(|_| fixture.harness.dump_database())
    };
    let cases: [(&str, &[u8], &str); 3] = [
        ("text/javascript; charset=GBK", b"f('\xd6\xd0\xce\xc4')", "f('中文')"),
        ("text/javascript; charset=ISO-8859-1", "/* © */ f('é')".as_bytes(), "/* © */ f('é')"),
        ("text/javascript", b"/*\n J\xf6rn */ f('\xc3\xa9')\n// \xa9", "/*\n J?rn */ f('é')\n// ?"),
    ];
    for (content_type, bytes, expected) in cases {
        assert!(
            install_with_dependency(content_type, bytes).unwrap().contains(&json!(expected).to_string()),
            "{expected}"
        );
    }
    for content_type in ["text/javascript", "text/javascript; charset=utf-8"] {
        let error = install_with_dependency(content_type, b"/* \xa9 */\n/**/ f('caf\xe9')").unwrap_err();
        assert!(error["message"].as_str().unwrap().contains("line 2 is not valid UTF-8"), "{error}");
    }
}

#[test]
fn failed_dependency_leaves_storage_unchanged() {
    let fixture = InstallerFixture::new();
    fixture.install_script(&build_script_source(&[], "kept"));
    fixture.serve_file("https://cdn.test/changed.js", "tampered");
    fixture.serve_file("https://cdn.test/half.js", vec![b' '; 17 << 20]);
    fixture.serve_file("https://cdn.test/silent.js", "");
    fixture.files.borrow_mut().get_mut("https://cdn.test/silent.js").unwrap().header_delay_ms = 60_000;
    let require_with_hash = format!("@require https://cdn.test/changed.js#md5={DEPENDENCY_MD5}");
    for (lines, cause) in [
        (vec![require_with_hash.as_str()], "does not match the md5 hash"),
        (vec!["@resource gone https://cdn.test/gone"], "the server answered 404"),
        (vec!["@require https://cdn.test/half.js", "@resource again https://cdn.test/half.js"], "at most 32 MB"),
        (vec!["@require https://cdn.test/silent.js"], "stopped answering"),
        (vec!["@require file:///notes.js"], "is a local file"),
    ] {
        let message = fixture.assert_rejected(
            "scripts.install",
            json!({ "source": build_script_source(&lines, "new"), "url": SCRIPT_URL }),
        );
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn edit_fetches_only_new_and_local_dependencies() {
    let fixture = InstallerFixture::new();
    let urls = ["https://cdn.test/old.js", "http://localhost:8000/dev.js", "https://cdn.test/new.js"];
    urls.iter().for_each(|url| fixture.serve_file(url, "library"));
    let lines = urls.map(|url| format!("@require {url}"));
    let id = fixture.install_script(&build_script_source(&[&lines[0], &lines[1]], ""));
    fixture.save_script(&id, &build_script_source(&[&lines[0], &lines[1], &lines[2]], ""));
    assert_eq!(
        fixture.harness.list_requests()[2..].iter().map(|request| &request.url).collect::<Vec<_>>(),
        urls[1..].to_vec()
    );
}

#[test]
fn save_rejects_duplicate_name_and_stale_base() {
    let fixture = InstallerFixture::new();
    let id = fixture.install_script(&build_script_source(&[], "first"));
    assert!(
        fixture
            .assert_rejected("scripts.save", json!({ "source": build_script_source(&[], "other") }))
            .contains("Another script")
    );
    let stale_base = fixture.get_base_version(&id);
    fixture.save_script(&id, &build_script_source(&[], "second"));
    let message = fixture
        .assert_rejected("scripts.save", json!({ "source": build_script_source(&[], "third"), "base": stale_base }));
    assert!(message.contains("changed elsewhere"));
}

#[test]
fn alarm_installs_update_without_new_permissions_and_preserves_overrides() {
    let fixture = InstallerFixture::new();
    let id = fixture.install_script(&build_script_source(&["@version 1.9", "@updateURL a.meta.js"], "old"));
    let overrides = json!({ "excludes": { "entries": ["https://site.test/bank/*"] } });
    fixture.user.call_ok("scripts.setOverrides", json!({ "id": id, "overrides": overrides, "tags": ["mine"] }));
    fixture.serve_file("https://host.test/a.meta.js", build_script_source(&["@version 1.10"], ""));
    fixture.serve_file(SCRIPT_URL, build_script_source(&["@version 1.10"], "new"));
    fixture.harness.dispatch_event("runtime.onStartup", vec![]);
    let alarms = fixture.harness.list_browser_calls("alarms.create");
    let alarm = alarms.iter().find(|alarm| alarm[0] == "script-updates").unwrap();
    fixture.harness.dispatch_event("alarms.onAlarm", vec![json!({ "name": alarm[0] })]);
    fixture.harness.advance_time(5000);
    let detail = fixture.get_script(&id);
    assert_eq!(detail["source"], build_script_source(&["@version 1.10"], "new"));
    assert_eq!(detail["script"]["metadata"]["rules"]["excludes"], json!(["https://site.test/bank/*"]));
    assert_eq!(detail["script"]["metadata"]["tags"], json!(["mine"]));
}

#[test]
fn update_with_new_permissions_is_pending_and_can_be_skipped() {
    for line in ["@grant GM_cookie", "@match https://bank.test/*", "@connect *", "@name Other"] {
        let fixture = InstallerFixture::new();
        let old_source = build_script_source(&["@version 1"], "");
        let id = fixture.install_script(&old_source);
        fixture.serve_file(SCRIPT_URL, build_script_source(&["@version 2", line], ""));
        assert_eq!(fixture.check_updates(), "waiting", "{line}");
        assert_eq!(fixture.get_script(&id)["source"], old_source);
        fixture.user.call_ok("scripts.skipUpdate", json!({ "id": id }));
        assert_eq!(fixture.check_updates(), "current");
        fixture.serve_file(SCRIPT_URL, build_script_source(&["@version 3", line], ""));
        assert_eq!(fixture.check_updates(), "waiting");
    }
}

#[test]
fn update_of_edited_script_requires_consent_and_edit_remains_in_history() {
    let fixture = InstallerFixture::new();
    let id = fixture.install_script(&build_script_source(&["@version 1"], ""));
    let edited_source = build_script_source(&["@version 1"], "mine");
    fixture.save_script(&id, &edited_source);
    fixture.serve_file(SCRIPT_URL, build_script_source(&["@version 2"], ""));
    assert_eq!(fixture.check_updates(), "waiting");
    fixture.install_script(
        fixture.user.call_ok("scripts.getPendingUpdate", json!({ "id": id }))["source"].as_str().unwrap(),
    );
    assert_eq!(fixture.get_script(&id)["script"]["waiting"], Value::Null);
    for version in 3..12 {
        fixture.serve_file(SCRIPT_URL, build_script_source(&[&format!("@version {version}")], ""));
        assert_eq!(fixture.check_updates(), "updated");
    }
    let history = fixture.get_script(&id)["settings"]["history"].clone();
    assert_eq!(history.as_array().unwrap().len(), 5);
    fixture.user.call_ok("scripts.rollBack", json!({ "id": id, "savedAt": history[4]["savedAt"] }));
    assert_eq!(fixture.get_script(&id)["source"], edited_source);
    assert_eq!(fixture.check_updates(), "current", "the rolled-back version must not be reinstalled");
}

#[test]
fn rollback_of_edited_version_number_does_not_suppress_updates() {
    for edited_version in ["@version 9.0", "@version 1.1"] {
        let fixture = InstallerFixture::new();
        let id = fixture.install_script(&build_script_source(&["@version 1.0"], ""));
        fixture.save_script(&id, &build_script_source(&[edited_version], ""));
        let saved_at = fixture.get_script(&id)["settings"]["history"][0]["savedAt"].clone();
        fixture.user.call_ok("scripts.rollBack", json!({ "id": id, "savedAt": saved_at }));
        fixture.serve_file(SCRIPT_URL, build_script_source(&["@version 1.1"], "new"));
        assert_eq!(fixture.check_updates(), "updated", "{edited_version}");
    }
}

#[test]
fn skipping_version_does_not_suppress_lower_version() {
    let fixture = InstallerFixture::new();
    let id = fixture.install_script(&build_script_source(&["@version 1.0"], ""));
    for version in ["@version 11", "@version 1.1"] {
        fixture.serve_file(SCRIPT_URL, build_script_source(&[version, "@connect *"], ""));
        assert_eq!(fixture.check_updates(), "waiting", "{version}");
        fixture.user.call_ok("scripts.skipUpdate", json!({ "id": id }));
        assert_eq!(fixture.check_updates(), "current", "{version}");
    }
}

#[test]
fn a_withdrawn_update_is_no_longer_pending() {
    for (replacement, expected) in
        [(Some("@version 1"), "current"), (Some("@version 1.1"), "updated"), (None, "failed")]
    {
        let fixture = InstallerFixture::new();
        let id = fixture.install_script(&build_script_source(&["@version 1"], ""));
        fixture.serve_file(SCRIPT_URL, build_script_source(&["@version 2", "@connect *"], ""));
        assert_eq!(fixture.check_updates(), "waiting");
        fixture.files.borrow_mut().clear();
        replacement.iter().for_each(|version| fixture.serve_file(SCRIPT_URL, build_script_source(&[version], "")));
        assert_eq!(fixture.check_updates(), expected);
        assert_eq!(fixture.get_script(&id)["script"]["waiting"], Value::Null, "{expected}");
        assert!(fixture.user.call("scripts.getPendingUpdate", json!({ "id": id })).is_err());
    }
}

#[test]
fn a_script_is_excluded_from_one_site_and_included_again() {
    let fixture = InstallerFixture::new();
    let id = fixture.install_script(&build_script_source(&["@match *", "@exclude */private/*"], ""));
    let list_exclusions = |url: &'static str| {
        fixture.harness.on_browser_call("tabs.get", move |_| Ok(json!({ "url": url })));
        fixture.user.call_ok("menu.list", json!({ "tabId": 1 }))[0]["site"]["exclusions"].take()
    };
    let set_excluded = |url: &str, excluded: bool| {
        fixture.user.call_ok("scripts.setSiteExcluded", json!({ "id": id, "url": url, "excluded": excluded }));
    };
    let create_exclusion = |rule: &str, is_override: bool, is_removable: bool| json!([{ "rule": rule, "isOverride": is_override, "isRemovable": is_removable }]);
    let overrides = json!({ "excludes": { "entries": ["typed.test", " https://origin.test", "*/admin/*"] } });
    fixture.user.call_ok("scripts.setOverrides", json!({ "id": id, "overrides": overrides, "tags": [] }));
    set_excluded("https://a.test:8443/page", true);
    set_excluded("https://a.test/", true);

    assert_eq!(list_exclusions("http://a.test/other"), create_exclusion("*://a.test/*", true, true));
    assert_eq!(list_exclusions("https://sub.a.test/"), json!([]));
    assert_eq!(list_exclusions("https://www.typed.test/x"), create_exclusion("typed.test", true, true));
    assert_eq!(list_exclusions("https://origin.test/x"), create_exclusion("https://origin.test/*", true, true));
    assert_eq!(list_exclusions("https://b.test/private/x"), create_exclusion("*/private/*", false, false));
    for url in ["https://a.test/admin/x", "https://www.typed.test/x", "https://origin.test/x"] {
        set_excluded(url, false);
    }
    assert_eq!(list_exclusions("https://a.test/admin/x"), create_exclusion("*/admin/*", true, false));
    assert_eq!(fixture.get_script(&id)["settings"]["overrides"]["excludes"]["entries"], json!(["*/admin/*"]));
    assert_eq!(fixture.get_script(&id)["script"]["enabled"], true);
    fixture.assert_rejected("scripts.setSiteExcluded", json!({ "id": id, "url": "https://*.test/", "excluded": true }));
}

#[test]
fn pasted_script_auto_updates_once_source_matches_upstream() {
    let build_versioned_source =
        |version: &str| build_script_source(&[version, &format!("@downloadURL {SCRIPT_URL}")], "");
    for (pasted, expected_state) in [
        (build_versioned_source("@version 1").replace('\n', "\r\n"), "updated"),
        (build_versioned_source("@version 1") + "mine", "waiting"),
    ] {
        let fixture = InstallerFixture::new();
        fixture.user.call_ok("scripts.save", json!({ "source": pasted }));
        fixture.serve_file(SCRIPT_URL, build_versioned_source("@version 1"));
        assert_eq!(fixture.check_updates(), "current");
        fixture.serve_file(SCRIPT_URL, build_versioned_source("@version 2"));
        assert_eq!(fixture.check_updates(), expected_state);
    }
}

#[test]
fn unversioned_opted_out_and_pinned_scripts_are_not_checked() {
    for (lines, pinned) in
        [(vec![], false), (vec!["@version 1", "@downloadURL none"], false), (vec!["@version 1"], true)]
    {
        let fixture = InstallerFixture::new();
        let id = fixture.install_script(&build_script_source(&lines, ""));
        fixture.user.call_ok("scripts.setPinned", json!({ "id": id, "pinned": pinned }));
        assert_eq!(fixture.check_updates(), "unchecked");
        assert!(fixture.harness.list_requests().is_empty());
    }
}

#[test]
fn removal_deletes_revisions_and_pending_update() {
    let fixture = InstallerFixture::new();
    let id = fixture.install_script(&build_script_source(&["@version 1"], ""));
    fixture.save_script(&id, &build_script_source(&["@version 1"], "mine"));
    fixture.serve_file(SCRIPT_URL, build_script_source(&["@version 2"], ""));
    assert_eq!(fixture.check_updates(), "waiting");
    fixture.user.call_ok("scripts.remove", json!({ "id": id }));
    let disk = fixture.harness.dump_database();
    assert!(!disk.contains("UserScript") && !disk.contains(SCRIPT_URL), "{disk}");
}

#[test]
fn invalid_regex_produces_warning() {
    let user = TestHarness::without_model().open_user_page();
    let text = build_script_source(&["@exclude /[z-a]/", "@exclude /[a-z]{99}/"], "");
    for method in ["scripts.review", "scripts.install"] {
        let warnings = user.call_ok(method, json!({ "source": text }))["metadata"]["warnings"].take();
        let [warning] = &warnings.as_array().unwrap()[..] else { panic!("{warnings}") };
        assert!(warning["line"] == 2 && warning["text"].to_string().contains("runs nowhere"), "{warning}");
    }
}

#[test]
fn only_loopback_and_local_file_urls_are_local() {
    let user = TestHarness::without_model().open_user_page();
    let is_local = |url: &str| user.call_ok("scripts.isLocal", json!({ "url": url })) == true;
    for url in ["http://localhost:3000/a", "http://app.localhost/", "http://127.0.0.2/", "http://[::1]/", "file:///a"] {
        assert!(is_local(url), "{url}");
    }
    for url in ["http://localhost.test/", "http://127.0.0.1.test/", "file://server.test/a", "data:,a", "nothing"] {
        assert!(!is_local(url), "{url}");
    }
}

#[test]
fn install_bypass_accepts_only_user_js_urls() {
    let harness = TestHarness::new();
    let mut page = harness.open_user_page();
    page.sender["tab"] = json!({ "id": 1 });
    for (path, is_allowed) in
        [("a.user.js?b", true), ("A.USER.JS", true), ("login", false), ("?a.user.js", false), ("#a.user.js", false)]
    {
        let result = page.call("scripts.bypassInstallPage", json!({ "url": format!("https://site.test/{path}") }));
        assert_eq!(result.is_ok(), is_allowed, "{path}");
    }
}

#[test]
fn consecutive_saves_in_one_edit_session_create_one_revision() {
    let fixture = InstallerFixture::new();
    let id =
        fixture.user.call_ok("scripts.install", json!({ "source": build_script_source(&[], "file") }))["id"].clone();
    for (edit_session_id, code) in [("a", "file"), ("a", "a1"), ("a", "a2"), ("b", "b1"), ("b", "b2")] {
        let save_params = json!({ "source": build_script_source(&[], code), "base": fixture.get_base_version(&id), "editSessionId": edit_session_id });
        fixture.user.call_ok("scripts.save", save_params);
    }
    let disk = fixture.harness.dump_database();
    let is_stored = |code| disk.contains(&json!(build_script_source(&[], code)).to_string());
    assert_eq!(["file", "a1", "a2", "b1", "b2"].map(is_stored), [true, false, true, false, true]);
}

#[test]
fn user_can_add_local_dependency_to_remote_script() {
    let fixture = InstallerFixture::new();
    fixture.serve_file("file:///dev.js", "local library");
    let id = fixture.install_script(&build_script_source(&[], ""));
    for code in ["first", "second"] {
        fixture.save_script(&id, &build_script_source(&["@require file:///dev.js"], code));
    }
    assert!(fixture.harness.dump_database().contains("local library"));
}

#[test]
fn html_response_that_requires_login_is_not_treated_as_script() {
    let harness = TestHarness::without_model();
    let headers = vec![("content-type".into(), "text/html".into())];
    let page = MockResponse { status: 200, headers, chunks: vec!["<html>".into()], ..MockResponse::default() };
    harness.queue_responses(vec![MockResponse { status: 404, ..MockResponse::default() }, page]);
    assert_eq!(harness.open_user_page().call("scripts.download", json!({ "url": SCRIPT_URL })), Ok(Value::Null));
}
