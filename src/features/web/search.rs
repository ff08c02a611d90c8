//! Web search through the engine that the user configured.

pub use super::tables::SEARCH_SETTINGS;

use crate::{
    domain::{Error, Millis, Result, address::parse_web_url, json, limits, text},
    host::{
        HttpRequest,
        browser::offscreen::{self, SearchResult},
    },
    provider::parse_api_key,
    worker::Core,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

const SEARCH_TIMEOUT_MS: Millis = 30_000;
const MAX_BRAVE_QUERY_CHARACTERS: usize = 400;
const MAX_BRAVE_QUERY_WORDS: usize = 50;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum SearchEngine {
    #[default]
    Duckduckgo,
    Searxng,
    Tavily,
    Brave,
}

impl SearchEngine {
    fn requires_key(self) -> bool {
        matches!(self, Self::Tavily | Self::Brave)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", default)]
pub struct SearchSettings {
    pub engine: SearchEngine,
    /// Empty for the engine's public server.
    pub base_url: String,
    /// A secret.
    pub api_key: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct WebSearchResult {
    title: String,
    url: String,
    snippet: String,
}

impl SearchSettings {
    /// Validates the settings. A blank key is filled from `stored` if the engine and the origin are unchanged.
    pub fn resolve_draft(mut self, stored: &Self) -> Result<Self> {
        self.base_url = self.base_url.trim().into();
        let origin = self.get_endpoint()?.origin();
        if !self.engine.requires_key() {
            self.api_key.clear();
            return Ok(self);
        }
        self.api_key = parse_api_key(&self.api_key)?;
        if self.api_key.is_empty() && stored.engine == self.engine && stored.get_endpoint()?.origin() == origin {
            self.api_key.clone_from(&stored.api_key);
        }
        if self.api_key.is_empty() {
            return Err(Error::invalid_field("apiKey", "This engine needs a key. Paste it exactly as it was given."));
        }
        Ok(self)
    }

    pub fn get_endpoint(&self) -> Result<Url> {
        let (default_base_url, path) = match self.engine {
            SearchEngine::Duckduckgo => ("https://html.duckduckgo.com", "/html/"),
            SearchEngine::Searxng => ("", "/search"),
            SearchEngine::Tavily => ("https://api.tavily.com", "/search"),
            SearchEngine::Brave => ("https://api.search.brave.com", "/res/v1/web/search"),
        };
        let create_url_error =
            |_| Error::invalid_field("baseUrl", "Give the server's address, starting with http:// or https://.");
        let mut url = parse_web_url(if self.base_url.is_empty() { default_base_url } else { &self.base_url })
            .map_err(create_url_error)?;
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{}{path}", base.strip_suffix(path.trim_end_matches('/')).unwrap_or(base)));
        url.set_query(None);
        Ok(url)
    }

    fn build_request(&self, query: &str, max_results: usize) -> Result<HttpRequest> {
        let mut url = self.get_endpoint()?;
        let mut build_get_request = |extra_params: &[(&str, &str)]| {
            HttpRequest::get(url.query_pairs_mut().append_pair("q", query).extend_pairs(extra_params).finish().as_str())
        };
        Ok(match self.engine {
            SearchEngine::Duckduckgo => build_get_request(&[]),
            SearchEngine::Searxng => build_get_request(&[("format", "json")]),
            SearchEngine::Brave => {
                build_get_request(&[("count", &max_results.to_string()), ("text_decorations", "false")])
                    .with_header("accept", "application/json")
                    .with_header("x-subscription-token", &self.api_key)
            }
            SearchEngine::Tavily => {
                HttpRequest::post_json(url, json!({ "query": query, "max_results": max_results }).to_string().into())
                    .with_header("authorization", format!("Bearer {}", self.api_key))
            }
        })
    }
}

pub async fn search_web(
    core: &Core,
    settings: &SearchSettings,
    query: &str,
    max_results: usize,
) -> Result<Vec<WebSearchResult>> {
    // Errors omit the engine's response body, because it may echo the key.
    let create_engine_error =
        |reason: &str| Error::api(format!("The search engine {reason} See Tools on Margay's management page."));
    if settings.engine.requires_key() && settings.api_key.is_empty() {
        return Err(create_engine_error("needs a key."));
    }
    // Brave rejects a longer query with status 422, which it also returns for an invalid key.
    if settings.engine == SearchEngine::Brave
        && (query.chars().count() > MAX_BRAVE_QUERY_CHARACTERS
            || !(1..=MAX_BRAVE_QUERY_WORDS).contains(&query.split_whitespace().count()))
    {
        return Err(Error::invalid(format!(
            "A Brave query must have 1 to {MAX_BRAVE_QUERY_WORDS} words and at most {MAX_BRAVE_QUERY_CHARACTERS} characters."
        )));
    }
    let fetch = async {
        let mut response = core
            .host
            .http
            .send(settings.build_request(query, max_results)?)
            .await
            .map_err(|_| create_engine_error("cannot be reached."))?;
        match (response.status, settings.engine) {
            (200, _) => response.read_body(limits::ATTACHMENT_SIZE).await,
            (403, SearchEngine::Searxng) => {
                Err(create_engine_error("rejects JSON requests: add \"json\" to search.formats in its settings.yml."))
            }
            (401 | 403 | 422, SearchEngine::Tavily | SearchEngine::Brave) => {
                Err(create_engine_error("rejected the key."))
            }
            (202 | 429, _) => Err(create_engine_error("is limiting requests. Wait, or choose another.")),
            _ if response.is_redirect() => Err(create_engine_error("redirects to another URL. Enter its final URL.")),
            (status, _) => Err(create_engine_error(&format!("returned HTTP {status}."))),
        }
    };
    let body = core
        .host
        .with_timeout(SEARCH_TIMEOUT_MS, fetch)
        .await
        .unwrap_or_else(|| Err(create_engine_error("timed out after 30 s.")))?;
    let body = String::from_utf8_lossy(&body);
    let mut matches = match settings.engine {
        SearchEngine::Duckduckgo => {
            let results = offscreen::parse_duckduckgo_page(&core.host, &body).await?;
            // The CAPTCHA page can have status 200.
            if results.is_empty() && body.contains(r#"class="anomaly-modal"#) {
                return Err(create_engine_error("is limiting requests. Wait, or choose another."));
            }
            results
                .into_iter()
                .map(|SearchResult { title, url, snippet }| WebSearchResult { title, url, snippet })
                .collect()
        }
        engine => {
            let response = json::parse_value(&body).map_err(|_| create_engine_error("did not return JSON."))?;
            if let Some(cause) = explain_missing_results(engine, &response) {
                return Err(create_engine_error(&cause));
            }
            parse_results(engine, &response)
        }
    };
    matches.truncate(max_results);
    Ok(matches)
}

/// Distinguishes a failure that has status 200 from a query with no matches.
fn explain_missing_results(engine: SearchEngine, response: &Value) -> Option<String> {
    // Brave omits the list when nothing matches.
    let has_list = response["results"].is_array() || engine == SearchEngine::Brave && response["type"] == "search";
    if !has_list && !response["web"].is_object() {
        return Some("responded without a list of results. Check its URL.".into());
    }
    // SearXNG, which takes no key, lists pairs of an upstream engine's name and its error.
    let failures = response["unresponsive_engines"].as_array().filter(|_| engine == SearchEngine::Searxng)?;
    let describe_failure = |pair: &Value| Some(format!("{} ({})", pair[0].as_str()?, pair[1].as_str()?));
    let causes = failures.iter().filter_map(describe_failure).collect::<Vec<_>>().join(", ");
    (response["results"][0].is_null() && !failures.is_empty()).then(|| {
        format!("has no results, and these of its engines failed: {}.", text::truncate_with_ellipsis(&causes, 500))
    })
}

fn parse_results(engine: SearchEngine, response: &Value) -> Vec<WebSearchResult> {
    let (results, snippet_field) = if engine == SearchEngine::Brave {
        (&response["web"]["results"], "description")
    } else {
        (&response["results"], "content")
    };
    let parse_result = |result: &Value| {
        let read_field = |name| text::truncate_with_ellipsis(result[name].as_str().unwrap_or_default(), 2000);
        WebSearchResult { title: read_field("title"), url: read_field("url"), snippet: read_field(snippet_field) }
    };
    results.as_array().into_iter().flatten().map(parse_result).collect()
}
