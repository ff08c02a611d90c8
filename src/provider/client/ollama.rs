//! Reads the context length that an Ollama server allocated, which depends on its VRAM and settings.

use super::{DRAIN_TIMEOUT_MS, ProviderClient};
use crate::domain::Model;
use crate::host::IgnoreFailure;
use crate::provider::config::{catalog::truncates_prompts, endpoint::Endpoint};

impl ProviderClient {
    /// Returns `None` unless `model` is loaded on an Ollama server.
    pub async fn fetch_loaded_context_window(&self, model: &Model) -> Option<u32> {
        let endpoint = Endpoint::new(model).ok().filter(|_| truncates_prompts(model))?;
        // The native API is beside the `/v1` of the base URL.
        let request = self.fetch_page(model, endpoint.create_get_request("../api/ps", &[]));
        let page = self.host.with_timeout(DRAIN_TIMEOUT_MS, request).await?;
        let page = page.ignore_failure("A proxy may serve only the OpenAI API.")?;
        let remove_default_tag = |name: &str| name.trim_end_matches(":latest").to_ascii_lowercase();
        let model_name = Some(remove_default_tag(&model.api_model_name));
        let loaded_model = page["models"]
            .as_array()?
            .iter()
            .find(|entry| entry["name"].as_str().map(remove_default_tag) == model_name)?;
        u32::try_from(loaded_model["context_length"].as_u64()?).ok().filter(|&token_count| token_count > 0)
    }
}
