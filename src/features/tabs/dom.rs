//! `CAT.agent.dom`. It needs no permission on the URLs that the script matches, and prompts the user for others.

use super::{
    LOAD_TIMEOUT_MS, OpenTabOptions, POLL_INTERVAL_MS, ScriptWorld, TabInfo, TabPage, get_tab, open_tab, parse_web_url,
    query_tabs, wait_for_load,
};
use crate::{
    domain::{ErrorCode, Millis, Result, address::get_host_and_port},
    features::{
        files::FileContent,
        permissions::{self, PermissionRequest, PermissionTarget},
    },
    host::browser::{
        page::{CaptureArea, MonitorStep, PageAction},
        tabs::{self, TabFilter, TabStatus},
    },
    worker::PortCall,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::HashSet;
use url::Url;

const PERMISSION_NAME: &str = "CAT.agent.dom";
/// How long to wait after a click for a navigation to start.
const POST_CLICK_DELAY_MS: Millis = 300;

/// The union of the options of all methods. Each method reads only its documented ones.
#[derive(Default, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct DomOptions {
    tab_id: Option<i64>,
    selector: Option<String>,
    #[serde(rename = "timeout")]
    timeout_ms: Option<Millis>,
    wait_until: Option<bool>,
    max_length: Option<usize>,
    remove_tags: Option<Vec<String>>,
    quality: Option<u8>,
    full_page: Option<bool>,
    save_to: Option<String>,
    trusted: Option<bool>,
    world: Option<ScriptWorld>,
    #[serde(rename = "all")]
    include_all_tabs: Option<bool>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct DomRequest {
    action: DomAction,
    options: DomOptions,
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
enum DomAction {
    ListTabs,
    Navigate(String),
    ReadPage,
    Screenshot,
    Click(String),
    Fill(String, String),
    Scroll(String),
    WaitFor(String),
    ExecuteScript(String),
    StartMonitor,
    PeekMonitor,
    StopMonitor,
}

pub async fn handle_dom_request(call: PortCall, request: DomRequest) -> Result<Value> {
    call.abort_signal.run_until_aborted(dispatch_action(&call, request)).await?
}

async fn dispatch_action(call: &PortCall, DomRequest { action, options }: DomRequest) -> Result<Value> {
    let (core, isolated_world) = (&call.core, ScriptWorld::Isolated);
    let is_trusted = options.trusted == Some(true);
    let get_page = || find_authorized_page(call, options.tab_id, &action);
    match &action {
        DomAction::ListTabs => list_tabs(call, options.include_all_tabs == Some(true)).await,
        DomAction::Navigate(url) => navigate_tab(call, &parse_web_url(url)?, &options, &action).await,
        DomAction::ReadPage => {
            let DomOptions { selector, remove_tags, max_length, .. } = &options;
            let remove_tags = remove_tags.as_deref().unwrap_or_default();
            let read_action = PageAction::Read { selector: selector.as_deref(), remove_tags, max_length: *max_length };
            get_page().await?.run_action(core, isolated_world, read_action).await
        }
        DomAction::Screenshot => {
            // A screenshot captures the whole tab, so a script in a frame needs permission for the top-level page.
            let tab_id = TabPage::find(core, &call.caller, options.tab_id).await?.tab.id;
            take_screenshot(call, &find_authorized_page(call, Some(tab_id), &action).await?, &options).await
        }
        DomAction::Click(selector) => {
            click_element(call, &get_page().await?, PageAction::Click { selector, trusted: is_trusted }).await
        }
        DomAction::Fill(selector, value) => {
            let fill_action = PageAction::Fill { selector, value, trusted: is_trusted };
            get_page().await?.run_action(core, isolated_world, fill_action).await
        }
        DomAction::Scroll(direction) => {
            let scroll_action = PageAction::Scroll { direction, selector: options.selector.as_deref() };
            get_page().await?.run_action(core, isolated_world, scroll_action).await
        }
        DomAction::WaitFor(selector) => {
            wait_for_element(call, &get_page().await?, selector, options.timeout_ms.unwrap_or(10_000)).await
        }
        DomAction::ExecuteScript(code) => {
            get_page().await?.execute_script(core, options.world.unwrap_or_default(), code).await
        }
        DomAction::StartMonitor => run_monitor_step(call, &get_page().await?, MonitorStep::Start).await,
        DomAction::PeekMonitor => run_monitor_step(call, &get_page().await?, MonitorStep::Peek).await,
        DomAction::StopMonitor => run_monitor_step(call, &get_page().await?, MonitorStep::Stop).await,
    }
}

/// The page can read `monitor_key`, so each origin gets a different one.
async fn run_monitor_step(call: &PortCall, page: &TabPage, step: MonitorStep) -> Result<Value> {
    let origin = page.url.origin().ascii_serialization();
    let monitor_key =
        call.caller.script.as_ref().map_or("margay".into(), |script| script.derive_token("monitor", &origin));
    page.run_action(&call.core, ScriptWorld::Main, PageAction::Monitor { step, monitor_id: &monitor_key }).await
}

/// Returns a predicate for whether the caller's URL rules match a URL.
fn create_url_matcher(call: &PortCall) -> impl Fn(&str) -> bool {
    let url_rules = call.caller.script.as_ref().map(|script| script.metadata.rules.compile());
    move |url| url_rules.as_ref().is_none_or(|url_rules| url_rules.matches_url(url, &*call.core.host.matchers))
}

/// `affected_page` is the page that `action` reads, changes or replaces. Its tab must not navigate during the prompt.
async fn authorize_url(call: &PortCall, url: &Url, action: &DomAction, affected_page: Option<&TabPage>) -> Result<()> {
    if create_url_matcher(call)(url.as_str()) {
        return Ok(());
    }
    let target = format!("{url}\n{:#}", json!(action));
    let PortCall { core, caller, .. } = call;
    let request = PermissionRequest {
        tool: PERMISSION_NAME,
        site: get_host_and_port(url),
        target: PermissionTarget::from_text(&target),
    };
    match affected_page {
        Some(page) => {
            let precondition = Box::pin(page.has_same_origin(core, caller));
            permissions::require_permission_if_unchanged(core, caller, request, None, precondition).await
        }
        None => permissions::require_permission(core, caller, request).await,
    }
}

async fn find_authorized_page(call: &PortCall, tab_id: Option<i64>, action: &DomAction) -> Result<TabPage> {
    let page = TabPage::find(&call.core, &call.caller, tab_id).await?;
    // A single-page application may have navigated away from the matched path while the script still runs in it.
    if !page.is_caller_page {
        authorize_url(call, &page.url, action, Some(&page)).await?;
    }
    Ok(page)
}

async fn is_tab_accessible(call: &PortCall, tab: &TabInfo, is_matched: &dyn Fn(&str) -> bool) -> Result<bool> {
    let Ok(url) = parse_web_url(&tab.url) else { return Ok(false) };
    Ok(is_matched(&tab.url)
        || permissions::get_stored_decision(&call.core, &call.caller, PERMISSION_NAME, get_host_and_port(&url)).await?
            == Some(true))
}

async fn list_tabs(call: &PortCall, include_all_tabs: bool) -> Result<Value> {
    if include_all_tabs {
        let request = PermissionRequest { tool: "list_tabs", site: "*", target: PermissionTarget::ALL_TABS };
        permissions::require_permission(&call.core, &call.caller, request).await?;
    }
    let (mut accessible_tabs, is_matched) = (Vec::new(), create_url_matcher(call));
    for tab in query_tabs(&call.core, &call.caller, TabFilter::default()).await? {
        if include_all_tabs || is_tab_accessible(call, &tab, &is_matched).await? {
            let TabInfo { id, url, title, active, window_id, discarded, .. } = tab;
            accessible_tabs.push(json!({ "tabId": id, "url": url, "title": title, "active": active, "windowId": window_id, "discarded": discarded }));
        }
    }
    Ok(accessible_tabs.into())
}

async fn navigate_tab(call: &PortCall, url: &Url, options: &DomOptions, action: &DomAction) -> Result<Value> {
    let replaced_page =
        if options.tab_id.is_some() { Some(find_authorized_page(call, options.tab_id, action).await?) } else { None };
    authorize_url(call, url, action, replaced_page.as_ref()).await?;
    let load_timeout_ms = (options.wait_until != Some(false)).then(|| options.timeout_ms.unwrap_or(LOAD_TIMEOUT_MS));
    let tab = open_tab(
        &call.core,
        &call.caller,
        OpenTabOptions { url, tab_id: options.tab_id, window_id: None, is_active: None, load_timeout_ms },
    )
    .await?;
    // A redirect may have led to a site that the script has no permission to read.
    let is_readable = parse_web_url(&tab.url).is_ok_and(|final_url| final_url.origin() == url.origin())
        || is_tab_accessible(call, &tab, &create_url_matcher(call)).await?;
    let (url, title) = if is_readable { (tab.url, tab.title) } else { (url.to_string(), String::new()) };
    Ok(json!({ "tabId": tab.id, "url": url, "title": title }))
}

async fn take_screenshot(call: &PortCall, page: &TabPage, options: &DomOptions) -> Result<Value> {
    let area = CaptureArea { selector: options.selector.as_deref(), full_page: options.full_page == Some(true) };
    let data_url = page.take_screenshot(&call.core, &call.caller, area, options.quality.unwrap_or(80)).await?;
    let Some(path) = &options.save_to else { return Ok(json!({ "dataUrl": data_url })) };
    let (mime_type, bytes) = FileContent(data_url.clone()).decode(path)?;
    let file = call.core.get_file_store(&call.caller).write_file(path, &mime_type, &bytes).await?;
    Ok(json!({ "dataUrl": data_url, "path": file.path, "size": file.size }))
}

async fn click_element(call: &PortCall, page: &TabPage, action: PageAction<'_>) -> Result<Value> {
    let (core, caller, id) = (&call.core, &call.caller, page.tab.id);
    let list_child_tab_ids = async || {
        let tabs = tabs::list_tabs(&core.host, &TabFilter::default()).await?;
        Result::<HashSet<_>>::Ok(tabs.iter().filter(|tab| tab.opener_tab_id == Some(id)).map(|tab| tab.id).collect())
    };
    let initial_child_ids = list_child_tab_ids().await?;
    page.run_action::<Value>(core, ScriptWorld::Isolated, action).await?;
    core.host.runtime.sleep(POST_CLICK_DELAY_MS).await;
    let mut tab = get_tab(core, caller, id).await?;
    let is_loading = tab.status == TabStatus::Loading && page.tab.status != TabStatus::Loading;
    if is_loading {
        tab = wait_for_load(core, caller, id, LOAD_TIMEOUT_MS).await?;
    }
    let (has_navigated, has_new_tab) =
        (is_loading || tab.url != page.tab.url, !list_child_tab_ids().await?.is_subset(&initial_child_ids));
    let url = (page.url.as_str() == tab.url || is_tab_accessible(call, &tab, &create_url_matcher(call)).await?)
        .then_some(tab.url);
    Ok(json!({ "success": true, "navigated": has_navigated, "url": url, "newTab": has_new_tab }))
}

async fn wait_for_element(call: &PortCall, page: &TabPage, selector: &str, timeout_ms: Millis) -> Result<Value> {
    let deadline = call.core.host.now().saturating_add(timeout_ms);
    loop {
        match page.run_action(&call.core, ScriptWorld::Isolated, PageAction::Describe { selector }).await {
            Ok(element @ Value::Object(_)) => return Ok(json!({ "found": true, "element": element })),
            Err(error) if error.code == ErrorCode::InvalidArgument => return Err(error),
            // Other errors are retried, since the page may be navigating.
            _ if call.core.host.now() < deadline => call.core.host.runtime.sleep(POLL_INTERVAL_MS).await,
            _ => return Ok(json!({ "found": false })),
        }
    }
}
