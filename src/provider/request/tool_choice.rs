//! Applies a tool choice: through the format's own field where possible, and otherwise in the system prompt.

use super::{Fallback, FallbackSet, Prompt, PromptEntry};
use crate::domain::{Error, Result, ToolChoice, ToolSpec};
use crate::provider::config::{endpoint::Endpoint, preset::ToolChoiceSupport};

/// The value of the format's tool choice field.
#[derive(Clone, Copy, PartialEq)]
pub enum NativeToolChoice<'a> {
    None,
    Required,
    Named(&'a str),
}

#[derive(Default)]
pub struct ToolPlan<'a> {
    pub tools: &'a [&'a ToolSpec],
    /// `None` lets the model choose. It is always `None` if `tools` is empty.
    pub choice: Option<NativeToolChoice<'a>>,
    /// Appended to the system prompt of every round of the turn, because signatures and caches cover that prompt.
    pub instruction: Option<String>,
}

impl NativeToolChoice<'_> {
    pub fn is_forced(self) -> bool {
        self != Self::None
    }
}

pub fn plan_tools<'a>(endpoint: &Endpoint, prompt: &'a Prompt, fallbacks: FallbackSet) -> Result<ToolPlan<'a>> {
    if prompt.tools_optional && fallbacks.contains(Fallback::NoTools) {
        return Ok(ToolPlan::default());
    }
    let tools = &prompt.tools[..];
    let support = if fallbacks.contains(Fallback::NoToolChoice) {
        ToolChoiceSupport::AutoOnly
    } else {
        endpoint.quirks.tool_choice_support
    };
    let named_tool = match &prompt.generation.tool_choice {
        None | Some(ToolChoice::Auto) => return Ok(ToolPlan { tools, ..ToolPlan::default() }),
        Some(ToolChoice::None) if tools.is_empty() || support == ToolChoiceSupport::AutoOnly => {
            return Ok(ToolPlan::default());
        }
        Some(ToolChoice::None) => {
            return Ok(ToolPlan { tools, choice: Some(NativeToolChoice::None), instruction: None });
        }
        Some(ToolChoice::Required) if !tools.is_empty() => None,
        Some(ToolChoice::Named { name }) if let Some(tool) = tools.iter().find(|tool| tool.name == *name) => Some(tool),
        Some(_) => {
            return Err(Error::invalid_field(
                "toolChoice",
                "toolChoice requires a tool that the request does not have.",
            ));
        }
    };
    if support == ToolChoiceSupport::AutoOnly || !endpoint.adapter.accepts_forced_tool(endpoint.model) {
        let target = named_tool.map_or("one of your tools".into(), |tool| format!("the tool {}", tool.name));
        let instruction = format!("Before you answer the user's latest message, you must call {target} at least once.");
        return Ok(ToolPlan { tools, choice: None, instruction: Some(instruction) });
    }
    let (tools, choice) = match named_tool {
        _ if matches!(prompt.entries.last(), Some(PromptEntry::ToolResult { .. })) => (tools, None),
        Some(tool) if support == ToolChoiceSupport::Unnamed => {
            (std::slice::from_ref(tool), Some(NativeToolChoice::Required))
        }
        Some(tool) => (tools, Some(NativeToolChoice::Named(&tool.name))),
        None => (tools, Some(NativeToolChoice::Required)),
    };
    Ok(ToolPlan { tools, choice, instruction: None })
}
