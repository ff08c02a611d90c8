use super::{log, tabs};
use crate::{
    domain::Result,
    features::{registration, scripts::settings::update_settings},
    worker::{
        PortCall,
        route::{IdParams, RouteAccess::ExtensionPage, routes},
    },
};
use serde::Deserialize;

routes! {
    "scripts.watchLog": ExtensionPage => watch_log,
    "scripts.clearLog": ExtensionPage => clear_log,
    "scripts.setCapturesConsole": ExtensionPage => set_captures_console,
    "scripts.setReloadsTabs": ExtensionPage => set_reloads_tabs,
    "scripts.reloadTabs": ExtensionPage => reload_tabs,
    types: log::ScriptLogBatch,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct ScriptOptionParams {
    id: String,
    enabled: bool,
}

async fn watch_log(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    log::watch_log(&call, &id).await
}

async fn clear_log(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    log::clear_log(&call.core, &id).await
}

async fn set_captures_console(call: PortCall, ScriptOptionParams { id, enabled }: ScriptOptionParams) -> Result<()> {
    update_settings(&call.core, &id, |_, settings, _| settings.captures_console = enabled).await?;
    registration::sync_script(&call.core, &id).await
}

async fn set_reloads_tabs(call: PortCall, ScriptOptionParams { id, enabled }: ScriptOptionParams) -> Result<()> {
    update_settings(&call.core, &id, |_, settings, _| settings.reloads_tabs = enabled).await
}

async fn reload_tabs(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    tabs::reload_tabs(&call.core, &id).await
}
