//! Tab queries, navigation and script injection. Callers are responsible for permission checks.

pub mod dom;
mod page;
pub mod page_context;
mod screenshot;
pub mod tools;

pub use crate::host::browser::tabs::TabInfo;
pub use page::{ScriptWorld, TabPage};

use crate::{
    domain::{Error, Millis, Result, address::parse_web_url},
    host::{
        IgnoreFailure,
        browser::{
            tabs::{self, CreateProperties, TabFilter, TabStatus, UpdateProperties},
            windows,
        },
    },
    worker::{Caller, Core},
};

use url::Url;

pub const LOAD_TIMEOUT_MS: Millis = 30_000;
const POLL_INTERVAL_MS: Millis = 100;

/// Returns the web tabs that match `filter` and have the caller's private-browsing mode.
pub async fn query_tabs(core: &Core, caller: &Caller, filter: TabFilter) -> Result<Vec<TabInfo>> {
    let tabs = tabs::list_tabs(&core.host, &filter).await?;
    Ok(tabs.into_iter().filter(|tab| tab.incognito == caller.is_private() && parse_web_url(&tab.url).is_ok()).collect())
}

pub async fn get_tab(core: &Core, caller: &Caller, id: i64) -> Result<TabInfo> {
    let tab = tabs::get_tab(&core.host, id).await.ignore_failure("An unknown id is reported below.");
    let create_not_found_error = || Error::not_found(format!("There is no tab {id}. List the tabs to see their ids."));
    tab.filter(|tab| tab.incognito == caller.is_private()).ok_or_else(create_not_found_error)
}

pub struct OpenTabOptions<'a> {
    pub url: &'a Url,
    /// The tab to navigate. `None` opens a new tab.
    pub tab_id: Option<i64>,
    pub window_id: Option<i64>,
    pub is_active: Option<bool>,
    /// `None` returns without waiting for the page to load.
    pub load_timeout_ms: Option<Millis>,
}

pub async fn open_tab(core: &Core, caller: &Caller, options: OpenTabOptions<'_>) -> Result<TabInfo> {
    let (url, active) = (options.url.as_str(), options.is_active);
    let tab = if let Some(id) = options.tab_id {
        tabs::update_tab(&core.host, id, &UpdateProperties { url: Some(url), active }).await?
    } else if let window_id @ Some(_) = select_window(core, caller, options.window_id).await? {
        tabs::create_tab(&core.host, &CreateProperties { url, active, window_id, ..CreateProperties::default() })
            .await?
    } else {
        let window = windows::create_window(&core.host, url, caller.is_private()).await?;
        window.tabs.into_iter().next().ok_or_else(|| Error::api("The browser opened no tab."))?
    };
    match options.load_timeout_ms {
        Some(timeout_ms) => wait_for_load(core, caller, tab.id, timeout_ms).await,
        None => Ok(TabInfo { url: options.url.to_string(), title: String::new(), ..tab }),
    }
}

/// Selects a window explicitly, because the browser's default may have the other private-browsing mode.
async fn select_window(core: &Core, caller: &Caller, requested_id: Option<i64>) -> Result<Option<i64>> {
    let mut windows = windows::list_normal_windows(&core.host).await?;
    windows.retain(|window| window.incognito == caller.is_private());
    let caller_window_id = caller.sender.tab.as_ref().map(|tab| tab.window_id);
    // On a tie, `max_by_key` returns the last window.
    let best_window = windows
        .iter()
        .max_by_key(|window| (Some(window.id) == requested_id, Some(window.id) == caller_window_id, window.focused));
    Ok(best_window.map(|window| window.id))
}

/// Polled, because a listener for tab updates would wake the worker for every page that the user loads.
async fn wait_for_load(core: &Core, caller: &Caller, id: i64, timeout_ms: Millis) -> Result<TabInfo> {
    let poll_loop = async {
        loop {
            core.host.runtime.sleep(POLL_INTERVAL_MS).await;
            let tab = get_tab(core, caller, id).await?;
            if tab.status == TabStatus::Complete && tab.url != "about:blank" {
                return Ok(tab);
            }
        }
    };
    let create_timeout_error =
        || Err(Error::api(format!("Tab {id} had not finished loading after {} s.", timeout_ms / 1000)));
    core.host.with_timeout(timeout_ms, poll_loop).await.unwrap_or_else(create_timeout_error)
}

pub async fn activate_tab(core: &Core, id: i64) -> Result<()> {
    tabs::activate_tab(&core.host, id).await.map(drop)
}
