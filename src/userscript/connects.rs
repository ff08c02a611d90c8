use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use url::Host;

use super::sites::list_parent_domains;

/// The `@connect` targets: `*`, `self`, or a host in URL-normalized form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct ConnectTargets(pub(super) Vec<String>);

const ANY_HOST: &str = "*";
const SELF_HOST: &str = "self";

impl ConnectTargets {
    /// Normalizes a `@connect` value, ignoring any scheme, port, path and leading `*.`.
    pub(super) fn parse_target(raw_target: &str) -> Option<String> {
        let raw_target = raw_target.trim_matches(['"', '\'', ',']);
        let without_scheme = raw_target.split_once("://").map_or(raw_target, |(_, rest)| rest);
        let authority = without_scheme.split('/').next()?;
        let host = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => host,
            _ => authority,
        };
        if matches!(host, ANY_HOST | "*.*") {
            return Some(ANY_HOST.into());
        }
        let host = Host::parse(host.trim_start_matches("*.").trim_matches('.')).ok()?.to_string();
        (!host.contains(['*', ','])).then_some(host)
    }

    /// Whether `GM_xmlhttpRequest` may request `host` without a prompt from a page on `page_host`. Both are in the
    /// format of `Url::host_str`.
    pub fn allows_host(&self, host: &str, page_host: &str) -> bool {
        let is_page_host = !host.is_empty() && host.trim_end_matches('.') == page_host.trim_end_matches('.');
        self.iter_targets().any(|target| target == ANY_HOST || (target == SELF_HOST && is_page_host))
            || self.declares_host(host)
    }

    /// Whether a target is `host` or one of its parent domains. `*` and `self` never match, and a public suffix matches
    /// only itself.
    pub fn declares_host(&self, host: &str) -> bool {
        list_covering_targets(host.trim_end_matches('.')).any(|name| self.iter_targets().any(|target| target == name))
    }

    /// The targets that `previous` does not cover. `*` does not cover a host, because declaring a host also allows
    /// `web_fetch` to access it.
    pub(super) fn list_added_since(&self, previous: &Self) -> Vec<String> {
        let previous_targets: BTreeSet<&str> = previous.iter_targets().collect();
        let is_covered = |target: &str| match target {
            ANY_HOST => previous_targets.contains(ANY_HOST),
            SELF_HOST => previous_targets.contains(SELF_HOST) || previous_targets.contains(ANY_HOST),
            host => list_covering_targets(host).any(|name| previous_targets.contains(name)),
        };
        self.iter_targets().filter(|target| !is_covered(target)).map(Into::into).collect()
    }

    pub fn iter_targets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Yields `host` and its parent domains, up to the registrable domain.
fn list_covering_targets(host: &str) -> impl Iterator<Item = &str> {
    [host].into_iter().chain(list_parent_domains(host)).filter(|name| !matches!(*name, ANY_HOST | SELF_HOST))
}
