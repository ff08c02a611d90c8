//! Parses Agent Skills' `SKILL.md`, ScriptCat's `SKILL.cat.md` and Claude Code's commands.

use super::{ImportCandidate, SkillFile, derive_name_from_path, front_matter::FrontMatter, package};
use crate::{domain::Result, features::skills::definition::template};

const SUPPORTED_KEYS: [&str; 7] =
    ["name", "description", "when_to_use", "argument-hint", "arguments", "scripts", "references"];
const FREE_TEXT_KEY: &str = "arguments";

pub fn parse_markdown(file: &SkillFile) -> Result<ImportCandidate> {
    let (header, body) = FrontMatter::extract_from(&file.text)?;
    let name = Some(header.get_text("name"))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| derive_name_from_path(&file.path).into());
    let description = format!("{} {}", header.get_text("description").trim(), header.get_text("when_to_use"));
    let mut candidate = ImportCandidate::new(&name, &name, &description);
    // A package may have been renamed or pasted, and is then recognised by the name in its front matter.
    candidate.draft.is_package_body = package::is_manifest(&file.path) || !header.get_text("name").is_empty();

    let names = header.get_text("arguments");
    let names: Vec<_> = names.split([' ', ',']).filter(|name| template::is_key(name)).collect();
    let hint = header.get_text("argument-hint");
    // In a package that declares no arguments, `$1` is a price or shell syntax, not a parameter.
    let is_command = !package::is_manifest(&file.path) || !hint.is_empty() || !names.is_empty();
    for name in &names {
        candidate.declare_parameter(name);
    }
    candidate.convert_prompt(&body, &mut |candidate, rest| {
        warn_unsupported_syntax(candidate, rest, is_command);
        parse_argument_variable(rest, &names, is_command).or_else(|| parse_placeholder(rest, &names))
    })?;
    if is_command {
        candidate.ensure_text_parameter(FREE_TEXT_KEY);
    }
    describe_arguments(&mut candidate, &hint, !names.is_empty());

    for script in header.get_list("scripts") {
        package::warn_omitted_script(&mut candidate, script);
    }
    candidate.listed_references = header.get_list("references").into();
    candidate.warn_unsupported_fields(&header.keys().filter(|key| !SUPPORTED_KEYS.contains(key)).collect::<Vec<_>>());
    Ok(candidate)
}

/// Parses `$ARGUMENTS`, `$ARGUMENTS[0]`, `$0` or `$name` at the start of `text`.
fn parse_argument_variable(text: &str, names: &[&str], is_command: bool) -> Option<(String, usize)> {
    let after_dollar = text.strip_prefix('$')?;
    let rest = after_dollar.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let word = &after_dollar[..after_dollar.len() - rest.len()];
    let get_positional_key = |digit: u8| {
        let index = usize::from(digit - b'0');
        names.get(index).map_or_else(|| format!("arg{index}"), |name| name.to_string())
    };
    match (word.as_bytes(), rest.as_bytes()) {
        (b"ARGUMENTS", [b'[', digit @ b'0'..=b'9', b']', ..]) => {
            Some((get_positional_key(*digit), "$ARGUMENTS[0]".len()))
        }
        (b"ARGUMENTS", _) => Some((FREE_TEXT_KEY.into(), "$ARGUMENTS".len())),
        ([b'0'..=b'9'], [b'.' | b',', b'0'..=b'9', ..]) => None,
        ([digit @ b'0'..=b'9'], _) if is_command => Some((get_positional_key(*digit), "$0".len())),
        _ => names.contains(&word).then(|| (word.into(), 1 + word.len())),
    }
}

/// Parses a Margay `{{name}}` placeholder whose name the header's `arguments` declares.
fn parse_placeholder(text: &str, names: &[&str]) -> Option<(String, usize)> {
    template::parse_placeholder(text).filter(|(key, _)| names.contains(key)).map(|(key, length)| (key.into(), length))
}

fn warn_unsupported_syntax(candidate: &mut ImportCandidate, text: &str, is_command: bool) {
    if let Some((command, _)) = text.strip_prefix("!`").and_then(|rest| rest.split_once('`')) {
        if !command.starts_with(char::is_whitespace) {
            candidate.warn_shell_command(command);
        }
    } else if let Some(rest) = text.strip_prefix("${CLAUDE_") {
        let name = rest.split(|c: char| !c.is_ascii_uppercase() && c != '_').next().unwrap_or_default();
        candidate.add_warning(format!("The variable CLAUDE_{name} has no value here; it stays as text."));
    } else if let Some(rest) = text.strip_prefix([' ', '\n']).and_then(|rest| rest.strip_prefix('@')) {
        let path = rest.split(char::is_whitespace).next().unwrap_or_default().trim_end_matches(['.', ',']);
        if is_command && path.contains(['/', '.', '$']) {
            candidate.add_warning(format!("The file {path} is not embedded; its name stays as text."));
        }
    }
}

/// Moves the free-text parameter to index 0, and warns that the others must be passed as `key=value`.
fn describe_arguments(candidate: &mut ImportCandidate, hint: &str, has_named_arguments: bool) {
    let properties = &mut candidate.draft.input_schema.properties;
    if !has_named_arguments {
        properties.sort_keys();
    }
    if let Some(free_text_property) = properties.shift_remove(FREE_TEXT_KEY) {
        properties.shift_insert(0, FREE_TEXT_KEY.into(), free_text_property);
    }
    if let Some(first_property) = properties.values_mut().next().filter(|_| !hint.is_empty()) {
        first_property["description"] = hint.into();
    }
    let named_arguments: Vec<_> = properties.keys().skip(1).map(|key| format!("{key}=…")).collect();
    if !named_arguments.is_empty() {
        candidate.add_warning(format!(
            "Typed text is not split into words. Give these by name: {}.",
            named_arguments.join(" ")
        ));
    }
}
