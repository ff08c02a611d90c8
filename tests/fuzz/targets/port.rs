//! Fuzzes the port protocol. Input: a script's frames, one per line. An empty line advances time, and the line "kill"
//! terminates the worker.
#![no_main]

use margay::{app::Connection, worker::Port};
use margay_fuzz::support::{API_KEY, TestHarness, list_contents};
use serde_json::{Value, json};
use std::{cell::RefCell, rc::Rc};

const PRIVATE_MESSAGE: &str = "what the other script said";

#[derive(Clone, Default)]
struct RecordingPort(Rc<RefCell<Vec<String>>>);

impl Port for RecordingPort {
    fn post(&self, text: &str) {
        self.0.borrow_mut().push(text.into());
    }

    fn post_bytes(&self, _call_id: u32, bytes: &[u8]) {
        self.post(&json!([{ "bytes": String::from_utf8_lossy(bytes) }]).to_string());
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let harness = TestHarness::new();
    let (script, other, recorder) =
        (harness.install_script("fuzzed"), harness.install_script("other"), RecordingPort::default());
    let conversation = other.create_conversation(json!({}));
    other.send_message(&conversation, PRIVATE_MESSAGE).unwrap();
    for worker_frames in input.split("\nkill\n") {
        harness.kill_worker();
        let sender = serde_json::from_value(script.sender.clone()).unwrap();
        let port = Connection::open(
            &harness.get_core(),
            u32::MAX,
            Box::new(recorder.clone()),
            sender,
            script.credential.clone(),
        );
        for line in worker_frames.lines() {
            if line.is_empty() { harness.advance_time(5) } else { port.receive(line.into()) }
        }
        harness.advance_time(1000);
    }
    for text in recorder.0.take() {
        serde_json::from_str::<Vec<Value>>(&text).unwrap();
        assert!(
            !text.contains(API_KEY) && (input.contains(PRIVATE_MESSAGE) || !text.contains(PRIVATE_MESSAGE)),
            "{text}"
        );
    }
    harness.kill_worker();
    assert_eq!(list_contents(&other.list_messages(&conversation)), [PRIVATE_MESSAGE, "ok"]);
    for stored in script.call_ok("conversation.list", json!({})).as_array().unwrap() {
        script.list_messages(&json!({ "id": stored["id"] }));
    }
    // Breaks the reference cycle between the worker and the harness, which would leak both.
    harness.kill_worker();
});
