//! Permission checks for MCP servers. A permission is bound to the server's identity and to the tool's name on that
//! server.

use super::{McpClient, McpServer, ServerTool, create_client, tool_names};
use crate::{
    domain::{Error, Result},
    features::permissions::{self, PERMISSIONS, Permission, PermissionRequest, PermissionResource, PermissionTarget},
    store::WriteBatch,
    worker::{Caller, ChangeTopic, Core},
};
use serde_json::Value;
use std::rc::Rc;

/// Checks the permission for `tool`, which was declared to the model as a tool of `server`, and returns a client.
pub async fn authorize_tool(
    core: &Rc<Core>,
    caller: &Caller,
    server: &McpServer,
    tool: &ServerTool,
    arguments: &Value,
) -> Result<McpClient> {
    if tool_names::is_unambiguous(server, tool) {
        bind_stored_permission(core, caller, server, &tool.agent_name, &tool.name).await?;
    }
    authorize_request(core, caller, server, &tool.name, PermissionTarget::from_text(&format!("{arguments:#}"))).await
}

/// Checks the permission for a read `method` of `CAT.agent.mcp`, and returns a client.
pub async fn authorize_method(
    core: &Rc<Core>,
    caller: &Caller,
    id: &str,
    method: &str,
    target: PermissionTarget<'_>,
) -> Result<McpClient> {
    let server = super::get_server(core, id).await?;
    bind_stored_permission(core, caller, &server, method, method).await?;
    authorize_request(core, caller, &server, method, target).await
}

async fn authorize_request(
    core: &Rc<Core>,
    caller: &Caller,
    server: &McpServer,
    tool: &str,
    target: PermissionTarget<'_>,
) -> Result<McpClient> {
    let (resource, site) = (get_resource(server), server.get_site());
    let connect_same_server = async || {
        let client = create_client(core, &server.id).await?;
        if client.server.get_identity() != resource.id {
            return Err(Error::denied(format!("{tool} was not run: the MCP server \"{}\" was replaced.", server.name)));
        }
        Ok(client)
    };
    connect_same_server().await?;
    let precondition = Box::pin(async { connect_same_server().await.map(|_| true) });
    permissions::require_permission_if_unchanged(
        core,
        caller,
        PermissionRequest { tool, site: &site, target },
        Some(&resource),
        precondition,
    )
    .await?;
    // Creates the client again, since the credentials may have changed during the prompt.
    connect_same_server().await
}

fn get_resource(server: &McpServer) -> PermissionResource {
    PermissionResource { id: server.get_identity(), name: server.name.clone() }
}

/// Whether `permission` applies only to `server`.
pub(super) fn is_bound_to(permission: &Permission, server: &McpServer) -> bool {
    match &permission.resource {
        Some(resource) => resource.id == server.get_identity(),
        None => {
            permission.site == server.get_site()
                && permission.tool.starts_with(&tool_names::get_tool_name_prefix(server))
        }
    }
}

/// A stored permission without a resource has only a host and `stored_tool`. It is bound to `server` if that server
/// existed when the permission was decided.
async fn bind_stored_permission(
    core: &Core,
    caller: &Caller,
    server: &McpServer,
    stored_tool: &str,
    tool: &str,
) -> Result<()> {
    if !server.instance_id.is_empty() {
        return Ok(());
    }
    let site = server.get_site();
    let stored = core.store.get_cached(PERMISSIONS, &[&caller.id, stored_tool, &site]).await?;
    let Some(stored) = stored.filter(|stored| stored.decided_at >= server.created_at) else { return Ok(()) };
    let (owner, resource) = (caller.id.clone(), Some(get_resource(server)));
    let bound_permission = Permission { owner, tool: tool.into(), site, resource, ..*stored };
    let mut batch = WriteBatch::default();
    batch.delete(PERMISSIONS, &stored.get_key());
    batch.put(PERMISSIONS, &bound_permission.get_key(), &bound_permission);
    core.store.write(batch).await?;
    core.publish_change(ChangeTopic::Permissions);
    Ok(())
}
