//! Adds the missing `@grant` line to a reported error.

use super::ScriptError;
use crate::{
    domain::Result,
    features::scripts::{self, DEPENDENCIES, Script},
    userscript,
    worker::Core,
};

/// Appends the instruction to add a grant to the message of `error`, and returns it, if a missing grant is the cause.
pub(super) async fn append_grant_hint(core: &Core, script: &Script, error: &mut ScriptError) -> Result<Option<String>> {
    if !userscript::is_undefined_value_error(&error.message) {
        return Ok(None);
    }
    let code = match &error.dependency_url {
        Some(url) => {
            let requires = core.store.get(DEPENDENCIES, &[&script.id]).await?.unwrap_or_default().requires;
            requires.into_iter().find(|file| file.url == *url).map(|file| file.code).unwrap_or_default()
        }
        None => scripts::get_source(core, &script.id).await?,
    };
    let hint = userscript::explain_missing_grants(&script.metadata.grants, &error.message, &code, error.line);
    if let Some(hint) = &hint {
        error.message.extend(["\n", hint]);
    }
    Ok(hint)
}
