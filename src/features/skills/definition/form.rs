//! Parses and validates a skill draft from the JSON that a page or a script sends.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{SkillDraft, SkillScope, schema, validate};
use crate::domain::{Error, Result, text};

impl SkillDraft {
    /// Parses and validates a draft. `template` and `defaultParams` may be at the top level or under `config`. Only
    /// `slug` and `template` are required. Unknown fields are ignored.
    pub fn from_json(input: &Value) -> Result<Self> {
        Self { is_enabled: true, ..Self::default() }.with_changes(input)
    }

    /// Returns a validated copy with the fields of `input` replaced. A generated schema is regenerated from the
    /// template, an explicit schema is preserved, and `inputSchema: null` restores generation.
    pub fn with_changes(&self, input: &Value) -> Result<Self> {
        if !input.is_object() {
            return Err(Error::invalid_field("skill", "A skill is an object with at least a slug and a template."));
        }
        check_mode(input)?;
        let mut draft = self.clone();
        read_field(input, "slug", "text", &mut draft.slug)?;
        if !self.slug.is_empty() && draft.slug != self.slug {
            return Err(Error::invalid_field("slug", "A slug cannot be changed. Create a new skill instead."));
        }
        read_field(input, "name", "text", &mut draft.name)?;
        read_field(input, "description", "text", &mut draft.description)?;
        read_field(input, "references", "a list of { name, content }", &mut draft.references)?;
        for field in ["enabled", "isEnabled"].into_iter().filter(|field| input[field] != self.is_enabled) {
            read_field(input, field, "true or false", &mut draft.is_enabled)?;
        }
        read_field(input, "isPackageBody", "true or false", &mut draft.is_package_body)?;
        read_field(input, "scope", "personal, workspace or global", &mut draft.scope)?;
        read_field(input, "workspaceId", "text", &mut draft.workspace_id)?;
        draft.workspace_id.take_if(|_| draft.scope != SkillScope::Workspace);
        for source in [&input["config"], input] {
            draft.read_prompt(source, self)?;
        }
        draft.read_schema(input.get("inputSchema"), self)?;
        draft.derive_labels(self);
        validate::check_draft(&draft)?;
        Ok(draft)
    }

    /// The script API exposes these fields both at the top level and under `config`, and the caller may edit either
    /// copy. The copy that differs from `previous` takes precedence.
    fn read_prompt(&mut self, source: &Value, previous: &Self) -> Result<()> {
        if source["template"] != previous.template {
            read_field(source, "template", "text", &mut self.template)?;
        }
        if let Some(defaults) = get_object_field(source, "defaultParams")? {
            let defaults = defaults
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), schema::to_prompt_text(value)?)))
                .collect();
            if defaults != previous.default_params {
                self.default_params = defaults;
            }
        }
        if let Some(defaults) = get_object_field(source, "pageDefaults")? {
            self.page_defaults.clear();
            for (key, value) in defaults {
                let list = if value.is_array() { value.clone() } else { vec![value.clone()].into() };
                let variables = serde_json::from_value(list)
                    .map_err(|_| create_field_error("pageDefaults", "made of selection, text, title, url and date"))?;
                self.page_defaults.insert(key.clone(), variables);
            }
        }
        Ok(())
    }

    fn read_schema(&mut self, schema_input: Option<&Value>, previous: &Self) -> Result<()> {
        let should_generate = match schema_input {
            None => previous.has_generated_schema(),
            Some(Value::Null) => true,
            Some(Value::Object(fields)) if fields.is_empty() => true,
            Some(schema_input) => {
                self.input_schema = schema::SkillSchema::from_json(schema_input)?;
                let is_edit = !previous.template.is_empty();
                is_edit && self.input_schema == previous.input_schema && previous.has_generated_schema()
            }
        };
        if should_generate {
            validate::check_template_size(&self.template, self.is_package_body)?;
            self.input_schema = self.generate_schema();
        }
        Ok(())
    }

    /// A generated description is regenerated from the template until the author sets one.
    fn derive_labels(&mut self, previous: &Self) {
        if self.description == previous.description && previous.description == previous.generate_description() {
            self.description.clear();
        }
        let or_default = |provided: &str, derived: &str| {
            if provided.trim().is_empty() { derived } else { provided }.trim().to_owned()
        };
        self.name = or_default(&self.name, &self.slug);
        self.description = or_default(&self.description, &self.generate_description());
    }

    fn generate_description(&self) -> String {
        let first_line = self.template.trim_start().lines().next().unwrap_or_default();
        text::truncate_with_ellipsis(first_line.trim_start_matches(['#', ' ']), 120).trim().into()
    }
}

fn check_mode(input: &Value) -> Result<()> {
    for (field, value, allowed_value) in
        [("skillMode", &input["skillMode"], "prompt"), ("injectAs", &input["config"]["injectAs"], "user")]
    {
        if !value.is_null() && value != allowed_value {
            return Err(create_field_error(field, &format!("\"{allowed_value}\": a skill is text from the user")));
        }
    }
    Ok(())
}

fn read_field<T: DeserializeOwned>(source: &Value, field: &str, expected: &str, target: &mut T) -> Result<()> {
    if !source[field].is_null() {
        *target = T::deserialize(&source[field]).map_err(|_| create_field_error(field, expected))?;
    }
    Ok(())
}

fn get_object_field<'a>(source: &'a Value, field: &str) -> Result<Option<&'a Map<String, Value>>> {
    match &source[field] {
        Value::Null => Ok(None),
        Value::Object(fields) => Ok(Some(fields)),
        _ => Err(create_field_error(field, "an object whose keys are parameter names")),
    }
}

fn create_field_error(field: &str, expected: &str) -> Error {
    Error::invalid_field(field, format!("{field} must be {expected}."))
}
