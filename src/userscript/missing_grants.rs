//! Infers the missing `@grant` from an error that a script threw.
//!
//! An API without its grant is undefined, so that feature detection works. The browser's message for using it does not
//! mention grants, and V8's often does not name the API either.

use super::{Grants, block::split_lines};
use std::collections::BTreeMap;

/// The text that follows an undefined expression in the messages of V8 and SpiderMonkey.
const EXPRESSION_SUFFIXES: [&str; 4] =
    ["' as it is undefined", " is not defined", " is undefined", " is not a function"];
/// V8 names only the property that was read from an undefined expression.
const PROPERTY_PREFIX: &str = "Cannot read properties of undefined (reading '";
const GLOBAL_PREFIXES: [&str; 3] = ["window.", "globalThis.", "self."];
/// Bounds each scan for a property path or a destructuring pattern, so that the total time is linear.
const MAX_SCAN_BYTES: usize = 200;

/// Returns one instruction for each grant that `grants` lacks and that explains the error `message`. `line` is the
/// one-based line of `code` that threw.
pub fn explain_missing_grants(grants: &Grants, message: &str, code: &str, line: Option<usize>) -> Option<String> {
    let (line_offset, line_text) =
        line.and_then(|line| split_lines(code).nth(line.checked_sub(1)?)).unwrap_or((0, code));
    let mut paths = match find_undefined_expression(message) {
        Some(expression) => vec![expression],
        None => list_receivers(code, line_offset, line_text, find_read_property(message)?),
    };
    let aliases = list_aliases(code);
    let find_grants = |paths: &[&str]| -> Vec<String> {
        paths.iter().filter_map(|path| grants.find_missing_name(&resolve_path(path, &aliases))).collect()
    };
    let mut names = find_grants(&paths);
    // Without any CAT grant, `CAT` itself is undefined.
    if !grants.has_cat() && paths.iter().any(|path| resolve_path(path, &aliases) == "CAT") {
        paths = iter_api_paths(line_text).map(|(_, path)| path).collect();
        names = find_grants(&paths);
        if names.is_empty() {
            paths = aliases.keys().copied().chain(iter_api_paths(code).map(|(_, path)| path)).collect();
            names = find_grants(&paths);
        }
        names.retain(|name| name.starts_with("CAT."));
    }
    super::remove_duplicates(&mut names);
    let instructions = names.iter().enumerate().map(|(index, name)| {
        if index == 0 && grants.is_none() {
            format!("Replace \"// @grant none\" with \"// @grant {name}\" in the script's header.")
        } else {
            format!("Add \"// @grant {name}\" to the script's header.")
        }
    });
    Some(instructions.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}

/// Whether `message` is about an undefined value, so that the script's code is worth loading.
pub fn is_undefined_value_error(message: &str) -> bool {
    find_undefined_expression(message).or_else(|| find_read_property(message)).is_some()
}

fn find_undefined_expression(message: &str) -> Option<&str> {
    EXPRESSION_SUFFIXES.iter().find_map(|suffix| Some(read_trailing_path(message.split_once(suffix)?.0)))
}

fn find_read_property(message: &str) -> Option<&str> {
    Some(message.split_once(PROPERTY_PREFIX)?.1.split_once('\'')?.0)
}

/// The paths whose `property` is read in `line_text`, which starts at `line_offset` of `code`. A path may be on the
/// previous line.
fn list_receivers<'a>(code: &'a str, line_offset: usize, line_text: &str, property: &str) -> Vec<&'a str> {
    let is_access = |index: &usize| {
        let rest = line_text[index + 1..].strip_prefix(property);
        rest.is_some_and(|rest| !rest.bytes().next().is_some_and(is_identifier_byte))
    };
    let accesses = memchr::memchr_iter(b'.', line_text.as_bytes()).filter(is_access);
    accesses.map(|index| read_trailing_path(code[..line_offset + index].trim_end())).collect()
}

/// Yields each property path of `code` that starts at `CAT` or `GM`, with its offset.
fn iter_api_paths(code: &str) -> impl Iterator<Item = (usize, &str)> {
    memchr::memchr2_iter(b'C', b'G', code.as_bytes()).filter_map(|offset| {
        if code[..offset].bytes().next_back().is_some_and(is_identifier_byte) {
            return None;
        }
        let length = code[offset..].bytes().take(MAX_SCAN_BYTES).take_while(|byte| is_path_byte(*byte)).count();
        let path = &code[offset..offset + length];
        matches!(path.split(['.', '?']).next(), Some("CAT" | "GM")).then_some((offset, path))
    })
}

/// Maps each variable that `code` initializes from the API to its path, as in `const { dom } = CAT.agent`.
fn list_aliases(code: &str) -> BTreeMap<&str, String> {
    let mut aliases = BTreeMap::new();
    for (offset, path) in iter_api_paths(code) {
        let Some(target) = code[..offset].trim_end().strip_suffix('=').map(str::trim_end) else { continue };
        let Some(pattern) = target.strip_suffix('}') else {
            aliases.insert(read_trailing_path(target), path.into());
            continue;
        };
        let length = pattern.bytes().rev().take(MAX_SCAN_BYTES).position(|byte| byte == b'{').unwrap_or(0);
        for entry in pattern[pattern.len() - length..].split(',') {
            let (property, variable) = entry.split_once(':').unwrap_or((entry, entry));
            aliases.insert(variable.trim(), format!("{path}.{}", property.trim()));
        }
    }
    aliases.remove("");
    aliases
}

/// Rewrites `path` to start at the API's global, without optional chaining.
fn resolve_path(path: &str, aliases: &BTreeMap<&str, String>) -> String {
    let path = GLOBAL_PREFIXES.iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(path);
    let (variable, properties) = path.split_at(path.find(['.', '?']).unwrap_or(path.len()));
    [aliases.get(variable).map_or(variable, String::as_str), properties].concat().replace('?', "")
}

fn read_trailing_path(text: &str) -> &str {
    let length = text.bytes().rev().take(MAX_SCAN_BYTES).take_while(|byte| is_path_byte(*byte)).count();
    &text[text.len() - length..]
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

fn is_path_byte(byte: u8) -> bool {
    is_identifier_byte(byte) || matches!(byte, b'.' | b'?')
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::{Grants, explain_missing_grants};

    const READING_CLICK: &str = "TypeError: Cannot read properties of undefined (reading 'click')";
    const UNDEFINED_CAT: &str = "ReferenceError: CAT is not defined";

    /// Returns the grants that the explanation names. The error is on the last line of `code`.
    fn list_named_grants(grant: &str, message: &str, code: &str) -> String {
        let grants = Grants::new(vec![grant.into()]);
        let text = explain_missing_grants(&grants, message, code, Some(code.lines().count())).unwrap_or_default();
        text.split("@grant ").skip(1).filter_map(|rest| rest.split('"').next()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn message_that_names_the_api_gives_its_grant() {
        for (grant, message, expected) in [
            ("GM_log", "ReferenceError: GM_setValue is not defined", "GM_setValue"),
            ("GM_log", "TypeError: window.GM_addStyle is not a function", "GM_addStyle"),
            ("GM_log", "TypeError: GM.xmlHttpRequest is not a function", "GM.xmlHttpRequest"),
            ("CAT.ui", "TypeError: can't access property \"click\", CAT.agent.dom is undefined", "CAT.agent.dom"),
            (
                "CAT.ui",
                "TypeError: Cannot destructure property 'a' of 'CAT.agent.dom' as it is undefined.",
                "CAT.agent.dom",
            ),
            ("none", "ReferenceError: unsafeWindow is not defined", "none unsafeWindow"),
            ("none", "ReferenceError: GM_log is not defined", "none GM_log"),
            ("GM.log", "ReferenceError: GM_log is not defined", ""),
            ("GM_log", "ReferenceError: GM_unsupported is not defined", ""),
            ("GM_log", "TypeError: GM_info.run is not a function", ""),
            ("GM_log", "TypeError: GM_setValueLater is not a function", ""),
            ("CAT.agent.dom", "TypeError: CAT.agent.dom.clack is not a function", ""),
        ] {
            assert_eq!(list_named_grants(grant, message, "run();"), expected, "{message}");
        }
    }

    #[test]
    fn message_that_names_only_a_property_is_resolved_from_the_code() {
        for (code, expected) in [
            ("// é\r\nawait CAT.agent.dom.click('a');", "CAT.agent.dom"),
            ("CAT?.agent.dom\n  .click('a');", "CAT.agent.dom"),
            ("const { model, dom: page } = CAT.agent;\npage.click();", "CAT.agent.dom"),
            ("const {agent}=CAT;agent.dom.click()", "CAT.agent.dom"),
            ("const page = CAT.agent.dom;\npage.click();", "CAT.agent.dom"),
            ("if (!CAT.agent.dom) button.click();", ""),
            ("CAT.agent.dom.click();\nbutton.click();", ""),
            ("let dom; CAT.ui.createPanel(); dom.click();", ""),
        ] {
            assert_eq!(list_named_grants("CAT.ui", READING_CLICK, code), expected, "{code}");
        }
    }

    #[test]
    fn undefined_cat_gives_the_grants_that_the_code_uses() {
        for (code, expected) in [
            ("CAT.agent.task?.list();\nCAT.ui.createPanel(GM.getValue());", "CAT.ui"),
            ("const { dom, opfs } = CAT.agent;", "CAT.agent.dom CAT.agent.opfs"),
            ("CAT.uiKit.open();", ""),
        ] {
            assert_eq!(list_named_grants("GM_log", UNDEFINED_CAT, code), expected, "{code}");
        }
    }
}
