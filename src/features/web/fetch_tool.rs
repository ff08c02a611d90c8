use crate::{
    agent::ToolOutput,
    document::{self, DocumentSource},
    domain::{
        Error, Millis, Result,
        address::{get_host_and_port, parse_web_url},
        limits,
    },
    features::{
        network::redirects::{self, HopResult, MAX_REDIRECTS},
        permissions::PermissionTarget,
        tools::{ToolContext, ToolDefinition, ToolEffect, parse_arguments},
    },
    host::{HttpRequest, HttpResponse},
    provider::Media,
};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

const FETCH_TIMEOUT_MS: Millis = 30_000;

pub const TOOLS: &[ToolDefinition] = &[ToolDefinition {
    name: "web_fetch",
    description: "Fetches a web page or document as Markdown.",
    properties: r#"{"url":{"type":"string"},"max_length":{"type":"integer"}}"#,
    required: &["url"],
    is_listed: true,
    effect: ToolEffect::NetworkRequest,
    handler: |scope, request| Box::pin(fetch_page(scope, request)),
}];

#[derive(Deserialize)]
struct FetchArguments {
    url: String,
    max_length: Option<usize>,
}

async fn fetch_page(scope: &ToolContext, request: Value) -> Result<ToolOutput> {
    let FetchArguments { url, max_length } = parse_arguments(request)?;
    let (final_url, mut response) = fetch_with_redirects(scope, &url).await?;
    if !response.is_ok() {
        return Err(Error::api(format!("{} returned HTTP {}.", get_host_and_port(&final_url), response.status)));
    }
    let bytes = run_with_timeout(scope, response.read_body(limits::ATTACHMENT_SIZE)).await?;
    let mime_type = response.get_header("content-type").unwrap_or_default();
    let source = DocumentSource { bytes: &bytes, mime_type, name_or_url: final_url.as_str() };
    let page = match document::extract_markdown(&scope.core.host, source).await {
        Ok(page) => page,
        Err(error) => {
            let media_type = document::check_media_type(source).await.ok();
            let mime_type = media_type.filter(|media_type| media_type.starts_with("image/")).ok_or(error)?;
            let output =
                json!({ "url": url, "final_url": final_url.as_str(), "content_type": mime_type, "attached": true });
            let name = source.get_file_name();
            return Ok(ToolOutput { attachments: vec![Media { mime_type, name, bytes }], ..output.into() });
        }
    };
    let (content, is_truncated) = truncate_chars(page.markdown, max_length);
    let output = json!({
        "url": url, "final_url": final_url.as_str(), "content_type": mime_type, "title": page.title,
        "truncated": is_truncated, "content": content,
    });
    Ok(output.into())
}

async fn fetch_with_redirects(scope: &ToolContext, requested_url: &str) -> Result<(Url, HttpResponse)> {
    let mut url = parse_web_url(requested_url)?;
    let mut approved_site = None;
    for _ in 0..=MAX_REDIRECTS {
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid("A URL with a user name or a password cannot be fetched."));
        }
        // A one-time permission also covers redirects within the same site.
        if !is_host_declared(scope, &url) && approved_site.as_deref() != Some(get_host_and_port(&url)) {
            scope
                .require_permission("web_fetch", get_host_and_port(&url), PermissionTarget::from_text(url.as_str()))
                .await?;
            approved_site = Some(get_host_and_port(&url).to_owned());
        }
        match run_with_timeout(scope, redirects::send_hop(&scope.core, &url, HttpRequest::get(""))).await? {
            HopResult::Final(response) => return Ok((url, response)),
            HopResult::Redirected(target) => url = parse_web_url(target.as_str())?,
        }
    }
    Err(Error::api("The URL redirects too many times."))
}

fn is_host_declared(scope: &ToolContext, url: &Url) -> bool {
    let script = scope.caller.script.as_ref();
    script.is_some_and(|script| script.metadata.connects.declares_host(url.host_str().unwrap_or_default()))
}

async fn run_with_timeout<T>(scope: &ToolContext, operation: impl Future<Output = Result<T>>) -> Result<T> {
    let result = scope.core.host.with_timeout(FETCH_TIMEOUT_MS, operation).await;
    result.unwrap_or_else(|| Err(Error::api("The request timed out after 30 s.")))
}

/// Truncates `text` to `max_chars` characters, and returns whether any were removed.
pub(crate) fn truncate_chars(mut text: String, max_chars: Option<usize>) -> (String, bool) {
    let end = max_chars.and_then(|max_chars| text.char_indices().nth(max_chars)).map(|(end, _)| end);
    text.truncate(end.unwrap_or(text.len()));
    (text, end.is_some())
}
