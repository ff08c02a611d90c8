//! Optimistic concurrency for forms: a save succeeds only if the record is unchanged since the form read it.

use crate::app::router::{get_method_name, run_route};
use crate::{
    domain::{Error, Result, json},
    worker::{
        PortCall,
        route::{RouteAccess::ExtensionPage, routes},
    },
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

routes! {
    "edits.save": ExtensionPage => save_edit,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
enum EditMethod {
    #[serde(rename = "conversation.update")]
    Conversation,
    #[serde(rename = "knowledge.write")]
    Knowledge,
    #[serde(rename = "masking.save")]
    Masking,
    #[serde(rename = "mcp.update")]
    McpServer,
    #[serde(rename = "models.save")]
    Model,
    #[serde(rename = "scripts.setOverrides")]
    ScriptSites,
    #[serde(rename = "search.save")]
    Search,
    #[serde(rename = "skills.update")]
    Skill,
    #[serde(rename = "tasks.update")]
    Task,
    #[serde(rename = "usage.setBudget")]
    Budget,
    #[serde(rename = "values.set")]
    ScriptValue,
    #[serde(rename = "workspaces.save")]
    Workspace,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct EditParams {
    method: EditMethod,
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "unknown"))]
    params: Box<RawValue>,
    /// The revision that the form was filled from, in the shape that [`read_current_revision`] returns.
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "unknown"))]
    base: Value,
}

/// Returns the revision that is now stored. A conflict is a 409 error that has the newer revision as `current`.
async fn save_edit(call: PortCall, EditParams { method, params, base }: EditParams) -> Result<Value> {
    let (name, parsed_params) = (get_method_name(&method), json::parse_value(params.get())?);
    let _lock = call.core.store.locks.lock(format!("edits/{name}")).await;
    let current = read_current_revision(&call, method, &parsed_params, &base).await?;
    let is_changed = |pointer: &&str| !is_equal(get_field(&current, pointer), get_field(&base, pointer));
    // A deleted record cannot conflict. The method either reports it as missing or recreates it.
    if !current.is_null() && method.list_edited_fields().iter().any(is_changed) {
        let message = "This was changed elsewhere after you opened it. Nothing was saved.";
        return Err(Error::invalid(message).with_status(409).with_property("current", current));
    }
    run_route(&call, &name, params.get()).await?;
    read_current_revision(&call, method, &parsed_params, &base).await
}

impl EditMethod {
    /// JSON pointers to what a save overwrites. Other fields, such as a task's last run, cause no conflict.
    fn list_edited_fields(self) -> &'static [&'static str] {
        match self {
            Self::Conversation => &["/title"],
            Self::Knowledge => &["/version"],
            Self::McpServer => &["/name", "/url", "/hasApiKey", "/headerNames"],
            Self::Model => &[
                "/id",
                "/name",
                "/preset",
                "/wire",
                "/baseUrl",
                "/hasKey",
                "/model",
                "/contextWindow",
                "/maxOutputTokens",
                "/vision",
                "/thinking",
                "/headers",
                "/body",
                "/price",
                "/recordedModelId",
                "/isReplayOnly",
            ],
            Self::ScriptSites => &["/overrides", "/tags"],
            Self::Skill => &["/draft", "/scriptId"],
            Self::Task => &["/name", "/crontab", "/prompt", "/modelId", "/notify"],
            Self::Budget | Self::Masking | Self::ScriptValue | Self::Search | Self::Workspace => &[""],
        }
    }
}

/// Reads the record that `params` would overwrite, with the method that the page uses. Returns `Null` if it was
/// deleted.
async fn read_current_revision(call: &PortCall, method: EditMethod, params: &Value, base: &Value) -> Result<Value> {
    let call_method =
        async |method, params: &Value| json::parse_value(run_route(call, method, &params.to_string()).await?.get());
    let find_item = |list: &Value, key: &str| {
        list.as_array().into_iter().flatten().find(|item| item[key] == base[key]).cloned().unwrap_or_default()
    };
    let (no_params, id_params) = (&json!({}), &json!({ "id": params["id"] }));
    Ok(match method {
        EditMethod::Conversation => call_method("conversation.get", &params["conversation"]).await?,
        EditMethod::Masking => call_method("masking.get", no_params).await?,
        EditMethod::McpServer => find_item(&call_method("mcp.list", no_params).await?, "id"),
        EditMethod::Model => find_item(&call_method("models.list", no_params).await?["models"], "id"),
        EditMethod::ScriptSites => call_method("scripts.get", id_params).await?["settings"].take(),
        EditMethod::Search => call_method("search.settings", no_params).await?,
        EditMethod::Skill => call_method("skills.get", id_params).await?,
        EditMethod::Task => find_item(&call_method("tasks.list", no_params).await?, "id"),
        EditMethod::Workspace => find_item(&call_method("workspaces.list", no_params).await?, "id"),
        EditMethod::Budget => {
            let budgets = &call_method("usage.report", &json!({ "days": 1 })).await?["budgets"];
            json!({ "tokens": params["script"].as_str().map_or(&budgets["default"], |id| &budgets["scripts"][id]) })
        }
        EditMethod::Knowledge => {
            let mut entry = find_item(&call_method("knowledge.list", &params["collection"]).await?, "name");
            if !entry.is_null() {
                let name = json!({ "collection": params["collection"], "name": base["name"] });
                entry["text"] = call_method("knowledge.read", &name).await?;
            }
            entry
        }
        EditMethod::ScriptValue => {
            let key = base["key"].as_str().unwrap_or_default();
            let values = call_method("values.list", no_params).await?;
            values.get(key).map_or_default(|text| json!({ "key": key, "text": text }))
        }
    })
}

fn get_field<'a>(record: &'a Value, pointer: &str) -> &'a Value {
    record.pointer(pointer).unwrap_or(&Value::Null)
}

/// Compares numbers as `f64`, because a round trip through JavaScript turns `3.0` into `3` and rounds integers to 53
/// bits.
fn is_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(name, left)| right.get(name).is_some_and(|right| is_equal(left, right)))
        }
        _ => left == right,
    }
}
