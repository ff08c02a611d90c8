//! A test client for the core's port protocol, equivalent to `extension/src/protocol/client.ts`.

use super::TestHarness;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, stream};
use margay::{
    app::Connection,
    domain::Millis,
    worker::{Port, PortBlob},
};
use serde_json::{Value, json};
use std::{
    cell::{Cell, RefCell, RefMut},
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

/// A call's result, or its error.
pub type CallResult = Result<Value, Value>;
/// Returns `None` to leave the callback pending.
type CallbackHandler = Box<dyn FnMut(&Value) -> Option<Result<Value, String>>>;

struct FakePort {
    frames: Rc<RefCell<Vec<Value>>>,
    harness: TestHarness,
    generation: u32,
}

impl Port for FakePort {
    fn post(&self, text: &str) {
        if self.harness.worker_generation.get() == self.generation {
            self.frames.borrow_mut().extend(serde_json::from_str::<Vec<Value>>(text).unwrap());
        }
    }

    fn post_bytes(&self, call_id: u32, bytes: &[u8]) {
        self.post(&json!([{ "id": call_id, "event": { "base64": BASE64_STANDARD.encode(bytes) } }]).to_string());
    }
}

pub struct TestClient {
    pub sender: Value,
    pub credential: String,
    /// The script on whose behalf the user calls, sent as the request's `as` field.
    pub target_script_id: Option<String>,
    /// All events and notifications received.
    pub events: RefCell<Vec<Value>>,
    harness: TestHarness,
    connection: RefCell<Option<(Connection, u32)>>,
    frames: Rc<RefCell<Vec<Value>>>,
    last_call_id: Cell<u64>,
    pending_calls: RefCell<BTreeMap<u64, Value>>,
    results: RefCell<HashMap<u64, CallResult>>,
    handlers: RefCell<HashMap<&'static str, CallbackHandler>>,
    pub client_records: RefCell<Vec<Value>>,
}

impl TestClient {
    pub fn new(harness: &TestHarness, sender: Value, credential: String) -> Self {
        let (
            target_script_id,
            events,
            connection,
            frames,
            last_call_id,
            pending_calls,
            results,
            handlers,
            client_records,
        ) = Default::default();
        let harness = harness.clone();
        Self {
            sender,
            credential,
            target_script_id,
            events,
            harness,
            connection,
            frames,
            last_call_id,
            pending_calls,
            results,
            handlers,
            client_records,
        }
    }

    /// Returns a client for the same caller with a separate port.
    pub fn open_another_tab(&self) -> Self {
        Self::new(&self.harness, self.sender.clone(), self.credential.clone())
    }

    pub fn get_script_id(&self) -> &str {
        self.credential.split(':').next().unwrap()
    }

    pub fn on_callback(
        &self,
        name: &'static str,
        handler: impl FnMut(&Value) -> Option<Result<Value, String>> + 'static,
    ) {
        self.handlers.borrow_mut().insert(name, Box::new(handler));
    }

    pub fn on_tool(&self, mut handler: impl FnMut(&Value) -> String + 'static) {
        self.on_callback("tool", move |run| Some(Ok(json!({ "text": handler(run), "attachments": [] }))));
    }

    pub fn start_call(&self, method: &str, params: Value) -> u64 {
        self.exchange_frames();
        self.last_call_id.update(|id| id + 1);
        let id = self.last_call_id.get();
        let mut request = json!({ "id": id, "method": method, "params": params, "as": self.target_script_id });
        self.post_frame(&request);
        if method == "conversation.chat" {
            request["params"]["resumeState"] = json!({ "round": 0, "content": "", "thinking": "" });
        }
        self.pending_calls.borrow_mut().insert(id, request);
        id
    }

    pub fn cancel_call(&self, id: u64) {
        self.exchange_frames();
        self.post_frame(&json!({ "id": id, "cancel": true }));
    }

    /// Advances simulated time until the call `id` settles.
    pub fn wait_for_result(&self, id: u64) -> CallResult {
        let deadline = self.harness.fake_host.now.get() + 3_600_000;
        loop {
            self.exchange_frames();
            if let Some(result) = self.results.borrow_mut().remove(&id) {
                return result;
            }
            assert!(
                self.harness.fake_host.fire_next_timer(deadline),
                "call {id} did not settle within one simulated hour"
            );
        }
    }

    /// Advances simulated time by `duration_ms`, while responding to callbacks.
    pub fn advance_time(&self, duration_ms: Millis) {
        let deadline = self.harness.fake_host.now.get() + duration_ms;
        self.exchange_frames();
        while self.harness.fake_host.fire_next_timer(deadline) {
            self.exchange_frames();
        }
        self.harness.fake_host.now.set(deadline);
    }

    pub fn call(&self, method: &str, params: Value) -> CallResult {
        self.wait_for_result(self.start_call(method, params))
    }

    #[track_caller]
    pub fn call_ok(&self, method: &str, params: Value) -> Value {
        self.call(method, params).unwrap()
    }

    /// Creates a conversation, with the id "c" unless `options` has one, and returns its reference.
    #[track_caller]
    pub fn create_conversation(&self, mut options: Value) -> Value {
        options.as_object_mut().unwrap().entry("id").or_insert("c".into());
        options["instanceId"] = "h".into();
        let info = self.call_ok("conversation.create", options);
        json!({ "id": info["id"], "instanceId": (info["held"] == true).then_some("h") })
    }

    pub fn start_turn(&self, conversation: &Value, input: Value, mut options: Value) -> u64 {
        options.as_object_mut().unwrap().entry("tools").or_insert(json!([]));
        let turn = self.harness.get_core().host.generate_random_id();
        let request =
            json!({ "conversation": conversation, "turn": turn, "input": input, "options": options, "commands": [] });
        self.start_call("conversation.chat", request)
    }

    pub fn send_message_with_options(
        &self,
        conversation: &Value,
        content: impl Into<Value>,
        options: Value,
    ) -> CallResult {
        self.wait_for_result(self.start_turn(conversation, json!({ "content": content.into() }), options))
    }

    pub fn send_message(&self, conversation: &Value, content: impl Into<Value>) -> CallResult {
        self.send_message_with_options(conversation, content, json!({}))
    }

    #[track_caller]
    pub fn list_messages(&self, conversation: &Value) -> Value {
        self.call_ok("conversation.messages", json!({ "conversation": conversation }))["messages"].take()
    }

    pub fn filter_events(&self, event_type: &str) -> Vec<Value> {
        self.events.borrow().iter().filter(|event| event["type"] == event_type).cloned().collect()
    }

    /// Adds a blob to the next request, whose parameters refer to it by index.
    pub fn attach_blob(&self, mime_type: &str, bytes: &[u8]) {
        self.exchange_frames();
        let body = stream::iter([Ok(bytes.to_vec())]).boxed_local();
        self.get_connection().attach_blob(PortBlob { size: bytes.len() as u64, mime_type: mime_type.into(), body });
    }

    fn post_frame(&self, request: &Value) {
        self.get_connection().receive(request.to_string());
    }

    fn get_connection(&self) -> RefMut<'_, Connection> {
        let (harness, generation) = (&self.harness, self.harness.worker_generation.get());
        let open_connection = || {
            harness.port_count.update(|id| id + 1);
            let port = Box::new(FakePort { frames: self.frames.clone(), harness: harness.clone(), generation });
            let sender = serde_json::from_value(self.sender.clone()).unwrap();
            (
                Connection::open(&harness.get_core(), harness.port_count.get(), port, sender, self.credential.clone()),
                generation,
            )
        };
        RefMut::map(self.connection.borrow_mut(), |connection| &mut connection.get_or_insert_with(open_connection).0)
    }

    /// Exchanges frames until both sides are idle, and resends pending calls if the worker was terminated.
    fn exchange_frames(&self) {
        loop {
            self.harness.run_until_stalled();
            let frames = self.frames.take();
            frames.iter().for_each(|frame| self.handle_frame(frame));
            if self
                .connection
                .borrow_mut()
                .take_if(|connection| connection.1 != self.harness.worker_generation.get())
                .is_some()
            {
                self.pending_calls.borrow().values().for_each(|request| self.post_frame(request));
            } else if frames.is_empty() {
                return;
            }
        }
    }

    fn handle_frame(&self, frame: &Value) {
        let id = frame["id"].as_u64().unwrap_or_default();
        if let Some(callback_id) = frame.get("callbackId") {
            let response = match (frame["name"].as_str().unwrap(), &mut *self.handlers.borrow_mut()) {
                ("journal", _) => Some(Ok(self.client_records.borrow().clone().into())),
                (name, handlers) => handlers.get_mut(name).and_then(|handler| handler(&frame["data"])),
            };
            match response {
                Some(Ok(params)) => self.post_frame(&json!({ "callbackId": callback_id, "params": params })),
                Some(Err(failure)) => self.post_frame(&json!({ "callbackId": callback_id, "errorMessage": failure })),
                None => {}
            }
        } else if let Some(event) = frame.get("event") {
            self.handle_event(id, event);
        } else if self.pending_calls.borrow_mut().remove(&id).is_some() {
            let result = frame.get("error").cloned().map_or_else(|| Ok(frame["result"].clone()), Err);
            self.results.borrow_mut().insert(id, result);
        } else {
            self.events.borrow_mut().push(frame.clone());
        }
    }

    fn handle_event(&self, id: u64, event: &Value) {
        self.events.borrow_mut().push(event.clone());
        let mut pending_calls = self.pending_calls.borrow_mut();
        let resume_state = pending_calls.get_mut(&id).and_then(|request| request["params"].get_mut("resumeState"));
        match (event["type"].as_str(), resume_state) {
            (Some("journal"), _) => self.client_records.borrow_mut().push(event["entry"].clone()),
            (Some("unsaved"), Some(resume_state)) => resume_state["unsaved"] = event["answer"].clone(),
            (Some("new_message"), Some(resume_state)) if resume_state["round"] != event["round"] => {
                *resume_state = json!({ "round": event["round"], "content": "", "thinking": "" })
            }
            (Some("content_delta"), Some(resume_state)) => {
                resume_state["content"] =
                    format!("{}{}", resume_state["content"].as_str().unwrap(), event["content"].as_str().unwrap())
                        .into();
            }
            _ => {}
        }
    }
}
