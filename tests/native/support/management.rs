//! Test helpers for tool calls by the mock model, and for the permission prompts that they open.

use super::{TestClient, TestHarness, model};
use margay::{features::permissions::PERMISSIONS, host::WriteOperation};
use serde_json::{Value, json};

impl TestHarness {
    /// Runs the tool `name` in `conversation`, and returns its result, parsed if it is JSON.
    pub fn run_tool(&self, page: &TestClient, conversation: &Value, name: &str, arguments: Value) -> Value {
        self.queue_responses(vec![model::reply_with_tool_call(name, arguments)]);
        let reply = page.send_message(conversation, "go").unwrap();
        let result = reply["toolCalls"][0]["result"].as_str().unwrap();
        serde_json::from_str(result).unwrap_or_else(|_| result.into())
    }

    /// Stores the permission that the user's "always" response would create.
    pub fn grant_permission(&self, page: &TestClient, tool: &str, site: &str) {
        let permission =
            json!({ "owner": page.get_script_id(), "tool": tool, "site": site, "allowed": true, "decidedAt": 0 });
        let (core, owner_id) = (self.get_core(), page.get_script_id().to_owned());
        let key = PERMISSIONS.encode_key(&[&owner_id, tool, site]);
        let write = WriteOperation::Put { key, value: permission.to_string() };
        core.host.clone().spawn(async move { core.store.write(vec![write].into()).await.unwrap() });
        self.advance_time(10);
    }

    pub fn count_prompts(&self) -> usize {
        self.list_browser_calls("windows.create").len()
    }
}

impl TestClient {
    /// Returns a client for the same script in a private window.
    pub fn open_private_tab(&self) -> Self {
        let mut page = self.open_another_tab();
        page.sender["tab"]["incognito"] = true.into();
        page
    }
}
