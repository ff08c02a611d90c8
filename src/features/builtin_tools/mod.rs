//! Registry of the built-in tools. Page text can inject instructions into the model, so each tool runs with only the
//! calling script's permissions.

mod adapter;
mod ask_user;
pub mod routes;
mod sub_agent;
mod task_list;
mod use_tool;

use crate::features::{
    files, knowledge, mcp, tabs,
    tools::{ToolContext, ToolDefinition},
    web,
};

use crate::{
    agent::{Tool, ToolOutput, ToolSelection},
    domain::{Error, Result},
    host::on_demand,
};
use adapter::BuiltInTool;
use serde_json::Value;
use std::rc::Rc;
use use_tool::UseTool;

const DEFINITIONS: &[&[ToolDefinition]] = &[
    ask_user::TOOLS,
    files::tools::TOOLS,
    knowledge::tools::TOOLS,
    sub_agent::TOOLS,
    task_list::TOOLS,
    tabs::tools::TOOLS,
    web::fetch_tool::TOOLS,
    web::search_tool::TOOLS,
];

/// Tools whose arguments never leave the conversation, so the placeholders in them are not unescaped.
const CONVERSATION_LOCAL_TOOLS: &[&[ToolDefinition]] = &[ask_user::TOOLS, sub_agent::TOOLS, task_list::TOOLS];

const TOOL_COUNT: usize = {
    let (mut group_index, mut tool_count) = (0, 0);
    while group_index < DEFINITIONS.len() {
        tool_count += DEFINITIONS[group_index].len();
        group_index += 1;
    }
    tool_count
};

/// The definitions without their handlers. Built at compile time, so that a turn can declare the tools without loading
/// the WASM part that has their code.
static TOOL_METADATA: [ToolDefinition<()>; TOOL_COUNT] = {
    let mut metadata = [DEFINITIONS[0][0].without_handler(); TOOL_COUNT];
    let (mut group_index, mut tool_index, mut tool_count) = (0, 0, 0);
    while group_index < DEFINITIONS.len() {
        metadata[tool_count] = DEFINITIONS[group_index][tool_index].without_handler();
        tool_count += 1;
        (group_index, tool_index) = if tool_index + 1 < DEFINITIONS[group_index].len() {
            (group_index, tool_index + 1)
        } else {
            (group_index + 1, 0)
        };
    }
    metadata
};

fn list_definitions() -> impl Iterator<Item = &'static ToolDefinition<()>> {
    TOOL_METADATA.iter()
}

on_demand!(
    agent,
    async fn run_tool<'a>(name: &'a str, scope: &'a Rc<ToolContext>, arguments: Value) -> Result<ToolOutput> {
        let is_conversation_local = CONVERSATION_LOCAL_TOOLS.iter().copied().flatten().any(|tool| tool.name == name);
        let arguments = if is_conversation_local { arguments } else { scope.unescape_arguments(arguments)? };
        let definition = DEFINITIONS.iter().copied().flatten().find(|definition| definition.name == name);
        (definition.expect("every name in TOOL_METADATA is in DEFINITIONS").handler)(scope, arguments).await
    }
);

pub fn list_tool_names() -> impl Iterator<Item = &'static str> {
    list_definitions().map(|definition| definition.name)
}

pub fn validate_tool_choice(choice: &ToolSelection) -> Result<()> {
    let ToolSelection::Named(selected_names) = choice else { return Ok(()) };
    let is_known =
        |name: &&String| name.starts_with("mcp_") || list_tool_names().any(|built_in_name| built_in_name == *name);
    selected_names.iter().find(|name| !is_known(name)).map_or(Ok(()), |unknown_name| {
        let built_in_names = list_tool_names().collect::<Vec<_>>().join(", ");
        Err(Error::invalid_field(
            "builtinTools",
            format!("There is no built-in tool \"{unknown_name}\". Valid names: {built_in_names}."),
        ))
    })
}

/// Appends the selected built-in and MCP tools to `tools`. A script's tool takes precedence over one with the same
/// name.
pub async fn add_built_in_tools(tools: &mut Vec<Rc<dyn Tool>>, scope: &Rc<ToolContext>) -> Result<()> {
    if scope.tool_choice == ToolSelection::All(false) {
        return Ok(());
    }
    let script_tool_count = tools.len();
    let built_in_tools =
        list_definitions().map(|definition| Rc::new(BuiltInTool::new(definition, scope)) as Rc<dyn Tool>);
    for tool in built_in_tools.chain(mcp::tools::list_tools(scope).await?) {
        if scope.is_tool_available(tool.get_name())
            && tools[..script_tool_count].iter().all(|script_tool| script_tool.get_name() != tool.get_name())
        {
            tools.push(tool);
        }
    }
    let unlisted_tools: Vec<_> = tools.iter().filter(|tool| !tool.get_options().is_listed).cloned().collect();
    if !unlisted_tools.is_empty()
        && tools[..script_tool_count].iter().all(|script_tool| script_tool.get_name() != use_tool::TOOL_NAME)
    {
        tools.push(Rc::new(UseTool::new(unlisted_tools, &scope.core.host)));
    }
    Ok(())
}
