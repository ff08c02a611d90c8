use super::{HttpExchange, InspectedRequest, InspectedResponse};
use crate::{
    domain::Result,
    features::inspector,
    worker::{
        PortCall,
        route::{EmptyParams, IdParams, RouteAccess::ExtensionPage, routes},
    },
};

routes! {
    "inspector.list": ExtensionPage => list_exchanges,
    "inspector.request": ExtensionPage => get_request,
    "inspector.response": ExtensionPage => get_response,
    "inspector.clear": ExtensionPage => clear_log,
}

async fn list_exchanges(call: PortCall, _: EmptyParams) -> Result<Vec<HttpExchange>> {
    inspector::list_exchanges(&call.core).await
}

async fn get_request(call: PortCall, IdParams { id }: IdParams) -> Result<Option<InspectedRequest>> {
    inspector::get_request(&call.core, &id).await
}

async fn get_response(call: PortCall, IdParams { id }: IdParams) -> Result<Option<InspectedResponse>> {
    inspector::get_response(&call.core, &id).await
}

async fn clear_log(call: PortCall, _: EmptyParams) -> Result<()> {
    inspector::clear_log(&call.core).await
}
