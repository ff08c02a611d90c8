//! Resolves the `modelRole` option of a conversation.

use super::request_options::create_option_error;
use crate::{
    domain::{ModelRole, Result},
    features::models::ModelSettings,
    host::on_demand,
};

on_demand!(
    options,
    /// Validates `role_name`. Returns `model_id` if it is set, and otherwise the id of the role's model.
    pub async fn select_model_id<'a>(
        models: &'a ModelSettings,
        model_id: Option<String>,
        role_name: &'a str,
    ) -> Result<String> {
        let Some(role) = ModelRole::ALL.into_iter().find(|role| role.as_str() == role_name) else {
            return Err(create_option_error("modelRole", r#""fast", "smart" or "vision""#));
        };
        model_id.map_or_else(|| Ok(models.resolve_role(role)?.id.clone()), Ok)
    }
);
