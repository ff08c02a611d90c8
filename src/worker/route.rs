//! Declares port methods: their names, access rules and handlers.

use super::{Caller, PortCall};
use crate::domain::{Error, Result, json};
use futures::future::{LocalBoxFuture, ready};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

/// Who may call a method. Extension pages may call every method.
#[derive(Clone, Copy)]
pub enum RouteAccess {
    ExtensionPage,
    /// Extension pages, and scripts with this grant.
    Grant(&'static str),
    /// Extension pages, and all enabled scripts.
    Script,
}

pub type ResponseFuture = LocalBoxFuture<'static, Result<Box<RawValue>>>;

pub struct Route {
    pub access: RouteAccess,
    pub handler: fn(PortCall, &str) -> ResponseFuture,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct EmptyParams {}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct IdParams {
    pub id: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct UrlParams {
    pub url: String,
}

impl RouteAccess {
    pub fn check(self, caller: &Caller) -> Result<()> {
        match (self, &caller.script) {
            _ if caller.is_extension_page => Ok(()),
            (Self::Grant(grant), Some(script)) if script.metadata.grants.has(grant) => Ok(()),
            (Self::Grant(grant), _) => Err(Error::denied(format!("Add \"// @grant {grant}\" to the script's header."))),
            (Self::Script, _) => Ok(()),
            (Self::ExtensionPage, _) => Err(Error::denied("Only Margay's own pages can do this.")),
        }
    }
}

pub fn invoke_handler<P: DeserializeOwned, R: Serialize, F: Future<Output = Result<R>> + 'static>(
    handler: fn(PortCall, P) -> F,
    call: PortCall,
    params: &str,
) -> ResponseFuture {
    match json::parse_caller_input(params) {
        Ok(params) => {
            Box::pin(futures::TryFutureExt::map_ok(handler(call, params), |result| json::to_raw_value(&result)))
        }
        Err(error) => Box::pin(ready(Err(error))),
    }
}

/// Receives the types of each route, to generate their TypeScript declarations.
#[cfg(not(target_arch = "wasm32"))]
pub trait RouteVisitor {
    fn declare_method<P: ts_rs::TS + 'static, R: ts_rs::TS + 'static, F: Future<Output = Result<R>>>(
        &mut self,
        name: &'static str,
        handler: fn(PortCall, P) -> F,
    );
    fn declare_type<T: ts_rs::TS + 'static + ?Sized>(&mut self);
}

/// `"name": access => handler,` for each method, where a handler is `async fn(Call, Params) -> Result<Reply>`.
/// A last line `types: A, B` adds types that only events and callbacks use to the generated TypeScript.
macro_rules! routes {
    ($($name:literal: $access:expr => $handler:path,)* $(types: $($extra:ty),* $(,)?)?) => {
        pub(crate) const METHODS: &[&str] = &[$($name),*];

        pub(crate) fn find(method: &str) -> Option<$crate::worker::route::Route> {
            use $crate::worker::route::{Route, invoke_handler};
            match method {
                $($name => Some(Route { access: $access, handler: |call, params| invoke_handler($handler, call, params) }),)*
                _ => None,
            }
        }

        #[cfg(not(target_arch = "wasm32"))]
        pub(crate) fn describe(protocol: &mut impl $crate::worker::route::RouteVisitor) {
            $(protocol.declare_method($name, $handler);)*
            $($(protocol.declare_type::<$extra>();)*)?
        }
    };
}

pub(crate) use routes;
