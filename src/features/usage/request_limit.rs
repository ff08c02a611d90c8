//! Limits the model requests of one turn that the user started, because the user has no daily budget by default.

use crate::{
    domain::{Error, ErrorCode, Millis, Result},
    features::permissions::prompts::{self, PromptContent, PromptResponse},
    host::on_demand,
    worker::{Caller, Core},
};
use std::cell::Cell;

/// The user is prompted each time a turn has made this many more requests.
const REQUESTS_PER_PROMPT: u32 = 50;
const PROMPT_TIMEOUT_MS: Millis = 5 * 60_000;

/// Shared by a turn and its sub-agents. A request and its retries count as one.
#[derive(Default)]
pub struct RequestLimit {
    request_count: Cell<u32>,
    token_count: Cell<u64>,
    is_declined: Cell<bool>,
}

impl RequestLimit {
    /// Fails if the turn is at the limit and the user does not let it continue.
    pub async fn count_request(&self, core: &Core, caller: &Caller) -> Result<()> {
        let request_count = self.request_count.get();
        if caller.is_extension_page && request_count > 0 && request_count.is_multiple_of(REQUESTS_PER_PROMPT) {
            confirm_more_requests(self, core, caller).await?;
        }
        self.request_count.update(|count| count + 1);
        Ok(())
    }

    pub fn count_tokens(&self, token_count: u64) {
        self.token_count.update(|total| total.saturating_add(token_count));
    }
}

on_demand!(
    agent,
    async fn confirm_more_requests<'a>(limit: &'a RequestLimit, core: &'a Core, caller: &'a Caller) -> Result<()> {
        let (request_count, token_count) = (limit.request_count.get(), limit.token_count.get());
        // A sub-agent's error goes back to its parent, whose next request must fail without a second prompt.
        if !limit.is_declined.replace(true) {
            let content =
                PromptContent::RequestLimit { request_count, token_count, extra_request_count: REQUESTS_PER_PROMPT };
            if let Some(PromptResponse::AllowOnce) =
                prompts::show_prompt(core, caller, content, PROMPT_TIMEOUT_MS).await?
            {
                limit.is_declined.set(false);
                return Ok(());
            }
        }
        let advice = "Send another message to continue.";
        let message = format!("This turn was stopped after {request_count} model requests. {advice}");
        Err(Error::new(ErrorCode::MaxIterations, message))
    }
);
