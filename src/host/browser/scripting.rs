//! `chrome.scripting`, and the types that it shares with `chrome.userScripts`.

use super::{
    BrowserCall,
    call::{call_for_effect, call_for_result},
};
use crate::host::Host;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InjectionTarget {
    pub tab_id: i64,
    pub frame_ids: [i64; 1],
}

#[derive(Deserialize)]
pub struct InjectionResult {
    /// `None` if the code threw or did not compile.
    pub result: Option<ScriptOutput>,
}

/// What the code that Margay injects evaluates to.
#[derive(Default, Deserialize)]
pub struct ScriptOutput {
    pub json: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InjectionTime {
    DocumentStart,
    DocumentEnd,
    DocumentIdle,
}

/// An entry of one of the browser's two lists of code to inject. Its optional fields are those that an update may omit.
pub trait Registration: Serialize + DeserializeOwned {
    fn id(&self) -> &str;
    /// Whether `registered` has each field that `self` sets. The browser fills in defaults for the others.
    fn is_subset_of(&self, registered: &Self) -> bool;
    /// Returns the entries with these `ids`, or all entries.
    fn list_entries(host: &Host, ids: Option<&[&str]>) -> BrowserCall<Vec<Self>>;
    /// One invalid entry or duplicate id fails the whole call.
    fn register_entries(host: &Host, entries: &[&Self]) -> BrowserCall<()>;
    /// One invalid entry or unregistered id fails the whole call.
    fn update_entries(host: &Host, entries: &[&Self]) -> BrowserCall<()>;
    /// One unregistered id fails the whole call.
    fn unregister_entries(host: &Host, ids: &[&str]) -> BrowserCall<()>;
}

pub(super) fn is_unset_or_equal<T: PartialEq>(field: &Option<T>, registered: &Option<T>) -> bool {
    field.is_none() || field == registered
}

pub(super) fn create_id_filter(ids: Option<&[&str]>) -> Value {
    ids.map_or(json!([]), |ids| json!([{ "ids": ids }]))
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContentScript {
    pub id: String,
    /// Paths in the extension's package.
    pub js: Option<Vec<String>>,
    pub matches: Option<Vec<String>>,
    pub all_frames: Option<bool>,
    pub run_at: Option<InjectionTime>,
}

impl Registration for ContentScript {
    fn id(&self) -> &str {
        &self.id
    }

    fn is_subset_of(&self, registered: &Self) -> bool {
        let Self { id: _, js, matches, all_frames, run_at } = self;
        is_unset_or_equal(js, &registered.js)
            && is_unset_or_equal(matches, &registered.matches)
            && is_unset_or_equal(all_frames, &registered.all_frames)
            && is_unset_or_equal(run_at, &registered.run_at)
    }

    fn list_entries(host: &Host, ids: Option<&[&str]>) -> BrowserCall<Vec<Self>> {
        call_for_result(host, "scripting.getRegisteredContentScripts", create_id_filter(ids))
    }

    fn register_entries(host: &Host, entries: &[&Self]) -> BrowserCall<()> {
        call_for_effect(host, "scripting.registerContentScripts", json!([entries]))
    }

    fn update_entries(host: &Host, entries: &[&Self]) -> BrowserCall<()> {
        call_for_effect(host, "scripting.updateContentScripts", json!([entries]))
    }

    fn unregister_entries(host: &Host, ids: &[&str]) -> BrowserCall<()> {
        call_for_effect(host, "scripting.unregisterContentScripts", create_id_filter(Some(ids)))
    }
}
