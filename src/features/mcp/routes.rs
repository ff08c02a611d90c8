//! Routes for `CAT.agent.mcp` and the MCP servers section.

use super::{McpClient, McpServer, SERVERS, ServerPatch, ServerTool, ServerView, oauth};
use crate::{
    domain::Result,
    features::{mcp, permissions::PermissionTarget},
    worker::{
        PortCall,
        route::{EmptyParams, IdParams, RouteAccess, routes},
    },
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const REQUIRED_ACCESS: RouteAccess = RouteAccess::Grant("CAT.agent.mcp");

routes! {
    "mcp.list": REQUIRED_ACCESS => list_servers,
    "mcp.add": REQUIRED_ACCESS => add_server,
    "mcp.update": REQUIRED_ACCESS => update_server,
    "mcp.remove": REQUIRED_ACCESS => remove_server,
    "mcp.test": REQUIRED_ACCESS => test_connection,
    "mcp.listTools": REQUIRED_ACCESS => list_tools,
    "mcp.listResources": REQUIRED_ACCESS => list_resources,
    "mcp.readResource": REQUIRED_ACCESS => read_resource,
    "mcp.listPrompts": REQUIRED_ACCESS => list_prompts,
    "mcp.getPrompt": REQUIRED_ACCESS => get_prompt,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct McpUpdateRequest {
    id: String,
    change: ServerPatch,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct McpResourceRequest {
    id: String,
    uri: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct McpPromptRequest {
    id: String,
    name: String,
    args: BTreeMap<String, String>,
}

async fn list_servers(call: PortCall, _: EmptyParams) -> Result<Vec<ServerView>> {
    let mut views = Vec::new();
    for server in call.core.store.get_setting(SERVERS).await?.iter() {
        views.push(create_view(&call, server).await?);
    }
    Ok(views)
}

async fn create_view(call: &PortCall, server: &McpServer) -> Result<ServerView> {
    let mut view = server.to_view(&call.caller);
    view.sign_in = oauth::get_status(&call.core, server).await?;
    Ok(view)
}

async fn add_server(call: PortCall, change: ServerPatch) -> Result<ServerView> {
    create_view(&call, &*mcp::add_server(&call.core, &call.caller, change).await?).await
}

async fn update_server(call: PortCall, McpUpdateRequest { id, change }: McpUpdateRequest) -> Result<ServerView> {
    create_view(&call, &*mcp::update_server(&call.core, &call.caller, &id, change).await?).await
}

async fn remove_server(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    mcp::remove_server(&call.core, &call.caller, &id).await
}

async fn test_connection(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    let client = McpClient::new(&call.core, mcp::get_server(&call.core, &id).await?);
    // If the server has no tools and its session was already open, no request may have been sent yet.
    if call.abort_signal.run_until_aborted(mcp::refresh_tools(&call.core, &client)).await??.is_empty() {
        call.abort_signal.run_until_aborted(client.send_ping()).await??;
    }
    oauth::clear_sign_in_required(&call.core, &client.server).await
}

async fn list_tools(call: PortCall, IdParams { id }: IdParams) -> Result<Vec<ServerTool>> {
    call.abort_signal
        .run_until_aborted(mcp::refresh_tools(&call.core, &mcp::create_client(&call.core, &id).await?))
        .await?
}

async fn list_resources(call: PortCall, IdParams { id }: IdParams) -> Result<Vec<Value>> {
    list_items(
        &call,
        &create_authorized_client(&call, &id, "listResources", PermissionTarget::from_description("all resources"))
            .await?,
        "resources",
    )
    .await
}

async fn list_prompts(call: PortCall, IdParams { id }: IdParams) -> Result<Vec<Value>> {
    list_items(&call, &mcp::create_client(&call.core, &id).await?, "prompts").await
}

async fn list_items(call: &PortCall, client: &McpClient, kind: &str) -> Result<Vec<Value>> {
    let mut items = call.abort_signal.run_until_aborted(client.list_items(kind)).await??;
    items.iter_mut().for_each(|item| item["serverId"] = client.server.id.as_str().into());
    Ok(items)
}

async fn read_resource(call: PortCall, McpResourceRequest { id, uri }: McpResourceRequest) -> Result<Value> {
    let client = create_authorized_client(&call, &id, "readResource", PermissionTarget::from_text(&uri)).await?;
    call.abort_signal.run_until_aborted(client.send_request("resources/read", json!({ "uri": uri }))).await?
}

async fn get_prompt(call: PortCall, McpPromptRequest { id, name, args }: McpPromptRequest) -> Result<Value> {
    let params = json!({ "name": name, "arguments": args });
    let client =
        create_authorized_client(&call, &id, "getPrompt", PermissionTarget::from_text(&format!("{params:#}"))).await?;
    Ok(call.abort_signal.run_until_aborted(client.send_request("prompts/get", params)).await??["messages"].take())
}

/// Reading with credentials that another caller supplied requires the user's permission.
async fn create_authorized_client(
    call: &PortCall,
    id: &str,
    method: &str,
    target: PermissionTarget<'_>,
) -> Result<McpClient> {
    let client = mcp::create_client(&call.core, id).await?;
    // The script that added a server did not supply the user's OAuth tokens.
    let has_own_credentials =
        client.server.is_owned_by(&call.caller) && !oauth::has_grant(&call.core, &client.server).await?;
    if call.caller.is_extension_page || has_own_credentials {
        return Ok(client);
    }
    let method = format!("CAT.agent.mcp.{method}");
    call.abort_signal.run_until_aborted(mcp::authorize_method(&call.core, &call.caller, id, &method, target)).await?
}
