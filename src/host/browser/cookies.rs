//! `chrome.cookies`.

use super::{
    BrowserCall,
    call::{call_for_effect, call_for_result},
};
use crate::host::Host;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};

/// The union of the parameters of [`list_cookies`], [`set_cookie`] and [`remove_cookie`]. Each rejects unsupported
/// fields.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CookieDetails {
    pub url: Option<String>,
    pub name: Option<String>,
    pub value: Option<String>,
    pub domain: Option<String>,
    pub path: Option<String>,
    pub secure: Option<bool>,
    pub http_only: Option<bool>,
    pub session: Option<bool>,
    /// `no_restriction`, `lax`, `strict` or `unspecified`.
    pub same_site: Option<String>,
    /// In seconds since 1970.
    pub expiration_date: Option<Number>,
    pub store_id: Option<String>,
    /// Its fields differ between browsers, and the core does not read them.
    pub partition_key: Option<Value>,
}

/// `GM_cookie.list` returns it to the script, so it keeps the fields that the core does not read.
#[derive(Serialize, Deserialize)]
pub struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    #[serde(flatten)]
    other_fields: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CookieStore {
    pub id: String,
    pub tab_ids: Vec<i64>,
}

pub fn list_cookies(host: &Host, filter: &CookieDetails) -> BrowserCall<Vec<Cookie>> {
    call_for_result(host, "cookies.getAll", json!([filter]))
}

/// Returns `None` if the cookie cannot be read back: the browser rejected it, or it expired at once.
pub fn set_cookie(host: &Host, cookie: &CookieDetails) -> BrowserCall<Option<Cookie>> {
    call_for_result(host, "cookies.set", json!([cookie]))
}

pub fn remove_cookie(host: &Host, cookie: &CookieDetails) -> BrowserCall<()> {
    call_for_effect(host, "cookies.remove", json!([cookie]))
}

pub fn list_cookie_stores(host: &Host) -> BrowserCall<Vec<CookieStore>> {
    call_for_result(host, "cookies.getAllCookieStores", json!([]))
}
