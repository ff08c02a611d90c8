//! Tools whose handlers run in the calling script.

use super::{
    active_turn::ActiveTurn,
    delegated_tools::{DelegatedToolRun, ToolProvider},
    tool_takeover,
};
use crate::{
    agent::{Tool, ToolOptions, ToolOutput},
    domain::{Error, ErrorCode, Millis, Result, ToolSpec, json},
    features::files::FileParam,
    provider::{Media, is_valid_tool_name},
    worker::PortCall,
};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::rc::Rc;

#[derive(Clone, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ToolDeclaration {
    pub name: String,
    description: Option<String>,
    #[cfg_attr(not(target_arch = "wasm32"), ts(optional, type = "object"))]
    parameters: Option<serde_json::Map<String, Value>>,
    parallel: Option<bool>,
    timeout_ms: Option<Millis>,
}

/// A tool invocation. The client runs each `run_id` once, however often the request is repeated.
#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ToolRun<'a> {
    run_id: &'a str,
    name: &'a str,
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "Record<string, unknown>"))]
    arguments: Value,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct ToolRunResult {
    text: String,
    attachments: Vec<ToolRunAttachment>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
struct ToolRunAttachment {
    name: Option<String>,
    mime_type: Option<String>,
    data: FileParam,
}

pub struct ScriptTool {
    spec: ToolSpec,
    options: ToolOptions,
    call: PortCall,
    active_turn: Rc<ActiveTurn>,
    /// A page provided the tool, so the turn's request has no handler for it.
    is_delegated: bool,
}

impl ToolDeclaration {
    /// Rejects a name or schema that a provider or the validator would reject, before anything is stored or sent.
    pub fn validate(&self, call: &PortCall) -> Result<()> {
        let name = &self.name;
        if !is_valid_tool_name(name) {
            let rule = "Providers accept 1 to 64 ASCII letters, digits, \"_\" and \"-\".";
            return Err(Error::invalid_field("tools", format!("\"{name}\" is not a valid tool name. {rule}")));
        }
        validate_schema(call, &self.get_schema(), &format!("The parameters of \"{name}\""))
    }

    fn get_schema(&self) -> Value {
        self.parameters.clone().unwrap_or_default().into()
    }
}

pub fn validate_schema(call: &PortCall, schema: &Value, subject: &str) -> Result<()> {
    json::check_depth(schema)?;
    let validation = call.core.host.matchers.validate_schema(schema, &json!({}));
    validation.map(drop).map_err(|error| Error::invalid(format!("{subject} are not a usable JSON Schema: {error}")))
}

impl ScriptTool {
    pub fn new(declaration: &ToolDeclaration, call: &PortCall, active_turn: &Rc<ActiveTurn>) -> Self {
        let defaults = ToolOptions::default();
        Self {
            spec: ToolSpec {
                name: declaration.name.clone(),
                description: declaration.description.clone().unwrap_or_default(),
                parameters: declaration.get_schema(),
            },
            options: ToolOptions {
                is_parallel: declaration.parallel.unwrap_or(false),
                timeout_ms: declaration.timeout_ms.unwrap_or(defaults.timeout_ms),
                receives_unmasked_arguments: true,
                ..defaults
            },
            call: call.clone(),
            active_turn: active_turn.clone(),
            is_delegated: false,
        }
    }

    /// Creates the tools that `provider` delegates to `active_turn`, and makes it the page that runs them.
    pub fn from_provider(provider: &ToolProvider, call: &PortCall, active_turn: &Rc<ActiveTurn>) -> Vec<Rc<dyn Tool>> {
        active_turn.tool_takeover.set_client(provider.client.clone());
        let create_tool = |declaration| {
            Rc::new(Self { is_delegated: true, ..Self::new(declaration, call, active_turn) }) as Rc<dyn Tool>
        };
        provider.tools.iter().map(create_tool).collect()
    }

    /// Whether the handler is that of the turn's own request, whose page is still open.
    fn is_run_by_caller(&self) -> bool {
        !self.is_delegated && !self.call.client.close_signal.is_aborted()
    }
}

#[async_trait(?Send)]
impl Tool for ScriptTool {
    fn get_spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn get_options(&self) -> ToolOptions {
        // Only the turn's own request records its runs. After a worker restart, no other page knows of this one.
        ToolOptions { is_idempotent: self.is_run_by_caller(), ..self.options }
    }

    async fn wait_until_ready(&self) -> Result<()> {
        let takeover = &self.active_turn.tool_takeover;
        if self.is_run_by_caller() {
            return Ok(());
        }
        tool_takeover::wait_for_page(takeover, &self.call, &self.spec.name).await
    }

    async fn run(&self, arguments: Value, run_id: &str) -> Result<ToolOutput> {
        let run = ToolRun { run_id, name: &self.spec.name, arguments };
        let ActiveTurn { tool_takeover, awaited_client_ids, .. } = &*self.active_turn;
        let is_run_by_caller = self.is_run_by_caller();
        let client = if is_run_by_caller { self.call.client.clone() } else { tool_takeover.get_client() };
        awaited_client_ids.borrow_mut().push(client.id);
        let result = if is_run_by_caller {
            self.call.invoke_callback("tool", &run).await
        } else {
            let run = DelegatedToolRun { conversation: &tool_takeover.conversation_id, run };
            client.invoke_callback(None, "runDelegatedTool", &run).await
        };
        awaited_client_ids.borrow_mut().pop();
        let ToolRunResult { text, attachments } = result.map_err(|error| match error.code {
            ErrorCode::Cancelled => create_page_closed_error(),
            _ => error,
        })?;
        let mut media = Vec::new();
        for file in attachments {
            let name = file.name.unwrap_or_else(|| "attachment".into());
            let (detected_type, bytes) = file.data.decode(&name).await?;
            media.push(Media { mime_type: file.mime_type.unwrap_or(detected_type), name, bytes });
        }
        Ok(ToolOutput { attachments: media, ..text.into() })
    }
}

fn create_page_closed_error() -> Error {
    let reason = "The script's page has closed during this call, as it does when a tool navigates. The call may have \
                  taken effect, and was not run again. Check the current page before you repeat it.";
    Error::new(ErrorCode::Interrupted, reason)
}
