//! `GM_xmlhttpRequest`. Redirects are followed manually, so that each host is authorized before it is contacted.

use super::{cookies, header_rules::HeaderRule, parse_web_url, require_host_permission};
use crate::{
    domain::{Error, Millis, Result, limits},
    features::network::redirects::{self, MAX_REDIRECTS},
    host::{HttpRequest, HttpResponse, IgnoreFailure},
    worker::{PortBlob, PortCall},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::TryStreamExt;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

/// Well below the port's message size limit, and small enough for regular progress events.
const CHUNK_BYTES: usize = 2 << 20;
const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "proxy-authorization", "cookie", "host"];
const BODY_HEADERS: [&str; 4] = ["content-type", "content-encoding", "content-language", "content-location"];

#[derive(Default, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ScriptRequest"))]
#[serde(rename_all = "camelCase", default)]
pub struct RequestDetails {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<RequestBody>,
    /// The content of a `blob:` URL, or of a `body` that has no text.
    #[cfg_attr(not(target_arch = "wasm32"), ts(skip))]
    pub blob: Option<PortBlob>,
    /// Sent with the browser's cookies, replacing any with the same name.
    pub cookie: String,
    pub user: String,
    pub password: String,
    pub anonymous: bool,
    pub nocache: bool,
    /// The script reads each chunk as it arrives, so none may be a blob.
    pub is_streamed: bool,
    pub redirect: RedirectPolicy,
    /// 0 disables the timeout.
    pub timeout: Millis,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ScriptRequestBody"))]
#[serde(rename_all = "camelCase")]
pub struct RequestBody {
    text: Option<String>,
    /// Used unless the headers include `Content-Type`.
    mime_type: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum RedirectPolicy {
    #[default]
    Follow,
    Error,
    Manual,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ScriptResponseHead"))]
#[serde(rename_all = "camelCase")]
pub struct ResponseHead {
    status: u16,
    status_text: String,
    final_url: String,
    headers: String,
    mime_type: String,
    total: u64,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum TransferResult {
    Load,
    Timeout,
}

/// Sends the response to the caller: a [`ResponseHead`], then binary events.
pub async fn stream_response(call: &PortCall, details: RequestDetails) -> Result<TransferResult> {
    let timeout = details.timeout;
    let emit_chunk = if details.is_streamed { PortCall::emit_bytes } else { PortCall::emit_binary };
    // The timeout starts after any permission prompt.
    let source = call.abort_signal.run_until_aborted(ResponseSource::resolve(call, details)).await??;
    let transfer = async {
        let mut response = source.open(call).await?;
        call.emit_event(&build_response_head(&response));
        while let Some(bytes) = response.body.try_next().await? {
            for chunk in bytes.chunks(CHUNK_BYTES) {
                emit_chunk(call, chunk);
            }
        }
        Ok(())
    };
    call.abort_signal.run_until_aborted(run_with_timeout(call, timeout, transfer)).await?
}

/// A `timeout` of 0 disables the timeout.
pub(super) async fn run_with_timeout(
    call: &PortCall,
    timeout: Millis,
    transfer: impl Future<Output = Result<()>>,
) -> Result<TransferResult> {
    let result = if timeout == 0 { Some(transfer.await) } else { call.core.host.with_timeout(timeout, transfer).await };
    result.map_or(Ok(TransferResult::Timeout), |result| result.map(|()| TransferResult::Load))
}

fn build_response_head(response: &HttpResponse) -> ResponseHead {
    let lines: Vec<_> = response.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    ResponseHead {
        status: response.status,
        status_text: response.status_text.clone(),
        final_url: response.url.clone(),
        headers: lines.join("\r\n"),
        mime_type: response.get_header("content-type").unwrap_or_default().into(),
        total: get_body_size(response),
    }
}

/// Returns 0 if the size is unknown, as for a compressed body, whose `Content-Length` is not its decoded size.
pub(super) fn get_body_size(response: &HttpResponse) -> u64 {
    let length = response.get_header("content-length").filter(|_| response.get_header("content-encoding").is_none());
    length.and_then(|length| length.parse().ok()).unwrap_or(0)
}

/// The source of a response. Only `Network` requires a host permission.
pub(super) enum ResponseSource {
    Network(Box<PendingRequest>),
    DataUrl(String),
    Blob { url: String, blob: PortBlob },
}

impl ResponseSource {
    pub async fn resolve(call: &PortCall, mut details: RequestDetails) -> Result<Self> {
        if details.url.starts_with("data:") {
            return Ok(Self::DataUrl(details.url));
        }
        match details.blob.take_if(|_| details.url.starts_with("blob:")) {
            Some(blob) => Ok(Self::Blob { url: details.url, blob }),
            None => Ok(Self::Network(Box::new(PendingRequest::from_details(call, details).await?))),
        }
    }

    pub async fn open(self, call: &PortCall) -> Result<HttpResponse> {
        match self {
            Self::Network(request) => request.follow_redirects(call).await,
            Self::DataUrl(url) => {
                let response = call.core.host.http.send(HttpRequest::get(url)).await;
                response.map_err(|_| Error::invalid("The data URL is malformed."))
            }
            Self::Blob { url, blob: PortBlob { size, mime_type, body } } => {
                let headers = vec![("content-length".into(), size.to_string()), ("content-type".into(), mime_type)];
                Ok(HttpResponse { status: 200, status_text: "OK".into(), url, headers, body })
            }
        }
    }
}

/// The next request to send. Its host has been authorized.
pub(super) struct PendingRequest {
    url: Url,
    /// Header names are in lower case.
    request: HttpRequest,
    cookie: String,
    redirect_policy: RedirectPolicy,
}

impl PendingRequest {
    async fn from_details(call: &PortCall, details: RequestDetails) -> Result<Self> {
        let mut url = parse_web_url(&details.url)?;
        let method = if details.method.is_empty() { "GET".into() } else { details.method.to_ascii_uppercase() };
        let mut request = HttpRequest {
            method,
            sends_cookies: !details.anonymous,
            allows_cache: !details.nocache,
            ..HttpRequest::default()
        };
        let percent_decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (user, password) = match details.user.as_str() {
            "" => (percent_decode(url.username()), percent_decode(url.password().unwrap_or_default())),
            _ => (details.user, details.password),
        };
        if !user.is_empty() {
            let credentials = BASE64_STANDARD.encode(format!("{user}:{password}"));
            request = request.with_header("authorization", format!("Basic {credentials}"));
        }
        if let Some(body) = details.body.filter(|_| !matches!(request.method.as_str(), "GET" | "HEAD")) {
            if !body.mime_type.is_empty() {
                request = request.with_header("content-type", body.mime_type);
            }
            let bytes = match details.blob {
                Some(blob) => blob.read_all(limits::REQUEST_BODY_SIZE).await?,
                None => body.text.unwrap_or_default().into_bytes(),
            };
            limits::REQUEST_BODY_SIZE.check(bytes.len())?;
            request.body = Some(bytes);
        }
        for (name, value) in details.headers {
            request = request.with_header(&name.trim().to_ascii_lowercase(), value);
        }
        authorize_url(call, &mut url).await?;
        Ok(Self { url, request, cookie: details.cookie, redirect_policy: details.redirect })
    }

    async fn follow_redirects(mut self, call: &PortCall) -> Result<HttpResponse> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(call).await?;
            let is_followed = response.is_redirect() && self.redirect_policy != RedirectPolicy::Manual;
            let Some(location) = response.get_header("location").filter(|_| is_followed) else { return Ok(response) };
            if self.redirect_policy == RedirectPolicy::Error {
                return Err(Error::api("The server redirected the request, and \"redirect\" is \"error\"."));
            }
            let mut target = parse_web_url(self.url.join(location).as_ref().map_or(location, Url::as_str))?;
            authorize_url(call, &mut target).await?;
            self.apply_redirect(response.status, target);
        }
        Err(Error::api(format!("The server redirected the request more than {MAX_REDIRECTS} times.")))
    }

    /// Updates the method, body and headers for a redirect to `target`, as the Fetch standard specifies.
    fn apply_redirect(&mut self, status: u16, target: Url) {
        let request = &mut self.request;
        let becomes_get = match status {
            301 | 302 => request.method == "POST",
            303 => request.method != "HEAD",
            _ => false,
        };
        if becomes_get {
            (request.method, request.body) = ("GET".into(), None);
            request.headers.retain(|(name, _)| !BODY_HEADERS.contains(&name.as_str()));
        }
        if target.origin() != self.url.origin() {
            request.headers.retain(|(name, _)| !CREDENTIAL_HEADERS.contains(&name.as_str()));
            self.cookie.clear();
        }
        self.url = target;
    }

    async fn send(&self, call: &PortCall) -> Result<HttpResponse> {
        let mut request = self.request.clone();
        // The worker uses the cookies and cache of normal windows, which private windows and containers must not
        // access.
        let is_isolated = call.caller.is_private() || call.caller.get_container_id().is_some();
        let uses_isolated_cookies = is_isolated && request.sends_cookies;
        let has_cookie_header = request.headers.iter().any(|(name, _)| name == "cookie");
        if !has_cookie_header && (!self.cookie.is_empty() || uses_isolated_cookies) {
            let stored_cookies =
                if request.sends_cookies { cookies::list_request_cookies(call, &self.url).await? } else { Vec::new() };
            request = request.with_header("cookie", build_cookie_header(stored_cookies, &self.cookie));
        }
        request.sends_cookies &= !is_isolated;
        request.allows_cache &= !is_isolated;

        // The fragment is not sent to the server, but identifies this request to the browser's rules and events.
        let request_id = call.core.host.generate_random_id();
        request.url = format!("{}#{request_id}", self.url);
        let _rule = HeaderRule::extract_restricted_headers(&call.core, &mut request, &request_id).await?;
        let mut response = redirects::send_without_redirects(&call.core, request).await?;
        if uses_isolated_cookies {
            cookies::store_response_cookies(call, &self.url, &response.headers).await;
        }
        response.url = self.url.to_string();
        Ok(response)
    }
}

async fn authorize_url(call: &PortCall, url: &mut Url) -> Result<()> {
    url.set_fragment(None);
    url.set_username("").and(url.set_password(None)).ignore_failure("Neither can fail on an HTTP URL.");
    let add_url_context =
        |error: Error| Error { message: format!("Refused to connect to \"{url}\": {error}"), ..error };
    require_host_permission(&call.core, &call.caller, "GM_xmlhttpRequest", url).await.map_err(add_url_context)
}

fn build_cookie_header(stored_cookies: Vec<(String, String)>, script_cookies: &str) -> String {
    let script_cookies: Vec<_> = script_cookies.split(';').map(str::trim).filter(|pair| !pair.is_empty()).collect();
    let is_replaced =
        |name: &str| script_cookies.iter().any(|pair| pair.split('=').next().map(str::trim) == Some(name));
    let retained = stored_cookies
        .into_iter()
        .filter(|(name, _)| !is_replaced(name))
        .map(|(name, value)| format!("{name}={value}"));
    retained.chain(script_cookies.iter().map(|pair| pair.to_string())).collect::<Vec<_>>().join("; ")
}
