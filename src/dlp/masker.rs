use std::ops::Range;

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::{decode, detect, markup, pattern, placeholder};
use crate::domain::{Error, Result};

const MAX_PATTERNS: usize = 50;
/// Matching takes time in proportion to the compiled size, in bytes.
const MAX_COMPILED_PATTERN_BYTES: usize = 64 * 1024;

/// A range of sensitive text, and its label.
pub(super) type LabeledMatch<'a> = (Range<usize>, &'a str);

/// A built-in kind of sensitive value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum MaskKind {
    Email,
    Card,
    Iban,
    UsSsn,
    CnMobile,
    CnId,
    ItTaxId,
    ApiKey,
    PrivateKey,
}

impl MaskKind {
    fn get_label(self) -> &'static str {
        match self {
            Self::Email => "EMAIL",
            Self::Card => "CARD",
            Self::Iban => "IBAN",
            Self::UsSsn => "SSN",
            Self::CnMobile => "PHONE",
            Self::CnId => "ID_NUMBER",
            Self::ItTaxId => "TAX_ID",
            Self::ApiKey => "API_KEY",
            Self::PrivateKey => "PRIVATE_KEY",
        }
    }
}

/// The user's masking rules. By default, every built-in kind is masked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(default)]
pub struct MaskRules {
    pub disabled: Vec<MaskKind>,
    pub patterns: Vec<MaskPattern>,
}

/// A user-defined regular expression. `name` determines the label of its placeholders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct MaskPattern {
    pub name: String,
    pub regex: String,
}

/// Validated and compiled rules.
#[derive(Debug, Default)]
pub struct Masker {
    disabled: Vec<MaskKind>,
    patterns: Vec<(String, Regex)>,
}

impl Masker {
    /// A validation error names its field, such as `patterns.2.regex`.
    pub fn new(rules: &MaskRules) -> Result<Self> {
        if rules.patterns.len() > MAX_PATTERNS {
            let reason = format!("At most {MAX_PATTERNS} patterns are allowed. Join some with |.");
            return Err(Error::invalid_field("patterns", reason));
        }
        let patterns = rules.patterns.iter().enumerate().map(|(index, pattern)| compile_pattern(index, pattern));
        Ok(Self { disabled: rules.disabled.clone(), patterns: patterns.collect::<Result<_>>()? })
    }

    /// Returns the matches in the raw and the decoded `text`. They are unordered, and may overlap.
    pub(super) fn find(&self, text: &str) -> Vec<LabeledMatch<'_>> {
        self.find_encoded(text, decode::MAX_ENCODING_DEPTH)
    }

    fn find_encoded(&self, text: &str, depth: usize) -> Vec<LabeledMatch<'_>> {
        if depth > 0 && decode::is_json(text) {
            return self.find_in_json(text, depth - 1);
        }
        let mut matches = self.find_verbatim(text);
        if depth > 0
            && let Some(decoded) = decode::decode_escapes(text)
        {
            let decoded_matches = self.find_encoded(&decoded.text, depth - 1).into_iter();
            matches.extend(decoded_matches.map(|(range, label)| (decoded.to_source_range(&range), label)));
            return matches;
        }
        // Markup is removed last, when every value that it does not split is among `matches`.
        let mut value_boundaries: Vec<_> = matches.iter().flat_map(|(range, _)| [range.start, range.end]).collect();
        tiny_sort::stable::sort(&mut value_boundaries);
        if let Some(plain) = markup::remove_markup(text, &value_boundaries) {
            matches.extend(
                self.find_verbatim(&plain.text).into_iter().map(|(range, label)| {
                    (markup::include_paired_delimiters(text, plain.to_source_range(&range)), label)
                }),
            );
        }
        matches
    }

    /// Decodes and scans each string literal separately. The raw `json` is scanned too, for numbers and for matches
    /// that depend on a property name.
    fn find_in_json(&self, json: &str, depth: usize) -> Vec<LabeledMatch<'_>> {
        let strings = decode::find_json_strings(json);
        let mut matches = Vec::new();
        for string in &strings {
            let decoded = decode::decode_json_string(&json[string.clone()]);
            for (range, label) in self.find_encoded(&decoded.text, depth) {
                let range = decoded.to_source_range(&range);
                matches.push((string.start + range.start..string.start + range.end, label));
            }
        }
        tiny_sort::stable::sort_by_key(&mut matches, |(range, label)| (*label, range.start));
        // In the raw JSON, the same match could split an escape sequence or extend past the end of its line or string.
        let is_duplicate = |(range, label): &LabeledMatch| {
            let string = strings.get(strings.partition_point(|string| string.end <= range.start));
            string.filter(|string| string.contains(&range.start)).is_some_and(|string| {
                let end = range.end.min(string.end);
                let preceding = &matches[..matches.partition_point(|other| (other.1, other.0.start) < (*label, end))];
                preceding.last().is_some_and(|other| other.1 == *label && other.0.end > range.start)
            })
        };
        let mut source_matches = self.find_verbatim(json);
        source_matches.retain(|candidate| !is_duplicate(candidate));
        matches.extend(source_matches);
        matches
    }

    fn find_verbatim(&self, text: &str) -> Vec<LabeledMatch<'_>> {
        let built_in =
            detect::find_sensitive_values(text).into_iter().filter(|(_, kind)| !self.disabled.contains(kind));
        let mut matches: Vec<_> = built_in.map(|(range, kind)| (range, kind.get_label())).collect();
        for (label, regex) in &self.patterns {
            matches.extend(pattern::find_matches(regex, text).map(|range| (range, label.as_str())));
        }
        matches
    }
}

fn compile_pattern(index: usize, MaskPattern { name, regex }: &MaskPattern) -> Result<(String, Regex)> {
    let create_error = |field: &str, reason: String| Error::invalid_field(&format!("patterns.{index}.{field}"), reason);
    if name.trim().is_empty() {
        return Err(create_error("name", "Give the pattern a name.".into()));
    }
    let regex = RegexBuilder::new(regex).size_limit(MAX_COMPILED_PATTERN_BYTES).build();
    let regex =
        regex.map_err(|error| create_error("regex", format!("The pattern \"{name}\" cannot be used: {error}.")))?;
    if regex.is_match("") {
        return Err(create_error(
            "regex",
            format!("The pattern \"{name}\" matches empty text. Make it require a character."),
        ));
    }
    Ok((placeholder::create_label(name), regex))
}
