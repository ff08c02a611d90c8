use super::{MASKING, MaskingSettings};
use crate::{
    dlp::{MaskRules, Masker, PlaceholderMap},
    domain::{Result, limits},
    features::masking,
    worker::{
        PortCall,
        route::{EmptyParams, RouteAccess::ExtensionPage, routes},
    },
};
use serde::Deserialize;
use std::rc::Rc;

routes! {
    "masking.get": ExtensionPage => get_settings,
    "masking.save": ExtensionPage => save_settings,
    "masking.preview": ExtensionPage => preview_rules,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct MaskingPreviewParams {
    rules: MaskRules,
    text: String,
}

async fn get_settings(call: PortCall, _: EmptyParams) -> Result<Rc<MaskingSettings>> {
    call.core.store.get_setting(MASKING).await
}

async fn save_settings(call: PortCall, settings: MaskingSettings) -> Result<()> {
    masking::save_settings(&call.core, &call.caller, &settings).await
}

/// Returns `text` as a model would receive it under `rules`, without saving them.
async fn preview_rules(_: PortCall, MaskingPreviewParams { rules, text }: MaskingPreviewParams) -> Result<String> {
    limits::MESSAGE_TEXT_SIZE.check(text.len())?;
    Ok(PlaceholderMap::default().mask(&text, &Masker::new(&rules)?).into_owned())
}
