//! Enforces the caller's daily budget on the requests of one turn, and logs them for the Inspector.

use super::{
    BUDGETS,
    daily_usage::{DailyUsage, UsageEstimate},
    request_limit::RequestLimit,
};
use crate::{
    agent::{AttemptResult, Reservation, UsageMeter},
    domain::{Error, ErrorCode, Model, Result, TokenUsage},
    features::{
        inspector::{self, RequestRecorder},
        scripts,
    },
    host::{HttpRequest, HttpResponse},
    worker::{Caller, Core},
};
use async_trait::async_trait;
use futures::future::try_join;
use std::{cell::Cell, rc::Rc};

/// The maximum output reservation for a model that has no output limit.
const MAX_DEFAULT_OUTPUT_TOKENS: u32 = 32_000;

#[derive(Clone)]
pub struct UsageTracker {
    core: Rc<Core>,
    caller: Caller,
    request_limit: Rc<RequestLimit>,
    charged_usage: Rc<Cell<TokenUsage>>,
}

impl UsageTracker {
    pub fn new(core: &Rc<Core>, caller: &Caller) -> Self {
        Self { core: core.clone(), caller: caller.clone(), request_limit: Rc::default(), charged_usage: Rc::default() }
    }

    /// For a sub-agent: it shares the turn's request limit, and has a usage total of its own.
    pub fn create_child(&self) -> Self {
        Self { charged_usage: Rc::default(), ..self.clone() }
    }

    pub fn get_charged_usage(&self) -> TokenUsage {
        self.charged_usage.get()
    }

    /// Returns today's usage and the budget, if there is one. Both are cached after the first call.
    pub async fn load_budget(&self) -> Result<(Rc<DailyUsage>, Option<u64>)> {
        let Self { core, caller, .. } = self;
        scripts::check_enabled(core, caller).await?;
        let (daily_usage, budgets) =
            try_join(DailyUsage::load(core, &caller.id), core.store.get_setting(BUDGETS)).await?;
        Ok((daily_usage, budgets.get_budget(&caller.id)))
    }

    fn check_budget(&self, daily_usage: &DailyUsage, budget: Option<u64>) -> Result<()> {
        let Some(budget) = budget.filter(|&budget| daily_usage.count_used_tokens() >= budget) else { return Ok(()) };
        let advice = "Raise it under Usage on Margay's management page, or wait until tomorrow.";
        let message = format!("\"{}\" has spent its budget of {budget} tokens a day. {advice}", self.caller.get_name());
        Err(Error::new(ErrorCode::BudgetExceeded, message))
    }
}

#[async_trait(?Send)]
impl UsageMeter for UsageTracker {
    async fn reserve_budget(
        &self,
        model: &Model,
        prompt_tokens: u64,
        max_output_tokens: Option<u32>,
        on_wait: &dyn Fn(),
    ) -> Result<Box<dyn Reservation>> {
        self.request_limit.count_request(&self.core, &self.caller).await?;
        // Requests that wait for budget proceed in FIFO order.
        let _lock = self.core.store.locks.lock(BUDGETS.encode_key(&[&self.caller.id])).await;
        let mut on_wait = Some(on_wait);
        loop {
            let (daily_usage, budget) = self.load_budget().await?;
            self.check_budget(&daily_usage, budget)?;
            let committed_tokens =
                || daily_usage.count_used_tokens().saturating_add(daily_usage.count_reserved_tokens());
            if budget.is_none_or(|budget| committed_tokens() < budget) {
                let estimate = daily_usage.reserve(model, estimate_usage(model, prompt_tokens, max_output_tokens));
                let recorder = RequestRecorder::new(&self.core, &self.caller, &estimate.model);
                return Ok(Box::new(BudgetReservation {
                    tracker: self.clone(),
                    daily_usage,
                    budget,
                    estimate,
                    recorder,
                }));
            }
            // The estimates are upper bounds, so only the actual charges can justify a rejection.
            on_wait.take().inspect(|on_wait| on_wait());
            daily_usage.wait_for_change().await;
        }
    }

    fn record_unsent_request(&self, model: &Model, error: &Error) {
        inspector::record_unsent_request(&self.core, &self.caller, model, error);
    }
}

fn estimate_usage(model: &Model, prompt_tokens: u64, max_output_tokens: Option<u32>) -> TokenUsage {
    let requested_tokens = max_output_tokens.map(|token_count| token_count.min(model.get_context_window()));
    let output_tokens = requested_tokens
        .into_iter()
        .chain(model.max_output_tokens)
        .min()
        .unwrap_or((model.get_context_window() / 5).min(MAX_DEFAULT_OUTPUT_TOKENS));
    TokenUsage { input_tokens: prompt_tokens, output_tokens: output_tokens.into(), ..TokenUsage::default() }
}

struct BudgetReservation {
    tracker: UsageTracker,
    daily_usage: Rc<DailyUsage>,
    budget: Option<u64>,
    estimate: Rc<UsageEstimate>,
    recorder: RequestRecorder,
}

impl Reservation for BudgetReservation {
    fn start_attempt(&self, request: &HttpRequest) {
        self.daily_usage.start_attempt(&self.tracker.core, &self.estimate);
        self.recorder.start_attempt(request);
    }

    fn record_response(&self, response: &HttpResponse) {
        self.recorder.record_response(response);
    }

    fn record_body_chunk(&self, bytes: &[u8]) {
        self.recorder.record_body_chunk(bytes);
    }

    fn finish_attempt(&self, result: &AttemptResult) {
        let (UsageTracker { core, request_limit, charged_usage, .. }, usage) =
            (&self.tracker, result.usage.unwrap_or_default());
        self.daily_usage.charge_attempt(core, &self.estimate, usage);
        request_limit.count_tokens(usage.get_total());
        let mut total = charged_usage.get();
        total += usage;
        charged_usage.set(total);
        self.recorder.finish_attempt(result);
    }

    fn check_budget(&self) -> Result<()> {
        self.tracker.check_budget(&self.daily_usage, self.budget)
    }
}

impl Drop for BudgetReservation {
    fn drop(&mut self) {
        self.daily_usage.release(&self.estimate);
    }
}
