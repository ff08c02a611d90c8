use std::borrow::Cow;
use std::cell::{LazyCell, OnceCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Bound, Range};

use serde::{Deserialize, Serialize};

use super::known_values::KnownValues;
use super::searcher::SecretSpan;
use super::{Masker, decode, placeholder};
use crate::domain::json;

/// The label for input text that equals an assigned placeholder.
const LITERAL_LABEL: &str = "TEXT";

/// A masked value. Literal text with placeholder syntax maps to itself, which reserves that placeholder.
#[derive(Clone, Serialize, Deserialize, PartialEq, Debug)]
pub struct Secret {
    pub placeholder: String,
    pub value: String,
}

/// The numbered placeholders of one conversation. Equal values map to the same placeholder.
#[derive(Default, Clone)]
pub struct PlaceholderMap {
    secrets: Vec<Secret>,
    index_by_placeholder: BTreeMap<String, usize>,
    index_by_value: HashMap<String, usize>,
    last_number_by_label: HashMap<String, u32>,
    new_indexes: Vec<usize>,
    value_count: usize,
    known_values: OnceCell<KnownValues>,
}

impl PlaceholderMap {
    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Whether any sensitive value has been masked. Literal text with placeholder syntax does not count.
    pub fn has_values(&self) -> bool {
        self.value_count > 0
    }

    /// Adds the secrets of a stored message.
    pub fn extend(&mut self, secrets: &[Secret]) {
        for secret in secrets {
            if !secret.value.is_empty() && !self.index_by_placeholder.contains_key(&secret.placeholder) {
                self.insert(secret.clone());
            }
        }
    }

    /// Returns the secrets created since the last call.
    pub fn take_new_secrets(&mut self) -> Vec<Secret> {
        self.new_indexes.drain(..).map(|index| self.secrets[index].clone()).collect()
    }

    /// Replaces the values that `masker` detects and all known values. `text` must not be masked already: any
    /// placeholder in it is treated as literal text, and is restored verbatim.
    pub fn mask<'a>(&mut self, text: &'a str, masker: &Masker) -> Cow<'a, str> {
        let mut matches = masker.find(text);
        matches.extend(self.assign_literal_placeholders(text).into_iter().map(|(range, _)| (range, LITERAL_LABEL)));
        let spans = self.assign_secrets(text, matches);
        self.mask_spans_and_known_values(text, spans)
    }

    /// Like `mask`, but replaces only known values, in any spacing, letter case or encoding.
    pub fn mask_known<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let spans = self.assign_literal_placeholders(text);
        self.mask_spans_and_known_values(text, spans)
    }

    /// Masks the values that became known after `masked` was masked, and adds their placeholders to `inserted`.
    /// `None` if it has no such value.
    pub fn remask(&mut self, masked: &str, inserted: &mut BTreeSet<String>) -> Option<String> {
        let spans = self.find_known(masked, &self.find_placeholders(masked));
        inserted.extend(spans.iter().map(|(_, index)| self.secrets[*index].placeholder.clone()));
        (!spans.is_empty()).then(|| self.mask_spans(masked, spans).into_owned())
    }

    /// Masks no value, but escapes literal text that would be mistaken for a placeholder.
    pub fn escape_placeholders<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let spans = self.assign_literal_placeholders(text);
        self.mask_spans(text, spans)
    }

    /// Reverses `escape_placeholders` inside the strings of `json`. Sensitive values stay masked.
    pub fn unescape_placeholders<'a>(&self, json: &'a str) -> Cow<'a, str> {
        let mut spans = self.find_placeholders(json);
        spans.retain(|(_, index)| is_literal_placeholder(&self.secrets[*index]));
        self.replace_spans(json, &spans, |secret| json::escape_string(&secret.value).into())
    }

    /// Prevents each unassigned placeholder in `text` from being assigned to a value.
    pub fn reserve_placeholders(&mut self, text: &str) {
        for (_, name) in placeholder::find_placeholders(text) {
            if !self.index_by_placeholder.contains_key(&*name) {
                self.create_secret(name.to_string(), &name);
            }
        }
    }

    /// The distinct values that `restore` inserts into `text`.
    pub fn list_restored_values(&self, text: &str) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let indexes = self.find_placeholders(text).into_iter().map(|(_, index)| index);
        indexes.filter(|&index| seen.insert(index)).map(|index| self.secrets[index].value.clone()).collect()
    }

    pub fn restore<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace_spans(text, &self.find_placeholders(text), |secret| secret.value.as_str().into())
    }

    /// Like `restore`, but escapes each value so that `json` stays valid.
    pub fn restore_json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        self.replace_spans(json, &self.find_placeholders(json), |secret| json::escape_string(&secret.value).into())
    }

    /// Returns the number of leading bytes of streaming `text` that can be restored now. It excludes a suffix that
    /// could be the start of a known placeholder.
    pub fn get_stable_prefix_length(&self, text: &str) -> usize {
        if self.is_empty() {
            return text.len();
        }
        let window_start = text.len().saturating_sub(placeholder::MAX_PLACEHOLDER_BYTES);
        let bracket = memchr::memrchr(b'[', &text.as_bytes()[window_start..]).map(|offset| window_start + offset);
        let starts_placeholder = |&bracket: &usize| {
            let tail = text[bracket..].replace('\\', "");
            let mut candidates = self.index_by_placeholder.range::<str, _>((Bound::Excluded(&*tail), Bound::Unbounded));
            candidates.next().is_some_and(|(placeholder, _)| placeholder.starts_with(&tail))
        };
        let end = bracket.filter(starts_placeholder).unwrap_or(text.len());
        end - placeholder::count_trailing_backslashes(&text[..end])
    }

    fn insert(&mut self, secret: Secret) -> usize {
        let index = self.secrets.len();
        if !is_literal_placeholder(&secret) {
            self.value_count += 1;
            self.known_values.take();
        }
        self.index_by_placeholder.insert(secret.placeholder.clone(), index);
        self.index_by_value.insert(secret.value.clone(), index);
        self.secrets.push(secret);
        index
    }

    fn create_secret(&mut self, placeholder: String, value: &str) -> usize {
        let index = self.insert(Secret { placeholder, value: value.into() });
        self.new_indexes.push(index);
        index
    }

    fn get_or_create_secret(&mut self, value: &str, label: &str) -> usize {
        if let Some(&index) = self.index_by_value.get(value) {
            return index;
        }
        let number = self.last_number_by_label.entry(label.into()).or_default();
        loop {
            *number += 1;
            let placeholder = placeholder::format_placeholder(label, *number);
            if !self.index_by_placeholder.contains_key(&placeholder) {
                return self.create_secret(placeholder, value);
            }
        }
    }

    /// Finds the literal text in `text` that equals an assigned placeholder, and assigns a secret to each occurrence.
    fn assign_literal_placeholders(&mut self, text: &str) -> Vec<SecretSpan> {
        self.reserve_placeholders(text);
        let mut spans = self.find_placeholders(text);
        for (range, index) in &mut spans {
            *index = self.get_or_create_secret(&text[range.clone()], LITERAL_LABEL);
        }
        spans
    }

    /// Each formatting of a value gets its own placeholder, so that it is restored verbatim. If `text` is JSON, the
    /// value is unescaped first.
    fn assign_secrets(&mut self, text: &str, matches: Vec<(Range<usize>, impl AsRef<str>)>) -> Vec<SecretSpan> {
        let is_json = LazyCell::new(|| decode::is_json(text));
        let assign_secret = |(range, label): (Range<usize>, _)| {
            let raw_value = &text[range.clone()];
            let unescaped: Option<String> = (raw_value.contains('\\') && *is_json)
                .then(|| serde_json::from_str(&format!("\"{raw_value}\"")).ok())
                .flatten();
            (range, self.get_or_create_secret(unescaped.as_deref().unwrap_or(raw_value), AsRef::as_ref(&label)))
        };
        merge_overlaps(matches).into_iter().map(assign_secret).collect()
    }

    /// Finds the known values outside `excluded`, which must be sorted.
    fn find_known(&mut self, text: &str, excluded: &[SecretSpan]) -> Vec<SecretSpan> {
        if !self.has_values() {
            return Vec::new();
        }
        let known_values = self.known_values.get_or_init(|| {
            let values = self.secrets.iter().enumerate().filter(|(_, secret)| !is_literal_placeholder(secret));
            KnownValues::new(values.map(|(index, secret)| (index, secret.value.as_str())))
        });
        let mut matches = Vec::new();
        for gap in iter_gaps(excluded, text.len()) {
            for (range, index) in known_values.find(&text[gap.clone()]) {
                let label = placeholder::get_label(&self.secrets[index].placeholder).to_owned();
                matches.push((gap.start + range.start..gap.start + range.end, label));
            }
        }
        self.assign_secrets(text, matches)
    }

    /// Finds the assigned placeholders in `text`, except those that map to themselves.
    fn find_placeholders(&self, text: &str) -> Vec<SecretSpan> {
        if self.is_empty() {
            return Vec::new();
        }
        let spans = placeholder::find_placeholders(text)
            .filter_map(|(range, name)| Some((range, *self.index_by_placeholder.get(&*name)?)));
        spans.filter(|(_, index)| self.secrets[*index].value != self.secrets[*index].placeholder).collect()
    }

    /// Replaces `spans`, and the known values between them, with placeholders.
    fn mask_spans_and_known_values<'a>(&mut self, text: &'a str, mut spans: Vec<SecretSpan>) -> Cow<'a, str> {
        spans.extend(self.find_known(text, &spans));
        self.mask_spans(text, spans)
    }

    fn mask_spans<'a>(&self, text: &'a str, mut spans: Vec<SecretSpan>) -> Cow<'a, str> {
        tiny_sort::stable::sort_by_key(&mut spans, |(range, _)| range.start);
        self.replace_spans(text, &spans, |secret| secret.placeholder.as_str().into())
    }

    fn replace_spans<'a>(
        &self,
        text: &'a str,
        spans: &[SecretSpan],
        get_replacement: fn(&Secret) -> Cow<str>,
    ) -> Cow<'a, str> {
        if spans.is_empty() {
            return text.into();
        }
        let mut output = String::with_capacity(text.len());
        let mut copied_offset = 0;
        for (range, index) in spans {
            output.push_str(&text[copied_offset..range.start]);
            output.push_str(&get_replacement(&self.secrets[*index]));
            copied_offset = range.end;
        }
        (output + &text[copied_offset..]).into()
    }
}

/// Whether the secret's value itself has placeholder syntax.
fn is_literal_placeholder(secret: &Secret) -> bool {
    placeholder::find_placeholders(&secret.value).next().is_some_and(|(range, _)| range.len() == secret.value.len())
}

/// Yields the range before each of `spans`, and the range from the last one to `length`.
fn iter_gaps(spans: &[SecretSpan], length: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = std::iter::once(0).chain(spans.iter().map(|(range, _)| range.end));
    starts.zip(spans.iter().map(|(range, _)| range.start).chain([length])).map(|(start, end)| start..end)
}

/// Merges overlapping `matches`, so that no part of any remains unmasked.
fn merge_overlaps<Label>(mut matches: Vec<(Range<usize>, Label)>) -> Vec<(Range<usize>, Label)> {
    tiny_sort::stable::sort_by_key(&mut matches, |(range, _)| (range.start, usize::MAX - range.end));
    matches.dedup_by(|(next, _), (previous, _)| {
        let overlaps = next.start < previous.end;
        if overlaps {
            previous.end = previous.end.max(next.end);
        }
        overlaps
    });
    matches
}
