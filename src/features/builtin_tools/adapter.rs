//! Implements the turn loop's [`Tool`] trait for a [`ToolDefinition`].

use crate::{
    agent::{Tool, ToolOptions, ToolOutput, ToolSelection},
    domain::{Result, ToolSpec, json},
    features::tools::{ToolContext, ToolDefinition, ToolEffect, definition::TOOL_TIMEOUT_MS},
};
use async_trait::async_trait;
use serde_json::Value;
use std::{cell::OnceCell, rc::Rc};

pub(crate) struct BuiltInTool {
    definition: &'static ToolDefinition<()>,
    scope: Rc<ToolContext>,
    spec: OnceCell<ToolSpec>,
}

impl BuiltInTool {
    pub fn new(definition: &'static ToolDefinition<()>, scope: &Rc<ToolContext>) -> Self {
        Self { definition, scope: scope.clone(), spec: OnceCell::new() }
    }
}

#[async_trait(?Send)]
impl Tool for BuiltInTool {
    fn get_name(&self) -> &str {
        self.definition.name
    }

    fn get_spec(&self) -> &ToolSpec {
        self.spec.get_or_init(|| {
            let ToolDefinition { name, description, properties, required, .. } = *self.definition;
            let schema =
                format!(r#"{{"type":"object","properties":{properties},"required":{}}}"#, json::to_string(required));
            let parameters = json::parse_value(&schema).expect("built-in tool schemas are valid JSON");
            ToolSpec { name: name.into(), description: description.into(), parameters }
        })
    }

    fn get_options(&self) -> ToolOptions {
        let ToolDefinition { is_listed, effect, .. } = *self.definition;
        let listed = is_listed || matches!(self.scope.tool_choice, ToolSelection::Named(_));
        ToolOptions {
            is_listed: listed,
            is_parallel: effect != ToolEffect::Mutation,
            is_idempotent: effect == ToolEffect::None,
            timeout_ms: TOOL_TIMEOUT_MS,
            ..ToolOptions::default()
        }
    }

    async fn run(&self, arguments: Value, _run_id: &str) -> Result<ToolOutput> {
        super::run_tool(self.definition.name, &self.scope, arguments).await
    }
}
