//! Record-and-replay models: their settings, and the response cache that holds their recordings.

use super::ModelSettings;
use crate::{
    agent::{CacheMode, CachePolicy, ResponseCache, create_response_cache},
    domain::{Error, Model, Result},
    worker::{Caller, Core},
};

/// The cache scope of a model's recordings. A script's scope is its id, which has no colon.
pub(super) fn get_recording_scope(model_id: &str) -> String {
    format!("model:{model_id}")
}

/// Returns `None` for an ordinary model. With `should_rerecord`, existing recordings are replaced instead of replayed,
/// unless the model is replay-only. Call it only from an on-demand WASM part.
pub fn create_recording_cache(
    core: &Core,
    caller: &Caller,
    model: &Model,
    should_rerecord: bool,
) -> Option<Box<dyn ResponseCache>> {
    model.recorded_model_id.as_ref()?;
    let mode = if model.is_replay_only {
        let id = &model.id;
        CacheMode::ReadOnly(Error::not_found(format!(
            "The model \"{id}\" has no recording of this request. To record it, turn off \"Replay only\" under Models."
        )))
    } else if should_rerecord {
        CacheMode::WriteOnly
    } else {
        CacheMode::ReadWrite
    };
    let policy = CachePolicy { scope: get_recording_scope(&model.id), ttl_ms: None, mode, is_streamed: true };
    Some(create_response_cache(&core.host, core.get_store(caller), policy))
}

/// Combines the identity and mode of `recording_model` with all other settings of `recorded_model`.
fn copy_settings(recording_model: &Model, recorded_model: &Model) -> Model {
    Model {
        id: recording_model.id.trim().into(),
        name: recording_model.name.trim().into(),
        recorded_model_id: Some(recorded_model.id.clone()),
        is_replay_only: recording_model.is_replay_only,
        ..recorded_model.clone()
    }
}

impl ModelSettings {
    pub(super) fn resolve_recording_draft(&self, draft: &Model, replaced_id: Option<&str>) -> Result<Model> {
        let recorded_model = self.resolve_model(draft.recorded_model_id.as_deref())?;
        let is_replacing_provider_model =
            replaced_id.and_then(|id| self.get(id)).is_some_and(|stored| stored.recorded_model_id.is_none());
        if recorded_model.recorded_model_id.is_some() || is_replacing_provider_model {
            let message = "A record-and-replay model must be a separate entry that records an ordinary model.";
            return Err(Error::invalid_field("recordedModelId", message));
        }
        let mut model = copy_settings(draft, recorded_model);
        if replaced_id.is_some_and(|id| !model.id.is_empty() && model.id != id) {
            let message =
                "The id of a record-and-replay model cannot change, because its recordings are stored under it.";
            return Err(Error::invalid_field("id", message));
        }
        if model.name.is_empty() {
            model.name = format!("{} (replay)", recorded_model.name);
        }
        Ok(model)
    }

    pub(super) fn is_recording_model_outdated(&self, model: &Model) -> bool {
        let recorded_model = model.recorded_model_id.as_deref().and_then(|id| self.get(id));
        recorded_model.is_some_and(|recorded_model| copy_settings(model, recorded_model) != *model)
    }

    /// Copies each recorded model's current settings to the models that record it.
    pub(super) fn sync_recording_models(&mut self) {
        let sync_model = |model: &Model| match model.recorded_model_id.as_deref().and_then(|id| self.get(id)) {
            Some(recorded_model) => copy_settings(model, recorded_model),
            None => model.clone(),
        };
        self.models = self.models.iter().map(sync_model).collect();
    }
}
