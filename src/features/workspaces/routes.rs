use super::Workspace;
use crate::{
    domain::Result,
    features::workspaces,
    worker::{
        PortCall,
        route::{EmptyParams, RouteAccess::ExtensionPage, routes},
    },
};

routes! {
    "workspaces.list": ExtensionPage => list_workspaces,
    "workspaces.save": ExtensionPage => save_workspace,
}

async fn list_workspaces(call: PortCall, _: EmptyParams) -> Result<Vec<Workspace>> {
    workspaces::list_workspaces(&call.core).await
}

async fn save_workspace(call: PortCall, workspace: Workspace) -> Result<String> {
    workspaces::save_workspace(&call.core, &call.caller, workspace).await
}
