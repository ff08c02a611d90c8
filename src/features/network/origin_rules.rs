//! Rules that remove the `Origin` header from Margay's requests to Ollama and MCP servers, which reject an
//! extension origin.

use crate::{
    domain::Result,
    host::browser::network_rules::{
        self, HeaderChange, NetworkRule, RuleAction, RuleCondition,
        ids::{MCP_ORIGIN_REMOVAL, ORIGIN_REMOVAL},
    },
    worker::Core,
};
use std::collections::BTreeSet;

/// Each source has every second id of `ORIGIN_REMOVAL`, so that it replaces its rules without reading the other's settings.
#[derive(Clone, Copy)]
pub enum OriginSource {
    Models,
    McpServers,
}

pub async fn replace_rules(core: &Core, source: OriginSource, origins: BTreeSet<String>) -> Result<()> {
    let additional_ids = if matches!(source, OriginSource::McpServers) { MCP_ORIGIN_REMOVAL } else { 0..0 };
    let ids = ORIGIN_REMOVAL.skip(source as usize).step_by(2).chain(additional_ids);
    let extension_host = core.base_url.split('/').nth(2);
    let create_rule = |(id, origin)| NetworkRule {
        id,
        priority: 1,
        action: RuleAction::ModifyHeaders { request_headers: vec![HeaderChange::Remove { header: "origin".into() }] },
        condition: RuleCondition {
            url_filter: Some(format!("|{origin}/")),
            // A server relies on the `Origin` of a web page's request to reject that request.
            initiator_domains: Some(extension_host.into_iter().map(String::from).collect()),
            ..RuleCondition::default()
        },
    };
    let rules: Vec<_> = ids.clone().zip(origins).map(create_rule).collect();
    network_rules::update_dynamic_rules(&core.host, &Vec::from_iter(ids), &rules).await
}
