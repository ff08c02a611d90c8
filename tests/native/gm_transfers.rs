//! `GM_xmlhttpRequest`, `GM_download` and the other GM functions that wait on the network or a tab.

use crate::support::{MockResponse, TestClient, TestHarness};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

fn create_downloader(harness: &TestHarness) -> TestClient {
    harness.on_browser_call("margay.saveSpool", |_| Ok(json!(7)));
    harness.on_browser_call("downloads.search", |_| Ok(json!([{ "state": "complete" }])));
    harness.set_server(|_, _| create_response(&["ab", "c"]));
    harness.install_script_with_header("saver", &["@grant GM_download"])
}

fn create_response(chunks: &[&str]) -> MockResponse {
    MockResponse {
        status: 200,
        chunks: chunks.iter().map(|chunk| chunk.as_bytes().to_vec()).collect(),
        ..MockResponse::default()
    }
}

fn create_redirect(location: &str) -> MockResponse {
    MockResponse { status: 302, headers: vec![("location".into(), location.into())], ..MockResponse::default() }
}

fn create_download_params(url: &str) -> Value {
    json!({ "request": { "url": url }, "name": "a", "saveAs": false, "conflictAction": "uniquify" })
}

fn decode_chunks<'a>(chunks: impl Iterator<Item = &'a Value>) -> Vec<u8> {
    chunks.filter_map(Value::as_str).flat_map(|chunk| BASE64_STANDARD.decode(chunk).unwrap()).collect()
}

fn read_spool(harness: &TestHarness) -> Vec<u8> {
    decode_chunks(harness.list_browser_calls("margay.writeSpool").iter().map(|arguments| &arguments[1]))
}

#[test]
fn download_preserves_http_method_and_prompts_for_undeclared_host() {
    let harness = TestHarness::new();
    let script = create_downloader(&harness);
    let mut params = create_download_params("https://cdn.test/a");
    params["request"]["method"] = json!("post");
    assert!(script.call("gm.download", params.clone()).is_err());
    assert_eq!((harness.count_prompts(), harness.list_requests().len()), (1, 0));
    harness.grant_permission(&script, "GM_xmlhttpRequest", "cdn.test");
    script.call_ok("gm.download", params);
    assert_eq!((harness.get_last_request().method.as_str(), read_spool(&harness)), ("POST", b"abc".to_vec()));
}

#[test]
fn download_redirect_to_undeclared_host_requires_permission() {
    let harness = TestHarness::new();
    let script = create_downloader(&harness);
    harness.set_server(|request, _| {
        if request.url.contains("site.test") {
            create_redirect("https://cdn.test/a")
        } else {
            create_response(&["abc"])
        }
    });
    let error = script.call("gm.download", create_download_params("https://site.test/a")).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("https://cdn.test/a"));
    assert_eq!(
        (harness.count_prompts(), harness.list_requests().len(), harness.list_browser_calls("margay.saveSpool").len()),
        (1, 1, 0)
    );
    harness.grant_permission(&script, "GM_xmlhttpRequest", "cdn.test");
    script.call_ok("gm.download", create_download_params("https://site.test/a"));
    assert_eq!((harness.list_requests().len(), read_spool(&harness)), (3, b"abc".to_vec()));
}

#[test]
fn download_continues_after_page_close_and_stops_on_abort() {
    for (is_aborted, saved_count) in [(false, 1), (true, 0)] {
        let harness = TestHarness::new();
        let script = create_downloader(&harness);
        harness.set_server(|_, _| MockResponse { chunk_delay_ms: 1000, ..create_response(&["ab", "c"]) });
        let id = script.start_call("gm.download", create_download_params("https://site.test/a"));
        script.advance_time(1500);
        if is_aborted {
            script.cancel_call(id);
            script.advance_time(10);
        }
        drop(script);
        harness.advance_time(5000);
        assert_eq!(harness.list_browser_calls("margay.saveSpool").len(), saved_count);
        assert_eq!(harness.list_browser_calls("margay.discardSpool").len(), 1);
    }
}

#[test]
fn a_stalled_download_fails_and_saves_nothing() {
    let harness = TestHarness::new();
    let script = create_downloader(&harness);
    harness.set_server(|_, _| MockResponse { chunk_delay_ms: 400_000, ..create_response(&["a"]) });
    let error = script.call("gm.download", create_download_params("https://site.test/a")).unwrap_err();
    assert_eq!(error["message"], "The server sent nothing for 300 seconds.");
    assert!(harness.list_browser_calls("margay.saveSpool").is_empty());
}

#[test]
fn only_a_private_download_is_erased_from_the_list() {
    let harness = TestHarness::new();
    let script = create_downloader(&harness);
    for (page, expected_erase_calls) in
        [(script.open_another_tab(), vec![]), (script.open_private_tab(), vec![json!([{ "id": 7 }])])]
    {
        page.call_ok("gm.download", create_download_params("data:,a"));
        harness.advance_time(1000);
        assert_eq!(harness.list_browser_calls("downloads.erase"), expected_erase_calls);
    }
}

#[test]
fn a_blob_is_a_request_body_or_the_response_of_its_url() {
    let harness = TestHarness::new();
    let script = harness.install_script_with_header("fetcher", &["@grant GM_xmlhttpRequest"]);
    harness.set_server(|_, _| create_response(&[]));
    script.attach_blob("", b"body");
    let body = json!({ "text": null, "mimeType": "a/b" });
    script.call_ok("gm.request", json!({ "method": "PUT", "url": "https://site.test/", "body": body, "blob": 0 }));
    assert_eq!(harness.get_last_request().text, "body");

    script.attach_blob("text/csv", b"a,b");
    script.call_ok("gm.request", json!({ "url": "blob:https://site.test/1", "blob": 0 }));
    let events = script.events.take();
    assert_eq!((&events[1]["mimeType"], &events[1]["total"]), (&json!("text/csv"), &json!(3)));
    assert_eq!(decode_chunks(events.iter().map(|event| &event["base64"])), b"a,b");
    assert_eq!(harness.list_requests().len(), 1);
}

#[test]
fn a_blob_belongs_to_one_frame_and_the_worker_reads_no_blob_url() {
    let harness = TestHarness::new();
    let script = harness.install_script_with_header("fetcher", &["@grant GM_xmlhttpRequest"]);
    script.attach_blob("", b"unused");
    script.call("gm.request", json!({ "url": "" })).unwrap_err();
    for params in
        [json!({ "url": "blob:https://site.test/1", "blob": 0 }), json!({ "url": "blob:https://site.test/1" })]
    {
        assert_eq!(script.call("gm.request", params).unwrap_err()["errorCode"], "invalid_argument");
    }
    assert!(harness.list_requests().is_empty());
}

#[test]
fn long_lived_tab_close_is_reported_within_250_ms() {
    let harness = TestHarness::new();
    harness.on_browser_call("tabs.get", |_| Ok(json!({ "id": 5 })));
    let script = harness.install_script_with_header("opener", &["@grant GM_openInTab"]);
    let id = script.start_call("gm.waitForTabClose", json!({ "tabId": 5 }));
    script.advance_time(90_000);
    harness.on_browser_call("tabs.get", |_| Err(margay::domain::Error::api("No tab with id: 5.")));
    let (poll_count, close_time) = (harness.list_browser_calls("tabs.get").len(), harness.get_core().host.now());
    script.wait_for_result(id).unwrap();
    assert_eq!(harness.list_browser_calls("tabs.get").len(), poll_count + 1);
    assert!(harness.get_core().host.now() - close_time <= 250);
}

#[test]
fn a_notification_loads_its_image_except_from_an_undeclared_local_host() {
    for (location, icon_url_suffix, request_count) in
        [("https://cdn.test/b.png", "data:image/png;base64,YWJj", 2), ("http://localhost/b.png", "icons/128.png", 1)]
    {
        let harness = TestHarness::new();
        let script = harness.install_script_with_header("notifier", &["@grant GM_notification"]);
        let headers = vec![("content-type".to_owned(), "image/png".to_owned())];
        harness.set_server(move |_, index| {
            if index == 0 {
                create_redirect(location)
            } else {
                MockResponse { headers: headers.clone(), ..create_response(&["abc"]) }
            }
        });
        let image = "https://images.test/a.png";
        script.call_ok(
            "gm.notify",
            json!({ "key": "k", "title": "", "text": "t", "image": image, "silent": false, "highlight": false }),
        );
        let notifications = harness.list_browser_calls("notifications.create");
        assert!(notifications[0][1]["iconUrl"].as_str().unwrap().ends_with(icon_url_suffix));
        assert_eq!((harness.list_requests().len(), harness.count_prompts()), (request_count, 0));
    }
}
