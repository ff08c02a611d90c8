//! The declaration of a built-in tool.

use super::ToolContext;
use crate::{
    agent::ToolOutput,
    domain::{Millis, Result, json},
};
use futures::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::rc::Rc;

/// The overall timeout of a tool call, such as a sub-agent's turn. Built-in tools have shorter timeouts for their own
/// I/O.
pub(crate) const TOOL_TIMEOUT_MS: Millis = 30 * 60_000;

pub type ToolHandler = fn(&Rc<ToolContext>, Value) -> LocalBoxFuture<'_, Result<ToolOutput>>;

#[derive(Clone, Copy)]
pub struct ToolDefinition<Code = ToolHandler> {
    pub name: &'static str,
    pub description: &'static str,
    /// The `properties` of its JSON Schema.
    pub properties: &'static str,
    pub required: &'static [&'static str],
    /// Whether every request includes the tool's schema. Other tools are listed by name only, and are called through
    /// `use_tool`.
    pub is_listed: bool,
    pub effect: ToolEffect,
    pub handler: Code,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ToolEffect {
    /// The tool may run in parallel with others, and again after a worker restart.
    None,
    /// The tool only reads, so it may run in parallel. It is not repeated, since a server may bill the request or
    /// expire a single-use link.
    NetworkRequest,
    Mutation,
}

impl ToolDefinition {
    pub(crate) const fn without_handler(&self) -> ToolDefinition<()> {
        let Self { name, description, properties, required, is_listed, effect, .. } = *self;
        ToolDefinition { name, description, properties, required, is_listed, effect, handler: () }
    }
}

/// Deserializes a tool's arguments, which have already been validated against its schema.
pub fn parse_arguments<T: DeserializeOwned>(value: Value) -> Result<T> {
    json::parse_caller_input(&value.to_string())
}
