//! Finds a model's limits, capabilities and prices in the data that `extension/build/model-catalog.mjs` generates.

mod migration;
mod name;
#[cfg(test)]
mod tests;

pub use name::{ModelName, parse_version};

use super::{endpoint::parse_base_url, preset::Preset};
use crate::domain::{Model, ModelPrice, ModelProperties, address};
use serde::Deserialize;
use url::Url;

/// Ollama's context length with less than 24 GiB of VRAM, which is its smallest default.
const OLLAMA_DEFAULT_CONTEXT_WINDOW: u32 = 4096;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Catalog {
    /// In order of precedence for an unknown server.
    providers: Vec<CatalogProvider>,
}

#[derive(Deserialize)]
struct CatalogProvider {
    preset: Option<String>,
    hosts: Vec<String>,
    /// The names are in lower case.
    models: Vec<(String, ModelProperties)>,
}

/// Where a model's inference runs.
#[derive(Clone, Copy, PartialEq)]
enum Hosting {
    Local,
    Ollama,
    /// Reached through a local Ollama server, and billed by subscription.
    OllamaCloud,
    Hosted,
}

fn get_hosting(model: &Model, url: &Url) -> Hosting {
    match Preset::resolve(model, url) {
        Some(preset) if preset.quirks.truncates_prompts => {
            let is_cloud = strip_cloud_suffix(&model.api_model_name).is_some() || url.host_str() == Some("ollama.com");
            if is_cloud { Hosting::OllamaCloud } else { Hosting::Ollama }
        }
        Some(preset) if preset.is_local => Hosting::Local,
        None if address::is_local(url) => Hosting::Local,
        _ => Hosting::Hosted,
    }
}

/// Ollama names its cloud models `glm-5:cloud` or `gpt-oss:120b-cloud`.
fn strip_cloud_suffix(name: &str) -> Option<&str> {
    name.strip_suffix(":cloud").or_else(|| name.strip_suffix("-cloud"))
}

/// Whether `model` runs on the user's Ollama server, which silently truncates a prompt that exceeds the context window.
pub fn truncates_prompts(model: &Model) -> bool {
    parse_base_url(model).is_ok_and(|url| get_hosting(model, &url) == Hosting::Ollama)
}

impl Catalog {
    /// Sets `model.detected`. A model that was stored without it is migrated.
    pub fn refresh_model(&self, model: &mut Model) {
        let detected = self.detect_properties(model);
        if model.detected.is_none() {
            migration::clear_guessed_values(model, &detected);
        }
        model.detected = Some(detected);
    }

    /// The values that apply where the user has entered none.
    pub fn detect_properties(&self, model: &Model) -> ModelProperties {
        let reported = model.reported.clone().unwrap_or_default();
        let Ok(url) = parse_base_url(model) else { return reported };
        let name = model.api_model_name.trim().to_ascii_lowercase();
        match get_hosting(model, &url) {
            // A local server's limits depend on its launch options, not on the model.
            hosting @ (Hosting::Local | Hosting::Ollama) => {
                let default_window = (hosting == Hosting::Ollama).then_some(OLLAMA_DEFAULT_CONTEXT_WINDOW);
                let (context_window, price) =
                    (reported.context_window.or(default_window), reported.price.unwrap_or_default());
                ModelProperties { context_window, price: Some(price), is_local: true, ..reported }
            }
            Hosting::OllamaCloud => {
                let name = strip_cloud_suffix(&name).unwrap_or(&name).replace(':', "-");
                ModelProperties { price: None, price_tiers: Vec::new(), ..self.find_properties(None, &name, &reported) }
            }
            Hosting::Hosted => self.find_properties(self.find_provider(model, &url), &name, &reported),
        }
    }

    fn find_provider(&self, model: &Model, url: &Url) -> Option<&CatalogProvider> {
        let has_host = |provider: &&CatalogProvider| provider.hosts.iter().any(|host| Some(&**host) == url.host_str());
        self.providers.iter().find(has_host).or_else(|| {
            let preset_id = Preset::resolve(model, url)?.id;
            self.providers.iter().find(|provider| provider.preset.as_deref() == Some(preset_id))
        })
    }

    /// Takes each value from the first source that has it: the entry of `provider`, `reported`, another provider's
    /// entry for the same name, and the closest model of the same family.
    fn find_properties(
        &self,
        provider: Option<&CatalogProvider>,
        name: &str,
        reported: &ModelProperties,
    ) -> ModelProperties {
        let own_entries = provider.map_or(&[][..], |provider| &provider.models);
        let entries = || own_entries.iter().chain(self.providers.iter().flat_map(|provider| &provider.models));
        let strip_vendor = |name| str::rsplit(name, '/').next();
        // OpenRouter's suffix for a model that it serves at no cost.
        let paid_name = name.strip_suffix(":free");
        let base_name = paid_name.unwrap_or(name);
        let parsed_name = ModelName::parse(base_name);
        let family = parsed_name.words.first().copied().unwrap_or_default();
        let find_relative = |has_value: fn(&ModelProperties) -> bool| {
            entries()
                .filter(|(entry_name, properties)| has_value(properties) && entry_name.contains(family))
                .filter_map(|entry| Some((parsed_name.rank_relative(&ModelName::parse(&entry.0))?, entry)))
                // Of equal ranks, the first one is from the preferred provider.
                .reduce(|best, candidate| if candidate.0 > best.0 { candidate } else { best })
                .map(|((is_same_variant, ..), (_, properties))| {
                    let mut properties = properties.clone();
                    // Another variant's lack of thinking options must not suppress the user's thinking setting.
                    properties.thinking_options.take_if(|options| options.is_empty() && !is_same_variant);
                    properties
                })
        };
        let relatives = [
            find_relative(|properties| properties.context_window.is_some()),
            find_relative(|properties| properties.thinking_options.is_some()),
        ];
        let own_entry = own_entries.iter().find(|(entry_name, _)| entry_name == name);
        let same_name_entries = entries().filter(|(entry_name, _)| strip_vendor(entry_name) == strip_vendor(base_name));
        let mut properties =
            ModelProperties { price: paid_name.map(|_| ModelPrice::default()), ..ModelProperties::default() };
        own_entry
            .map(|(_, properties)| properties)
            .into_iter()
            .chain([reported])
            .chain(same_name_entries.map(|(_, properties)| properties))
            .chain(relatives.iter().flatten())
            .for_each(|source| properties.fill_missing(source));
        properties
    }
}
