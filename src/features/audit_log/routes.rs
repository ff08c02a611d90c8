use super::AuditEvent;
use crate::{
    domain::Result,
    features::audit_log,
    worker::{
        PortCall,
        route::{EmptyParams, RouteAccess::ExtensionPage, routes},
    },
};

routes! {
    "eventLog.list": ExtensionPage => list_events,
}

async fn list_events(call: PortCall, _: EmptyParams) -> Result<Vec<AuditEvent>> {
    audit_log::list_events(&call.core).await
}
