//! Parses Gemini CLI's TOML commands.

use toml::de::DeTable;

use super::{ImportCandidate, SkillFile, derive_name_from_path};
use crate::domain::{Error, Result, text};

const ARGS_KEY: &str = "args";

pub fn parse_command(file: &SkillFile) -> Result<ImportCandidate> {
    // Text copied from a web page is often spaced with no-break spaces, which TOML allows only inside strings.
    let normalized_text = file.text.replace('\u{A0}', " ");
    let table = DeTable::parse(&file.text).or_else(|_| DeTable::parse(&normalized_text)).map_err(|error| {
        let preceding_text = text::truncate_to_bytes(&normalized_text, error.span().map_or(0, |span| span.start));
        Error::invalid(format!(
            "This is not valid TOML at line {}: {}.",
            preceding_text.split('\n').count(),
            error.message()
        ))
    })?;
    let entries = table.get_ref().iter().map(|(key, value)| (key.get_ref().as_ref(), value.get_ref().as_str()));
    let (mut prompt, mut description, mut unsupported_keys) = (None, None, Vec::new());
    for (key, value) in entries {
        match key.to_ascii_lowercase().as_str() {
            "prompt" => prompt = value,
            "description" => description = value,
            _ => unsupported_keys.push(key),
        }
    }
    let prompt = prompt.ok_or_else(|| Error::invalid("This command has no prompt. Add prompt = \"…\"."))?;
    let name = derive_name_from_path(&file.path).replace('/', ":");
    let mut candidate = ImportCandidate::new(&name, &name, description.unwrap_or_default());
    candidate.convert_prompt(prompt, &mut |candidate, rest| {
        if let Some(command) = rest.strip_prefix("!{").and_then(extract_braced_text) {
            candidate.warn_shell_command(command);
        } else if let Some(path) = rest.strip_prefix("@{").and_then(extract_braced_text) {
            candidate.add_warning(format!(
                "The file {} is not embedded; its name stays as text.",
                text::truncate_with_ellipsis(path, 80)
            ));
        }
        rest.starts_with("{{args}}").then(|| (ARGS_KEY.into(), "{{args}}".len()))
    })?;
    candidate.ensure_text_parameter(ARGS_KEY);
    candidate.warn_unsupported_fields(&unsupported_keys);
    Ok(candidate)
}

/// Returns the text before the matching `}`, limited to 400 bytes, for use in a warning.
fn extract_braced_text(text: &str) -> Option<&str> {
    let text = text::truncate_to_bytes(text, 400);
    let mut depth = 1;
    text.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })
    .next()
}
