//! Generates the names under which MCP tools are declared to models. Providers accept only short ASCII names.

use super::{McpServer, ServerTool};
use crate::{domain::text, host::on_demand};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};

/// Providers allow 64 bytes. The remainder is reserved for a numeric suffix.
const MAX_NAME_BYTES: usize = 60;

pub(super) fn get_tool_name_prefix(server: &McpServer) -> String {
    format!("mcp_{}_", server.id)
}

fn sanitize_name(server: &McpServer, name: &str) -> String {
    let name = get_tool_name_prefix(server)
        + &name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
    text::truncate_to_bytes(&name, MAX_NAME_BYTES).into()
}

/// Whether `tool` would get its current `agent_name` in any order of the server's tool list.
pub(super) fn is_unambiguous(server: &McpServer, tool: &ServerTool) -> bool {
    let mut colliding_tools = server.tools.iter().filter(|other| sanitize_name(server, &other.name) == tool.agent_name);
    tool.name.is_ascii()
        && colliding_tools.next().is_some_and(|first| first.name == tool.name)
        && colliding_tools.next().is_none()
}

on_demand!(
    transliteration,
    /// The lookup tables are large, so they are in a separate WASM part.
    async fn transliterate_name<'a>(name: &'a str) -> String {
        any_ascii::any_ascii(name)
    }
);

/// Parses the result of `tools/list`. A tool retains its stored `agent_name`, and new names do not depend on the list
/// order.
pub(super) async fn assign_tool_names(server: &McpServer, raw_tools: Vec<Value>) -> Vec<ServerTool> {
    let mut seen_names = HashSet::new();
    let mut tools: Vec<_> = raw_tools.into_iter().filter_map(|tool| parse_tool(server, tool)).collect();
    tools.retain(|tool| seen_names.insert(tool.name.clone()));
    let mut base_names = BTreeMap::new();
    for ServerTool { name, .. } in &tools {
        let ascii_name = if name.is_ascii() { name.clone() } else { transliterate_name(name).await };
        base_names.insert(name.clone(), sanitize_name(server, &ascii_name));
    }
    let is_current =
        |tool: &&ServerTool| base_names.get(&tool.name).is_some_and(|base| tool.agent_name.starts_with(base));
    let mut agent_names = BTreeMap::new();
    agent_names.extend(server.tools.iter().filter(is_current).map(|tool| (&tool.name, tool.agent_name.clone())));
    let mut used_names: HashSet<_> = agent_names.values().cloned().collect();
    for (name, base_name) in &base_names {
        agent_names
            .entry(name)
            .or_insert_with(|| text::find_unique_name(base_name, |name| used_names.insert(name.to_owned())));
    }
    for tool in &mut tools {
        tool.agent_name.clone_from(&agent_names[&tool.name]);
    }
    tools
}

fn parse_tool(server: &McpServer, mut tool: Value) -> Option<ServerTool> {
    let name = tool["name"].as_str()?.to_owned();
    let schema = Some(tool["inputSchema"].take()).filter(Value::is_object);
    Some(ServerTool {
        server_id: server.id.clone(),
        name,
        agent_name: String::new(),
        description: tool["description"].as_str().unwrap_or_default().into(),
        input_schema: schema.unwrap_or_else(|| json!({ "type": "object" })),
    })
}
