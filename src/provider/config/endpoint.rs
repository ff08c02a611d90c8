//! Resolves a base URL, as users paste it, to the URL and headers of a request.

use super::{
    catalog,
    preset::{PathLayout, Preset, Quirks},
};
use crate::domain::{
    ApiFormat, Error, Model, Result,
    address::{is_local, is_web_url},
};
use crate::host::HttpRequest;
use crate::provider::formats::{FormatAdapter, PathStyle, get_adapter};
use url::Url;

const AZURE_API_VERSION: &str = "2024-10-21";

pub struct Endpoint<'a> {
    pub model: &'a Model,
    pub quirks: &'static Quirks,
    /// Differs from `model.api_format` only on Azure.
    pub api_format: ApiFormat,
    pub adapter: &'static dyn FormatAdapter,
    /// The Azure deployment that the pasted URL names, or else the model's name.
    pub deployment_name: String,
    /// The URL that paths such as `/models` are appended to.
    base_url: Url,
}

impl<'a> Endpoint<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        Self::with_format(model, None)
    }

    /// The endpoint of the same Azure deployment in the other one of OpenAI's formats.
    pub fn create_alternate(&self) -> Option<Self> {
        let api_format = match (self.quirks.path_layout, self.api_format) {
            (PathLayout::Azure, ApiFormat::Openai) => ApiFormat::Responses,
            (PathLayout::Azure, ApiFormat::Responses) => ApiFormat::Openai,
            _ => return None,
        };
        Self::with_format(self.model, Some(api_format)).ok()
    }

    fn with_format(model: &'a Model, api_format: Option<ApiFormat>) -> Result<Self> {
        let mut base_url = parse_base_url(model)?;
        let preset = Preset::resolve(model, &base_url);
        let quirks = Preset::get_quirks(preset);
        let is_azure = quirks.path_layout == PathLayout::Azure;
        let api_format = api_format.unwrap_or(if is_azure { select_azure_format(model) } else { model.api_format });
        let adapter = get_adapter(api_format);
        let mut deployment_name = model.api_model_name.clone();
        // Responses is not served under a deployment's path, nor by the API versions that deployment URLs name.
        if is_azure && api_format == ApiFormat::Responses && !base_url.path().contains("/responses") {
            if let Some((prefix, rest)) = base_url.path().to_owned().split_once("/openai/deployments/") {
                deployment_name = rest.split('/').next().unwrap_or(rest).into();
                base_url.set_path(&format!("{prefix}/openai/v1"));
            }
            let pairs = base_url.query().unwrap_or_default().split('&');
            let query = pairs.filter(|pair| !pair.starts_with("api-version=")).collect::<Vec<_>>().join("&");
            base_url.set_query((!query.is_empty()).then_some(&query));
        }
        let path = resolve_base_path(adapter, &model.api_model_name, &base_url, preset);
        base_url.set_path(&path);
        if path.contains("/openai/deployments/") && !has_api_version(&base_url) {
            base_url.query_pairs_mut().append_pair("api-version", AZURE_API_VERSION);
        }
        Ok(Self { model, quirks, api_format, adapter, deployment_name, base_url })
    }

    /// Identifies the provider.
    pub fn get_origin(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }

    pub fn create_completion_request(&self, body: Vec<u8>) -> HttpRequest {
        let path = self.adapter.get_completion_path(&self.model.api_model_name);
        self.add_headers(HttpRequest::post_json(self.build_url(&path, self.adapter.get_completion_query()), body))
    }

    pub fn create_get_request(&self, path: &str, query: &[(&str, &str)]) -> HttpRequest {
        self.add_headers(HttpRequest::get(self.build_url(path, query)))
    }

    fn build_url(&self, path: &str, query: &[(&str, &str)]) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        for (name, value) in query {
            if !self.base_url.query_pairs().any(|(existing, _)| existing == *name) {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        url
    }

    fn add_headers(&self, mut request: HttpRequest) -> HttpRequest {
        let Model { api_key, headers, .. } = self.model;
        if !api_key.is_empty() {
            request = match self.adapter.get_key_header().or(self.quirks.key_header) {
                Some(name) => request.with_header(name, api_key),
                None => request.with_header("authorization", format!("Bearer {api_key}")),
            };
        }
        for &(name, value) in self.adapter.get_required_headers().iter().chain(self.quirks.required_headers) {
            request = request.with_header(name, value);
        }
        // A backup without secrets has empty header values, and an empty `Authorization` would replace the key.
        headers
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .fold(request, |request, (name, value)| request.with_header(name, value))
    }
}

/// Recent GPT models reject tools in Chat Completions, so they use Responses unless the extra body, whose fields belong
/// to one format, is set.
fn select_azure_format(model: &Model) -> ApiFormat {
    // Azure names GPT-3.5 `gpt-35`.
    let version = catalog::parse_version(&model.api_model_name, "gpt");
    let is_recent_gpt = version.is_some_and(|(major, _)| (5..35).contains(&major));
    if model.api_format == ApiFormat::Openai && is_recent_gpt && model.body.is_empty() {
        ApiFormat::Responses
    } else {
        model.api_format
    }
}

/// The origin of the model's normalized base URL.
pub fn get_origin(model: &Model) -> Result<String> {
    Ok(parse_base_url(model)?.origin().ascii_serialization())
}

/// Whether requests to this model must omit the extension's `Origin` header, which local servers reject.
pub fn should_strip_origin(model: &Model) -> bool {
    Endpoint::new(model).is_ok_and(|endpoint| endpoint.quirks.checks_origin || is_local(&endpoint.base_url))
}

/// Parses `model.base_url`, adding a scheme if it has none. An empty value selects the preset's URL.
pub fn parse_base_url(model: &Model) -> Result<Url> {
    let create_error = |reason: &str| {
        Error::invalid_field("baseUrl", format!("The base URL {reason}. Enter one like https://api.example.com/v1."))
    };
    let raw_url = match model.base_url.trim() {
        "" => model.preset.as_deref().and_then(Preset::find_by_id).map_or("", |preset| preset.base_url),
        raw_url => raw_url,
    };
    if raw_url.is_empty() {
        return Err(create_error("is missing"));
    }
    let parsed = if raw_url.contains("://") {
        Url::parse(raw_url)
    } else {
        Url::parse(&format!("http://{raw_url}")).and_then(|http_url| {
            if is_local(&http_url) { Ok(http_url) } else { Url::parse(&format!("https://{raw_url}")) }
        })
    };
    let mut url = parsed.map_err(|error| create_error(&format!("is not a valid URL ({error})")))?;
    if !is_web_url(&url) {
        return Err(create_error("must start with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(create_error("cannot hold a user name or password; those go in an Authorization header"));
    }
    url.set_fragment(None);
    Ok(url)
}

fn resolve_base_path(
    adapter: &dyn FormatAdapter,
    model_name: &str,
    url: &Url,
    preset: Option<&'static Preset>,
) -> String {
    let layout = Preset::get_quirks(preset).path_layout;
    let mut segments: Vec<&str> = url.path().split('/').filter(|segment| !segment.is_empty()).collect();
    // A full endpoint URL determines the base path exactly, so no version is appended to it.
    let (endpoint_length, is_exact) = match segments[..] {
        _ if let Some(count) = adapter.count_endpoint_segments(&segments) => (count, true),
        [.., "chat", "completions"] => (2, true),
        [.., "messages" | "responses" | "completions" | "models"] => (1, true),
        [.., "api", "chat" | "generate" | "tags"] if layout == PathLayout::Ollama => (2, false),
        [.., "api"] if layout == PathLayout::Ollama => (1, false),
        _ => (0, false),
    };
    segments.truncate(segments.len() - endpoint_length);

    let style = adapter.get_path_style();
    if layout == PathLayout::Google {
        segments.pop_if(|last| *last == "openai");
    }
    if let (PathLayout::Azure, PathStyle::OpenAi { uses_azure_deployments }) = (layout, style)
        && !is_exact
        && matches!(segments[..], [] | ["openai"])
    {
        let is_deployment = uses_azure_deployments && has_api_version(url);
        segments = if is_deployment { vec!["openai", "deployments", model_name] } else { vec!["openai", "v1"] };
    } else if !is_exact && !segments.contains(&"deployments") {
        if segments.is_empty() {
            segments.extend(preset.iter().flat_map(|preset| preset.base_url.split('/').skip(3)));
        }
        match style {
            PathStyle::OpenAi { .. } if !segments.iter().any(is_version_segment) => segments.push("v1"),
            PathStyle::TrailingVersion(version) if !segments.last().is_some_and(is_version_segment) => {
                segments.push(version)
            }
            _ => {}
        }
    }
    if let (PathLayout::Google, PathStyle::OpenAi { .. }) = (layout, style) {
        segments.push("openai");
    }
    format!("/{}", segments.join("/"))
}

fn is_version_segment(segment: &&str) -> bool {
    matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..])
}

fn has_api_version(url: &Url) -> bool {
    url.query_pairs().any(|(name, _)| name == "api-version")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::ApiFormat::{self, *};
    use crate::provider::fixtures::{API_KEY, create_model};

    fn create_model_at(api_format: ApiFormat, base_url: &str) -> Model {
        Model { base_url: base_url.into(), ..create_model(api_format) }
    }

    fn create_request(model: &Model) -> HttpRequest {
        Endpoint::new(model).unwrap().create_completion_request(Vec::new())
    }

    #[test]
    fn pasted_base_urls_resolve_to_the_completion_url() {
        let google = "https://generativelanguage.googleapis.com/v1beta";
        let deployment = "https://r.openai.azure.com/openai/deployments/m/chat/completions?api-version=2024-10-21";
        for (api_format, input, expected) in [
            (
                Openai,
                &[" x.example ", "HTTPS://X.example/v1/", "x.example/v1/models", "x.example//v1#top"][..],
                "https://x.example/v1/chat/completions",
            ),
            (Openai, &[], "https://x.example/inference/chat/completions"),
            (Openai, &["openrouter.ai", "openrouter.ai/api"], "https://openrouter.ai/api/v1/chat/completions"),
            (Openai, &["api.z.ai/api/paas/v4/"], "https://api.z.ai/api/paas/v4/chat/completions"),
            (Openai, &["localhost:11434", "localhost:11434/api/chat"], "http://localhost:11434/v1/chat/completions"),
            (Openai, &["r.openai.azure.com/"], "https://r.openai.azure.com/openai/v1/chat/completions"),
            (
                Openai,
                &["r.openai.azure.com/openai/deployments/m", "r.openai.azure.com?api-version=2024-10-21"],
                deployment,
            ),
            (Openai, &[google, &format!("{google}/openai/")], &format!("{google}/openai/chat/completions")),
            (Responses, &[], "https://r.openai.azure.com/openai/responses?api-version=preview"),
            (Anthropic, &["x.example/v1/me/anthropic"], "https://x.example/v1/me/anthropic/v1/messages"),
            (
                Gemini,
                &[&google[8..41], &format!("{google}/models/old:generateContent")],
                &format!("{google}/models/m:streamGenerateContent?alt=sse"),
            ),
        ] {
            for input in input.iter().chain([&expected]) {
                assert_eq!(create_request(&create_model_at(api_format, input)).url, expected, "{input}");
            }
        }
    }

    #[test]
    fn azure_uses_responses_for_recent_gpt_models_and_for_a_pasted_deployment_url() {
        let deployment_url = "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=2024-10-21";
        for (api_format, name, base_url, expected_name) in [
            (Responses, "m", deployment_url, "d"),
            (Responses, "m", "r.openai.azure.com?api-version=2024-10-21", "m"),
            (Openai, "gpt-6.2-sol", deployment_url, "d"),
            (Openai, "gpt-5.6-luna", "r.openai.azure.com", "gpt-5.6-luna"),
        ] {
            let model = Model { api_model_name: name.into(), ..create_model_at(api_format, base_url) };
            assert_eq!(create_request(&model).url, "https://r.openai.azure.com/openai/v1/responses", "{base_url}");
            assert_eq!(Endpoint::new(&model).unwrap().deployment_name, expected_name);
        }
        for name in ["gpt-35-turbo", "gpt-oss-120b", "deepseek-v4-pro"] {
            let model = Model { api_model_name: name.into(), ..create_model_at(Openai, deployment_url) };
            assert_eq!(create_request(&model).url, deployment_url);
        }
        assert_eq!(Preset::find_by_id("azure").unwrap().api_format, Responses);
    }

    #[test]
    fn each_provider_gets_its_headers() {
        let has_header = |model: &Model, name: &str, value: &str| {
            create_request(model).headers.contains(&(name.into(), value.into()))
        };
        assert!(has_header(&create_model_at(Openai, "r.openai.azure.com"), "api-key", API_KEY));
        assert!(has_header(&create_model(Gemini), "x-goog-api-key", API_KEY));
        for anthropic in [create_model(Anthropic), create_model_at(Openai, "api.anthropic.com")] {
            assert!(has_header(&anthropic, "anthropic-dangerous-direct-browser-access", "true"));
        }
        let custom = Model { headers: [("Authorization".into(), "Basic abc".into())].into(), ..create_model(Openai) };
        assert!(has_header(&custom, "Authorization", "Basic abc") && create_request(&custom).headers.len() == 2);
    }

    #[test]
    fn the_origin_header_is_stripped_only_for_local_servers() {
        for local in ["localhost:8080", "192.168.1.4", "[::1]:80", "gpu.local", "gpu", "https://x.example:11434"] {
            assert!(should_strip_origin(&create_model_at(Openai, local)), "{local}");
        }
        for remote in ["api.openai.com", "localhost.example", "203.0.113.9", ""] {
            assert!(!should_strip_origin(&create_model_at(Openai, remote)), "{remote}");
        }
    }
}
