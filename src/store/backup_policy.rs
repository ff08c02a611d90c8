//! Defines how a table's records are exported to a backup, and merged on restore.

use crate::domain::{json, secrets};
use serde::Serialize;
use serde_json::Value;
use std::ops::Range;

/// The category under which the restore preview counts a record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum BackupKind {
    Scripts,
    Values,
    Conversations,
    Files,
    Skills,
    Knowledge,
    Tasks,
    Models,
    Workspaces,
    Settings,
    Activity,
}

/// The smallest group of data that a restore adds, retains or replaces.
#[derive(Clone, Copy)]
pub enum MergeUnit {
    Record,
    /// A group name and a part count: all records of the group's tables that share that many leading key parts.
    KeyParts(&'static str, usize),
    /// A group name. The record's `id` selects the unit; the group's other tables use that id as their first key part.
    Id(&'static str),
    /// A JSON pointer to a list. Each item is a unit, identified by its `id`.
    Items(&'static str),
}

/// How to recognize one entity that has different ids in two browser profiles.
#[derive(Clone, Copy)]
pub enum RecordIdentity {
    Key,
    Fields(&'static [&'static str]),
}

/// Fields are addressed by JSON pointers, relative to each item if `unit` is [`MergeUnit::Items`].
pub struct BackupPolicy {
    pub table: &'static str,
    /// `None` for internal records, which the restore summary does not count.
    pub kind: Option<BackupKind>,
    pub unit: MergeUnit,
    pub identity: Option<RecordIdentity>,
    /// Strings, or maps of strings, that are exported only if the user includes secrets.
    pub secret_fields: &'static [&'static str],
    /// The URLs that the secrets are sent to. A stored secret is never copied to another URL. A URL may contain tokens.
    pub url_fields: &'static [&'static str],
    /// A profile-specific credential. It is never exported, and is generated on restore.
    pub credential_field: Option<&'static str>,
    /// A map whose keys must be unique across all items.
    pub members_field: Option<&'static str>,
    /// The field that contains a blob name.
    pub blob_field: Option<&'static str>,
    /// Whether a JSON text deserializes as this table's record type.
    pub is_valid_record: fn(&str) -> bool,
}

impl BackupPolicy {
    /// `tables!` sets `table` and `is_valid_record`.
    pub const fn new(kind: BackupKind, unit: MergeUnit) -> Self {
        Self {
            table: "",
            kind: Some(kind),
            unit,
            identity: None,
            secret_fields: &[],
            url_fields: &[],
            credential_field: None,
            members_field: None,
            blob_field: None,
            is_valid_record: |_| false,
        }
    }

    pub(crate) fn has_secrets(&self) -> bool {
        self.credential_field.is_some() || !self.secret_fields.is_empty()
    }

    /// Removes from `overridden_items` each member that belongs to a different item of `preferred_items`.
    pub(crate) fn remove_conflicting_members(&self, overridden_items: &mut [Value], preferred_items: &[Value]) {
        let Some(field) = self.members_field else { return };
        for item in overridden_items {
            let id = item["id"].clone();
            let other_member_maps = preferred_items
                .iter()
                .filter(|preferred| preferred["id"] != id)
                .filter_map(|preferred| preferred.pointer(field));
            if let Some(members) = item.pointer_mut(field).and_then(Value::as_object_mut) {
                members.retain(|member, _| {
                    other_member_maps.clone().all(|other_members| other_members.get(member).is_none())
                });
            }
        }
    }

    pub(crate) fn get_blob_name(&self, text: &str) -> Option<String> {
        let field = self.blob_field?;
        Some(json::parse_value(text).ok()?.pointer(field)?.as_str()?.into())
    }

    /// Returns the name of the merge unit that contains the record at `key`.
    pub(crate) fn get_unit_name(&self, key: &str, text: &str) -> String {
        match self.unit {
            MergeUnit::Record | MergeUnit::Items(_) => key.into(),
            MergeUnit::KeyParts(group, part_count) => {
                [group].into_iter().chain(key.split('/').skip(1).take(part_count)).collect::<Vec<_>>().join("/")
            }
            MergeUnit::Id(group) => {
                format!("{group}/{}", json::parse_value(text).unwrap_or_default()["id"].as_str().unwrap_or_default())
            }
        }
    }

    /// Returns the key range, in this table, of the merge unit that contains `key`.
    pub(crate) fn get_unit_range(&self, key: &str) -> Range<String> {
        match self.unit {
            MergeUnit::KeyParts(_, part_count) => {
                let prefix = key.split('/').take(1 + part_count).collect::<Vec<_>>().join("/");
                format!("{prefix}/")..format!("{prefix}0")
            }
            _ => key.into()..format!("{key}\0"),
        }
    }

    /// Whether the records contain lists or secrets, and so are merged field by field.
    pub(crate) fn is_merged_by_field(&self) -> bool {
        matches!(self.unit, MergeUnit::Items(_)) || !self.secret_fields.is_empty()
    }

    /// Returns the record's [`RecordIdentity`] value and its `id`.
    pub(crate) fn get_identity_and_id(&self, key: &str, text: &str) -> Option<(String, String)> {
        let record = json::parse_value(text).ok()?;
        let identity = match self.identity? {
            RecordIdentity::Key => key.into(),
            RecordIdentity::Fields(fields) => {
                json::to_string(&fields.iter().map(|field| record.pointer(field)).collect::<Vec<_>>())
            }
        };
        Some((identity, record["id"].as_str()?.into()))
    }

    pub(crate) fn prepare_for_export(&self, text: String, includes_secrets: bool) -> Option<String> {
        if !self.has_secrets() {
            return Some(text);
        }
        let mut record = json::parse_value(&text).ok()?;
        let items = match self.unit {
            MergeUnit::Items(list_pointer) => record.pointer_mut(list_pointer)?.as_array_mut()?,
            _ => std::slice::from_mut(&mut record),
        };
        for item in items {
            for field in self.secret_fields.iter().filter(|_| !includes_secrets).chain(&self.credential_field) {
                item.pointer_mut(field).map(clear_secret);
            }
            let model = item["model"].clone();
            for field in self.url_fields.iter().filter(|_| !includes_secrets) {
                if let Some(url) = item.pointer_mut(field) {
                    *url = omit_url_tokens(url, &model);
                }
            }
        }
        Some(record.to_string())
    }

    /// Copies the secrets that `item` lacks from `other`, if both have the same URLs.
    pub(crate) fn copy_missing_secrets(&self, item: &mut Value, other: &Value) {
        let model = item["model"].clone();
        for field in self.url_fields {
            if let (Some(target), Some(source)) = (item.pointer_mut(field), other.pointer(field))
                && *target == omit_url_tokens(source, &model)
            {
                target.clone_from(source);
            }
        }
        if self.url_fields.iter().all(|field| item.pointer(field) == other.pointer(field)) {
            for field in self.secret_fields.iter().chain(&self.credential_field) {
                if let (Some(target), Some(source)) = (item.pointer_mut(field), other.pointer(field)) {
                    fill_empty_strings(target, source);
                }
            }
        }
    }
}

/// Returns `url` unchanged if it is not a URL string.
fn omit_url_tokens(url: &Value, model: &Value) -> Value {
    let model = model.as_str().unwrap_or_default();
    url.as_str().map_or_else(|| url.clone(), |text| secrets::omit_url_tokens(text, model).into())
}

fn clear_secret(secret: &mut Value) {
    match secret {
        Value::String(text) => text.clear(),
        Value::Object(map) => map.values_mut().for_each(clear_secret),
        _ => {}
    }
}

fn fill_empty_strings(target: &mut Value, source: &Value) {
    match (target, source) {
        (Value::String(target), Value::String(source)) if target.is_empty() => target.clone_from(source),
        (Value::Object(target), _) => {
            target.iter_mut().for_each(|(name, target)| fill_empty_strings(target, &source[name]))
        }
        _ => {}
    }
}
