//! The settings of a conversation, which are stored apart from its header and messages.

use crate::domain::json::is_default;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::{collections::BTreeSet, rc::Rc};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(untagged, expecting = "expected \"auto\" or an array of skill names")]
pub enum SkillSelection {
    Auto(AutoKeyword),
    Named(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum AutoKeyword {
    Auto,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(untagged, expecting = "expected a boolean or an array of tool names")]
pub enum ToolSelection {
    All(bool),
    Named(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ConversationSettings {
    #[serde(rename = "system")]
    pub system_prompt: String,
    pub max_iterations: u32,
    pub skills: Option<SkillSelection>,
    pub builtin_tools: ToolSelection,
    #[serde(rename = "cache")]
    pub uses_cache: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "background")]
    pub is_background: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "ephemeral")]
    pub is_ephemeral: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "scratch")]
    pub tool_state: ToolState,
    /// The caller's request options, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_options: Option<Rc<RawValue>>,
}

impl Default for ConversationSettings {
    fn default() -> Self {
        Self {
            system_prompt: String::new(),
            max_iterations: 20,
            skills: None,
            builtin_tools: ToolSelection::All(true),
            uses_cache: true,
            is_background: false,
            is_ephemeral: false,
            tool_state: ToolState::default(),
            request_options: None,
        }
    }
}

/// The state that built-in tools persist between turns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolState {
    #[serde(rename = "written")]
    pub written_versions: BTreeSet<String>,
    pub tasks: Vec<TodoItem>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct TodoItem {
    pub id: String,
    pub subject: String,
    pub description: String,
    pub status: String,
}
