//! The transport, and the future that every typed function returns.

use crate::{
    domain::{Error, Result, json},
    host::{Host, ResultExt},
};
use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{FutureExt, future::LocalBoxFuture};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::{
    pin::Pin,
    task::{Context, Poll},
};

/// The transport: it calls a function of the WebExtension API, or one of `native-functions.ts` as `margay.NAME`.
#[async_trait(?Send)]
pub trait Browser {
    /// `call("tabs.get", json!([7]))` is `chrome.tabs.get(7)`. Returns the result as JSON text.
    async fn call(&self, method: &str, arguments: Value) -> Result<String>;

    /// Like `call`, with `bytes` as one more argument: a `Uint8Array` in a browser, and otherwise base64.
    async fn call_with_bytes(&self, method: &str, mut arguments: Value, bytes: &[u8]) -> Result<String> {
        if let Some(arguments) = arguments.as_array_mut() {
            arguments.push(BASE64_STANDARD.encode(bytes).into());
        }
        self.call(method, arguments).await
    }
}

/// A call that starts when it is first polled. It borrows nothing, so a `Drop` implementation can spawn it.
#[must_use = "a browser call does nothing until it is awaited or spawned"]
pub struct BrowserCall<T> {
    request: PendingRequest,
    decode: fn(&str, &str) -> Result<T>,
}

/// The part of a call that is not generic, so that the WASM module has one copy of its code.
struct PendingRequest {
    host: Host,
    method: &'static str,
    /// Resolves to the result as JSON text.
    response: LocalBoxFuture<'static, Result<String>>,
}

/// Calls `method` with the array `arguments`, and deserializes its result.
pub(super) fn call_for_result<T: DeserializeOwned>(
    host: &Host,
    method: &'static str,
    arguments: Value,
) -> BrowserCall<T> {
    let decode = |method: &str, text: &str| {
        serde_json::from_str(&json::to_well_formed(text)).map_err(|error| create_decode_error(method, &error))
    };
    BrowserCall { request: PendingRequest::new(host, method, arguments), decode }
}

/// Calls `method` with the array `arguments`, and reports only whether it succeeded.
pub(super) fn call_for_effect(host: &Host, method: &'static str, arguments: Value) -> BrowserCall<()> {
    BrowserCall { request: PendingRequest::new(host, method, arguments), decode: |_, _| Ok(()) }
}

fn create_decode_error(method: &str, error: &serde_json::Error) -> Error {
    // serde quotes an unexpected string, which may be a cookie or a stored value.
    let description = error.to_string();
    let reason = description.split('"').next().unwrap_or_default().trim_end();
    Error::api(format!("Failed to parse the browser's response to {method}: {reason}."))
}

/// A browser rejects a property that it does not know even if it is null, such as Firefox's `cookieStoreId` in Chromium.
fn remove_null_properties(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_null_properties),
        Value::Object(properties) => properties.retain(|_, property| {
            remove_null_properties(property);
            !property.is_null()
        }),
        _ => {}
    }
}

impl PendingRequest {
    fn new(host: &Host, method: &'static str, mut arguments: Value) -> Self {
        remove_null_properties(&mut arguments);
        let browser = host.browser.clone();
        let response = Box::pin(async move { browser.call(method, arguments).await });
        Self { host: host.clone(), method, response }
    }

    fn spawn(self, should_log_failure: bool) {
        let Self { host, method, response } = self;
        host.clone().spawn(async move {
            let result = response.await;
            if should_log_failure {
                result.log_failure(&host, method);
            }
        });
    }
}

impl<T> BrowserCall<T> {
    /// Makes the call in the background, and logs a failure under the method's name.
    pub fn spawn(self) {
        self.request.spawn(true);
    }

    /// Makes the call in the background. `_reason` says why a failure is expected and harmless.
    #[inline(always)]
    pub fn spawn_ignoring_failure(self, _reason: &'static str) {
        self.request.spawn(false);
    }
}

impl<T> Future for BrowserCall<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        self.request.response.poll_unpin(context).map(|text| (self.decode)(self.request.method, &text?))
    }
}
