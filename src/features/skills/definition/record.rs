use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{PageVariable, SkillSchema, schema, template};
use crate::domain::{Millis, json, text};

/// The longest description that the Agent Skills format allows.
const MAX_SUMMARY_CHARS: usize = 1_024;

/// In order of precedence: a personal skill shadows a workspace's, which shadows a global one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum SkillScope {
    #[default]
    Personal,
    Workspace,
    Global,
}

/// A document that the model may read when it uses the skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SkillReference {
    pub name: String,
    pub content: String,
}

/// The editable fields of a skill. `Deserialize` is for storage: input must be validated by [`SkillDraft::from_json`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SkillDraft {
    pub slug: String,
    pub name: String,
    pub description: String,
    pub template: String,
    /// The template is the body of an imported package, and has that higher length limit. Set only if it needs it.
    #[serde(default, skip_serializing_if = "json::is_default")]
    #[cfg_attr(not(target_arch = "wasm32"), ts(as = "Option<bool>", optional))]
    pub is_package_body: bool,
    pub default_params: BTreeMap<String, String>,
    /// For each parameter, the variables to try in order, before its entry in `default_params`.
    pub page_defaults: BTreeMap<String, Vec<PageVariable>>,
    pub input_schema: SkillSchema,
    pub references: Vec<SkillReference>,
    pub is_enabled: bool,
    pub scope: SkillScope,
    /// Present exactly when the scope is `Workspace`.
    pub workspace_id: Option<String>,
}

/// The stored skill record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    pub id: String,
    /// The script that owns this personal skill. `None` for the user's personal skills, and in the other scopes.
    pub script_id: Option<String>,
    /// The id of the script that created the skill, or `None` for the user.
    pub created_by: Option<String>,
    pub created_at: Millis,
    pub updated_at: Millis,
    pub deleted_at: Option<Millis>,
    /// Stored separately because listing and invoking do not load `draft.references`, which can be large.
    pub reference_names: Vec<String>,
    pub has_generated_schema: bool,
    pub draft: SkillDraft,
}

/// Describes a skill parameter for a form, the slash palette or the model.
#[derive(Debug, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SkillParameter {
    pub name: String,
    pub description: Option<String>,
    pub required: bool,
    pub default: Option<String>,
    /// The page variables to try in order, before `default`.
    pub page_defaults: Vec<PageVariable>,
    pub r#enum: Option<Vec<String>>,
}

impl SkillDraft {
    /// Whether `input_schema` equals the schema generated from the template.
    pub fn has_generated_schema(&self) -> bool {
        self.input_schema == self.generate_schema()
    }

    /// Whether `name` equals the slug, ignoring letter case, or the display name.
    pub fn is_named(&self, name: &str) -> bool {
        self.slug.eq_ignore_ascii_case(name) || self.name == name
    }

    /// Formats the slug, the parameter keys and the description as one line.
    pub fn format_summary(&self) -> String {
        let keys = self.input_schema.properties.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let keys = if keys.is_empty() { keys } else { format!(" ({})", text::truncate_with_ellipsis(&keys, 100)) };
        let description = self.description.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}{keys}: {}", self.slug, text::truncate_with_ellipsis(&description, MAX_SUMMARY_CHARS))
    }

    pub fn list_parameters(&self) -> Vec<SkillParameter> {
        let describe_parameter = |(name, property): (&String, &Value)| SkillParameter {
            name: name.clone(),
            description: property["description"].as_str().map(String::from),
            required: self.input_schema.is_required(name),
            default: self.default_params.get(name).cloned(),
            page_defaults: self.get_page_sources(name).into(),
            r#enum: schema::list_enum_values(property),
        };
        self.input_schema.properties.iter().map(describe_parameter).collect()
    }

    /// Every placeholder is a string, and is required unless it has a fixed default.
    pub(super) fn generate_schema(&self) -> SkillSchema {
        let mut schema = SkillSchema::default();
        for key in template::list_keys(&self.template) {
            schema.add_property(key, json!({ "type": "string" }), !self.default_params.contains_key(key));
        }
        schema
    }

    pub(super) fn get_page_sources(&self, key: &str) -> &[PageVariable] {
        match self.page_defaults.get(key) {
            Some(variables) => variables,
            None if self.default_params.contains_key(key) => &[],
            None => PageVariable::find_implicit_sources(key),
        }
    }
}
