//! `chrome.storage`. The session area outlives the worker, and is never written to disk.

use super::{
    BrowserCall,
    call::{call_for_effect, call_for_result},
};
use crate::{domain::Result, host::Host};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// The settings that an organisation provides through `storage.managed`.
#[derive(Default)]
pub struct ManagedPolicy {
    pub tier: Option<String>,
    pub max_skills: Option<u64>,
}

/// Returns the items that exist among `keys`.
pub fn get_session_items<T: DeserializeOwned>(host: &Host, keys: &[String]) -> BrowserCall<BTreeMap<String, T>> {
    call_for_result(host, "storage.session.get", json!([keys]))
}

pub async fn get_session_item<T: DeserializeOwned>(host: &Host, key: &str) -> Result<Option<T>> {
    Ok(get_session_items(host, &[key.into()]).await?.remove(key))
}

pub fn list_session_keys(host: &Host) -> BrowserCall<Vec<String>> {
    call_for_result(host, "storage.session.getKeys", json!([]))
}

/// Stores all of `items`, or none if they exceed the area's quota.
pub fn set_session_items(host: &Host, items: Map<String, Value>) -> BrowserCall<()> {
    call_for_effect(host, "storage.session.set", Value::Array(vec![items.into()]))
}

pub fn set_session_item(host: &Host, key: &str, value: Value) -> BrowserCall<()> {
    let mut items = Map::new();
    items.insert(key.into(), value);
    set_session_items(host, items)
}

pub fn remove_session_items(host: &Host, keys: &[String]) -> BrowserCall<()> {
    call_for_effect(host, "storage.session.remove", json!([keys]))
}

pub fn remove_local_items(host: &Host, keys: &[String]) -> BrowserCall<()> {
    call_for_effect(host, "storage.local.remove", json!([keys]))
}

/// Firefox fails if no policy is set.
pub async fn get_managed_policy(host: &Host) -> Result<ManagedPolicy> {
    // Firefox does not validate a policy, and a value of the wrong type must not disable the other.
    let items: Value = call_for_result(host, "storage.managed.get", json!([["tier", "max_skills"]])).await?;
    Ok(ManagedPolicy { tier: items["tier"].as_str().map(String::from), max_skills: items["max_skills"].as_u64() })
}
