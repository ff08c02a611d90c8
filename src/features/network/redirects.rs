//! Sends requests without following redirects, so that each redirect target can be authorized before it is contacted.

use crate::{
    domain::{Error, Result, address::parse_web_url},
    host::{
        Host, HttpRequest, HttpResponse, RedirectMode,
        browser::web_request::{self, WatchedResponse},
    },
    worker::Core,
};

use url::Url;

pub const MAX_REDIRECTS: usize = 20;

pub enum HopResult {
    Final(HttpResponse),
    Redirected(Url),
}

struct ResponseWatch(Host, String);

impl Drop for ResponseWatch {
    fn drop(&mut self) {
        web_request::unwatch_response(&self.0, &self.1).spawn();
    }
}

pub async fn send_hop(core: &Core, url: &Url, request: HttpRequest) -> Result<HopResult> {
    let response =
        send_without_redirects(core, HttpRequest { url: url[..url::Position::AfterQuery].into(), ..request }).await?;
    if !response.is_redirect() {
        return Ok(HopResult::Final(response));
    }
    let target = response.get_header("location").and_then(|location| url.join(location).ok());
    target
        .map(HopResult::Redirected)
        .ok_or_else(|| Error::api("The redirect has a missing or invalid Location header."))
}

/// Like [`send_to_allowed_urls`], for a request with credentials.
pub async fn send_within_origin(core: &Core, request: HttpRequest) -> Result<(String, HttpResponse)> {
    let origin = parse_web_url(&request.url)?.origin();
    send_to_allowed_urls(core, request, &|url| url.origin() == origin).await
}

/// Repeats `request` unchanged at each redirect target that `is_allowed`, and returns the last URL with its response.
/// That response is a redirect if its target is not allowed. A redirected request is first sent again with a watch, so
/// that other requests need none.
pub async fn send_to_allowed_urls(
    core: &Core,
    request: HttpRequest,
    is_allowed: &dyn Fn(&Url) -> bool,
) -> Result<(String, HttpResponse)> {
    let response = core.host.http.send(request.clone()).await?;
    if response.is_redirect() {
        let mut url = parse_web_url(&request.url)?;
        for _ in 0..MAX_REDIRECTS {
            url.set_fragment(None);
            let hop_request = HttpRequest { url: url.to_string(), ..request.clone() };
            let hop_response = send_without_redirects(core, hop_request).await?;
            if !hop_response.is_redirect() {
                return Ok((url.into(), hop_response));
            }
            match hop_response.get_header("location").and_then(|location| url.join(location).ok()) {
                Some(target) if is_allowed(&target) => url = target,
                _ => break,
            }
        }
    }
    Ok((request.url, response))
}

/// Also returns what `fetch` omits: the status and headers of a redirect, and `Set-Cookie` headers.
pub async fn send_without_redirects(core: &Core, request: HttpRequest) -> Result<HttpResponse> {
    let host = &core.host;
    let watch = ResponseWatch(host.clone(), host.generate_random_id());
    web_request::watch_response(host, &watch.1, &request.url).await?;
    let mut response = host.http.send(HttpRequest { redirect_mode: RedirectMode::Stop, ..request }).await?;
    let is_opaque = response.status == 0;
    match web_request::get_watched_response(host, &watch.1, is_opaque).await? {
        Some(WatchedResponse { status, headers }) if is_opaque => {
            (response.status, response.headers) = (status, headers)
        }
        Some(WatchedResponse { headers, .. }) => {
            response.headers.extend(headers.into_iter().filter(|(name, _)| name == "set-cookie"))
        }
        None if is_opaque => return Err(Error::api("The browser did not report the Location header of the redirect.")),
        None => {}
    }
    Ok(response)
}
