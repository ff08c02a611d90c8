//! Counts tokens by day, script and model, and enforces the scripts' daily budgets.

mod account;
mod daily_usage;
mod request_limit;
pub mod routes;
pub(crate) mod tables;

pub use account::UsageTracker;
pub use tables::{BUDGETS, USAGE_RECORDS};

use crate::{
    domain::{Result, TokenUsage, limits},
    store::{WriteBatch, to_sortable_key_part},
    worker::{ChangeTopic, Core, USER_OWNER_ID},
};
use daily_usage::DailyUsage;
use futures::future::try_join;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, rc::Rc};

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct UsageRecord {
    /// Days since 1970-01-01, in the user's time zone.
    pub day: u64,
    pub owner: String,
    pub model_id: String,
    #[serde(rename = "requests")]
    pub request_count: u64,
    pub usage: TokenUsage,
    /// US dollars, at the prices set when each request was made.
    #[serde(rename = "cost")]
    pub cost_usd: f64,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TokenBudgets {
    /// The daily token limit of a script that has no entry in `tokens_by_script`.
    #[serde(rename = "default")]
    pub default_tokens: u64,
    #[serde(rename = "scripts")]
    pub tokens_by_script: BTreeMap<String, u64>,
}

impl Default for TokenBudgets {
    fn default() -> Self {
        Self { default_tokens: limits::DEFAULT_DAILY_TOKEN_BUDGET, tokens_by_script: BTreeMap::new() }
    }
}

impl TokenBudgets {
    pub fn get_budget(&self, owner: &str) -> Option<u64> {
        self.tokens_by_script.get(owner).copied().or((owner != USER_OWNER_ID).then_some(self.default_tokens))
    }
}

pub fn get_current_day(core: &Core) -> u64 {
    (core.host.get_local_date(core.host.now()) - chrono::NaiveDate::default()).num_days() as u64
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct UsageReport {
    #[serde(rename = "today")]
    current_day: u64,
    rows: Vec<UsageRecord>,
    budgets: Rc<TokenBudgets>,
}

/// Returns the usage of the last `day_count` days, including today.
pub async fn build_report(core: &Core, day_count: u64) -> Result<UsageReport> {
    // An empty batch flushes the deferred usage records.
    core.store.write(WriteBatch::default()).await?;
    let current_day = get_current_day(core);
    let first_key = to_sortable_key_part((current_day + 1).saturating_sub(day_count));
    let (rows, budgets) =
        try_join(core.store.list_from(USAGE_RECORDS, &[], &first_key, None), core.store.get_setting(BUDGETS)).await?;
    Ok(UsageReport { current_day, rows, budgets })
}

pub async fn set_budget(core: &Core, script_id: Option<String>, token_limit: Option<u64>) -> Result<()> {
    let update_budgets = |budgets: &mut TokenBudgets| {
        match (script_id, token_limit) {
            (Some(script_id), Some(token_limit)) => drop(budgets.tokens_by_script.insert(script_id, token_limit)),
            (Some(script_id), None) => drop(budgets.tokens_by_script.remove(&script_id)),
            (None, token_limit) => budgets.default_tokens = token_limit.unwrap_or(limits::DEFAULT_DAILY_TOKEN_BUDGET),
        }
        Ok(())
    };
    core.store.update_setting(BUDGETS, update_budgets).await?;
    DailyUsage::notify_all_waiters(core);
    core.publish_change(ChangeTopic::Usage);
    Ok(())
}
