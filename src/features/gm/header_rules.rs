//! Sets the headers that `fetch` forbids, through a `declarativeNetRequest` rule that exists for one request.

use crate::{
    domain::{Error, Result},
    host::{
        Host, HttpRequest,
        browser::network_rules::{
            self, HeaderChange, NO_TAB_ID, NetworkRule, ResourceType, RuleAction, RuleCondition, ids::REQUEST_HEADERS,
        },
    },
    worker::{Core, bind_state},
};
use std::cell::Cell;

/// The Fetch standard's forbidden names, and User-Agent, which Chromium drops.
const RESTRICTED_HEADERS: [&str; 19] = [
    "accept-charset",
    "accept-encoding",
    "access-control-request-headers",
    "access-control-request-method",
    "connection",
    "cookie",
    "cookie2",
    "date",
    "dnt",
    "expect",
    "host",
    "keep-alive",
    "origin",
    "referer",
    "te",
    "trailer",
    "upgrade",
    "user-agent",
    "via",
];

#[derive(Default)]
struct RuleCounter(Cell<u32>);

bind_state!(RuleCounter => header_rule_counter);

/// Removes the rule when dropped.
pub struct HeaderRule {
    host: Host,
    id: u32,
}

impl HeaderRule {
    /// Moves the restricted headers of `request` into a rule that matches the URL fragment `request_id`.
    pub async fn extract_restricted_headers(
        core: &Core,
        request: &mut HttpRequest,
        request_id: &str,
    ) -> Result<Option<Self>> {
        let is_restricted =
            |name: &str| RESTRICTED_HEADERS.contains(&name) || name.starts_with("sec-") || name.starts_with("proxy-");
        let has_origin = request.headers.iter().any(|(name, _)| name == "origin");
        let mut changes = Vec::new();
        for (name, value) in request.headers.extract_if(.., |(name, _)| is_restricted(name)) {
            if value.contains(['\r', '\n', '\0']) {
                return Err(Error::invalid(format!("The header \"{name}\" has a character that HTTP does not allow.")));
            }
            changes.push(create_header_change(&name, &value));
        }
        // Otherwise the browser would send the extension's origin.
        if !matches!(request.method.as_str(), "GET" | "HEAD") && !has_origin {
            changes.push(create_header_change("origin", ""));
        }
        if changes.is_empty() {
            return Ok(None);
        }
        let counter = core.get_state::<RuleCounter>();
        // Ids are reused, so rules left by a terminated worker do not accumulate.
        let id = REQUEST_HEADERS.start + counter.0.replace((counter.0.get() + 1) % REQUEST_HEADERS.len() as u32);
        let guard = Self { host: core.host.clone(), id };
        let condition = RuleCondition {
            url_filter: Some(format!("#{request_id}|")),
            resource_types: Some(&[ResourceType::XmlHttpRequest]),
            tab_ids: Some(vec![NO_TAB_ID]),
            ..RuleCondition::default()
        };
        // Its priority is above that of the rules for local models.
        let rule =
            NetworkRule { id, priority: 2, action: RuleAction::ModifyHeaders { request_headers: changes }, condition };
        network_rules::update_session_rules(&core.host, &[id], &[rule]).await?;
        Ok(Some(guard))
    }
}

impl Drop for HeaderRule {
    fn drop(&mut self) {
        network_rules::update_session_rules(&self.host, &[self.id], &[]).spawn();
    }
}

fn create_header_change(header: &str, value: &str) -> HeaderChange {
    match value {
        "" => HeaderChange::Remove { header: header.into() },
        _ => HeaderChange::Set { header: header.into(), value: value.into() },
    }
}
