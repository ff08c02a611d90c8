//! Parses settings whose JSON types vary between managers and their versions.

use serde_json::Value;

use crate::userscript::{ListOverride, RunAt, RunInOverride};

/// Accepts a boolean or a number, optionally in a string.
pub fn parse_flag(value: &Value) -> Option<bool> {
    match value {
        Value::String(text) => parse_flag(&text.parse::<Value>().ok()?),
        _ => value.as_bool().or_else(|| value.as_f64().map(|number| number != 0.0)),
    }
}

/// A missing value is `true`. An invalid value is `false`, so that it cannot enable a script.
pub fn is_enabled(raw_value: Option<&Value>) -> bool {
    raw_value.is_none_or(|value| parse_flag(value) == Some(true))
}

pub fn parse_position(value: &Value) -> Option<i64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|position| position as i64)
}

pub fn parse_string(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

pub fn parse_strings(value: &Value) -> Vec<String> {
    value.as_array().into_iter().flatten().filter_map(parse_string).collect()
}

pub fn parse_run_at(value: &Value) -> Option<RunAt> {
    RunAt::parse(value.as_str()?)
}

/// Parses one tab type or a list of them. Returns `None` if `value` is unset, and fails with the first unsupported
/// type, such as a container.
pub fn parse_run_in(value: &Value) -> Result<Option<RunInOverride>, String> {
    let mut run_in = None;
    for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        let name = item.as_str().map_or_else(|| item.to_string(), str::to_ascii_lowercase);
        let tab_type = match name.trim_end_matches("tabs").trim_end_matches(['-', '_']) {
            "null" | "" | "default" => continue,
            "all" | "*" => RunInOverride::AllTabs,
            "normal" => RunInOverride::NormalTabs,
            "incognito" => RunInOverride::IncognitoTabs,
            _ => return Err(name),
        };
        run_in = Some(if run_in.is_none_or(|other| other == tab_type) { tab_type } else { RunInOverride::AllTabs });
    }
    Ok(run_in)
}

/// `entries` extend the script's own list, or replace it if `merge_flag` is false.
pub fn parse_list_override(entries: &Value, merge_flag: &Value) -> ListOverride {
    ListOverride { entries: parse_strings(entries), replace: parse_flag(merge_flag) == Some(false) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn every_encoding_of_false_parses_as_false() {
        for value in [json!(false), json!(0), json!(0.0), json!("0"), json!("false")] {
            assert_eq!(super::parse_flag(&value), Some(false), "{value}");
        }
    }
}
