use super::{
    configure,
    updates::{self, UpdateCheck},
};
use crate::{
    domain::{Millis, Result},
    features::scripts::settings::PendingUpdate,
    worker::{
        PortCall,
        route::{EmptyParams, IdParams, RouteAccess::ExtensionPage, routes},
    },
};
use serde::Deserialize;

routes! {
    "scripts.checkUpdates": ExtensionPage => check_all_updates,
    "scripts.checkUpdate": ExtensionPage => check_update,
    "scripts.getPendingUpdate": ExtensionPage => get_pending_update,
    "scripts.skipUpdate": ExtensionPage => skip_update,
    "scripts.setPinned": ExtensionPage => set_pinned,
    "scripts.getRevisionSource": ExtensionPage => get_revision_source,
    "scripts.rollBack": ExtensionPage => roll_back_script,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SetPinnedParams {
    id: String,
    pinned: bool,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct RevisionParams {
    id: String,
    saved_at: Millis,
}

async fn check_all_updates(call: PortCall, _: EmptyParams) -> Result<Vec<UpdateCheck>> {
    updates::check_all_updates(&call.core).await
}

async fn check_update(call: PortCall, IdParams { id }: IdParams) -> Result<UpdateCheck> {
    updates::check_update(&call.core, &id).await
}

async fn get_pending_update(call: PortCall, IdParams { id }: IdParams) -> Result<PendingUpdate> {
    updates::get_pending_update(&call.core, &id).await
}

async fn skip_update(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    updates::skip_update(&call.core, &id).await
}

async fn set_pinned(call: PortCall, SetPinnedParams { id, pinned }: SetPinnedParams) -> Result<()> {
    configure::set_pinned(&call.core, &id, pinned).await
}

async fn get_revision_source(call: PortCall, RevisionParams { id, saved_at }: RevisionParams) -> Result<String> {
    super::get_revision_source(&call.core, &id, saved_at).await
}

async fn roll_back_script(call: PortCall, RevisionParams { id, saved_at }: RevisionParams) -> Result<()> {
    super::roll_back_script(&call.core, &id, saved_at).await.map(drop)
}
