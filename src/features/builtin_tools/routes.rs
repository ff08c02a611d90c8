//! Routes for `CAT.agent.dom` and for the settings of the built-in tools.

use crate::{
    domain::Result,
    features::{
        builtin_tools,
        tabs::dom,
        web::search::{self, SEARCH_SETTINGS, SearchSettings, WebSearchResult},
    },
    worker::{
        ChangeTopic, PortCall,
        route::{
            EmptyParams,
            RouteAccess::{ExtensionPage, Grant},
            routes,
        },
    },
};
use serde::Serialize;

routes! {
    "dom.run": Grant("CAT.agent.dom") => dom::handle_dom_request,
    "tools.names": ExtensionPage => list_tool_names,
    "search.settings": ExtensionPage => get_search_settings,
    "search.save": ExtensionPage => save_search_settings,
    "search.test": ExtensionPage => test_search_settings,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct SearchSettingsView {
    /// `api_key` is always empty.
    settings: SearchSettings,
    has_key: bool,
}

async fn list_tool_names(_: PortCall, _: EmptyParams) -> Result<Vec<&'static str>> {
    Ok(builtin_tools::list_tool_names().collect())
}

async fn get_search_settings(call: PortCall, _: EmptyParams) -> Result<SearchSettingsView> {
    let mut settings = SearchSettings::clone(&*call.core.store.get_setting(SEARCH_SETTINGS).await?);
    let has_key = !std::mem::take(&mut settings.api_key).is_empty();
    Ok(SearchSettingsView { settings, has_key })
}

async fn save_search_settings(call: PortCall, draft: SearchSettings) -> Result<()> {
    let replace_settings = |stored: &mut SearchSettings| {
        *stored = draft.resolve_draft(stored)?;
        Ok(())
    };
    call.core.store.update_setting(SEARCH_SETTINGS, replace_settings).await?;
    call.core.publish_change(ChangeTopic::Search);
    Ok(())
}

async fn test_search_settings(call: PortCall, draft: SearchSettings) -> Result<Vec<WebSearchResult>> {
    let settings = draft.resolve_draft(&*call.core.store.get_setting(SEARCH_SETTINGS).await?)?;
    search::search_web(&call.core, &settings, "margay", 3).await
}
