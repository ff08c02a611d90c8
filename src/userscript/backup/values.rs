//! Decodes stored values. All three managers encode a value as a string whose first character is a type tag.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::BackupArchive;

/// Unparsed, because a string may contain a lone surrogate, which a Rust `String` cannot.
pub type RawValues = BTreeMap<String, Box<RawValue>>;

/// Returns JSON text by key. A value that JSON cannot represent is reported as skipped, under the path `file`.
pub(super) fn decode_values(
    archive: &mut BackupArchive,
    file: &str,
    raw_values: RawValues,
) -> BTreeMap<String, String> {
    let mut values = BTreeMap::new();
    for (key, raw) in raw_values {
        let is_undefined = matches!(raw.get(), r#""""# | r#""u""# | r#""uundefined""# | r#""oundefined""#);
        match to_json(raw.get()) {
            _ if is_undefined => {}
            Some(json) => drop(values.insert(key, json)),
            None => archive.skip_file(file, format!("The stored value \"{key}\" cannot be represented as JSON.")),
        }
    }
    values
}

fn to_json(raw: &str) -> Option<String> {
    if let Some(rest) = raw.strip_prefix("\"s") {
        return Some(format!("\"{rest}"));
    }
    if !["\"n", "\"b", "\"o"].iter().any(|tagged| raw.starts_with(tagged)) {
        return Some(raw.into());
    }
    let tagged: String = serde_json::from_str(raw).ok()?;
    serde_json::from_str::<&RawValue>(&tagged[1..]).ok().map(|json| json.get().into())
}
