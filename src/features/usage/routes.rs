use crate::{
    domain::Result,
    features::usage,
    worker::{
        PortCall,
        route::{RouteAccess::ExtensionPage, routes},
    },
};
use serde::Deserialize;

routes! {
    "usage.report": ExtensionPage => get_report,
    "usage.setBudget": ExtensionPage => set_budget,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
struct SetBudgetRequest {
    /// `None` sets the default budget of all scripts.
    #[serde(rename = "script")]
    script_id: Option<String>,
    /// `None` resets the budget to its default.
    #[serde(rename = "tokens")]
    token_limit: Option<u64>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct UsagePeriod {
    #[serde(rename = "days")]
    day_count: u64,
}

async fn get_report(call: PortCall, UsagePeriod { day_count }: UsagePeriod) -> Result<usage::UsageReport> {
    usage::build_report(&call.core, day_count).await
}

async fn set_budget(call: PortCall, budget: SetBudgetRequest) -> Result<()> {
    usage::set_budget(&call.core, budget.script_id, budget.token_limit).await
}
