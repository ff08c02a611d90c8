//! Tab tools. Reading the script's own page needs no permission; every other operation requires the user's permission.

use super::{LOAD_TIMEOUT_MS, OpenTabOptions, ScriptWorld, TabPage};
use crate::{
    agent::ToolOutput,
    document::{self, DocumentSource},
    domain::{
        Error, Result,
        address::{get_host_and_port, parse_web_url},
    },
    features::{
        permissions::{self, PermissionRequest, PermissionTarget},
        tabs,
        tools::{ToolContext, ToolDefinition, ToolEffect, parse_arguments},
        web::fetch_tool::truncate_chars,
    },
    host::browser::{self, offscreen, page::PageAction, tabs::TabFilter},
};
use serde::Deserialize;
use serde_json::{Value, json};

const TAB_ID_PROPERTIES: &str = r#"{"tab_id":{"type":"integer"}}"#;

pub const TOOLS: &[ToolDefinition] = &[
    ToolDefinition {
        name: "get_tab_content",
        description: "Reads a tab as Markdown; by default the current page.",
        properties: r#"{"tab_id":{"type":"integer"},"selector":{"type":"string"},"max_length":{"type":"integer"}}"#,
        required: &[],
        is_listed: true,
        effect: ToolEffect::None,
        handler: |scope, request| Box::pin(read_tab_content(scope, request)),
    },
    ToolDefinition {
        name: "list_tabs",
        description: "Lists the open tabs. The patterns are regular expressions.",
        properties: r#"{"url_pattern":{"type":"string"},"title_pattern":{"type":"string"},"active":{"type":"boolean"},"window_id":{"type":"integer"},"audible":{"type":"boolean"}}"#,
        required: &[],
        is_listed: false,
        effect: ToolEffect::None,
        handler: |scope, request| Box::pin(list_tabs(scope, request)),
    },
    ToolDefinition {
        name: "open_tab",
        description: "Opens an address in a new tab, or in the one given.",
        properties: r#"{"url":{"type":"string"},"tab_id":{"type":"integer"},"active":{"type":"boolean"},"window_id":{"type":"integer"},"wait_until_loaded":{"type":"boolean"}}"#,
        required: &["url"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(open_tab(scope, request)),
    },
    ToolDefinition {
        name: "close_tab",
        description: "Closes a tab.",
        properties: TAB_ID_PROPERTIES,
        required: &["tab_id"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(close_tab(scope, request)),
    },
    ToolDefinition {
        name: "activate_tab",
        description: "Brings a tab and its window to the front.",
        properties: TAB_ID_PROPERTIES,
        required: &["tab_id"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(activate_tab(scope, request)),
    },
    ToolDefinition {
        name: "execute_script",
        description: "Runs the body of an async JavaScript function and gives what it returns: in a page (by default the current one), or in a sandbox with no DOM or network.",
        properties: r#"{"code":{"type":"string"},"target":{"enum":["page","sandbox"]},"tab_id":{"type":"integer"},"world":{"enum":["ISOLATED","MAIN"]}}"#,
        required: &["code", "target"],
        is_listed: false,
        effect: ToolEffect::Mutation,
        handler: |scope, request| Box::pin(execute_script(scope, request)),
    },
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct TabToolArguments {
    tab_id: Option<i64>,
    window_id: Option<i64>,
    selector: Option<String>,
    max_length: Option<usize>,
    url_pattern: String,
    title_pattern: String,
    active: Option<bool>,
    audible: Option<bool>,
    url: String,
    wait_until_loaded: Option<bool>,
    code: String,
    target: String,
    world: ScriptWorld,
}

#[derive(Deserialize)]
struct PageHtml {
    title: String,
    html: String,
    #[serde(rename = "truncated")]
    is_truncated: bool,
}

async fn find_page(scope: &ToolContext, tab_id: Option<i64>) -> Result<TabPage> {
    TabPage::find(&scope.core, &scope.caller, tab_id).await
}

async fn find_authorized_page(scope: &ToolContext, tool: &str, tab_id: Option<i64>) -> Result<TabPage> {
    let page = find_page(scope, tab_id).await?;
    require_page_permission(scope, tool, &page, page.url.as_str()).await?;
    Ok(page)
}

/// The denial error has only the tab id, so that the model does not learn the URL of a tab that it may not read.
async fn require_page_permission(scope: &ToolContext, tool: &str, page: &TabPage, target: &str) -> Result<()> {
    let ToolContext { core, caller, .. } = scope;
    let request = PermissionRequest { tool, site: page.get_site(), target: PermissionTarget::from_text(target) };
    if permissions::request_permission(core, caller, request, None, Box::pin(page.has_same_origin(core, caller)))
        .await?
    {
        return Ok(());
    }
    Err(Error::denied(format!("The user did not allow {tool} on tab {}.", page.tab.id)))
}

async fn read_tab_content(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let TabToolArguments { tab_id, selector, max_length, .. } = parse_arguments(request)?;
    let page = find_page(scope, tab_id).await?;
    if !page.is_caller_page {
        require_page_permission(scope, "get_tab_content", &page, page.url.as_str()).await?;
    }
    let action = PageAction::Read { selector: selector.as_deref(), remove_tags: &[], max_length: None };
    let page_html: PageHtml = page.run_action(&scope.core, ScriptWorld::Isolated, action).await?;
    let source = DocumentSource {
        bytes: page_html.html.as_bytes(),
        mime_type: "text/html; charset=utf-8",
        name_or_url: page.url.as_str(),
    };
    let (content, is_markdown_truncated) =
        truncate_chars(document::extract_markdown(&scope.core.host, source).await?.markdown, max_length);
    let (url, is_truncated) = (page.url.as_str(), is_markdown_truncated || page_html.is_truncated);
    Ok(json!({ "tab_id": page.tab.id, "url": url, "title": page_html.title, "truncated": is_truncated, "used_selector": selector, "content": content }).into())
}

async fn list_tabs(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let filter: TabToolArguments = parse_arguments(request)?;
    // The model supplies the patterns, so they run on a linear-time regex engine.
    let compile_pattern = |source: &str| {
        regex_lite::Regex::new(&format!("(?i){source}")).map_err(|error| Error::invalid(error.to_string()))
    };
    let (url_regex, title_regex) = (compile_pattern(&filter.url_pattern)?, compile_pattern(&filter.title_pattern)?);
    scope.require_permission("list_tabs", "*", PermissionTarget::ALL_TABS).await?;
    let mut tabs = tabs::query_tabs(&scope.core, &scope.caller, TabFilter::default()).await?;
    tabs.retain(|tab| {
        url_regex.is_match(&tab.url)
            && title_regex.is_match(&tab.title)
            && filter.active.is_none_or(|active| active == tab.active)
            && filter.audible.is_none_or(|audible| audible == tab.audible)
            && filter.window_id.is_none_or(|window| window == tab.window_id)
    });
    let describe_tab = |tab: &tabs::TabInfo| json!({ "id": tab.id, "url": tab.url, "title": tab.title, "active": tab.active, "window_id": tab.window_id });
    Ok(tabs.iter().map(describe_tab).collect::<Value>().into())
}

async fn open_tab(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let TabToolArguments { url, tab_id, window_id, active, wait_until_loaded, .. } = parse_arguments(request)?;
    let url = parse_web_url(&url)?;
    let (site, target) = (get_host_and_port(&url), PermissionTarget::from_text(url.as_str()));
    if tab_id.is_some() {
        let replaced_page = find_page(scope, tab_id).await?;
        if replaced_page.get_site() != site {
            require_page_permission(scope, "close_tab", &replaced_page, replaced_page.url.as_str()).await?;
        }
        scope
            .require_permission_if_unchanged(
                "open_tab",
                site,
                target,
                replaced_page.has_same_origin(&scope.core, &scope.caller),
            )
            .await?;
    } else {
        scope.require_permission("open_tab", site, target).await?;
    }
    let load_timeout_ms = (wait_until_loaded != Some(false)).then_some(LOAD_TIMEOUT_MS);
    let options =
        OpenTabOptions { url: &url, tab_id, window_id, is_active: Some(active.unwrap_or(true)), load_timeout_ms };
    // The final URL and the title are omitted, since reading them requires the permission for `get_tab_content`.
    Ok(json!({ "tab_id": tabs::open_tab(&scope.core, &scope.caller, options).await?.id, "url": url.as_str() }).into())
}

async fn close_tab(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let page = find_authorized_page(scope, "close_tab", parse_arguments::<TabToolArguments>(request)?.tab_id).await?;
    browser::tabs::remove_tab(&scope.core.host, page.tab.id).await?;
    Ok(json!({ "success": true }).into())
}

async fn activate_tab(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let page =
        find_authorized_page(scope, "activate_tab", parse_arguments::<TabToolArguments>(request)?.tab_id).await?;
    tabs::activate_tab(&scope.core, page.tab.id).await?;
    browser::windows::focus_window(&scope.core.host, page.tab.window_id).await?;
    Ok(json!({ "success": true }).into())
}

async fn execute_script(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let TabToolArguments { code, target, tab_id, world, .. } = parse_arguments(request)?;
    let result = if target == "sandbox" {
        scope.require_permission("execute_script", "sandbox", PermissionTarget::from_text(&code)).await?;
        offscreen::run_in_sandbox(&scope.core.host, &code).await?
    } else {
        let page = find_page(scope, tab_id).await?;
        require_page_permission(scope, "execute_script", &page, &format!("{}\n\n{code}", page.url)).await?;
        page.execute_script(&scope.core, world, &code).await?
    };
    Ok(json!({ "result": result }).into())
}
