use super::search::{self, SEARCH_SETTINGS};
use crate::{
    agent::ToolOutput,
    domain::{Result, address::get_host_and_port, json},
    features::{
        permissions::PermissionTarget,
        tools::{ToolContext, ToolDefinition, ToolEffect, parse_arguments},
    },
};
use serde::Deserialize;
use serde_json::Value;

pub const TOOLS: &[ToolDefinition] = &[ToolDefinition {
    name: "web_search",
    description: "Searches the web.",
    properties: r#"{"query":{"type":"string"},"max_results":{"type":"integer"}}"#,
    required: &["query"],
    is_listed: true,
    effect: ToolEffect::NetworkRequest,
    handler: |scope, request| Box::pin(run_web_search(scope, request)),
}];

#[derive(Deserialize)]
struct SearchArguments {
    query: String,
    max_results: Option<usize>,
}

async fn run_web_search(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let SearchArguments { query, max_results } = parse_arguments(request)?;
    let settings = scope.core.store.get_setting(SEARCH_SETTINGS).await?;
    let is_unchanged = async {
        Ok(json::to_string(&scope.core.store.get_setting(SEARCH_SETTINGS).await?) == json::to_string(&settings))
    };
    scope
        .require_permission_if_unchanged(
            "web_search",
            get_host_and_port(&settings.get_endpoint()?),
            PermissionTarget::from_text(&query),
            is_unchanged,
        )
        .await?;
    let results = search::search_web(&scope.core, &settings, &query, max_results.unwrap_or(5).clamp(1, 10)).await?;
    Ok(json::to_string(&results).into())
}
