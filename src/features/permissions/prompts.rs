//! Prompts the user in an extension window, which no site can overlay or click.

use crate::{
    domain::{Error, Millis, Result},
    host::{AbortSignal, IgnoreFailure, browser::windows},
    worker::{Caller, Core, bind_state},
};
use futures::channel::oneshot;
use serde::{Deserialize, Serialize};
use std::{cell::RefCell, collections::HashMap, mem::DropGuard};

#[derive(Clone, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum PromptContent {
    Permission {
        tool: String,
        site: String,
        /// The name of the resource that the permission is bound to, such as an MCP server.
        resource: Option<String>,
        /// A translatable core message, or empty.
        description: String,
        target: String,
    },
    /// A question from the model's `ask_user` tool.
    #[serde(rename = "open")]
    UserInput {
        question: String,
        options: Vec<String>,
        #[serde(rename = "multiple")]
        allows_multiple: bool,
    },
    /// Whether a turn that has reached its request limit may continue.
    #[serde(rename_all = "camelCase")]
    #[serde(rename = "limit")]
    RequestLimit { request_count: u32, token_count: u64, extra_request_count: u32 },
}

#[derive(Clone, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct UserPrompt {
    /// `None` if the caller is the extension's own chat.
    #[serde(rename = "script")]
    script_name: Option<String>,
    #[serde(rename = "question")]
    content: PromptContent,
    deadline: Millis,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum PromptResponse {
    #[serde(rename = "once")]
    AllowOnce,
    #[serde(rename = "always")]
    AllowAlways,
    #[serde(rename = "no")]
    DenyOnce,
    #[serde(rename = "never")]
    DenyAlways,
    Text(String),
}

struct PendingPrompt {
    prompt: UserPrompt,
    response_sender: oneshot::Sender<PromptResponse>,
    end_signal: AbortSignal,
}

#[derive(Default)]
struct PendingPrompts(RefCell<HashMap<String, PendingPrompt>>);

bind_state!(PendingPrompts => open_prompts);

/// Returns `None` if the user closes the window or `timeout_ms` elapses.
pub async fn show_prompt(
    core: &Core,
    caller: &Caller,
    content: PromptContent,
    timeout_ms: Millis,
) -> Result<Option<PromptResponse>> {
    let script_name = caller.script.as_ref().map(|script_name| script_name.metadata.name.clone());
    let prompt = UserPrompt { script_name, content, deadline: core.host.now() + timeout_ms };
    let (id, pending_prompts, end_signal) =
        (core.host.generate_random_id(), core.get_state::<PendingPrompts>(), AbortSignal::default());
    let (response_sender, response_receiver) = oneshot::channel();
    pending_prompts
        .0
        .borrow_mut()
        .insert(id.clone(), PendingPrompt { prompt, response_sender, end_signal: end_signal.clone() });
    let url = format!("{}prompt.html#{id}", core.base_url);
    // Removes the prompt on every exit path. Its window then closes itself.
    let _cleanup_guard = DropGuard::new(id, |id| {
        pending_prompts.0.borrow_mut().remove(&id);
        end_signal.abort();
    });
    windows::create_popup(&core.host, &url, 520, 560).await?;
    Ok(core.host.with_timeout(timeout_ms, response_receiver).await.and_then(Result::ok))
}

/// Passes prompt `id` to `on_prompt`, and waits until the prompt ends. If `close_signal` fires first, it ends without a
/// response.
pub async fn subscribe_to_prompt(
    core: &Core,
    id: &str,
    close_signal: &AbortSignal,
    on_prompt: impl FnOnce(&UserPrompt),
) {
    let pending_prompts = core.get_state::<PendingPrompts>();
    let end_signal = pending_prompts.0.borrow().get(id).map(|pending| {
        on_prompt(&pending.prompt);
        pending.end_signal.clone()
    });
    if let Some(end_signal) = end_signal
        && close_signal.run_until_aborted(end_signal.wait_for_abort()).await.is_err()
    {
        pending_prompts.0.borrow_mut().remove(id);
    }
}

pub fn submit_response(core: &Core, id: &str, response: PromptResponse) -> Result<()> {
    let pending = core.get_state::<PendingPrompts>().0.borrow_mut().remove(id);
    let pending = pending.ok_or_else(|| Error::not_found("This question is no longer open."))?;
    pending.response_sender.send(response).ignore_failure("The call that opened the prompt may have ended.");
    Ok(())
}
