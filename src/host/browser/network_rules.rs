//! `chrome.declarativeNetRequest`.

use super::{BrowserCall, call::call_for_effect};
use crate::host::Host;
use serde::Serialize;
use serde_json::{Value, json};

/// The rule ids of each feature. An update replaces any rule of the same id, so the ranges must not overlap.
pub mod ids {
    use std::ops::Range;

    /// Dynamic rules that remove `Origin` from requests to local models and MCP servers.
    pub const ORIGIN_REMOVAL: Range<u32> = 1..200;
    /// The dynamic rule that redirects a `.user.js` URL to the install page.
    pub const INSTALL_REDIRECT: u32 = ORIGIN_REMOVAL.end;
    /// Session rules that exempt one tab from [`INSTALL_REDIRECT`].
    pub const INSTALL_BYPASS: Range<u32> = INSTALL_REDIRECT + 1..300;
    /// The session rule that redirects an OAuth response to the sign-in page.
    pub const SIGN_IN_REDIRECT: u32 = INSTALL_BYPASS.end;
    /// Extends [`ORIGIN_REMOVAL`] for MCP servers and their authorization servers.
    pub const MCP_ORIGIN_REMOVAL: Range<u32> = SIGN_IN_REDIRECT + 1..700;
    /// Session rules that set the restricted headers of one `GM_xmlhttpRequest`.
    pub const REQUEST_HEADERS: Range<u32> = 1_000..5_000;
    /// This id and all higher ones serve snapshots, in `extension/src/background/snapshots/redirect-rules.ts`.
    pub const FIRST_SNAPSHOT: u32 = 10_000;

    const _: () = assert!(MCP_ORIGIN_REMOVAL.end <= REQUEST_HEADERS.start && REQUEST_HEADERS.end <= FIRST_SNAPSHOT);
}

/// In [`RuleCondition::tab_ids`], matches the requests of the service worker.
pub const NO_TAB_ID: i64 = -1;

#[derive(Serialize)]
pub struct NetworkRule {
    pub id: u32,
    /// At least 1. Of two rules that match, the higher applies.
    pub priority: u32,
    pub action: RuleAction,
    pub condition: RuleCondition,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum RuleAction {
    Allow,
    Redirect { redirect: RedirectTarget },
    ModifyHeaders { request_headers: Vec<HeaderChange> },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RedirectTarget {
    /// The target URL, in which `\0` is the match of [`RuleCondition::regex_filter`].
    pub regex_substitution: String,
}

#[derive(Serialize)]
#[serde(tag = "operation", rename_all = "lowercase")]
pub enum HeaderChange {
    Set { header: String, value: String },
    Remove { header: String },
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleCondition {
    pub url_filter: Option<String>,
    pub regex_filter: Option<&'static str>,
    pub initiator_domains: Option<Vec<String>>,
    pub resource_types: Option<&'static [ResourceType]>,
    /// In lowercase.
    pub request_methods: Option<&'static [&'static str]>,
    /// Valid only in a session rule.
    pub tab_ids: Option<Vec<i64>>,
}

#[derive(Serialize)]
pub enum ResourceType {
    #[serde(rename = "main_frame")]
    MainFrame,
    #[serde(rename = "xmlhttprequest")]
    XmlHttpRequest,
}

/// Atomically removes and adds rules that persist across restarts. An id without a rule is ignored.
pub fn update_dynamic_rules(host: &Host, removed_ids: &[u32], added_rules: &[NetworkRule]) -> BrowserCall<()> {
    call_for_effect(host, "declarativeNetRequest.updateDynamicRules", create_update(removed_ids, added_rules))
}

/// Like [`update_dynamic_rules`], for rules that last until the browser closes.
pub fn update_session_rules(host: &Host, removed_ids: &[u32], added_rules: &[NetworkRule]) -> BrowserCall<()> {
    call_for_effect(host, "declarativeNetRequest.updateSessionRules", create_update(removed_ids, added_rules))
}

fn create_update(removed_ids: &[u32], added_rules: &[NetworkRule]) -> Value {
    json!([{ "removeRuleIds": removed_ids, "addRules": added_rules }])
}
