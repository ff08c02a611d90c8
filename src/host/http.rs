use crate::domain::{Result, limits::SizeLimit};
use async_trait::async_trait;
use futures::{TryStreamExt, stream::LocalBoxStream};

#[async_trait(?Send)]
pub trait HttpClient {
    /// Fails only when no response arrives. Dropping the future or the response aborts the request.
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RedirectMode {
    /// Returns a response for which [`HttpResponse::is_redirect`] is true. Browsers hide its status and headers.
    #[default]
    Stop,
    Follow,
}

#[derive(Clone, Default)]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    pub sends_cookies: bool,
    pub redirect_mode: RedirectMode,
    /// Whether the response may come from the browser's HTTP cache.
    pub allows_cache: bool,
}

impl HttpRequest {
    pub fn get(url: impl Into<String>) -> Self {
        Self { method: "GET".into(), url: url.into(), ..Self::default() }
    }

    pub fn post_json(url: impl Into<String>, body: Vec<u8>) -> Self {
        Self { method: "POST".into(), body: Some(body), ..Self::get(url) }
            .with_header("content-type", "application/json")
    }

    /// Sets a header, replacing one of the same name.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.retain(|(header_name, _)| !header_name.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.into()));
        self
    }
}

pub struct HttpResponse {
    pub status: u16,
    pub status_text: String,
    /// The final URL, after any redirects.
    pub url: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: LocalBoxStream<'static, Result<Vec<u8>>>,
}

impl HttpResponse {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_redirect(&self) -> bool {
        matches!(self.status, 0 | 301..=303 | 307 | 308)
    }

    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(header_name, _)| header_name == name).map(|(_, value)| value.as_str())
    }

    /// Reads the remaining body. Fails as soon as its size exceeds `limit`.
    pub async fn read_body(&mut self, limit: SizeLimit) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.body.try_next().await? {
            limit.check(bytes.len() + chunk.len())?;
            bytes.extend(chunk);
        }
        Ok(bytes)
    }
}
