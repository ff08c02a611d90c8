//! An MCP server's settings, their validation, and the redacted view that callers get.

use super::oauth::SignInStatus;
use crate::{
    domain::{
        Error, IntoMap, Millis, Result,
        address::{get_host_and_port, parse_web_url},
        secrets, text,
    },
    host::Host,
    provider::{parse_api_key, validate_headers},
    worker::Caller,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{collections::BTreeMap, rc::Rc};
use url::Url;

const MAX_ID_CHARS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct McpServer {
    /// Derived from `name`, because it is part of each tool's name.
    pub id: String,
    /// Random, and regenerated when `url` changes. Empty in a record that was stored without one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) instance_id: String,
    pub name: String,
    /// May contain a secret in its query or path.
    pub url: String,
    /// A secret.
    pub api_key: String,
    /// The values are secrets.
    pub headers: BTreeMap<String, String>,
    #[serde(rename = "enabled")]
    pub is_enabled: bool,
    /// The id of the caller that supplied the URL and all credentials. `None` if several callers did.
    #[serde(rename = "author")]
    pub author_id: Option<String>,
    pub tools: Vec<ServerTool>,
    /// Why the last attempt to list the tools failed.
    pub error: Option<String>,
    #[serde(rename = "createtime")]
    pub created_at: Millis,
    #[serde(rename = "updatetime")]
    pub updated_at: Millis,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "McpTool"))]
#[serde(rename_all = "camelCase")]
pub struct ServerTool {
    pub server_id: String,
    pub name: String,
    /// The tool name that is declared to the model.
    pub agent_name: String,
    pub description: String,
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "Record<string, unknown>"))]
    pub input_schema: Value,
}

/// A partial update. An omitted field, or a header with a blank value, retains its stored value.
#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "McpServerChange", optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ServerPatch {
    name: Option<String>,
    url: Option<String>,
    api_key: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    #[serde(rename = "enabled")]
    is_enabled: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "McpServer", optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ServerView {
    id: String,
    name: String,
    pub url: String,
    #[serde(rename = "enabled")]
    is_enabled: bool,
    has_api_key: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sign_in: Option<SignInStatus>,
    header_names: Vec<String>,
    tool_names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(rename = "createtime")]
    created_at: Millis,
    #[serde(rename = "updatetime")]
    updated_at: Millis,
}

impl McpServer {
    pub(super) fn new(author: &Caller, host: &Host) -> Self {
        let (author, instance_id, now) = (Some(author.id.clone()), host.generate_random_id(), host.now());
        Self { is_enabled: true, author_id: author, instance_id, created_at: now, updated_at: now, ..Self::default() }
    }

    /// The key that permissions are bound to. Unlike `id`, it is never reused for another server or URL.
    pub(super) fn get_identity(&self) -> String {
        format!("mcp:{}:{}:{}", self.id, self.created_at, self.instance_id)
    }

    /// Host and port.
    pub fn get_site(&self) -> String {
        Url::parse(&self.url).map(|url| get_host_and_port(&url).into()).unwrap_or_default()
    }

    /// Whether the settings supply the `Authorization` header, which rules out OAuth.
    pub(super) fn has_static_authorization(&self) -> bool {
        !self.api_key.is_empty()
            || self.headers.iter().any(|(name, value)| name.eq_ignore_ascii_case("authorization") && !value.is_empty())
    }

    pub fn is_owned_by(&self, caller: &Caller) -> bool {
        caller.is_extension_page || self.author_id.as_ref() == Some(&caller.id)
    }

    pub fn to_view(&self, caller: &Caller) -> ServerView {
        let redact_url = || secrets::omit_url_tokens(self.url.split(['?', '#']).next().unwrap_or_default(), "");
        ServerView {
            id: self.id.clone(),
            name: self.name.clone(),
            url: if self.is_owned_by(caller) { self.url.clone() } else { redact_url() },
            is_enabled: self.is_enabled,
            has_api_key: !self.api_key.is_empty(),
            sign_in: None,
            header_names: self.headers.keys().cloned().collect(),
            tool_names: self.tools.iter().map(|tool| tool.name.clone()).collect(),
            error: self.error.clone(),
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }

    pub(super) fn apply_edit(&self, caller: &Caller, mut patch: ServerPatch, now: Millis) -> Result<Self> {
        // A script that spreads a `ServerView` into its patch sends back the redacted URL, which must be ignored.
        patch.url = patch.url.filter(|url| *url != self.to_view(caller).url);
        let mut edited = Self { updated_at: now, ..self.clone() }.apply_patch(patch)?;
        if !edited.has_same_connection(self) {
            edited.author_id = edited.author_id.filter(|author| *author == caller.id);
        }
        Ok(edited)
    }

    pub(super) fn apply_patch(mut self, patch: ServerPatch) -> Result<Self> {
        self.name = text::truncate_with_ellipsis(patch.name.as_ref().unwrap_or(&self.name).trim(), 100);
        if self.name.is_empty() {
            return Err(Error::invalid_field("name", "Give the server a name."));
        }
        let url = validate_url(patch.url.as_ref().unwrap_or(&self.url))?;
        // Credentials are cleared when the origin changes, so that they are never sent to another server.
        if Url::parse(&self.url).is_ok_and(|previous_url| previous_url.origin() != url.origin()) {
            (self.api_key, self.headers) = Default::default();
        }
        self.url = url.into();
        if let Some(key) = patch.api_key {
            self.api_key = parse_api_key(key.trim())?;
        }
        if let Some(headers) = patch.headers {
            let find_stored_header =
                |name: &str| self.headers.iter().find(|(stored_name, _)| stored_name.eq_ignore_ascii_case(name));
            let fill_blank_value = |(name, value): (String, String)| {
                let value = if value.is_empty() { find_stored_header(&name)?.1.clone() } else { value };
                Some((name, value))
            };
            self.headers = validate_headers(&headers)?.into_iter().filter_map(fill_blank_value).into_map();
        }
        self.is_enabled = patch.is_enabled.unwrap_or(self.is_enabled);
        Ok(self)
    }

    pub(super) fn has_same_connection(&self, other: &Self) -> bool {
        (&self.url, &self.api_key, &self.headers) == (&other.url, &other.api_key, &other.headers)
    }

    pub(super) fn is_duplicate_of(&self, other: &Self) -> bool {
        self.has_same_connection(other) && (&self.name, &self.author_id) == (&other.name, &other.author_id)
    }

    pub(super) fn generate_unique_id(&self, servers: &[Rc<Self>]) -> String {
        let slug = text::join_ascii_words(&self.name, "-").to_ascii_lowercase();
        let slug =
            if slug.is_empty() { "server" } else { text::truncate_to_bytes(&slug, MAX_ID_CHARS).trim_end_matches('-') };
        text::find_unique_name(slug, |id| servers.iter().all(|server| server.id != id))
    }

    pub(super) fn create_error(&self, reason: &str) -> Error {
        Error::api(format!("The MCP server \"{}\" {reason}", self.name))
    }
}

fn validate_url(url: &str) -> Result<Url> {
    let reject_url = |reason| Err(Error::invalid_field("url", reason));
    match parse_web_url(url) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            reject_url("Browsers reject a user name or password in a URL. Use an Authorization header instead.")
        }
        Ok(url) => Ok(url),
        Err(_) => reject_url("Give the server's Streamable HTTP address, such as https://example.com/mcp."),
    }
}
