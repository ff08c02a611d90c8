//! MCP servers: their settings, their stored lists of tools, OAuth sign-in, and a Streamable HTTP client.

mod access;
mod client;
mod negotiation;
pub mod oauth;
mod redact;
pub mod request_metadata;
pub mod routes;
mod server;
pub(crate) mod tables;
mod tool_names;
pub mod tools;
mod transport;

pub use access::{authorize_method, authorize_tool};
pub use client::McpClient;
pub use server::{McpServer, ServerPatch, ServerTool, ServerView};
pub use tables::SERVERS;

use crate::{
    domain::{Error, Millis, Result},
    features::{
        network::origin_rules,
        permissions::{self, PermissionRequest, PermissionTarget},
    },
    host::ResultExt,
    store::WriteBatch,
    worker::{Caller, ChangeTopic, Core},
};
use std::rc::Rc;

const MAX_SERVERS: usize = 100;
/// How long saving a server waits for its tool list.
const INITIAL_LIST_TIMEOUT_MS: Millis = 10_000;

pub async fn get_server(core: &Core, id: &str) -> Result<Rc<McpServer>> {
    core.store
        .get_setting(SERVERS)
        .await?
        .iter()
        .find(|server| server.id == id)
        .cloned()
        .ok_or_else(|| create_not_found_error(id))
}

fn create_not_found_error(id: &str) -> Error {
    Error::not_found(format!("There is no MCP server \"{id}\". listServers() returns the valid ids."))
}

fn create_conflict_error() -> Error {
    Error::invalid("That MCP server has just been changed or removed. Try again.").with_status(409)
}

/// Returns a client for server `id`, or an error if the server is disabled.
pub async fn create_client(core: &Rc<Core>, id: &str) -> Result<McpClient> {
    let server = get_server(core, id).await?;
    if !server.is_enabled {
        return Err(Error::invalid(format!("The MCP server \"{}\" is disabled. Enable it first.", server.name)));
    }
    Ok(McpClient::new(core, server))
}

/// A server's tools are available to every conversation, so a change by a script requires the user's permission.
async fn authorize_change(core: &Core, caller: &Caller, method: &str, server: &McpServer) -> Result<()> {
    if caller.is_extension_page {
        return Ok(());
    }
    if caller.is_private() {
        return Err(Error::denied("A private window saves nothing. Change MCP servers from an ordinary window."));
    }
    let target = format!("{}: {}", server.name, server.to_view(caller).url);
    permissions::require_permission(
        core,
        caller,
        PermissionRequest { tool: method, site: &server.get_site(), target: PermissionTarget::from_text(&target) },
    )
    .await
}

pub async fn add_server(core: &Rc<Core>, caller: &Caller, change: ServerPatch) -> Result<Rc<McpServer>> {
    let mut server = McpServer::new(caller, &core.host).apply_patch(change)?;
    authorize_change(core, caller, "CAT.agent.mcp.addServer", &server).await?;
    let (id, is_new) = update_servers(core, |servers| {
        // A script runs on every page load and may add its server each time, so duplicates are reused.
        if let Some(duplicate) = servers.iter().find(|existing| existing.is_duplicate_of(&server)) {
            return Ok((duplicate.id.clone(), false));
        }
        if servers.len() >= MAX_SERVERS {
            return Err(Error::invalid(format!("There may be at most {MAX_SERVERS} MCP servers. Remove one.")));
        }
        server.id = server.generate_unique_id(servers);
        servers.push(Rc::new(server.clone()));
        Ok((server.id, true))
    })
    .await?;
    if is_new {
        sync_origin_rules(core).await?;
    }
    fetch_initial_tools(core, &id).await
}

pub async fn update_server(core: &Rc<Core>, caller: &Caller, id: &str, change: ServerPatch) -> Result<Rc<McpServer>> {
    let previous = get_server(core, id).await?;
    let mut updated = previous.apply_edit(caller, change, core.host.now())?;
    let is_same_site = updated.get_site() == previous.get_site();
    authorize_change(core, caller, "CAT.agent.mcp.updateServer", if is_same_site { &updated } else { &previous })
        .await?;
    if !is_same_site {
        authorize_change(core, caller, "CAT.agent.mcp.addServer", &updated).await?;
    }
    if updated.url != previous.url {
        updated.instance_id = core.host.generate_random_id();
    }
    let has_connection_changed = !updated.has_same_connection(&previous);
    if has_connection_changed {
        (updated.tools, updated.error) = (Vec::new(), None);
    }
    replace_server(core, &previous, Some(updated)).await?;
    if has_connection_changed {
        McpClient::new(core, previous.clone()).close();
    }
    if has_connection_changed || !previous.is_enabled {
        fetch_initial_tools(core, id).await
    } else {
        get_server(core, id).await
    }
}

pub async fn remove_server(core: &Rc<Core>, caller: &Caller, id: &str) -> Result<()> {
    let server = get_server(core, id).await?;
    authorize_change(core, caller, "CAT.agent.mcp.removeServer", &server).await?;
    replace_server(core, &server, None).await?;
    McpClient::new(core, server).close();
    Ok(())
}

/// An unreachable server remains saved, with the failure in its `error` field.
async fn fetch_initial_tools(core: &Rc<Core>, id: &str) -> Result<Rc<McpServer>> {
    if let Some(client) = create_client(core, id).await.log_failure_code(&core.host, "mcp.connect") {
        refresh_tools(core, &client.with_timeout(INITIAL_LIST_TIMEOUT_MS))
            .await
            .log_failure_code(&core.host, "mcp.refresh");
    }
    get_server(core, id).await
}

/// Fetches and stores the server's tool list. On failure, the previous list is retained.
pub async fn refresh_tools(core: &Core, client: &McpClient) -> Result<Vec<ServerTool>> {
    let result = match client.list_items("tools").await {
        Ok(raw_tools) => Ok(tool_names::assign_tool_names(&client.server, raw_tools).await),
        Err(error) => Err(error),
    };
    update_servers(core, |servers| {
        let is_queried_server = |existing: &&mut Rc<McpServer>| {
            existing.id == client.server.id && existing.has_same_connection(&client.server)
        };
        if let Some(server) = servers.iter_mut().find(is_queried_server).map(Rc::make_mut) {
            server.error = result.as_ref().err().map(|error| error.message.clone());
            if let Ok(tools) = &result {
                server.tools.clone_from(tools);
            }
        }
        Ok(())
    })
    .await?;
    result
}

/// Replaces `previous` with `updated`, or removes it if that is `None`. Fails if the server was modified after
/// `previous` was read, such as during a prompt. If the identity changes, its permissions are revoked.
async fn replace_server(core: &Core, previous: &McpServer, updated: Option<McpServer>) -> Result<()> {
    let lock = core.store.locks.lock(SERVERS.encode_key(&[])).await;
    let (mut servers, mut batch) = (core.store.get_setting(SERVERS).await?.to_vec(), WriteBatch::default());
    let identity = previous.get_identity();
    let is_unchanged =
        |existing: &Rc<McpServer>| existing.get_identity() == identity && existing.updated_at == previous.updated_at;
    let index = servers.iter().position(is_unchanged).ok_or_else(create_conflict_error)?;
    if updated.as_ref().is_none_or(|updated| updated.get_identity() != identity) {
        permissions::revoke_matching_permissions(core, &mut batch, |permission| {
            access::is_bound_to(permission, previous)
        })
        .await?;
    }
    // OAuth tokens are bound to the URL, and a token that the user enters replaces them.
    if updated.as_ref().is_none_or(|updated| updated.url != previous.url || updated.has_static_authorization()) {
        batch.delete(tables::SIGN_INS, &[&previous.id]);
    }
    servers.splice(index..=index, updated.map(Rc::new));
    batch.put(SERVERS, &[], &servers);
    core.store.write(batch).await?;
    drop(lock);
    core.publish_change(ChangeTopic::Mcp);
    core.publish_change(ChangeTopic::Permissions);
    sync_origin_rules(core).await
}

async fn update_servers<R>(core: &Core, change: impl FnOnce(&mut Vec<Rc<McpServer>>) -> Result<R>) -> Result<R> {
    let result = core.store.update_setting(SERVERS, change).await?;
    core.publish_change(ChangeTopic::Mcp);
    Ok(result)
}

/// Removes the `Origin` header from requests to the servers and their authorization servers, many of which reject an
/// extension's.
pub async fn sync_origin_rules(core: &Core) -> Result<()> {
    let _lock = core.store.locks.lock("mcp/origin-rules".into()).await;
    let mut origins = std::collections::BTreeSet::new();
    for server in core.store.get_setting(SERVERS).await?.iter() {
        let endpoints = oauth::list_endpoints(core, server).await?;
        let urls = endpoints.iter().chain([&server.url]).filter_map(|url| url::Url::parse(url).ok());
        origins.extend(urls.map(|url| url.origin().ascii_serialization()));
    }
    origin_rules::replace_rules(core, origin_rules::OriginSource::McpServers, origins).await
}
