//! The user's masking settings, and the filter that applies them for one caller.

pub mod routes;
pub(crate) mod tables;

pub use tables::MASKING;

use crate::{
    dlp::{MaskRules, Masker, PlaceholderMap},
    domain::Result,
    features::audit_log::{self, AuditAction, AuditChange},
    host::on_demand,
    store::WriteBatch,
    worker::{Caller, ChangeTopic, Core, bind_state},
};
use serde::{Deserialize, Serialize};
use std::{cell::RefCell, collections::BTreeSet, rc::Rc};

/// Each level includes the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum MaskCoverage {
    Off,
    /// A message that starts with a slash, whether or not it names a skill, with its attachments and a skill's values.
    #[default]
    Skills,
    /// Every message, text attachment, tool result and system prompt.
    AllInput,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", default)]
pub struct MaskingSettings {
    pub coverage: MaskCoverage,
    pub rules: MaskRules,
    pub exempt_scripts: BTreeSet<String>,
}

/// Masks values in one kind of text. A value that a conversation has masked stays masked, regardless of the settings.
pub struct MaskingFilter(Option<ScanFunction>);

type ScanFunction = Box<dyn Fn(&mut PlaceholderMap, &str) -> String>;

#[derive(Default)]
struct MaskerCache(RefCell<(MaskRules, Rc<Masker>)>);

bind_state!(MaskerCache => masking_patterns);

impl MaskingFilter {
    /// Creates a filter that detects new values if the configured coverage is at least `min_coverage`.
    pub async fn for_caller(core: &Core, caller: &Caller, min_coverage: MaskCoverage) -> Result<Self> {
        let settings = core.store.get_setting(MASKING).await?;
        let should_scan = settings.coverage >= min_coverage && !settings.exempt_scripts.contains(&caller.id);
        Ok(Self(if should_scan { Some(create_scanner(core, &settings.rules).await?) } else { None }))
    }

    /// Whether this filter detects new values.
    pub fn is_scanning(&self) -> bool {
        self.0.is_some()
    }

    /// Adds the sensitive values of `text`, which is sent separately, to `placeholders`. Each request is masked with
    /// all known values.
    pub fn register_values(&self, placeholders: &mut PlaceholderMap, text: &str) {
        if let Some(scan) = &self.0 {
            scan(placeholders, text);
        }
    }

    pub fn apply(&self, placeholders: &mut PlaceholderMap, text: &str) -> String {
        match &self.0 {
            Some(scan) => scan(placeholders, text),
            None => placeholders.mask_known(text).into_owned(),
        }
    }
}

on_demand!(
    agent,
    async fn create_scanner<'a>(core: &'a Core, rules: &'a MaskRules) -> Result<ScanFunction> {
        let masker = get_masker(core, rules)?;
        Ok(Box::new(move |placeholders: &mut PlaceholderMap, text: &str| placeholders.mask(text, &masker).into_owned())
            as ScanFunction)
    }
);

fn get_masker(core: &Core, rules: &MaskRules) -> Result<Rc<Masker>> {
    let cache = core.get_state::<MaskerCache>();
    let mut cache = cache.0.borrow_mut();
    if cache.0 != *rules {
        *cache = (rules.clone(), Rc::new(Masker::new(rules)?));
    }
    Ok(cache.1.clone())
}

pub async fn save_settings(core: &Core, caller: &Caller, settings: &MaskingSettings) -> Result<()> {
    get_masker(core, &settings.rules)?;
    let mut batch = WriteBatch::default();
    batch.put(MASKING, &[], settings);
    audit_log::commit_with_event(
        core,
        caller,
        batch,
        AuditChange { action: AuditAction::MaskingUpdated, id: "", name: "" },
    )
    .await?;
    core.publish_change(ChangeTopic::Masking);
    Ok(())
}
