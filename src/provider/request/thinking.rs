//! Maps a thinking level to the nearest setting that a model supports.

use super::{Fallback, FallbackSet};
use crate::domain::{Model, ThinkingLevel};

/// The efforts that enable thinking, in ascending order.
const EFFORTS: [&str; 6] = ["minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Clone, Copy)]
pub struct ThinkingPlan {
    pub level: ThinkingLevel,
    /// `level` is `Off`, and the model is not known to think regardless.
    pub is_disabled: bool,
    /// The nearest effort that the catalog lists for the model. It is "none" or `None` if `is_disabled`.
    pub effort: Option<&'static str>,
}

impl ThinkingPlan {
    /// The effort for a format that also has a switch. `On` leaves the effort at the model's default.
    pub fn get_explicit_effort(self) -> Option<&'static str> {
        self.effort.filter(|_| self.level != ThinkingLevel::On)
    }
}

/// Returns `None` if the request must not have a thinking field.
pub fn plan_thinking(model: &Model, level: ThinkingLevel, fallbacks: FallbackSet) -> Option<ThinkingPlan> {
    let is_off = level == ThinkingLevel::Off;
    if is_off && fallbacks.contains(Fallback::OmitThinkingOff) {
        return None;
    }
    let Some(options) = &model.get_properties().thinking_options else {
        return Some(ThinkingPlan { level, is_disabled: is_off, effort: None });
    };
    let supports = |name: &str| options.iter().any(|option| option == name);
    if is_off && supports("toggle") {
        return Some(ThinkingPlan { level, is_disabled: true, effort: None });
    }
    if is_off && supports("none") && !fallbacks.contains(Fallback::LowEffort) {
        return Some(ThinkingPlan { level, is_disabled: true, effort: Some("none") });
    }
    let target_index = match level {
        ThinkingLevel::Off => 0,
        ThinkingLevel::Low => 1,
        ThinkingLevel::On | ThinkingLevel::Medium => 2,
        ThinkingLevel::High => 3,
    };
    // A tie selects the higher effort, as the vendors' own mappings do.
    let supported_efforts = EFFORTS.into_iter().enumerate().rev().filter(|(_, effort)| supports(effort));
    let effort = supported_efforts.min_by_key(|(index, _)| index.abs_diff(target_index)).map(|(_, effort)| effort);
    (!options.is_empty()).then_some(ThinkingPlan { level, is_disabled: false, effort })
}
