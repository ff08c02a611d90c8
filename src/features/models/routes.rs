use super::{
    MODELS, ModelSettings, ModelSummary,
    detection::{load_catalog, store_reported_values},
    price::{self, PriceFields},
    recording::get_recording_scope,
};
use crate::{
    agent::{CacheSize, get_cache_size},
    domain::{IntoMap, Millis, Model, ModelPrice, ModelProperties, ModelRole, Result, json::is_default},
    features::models,
    provider::{self, Catalog, ListedModel, Preset},
    worker::{
        PortCall,
        route::{
            EmptyParams, IdParams,
            RouteAccess::{ExtensionPage, Grant},
            routes,
        },
    },
};
use serde::{Deserialize, Serialize};

routes! {
    "models.summaries": Grant("CAT.agent.model") => list_summaries,
    "models.describe": Grant("CAT.agent.model") => describe_models,
    "models.presets": ExtensionPage => list_presets,
    "models.list": ExtensionPage => list_models,
    "models.parsePrice": ExtensionPage => parse_price,
    "models.save": ExtensionPage => save_model,
    "models.remove": ExtensionPage => remove_model,
    "models.setDefault": ExtensionPage => set_default_model,
    "models.roles": ExtensionPage => list_roles,
    "models.assignRole": ExtensionPage => assign_role,
    "models.detect": ExtensionPage => detect_properties,
    "models.measureRecordings": ExtensionPage => measure_recordings,
    "models.clearRecordings": ExtensionPage => clear_recordings,
    "models.test": ExtensionPage => test_connection,
    "models.discover": ExtensionPage => discover_models,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct ModelList<T> {
    models: Vec<T>,
    default_id: Option<String>,
}

/// A model for the form, with its key and header values blank.
#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct SavedModel {
    #[serde(flatten)]
    model: Model,
    has_key: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[cfg_attr(not(target_arch = "wasm32"), ts(as = "Option<bool>", optional))]
    is_key_missing: bool,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
struct ModelDraft {
    model: Model,
    /// The id of the model that is being edited.
    #[serde(rename = "replaces")]
    replaced_id: Option<String>,
    /// Deletes the stored key, which a blank key would otherwise retain.
    #[serde(rename = "dropKey")]
    should_delete_key: Option<bool>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct ModelTestResult {
    reply: String,
    duration_ms: Millis,
    /// What the server states about the model that the test loaded.
    reported: Option<ModelProperties>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct DiscoveredModel {
    id: String,
    reported: ModelProperties,
    /// From `reported` or the catalog.
    context_window: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct RoleStatus {
    role: ModelRole,
    assigned_id: Option<String>,
    /// The model that applies without an assignment.
    automatic_id: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
struct RoleAssignment {
    role: ModelRole,
    model_id: Option<String>,
}

async fn map_models<T>(call: &PortCall, convert: fn(&ModelSettings) -> Vec<T>) -> Result<ModelList<T>> {
    let models = call.core.store.get_setting(MODELS).await?;
    Ok(ModelList { models: convert(&models), default_id: models.default_id.clone() })
}

async fn list_summaries(call: PortCall, _: EmptyParams) -> Result<ModelList<ModelSummary>> {
    map_models(&call, ModelSettings::list_summaries).await
}

/// Formats the models as a text list for a prompt.
async fn describe_models(call: PortCall, params: EmptyParams) -> Result<String> {
    let format_line = |ModelSummary { id, name, context_window, supports_vision, .. }| {
        format!("- {id}: {name}, {context_window} tokens{}", if supports_vision { ", reads images" } else { "" })
    };
    Ok(list_summaries(call, params).await?.models.into_iter().map(format_line).collect::<Vec<_>>().join("\n"))
}

fn create_saved_model(model: &Model) -> SavedModel {
    let headers = model.headers.keys().map(|name| (name.clone(), String::new())).into_map();
    SavedModel {
        has_key: !model.api_key.is_empty(),
        is_key_missing: provider::is_key_missing(model),
        model: Model { api_key: String::new(), headers, ..model.clone() },
    }
}

async fn list_models(call: PortCall, _: EmptyParams) -> Result<ModelList<SavedModel>> {
    map_models(&call, |settings| settings.models.iter().map(create_saved_model).collect()).await
}

async fn list_presets(_: PortCall, _: EmptyParams) -> Result<&'static [Preset]> {
    Ok(provider::list_presets())
}

async fn save_model(call: PortCall, draft: ModelDraft) -> Result<String> {
    models::save_model(&call.core, draft.model, draft.replaced_id.as_deref(), draft.should_delete_key == Some(true))
        .await
}

async fn remove_model(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    models::remove_model(&call.core, &id).await
}

async fn set_default_model(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    models::set_default_model(&call.core, &id).await
}

async fn list_roles(call: PortCall, _: EmptyParams) -> Result<Vec<RoleStatus>> {
    let models = call.core.store.get_setting(MODELS).await?;
    let default_model = models.default_id.as_deref().and_then(|id| models.get(id));
    let get_status = |role: ModelRole| {
        let automatic_model = default_model.and_then(|model| models.select_automatic_model(role, model));
        let assigned_id = models.roles.get(role.as_str()).cloned();
        RoleStatus { role, assigned_id, automatic_id: automatic_model.map(|model| model.id.clone()) }
    };
    Ok(ModelRole::ALL.map(get_status).into())
}

async fn assign_role(call: PortCall, RoleAssignment { role, model_id }: RoleAssignment) -> Result<()> {
    models::assign_role(&call.core, role, model_id.as_deref()).await
}

async fn measure_recordings(call: PortCall, IdParams { id }: IdParams) -> Result<CacheSize> {
    get_cache_size(&call.core.store, &get_recording_scope(&id)).await
}

async fn clear_recordings(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    models::clear_recordings(&call.core, &id).await
}

async fn detect_properties(call: PortCall, model: Model) -> Result<ModelProperties> {
    Ok(load_catalog(&call.core).await?.detect_properties(&model))
}

async fn test_connection(call: PortCall, draft: ModelDraft) -> Result<ModelTestResult> {
    let model = prepare_draft_connection(&call, draft, &load_catalog(&call.core).await?).await?;
    let started_at = call.core.host.now();
    let reply = call.abort_signal.run_until_aborted(call.core.provider_client.test_connection(&model)).await??;
    let duration_ms = call.core.host.now().saturating_sub(started_at);
    let context_window = call.core.provider_client.fetch_loaded_context_window(&model).await;
    let reported = context_window.map(|_| ModelProperties { context_window, ..ModelProperties::default() });
    if let Some(reported) = &reported {
        store_reported_values(&call.core, &model, reported).await?;
    }
    Ok(ModelTestResult { reply: reply.text, duration_ms, reported })
}

async fn discover_models(call: PortCall, mut draft: ModelDraft) -> Result<Vec<DiscoveredModel>> {
    // Validation requires a model name, which the user has yet to choose from this list.
    draft.model.api_model_name = "any".into();
    let catalog = load_catalog(&call.core).await?;
    let mut model = prepare_draft_connection(&call, draft, &catalog).await?;
    let listed_models = call.abort_signal.run_until_aborted(call.core.provider_client.list_models(&model)).await??;
    let add_properties = |listed_model: ListedModel| {
        model.api_model_name.clone_from(&listed_model.id);
        let context_window = listed_model.context_window.or_else(|| catalog.detect_properties(&model).context_window);
        DiscoveredModel { reported: listed_model.to_properties(), id: listed_model.id, context_window }
    };
    Ok(listed_models.into_iter().map(add_properties).collect())
}

async fn prepare_draft_connection(call: &PortCall, draft: ModelDraft, catalog: &Catalog) -> Result<Model> {
    let models = call.core.store.get_setting(MODELS).await?;
    let model = models.resolve_draft(
        draft.model,
        draft.replaced_id.as_deref(),
        draft.should_delete_key == Some(true),
        catalog,
    )?;
    super::sync_origin_rules(&call.core, Some(&model)).await?;
    Ok(model)
}

async fn parse_price(_: PortCall, fields: PriceFields) -> Result<Option<ModelPrice>> {
    price::parse_price(&fields)
}
