//! Validates web URLs, and classifies their hosts as loopback, local or public.

use super::{Error, Result};
use std::net::Ipv4Addr;
use url::{Host, Position, Url};

/// Accepts only http and https, so that scripts and tools cannot access files, browser pages or extension pages.
pub fn parse_web_url(text: &str) -> Result<Url> {
    // The error omits `text`, which may be the URL of a tab that the caller must not see.
    let create_error = || {
        Error::invalid("The URL is not an http or https address. Use an absolute URL, such as https://example.com/.")
    };
    Url::parse(text.trim()).ok().filter(is_web_url).ok_or_else(create_error)
}

pub fn is_web_url(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Returns the host and any port of `url`. Permissions are stored under this key.
pub fn get_host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// Whether `url` has a loopback host, or no host.
pub fn is_loopback(url: &Url) -> bool {
    url.host().is_none_or(|host| match host {
        Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
        Host::Ipv4(ip) => ip.is_loopback(),
        Host::Ipv6(ip) => ip.is_loopback(),
    })
}

/// Whether the host of `url` is loopback or on a private network.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => is_local_v4(ip),
        Some(Host::Ipv6(ip)) => {
            let is_local_scope =
                ip.is_loopback() || ip.is_unspecified() || ip.is_unique_local() || ip.is_unicast_link_local();
            is_local_scope || ip.to_ipv4_mapped().is_some_and(is_local_v4)
        }
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            let suffixes = [".localhost", ".local", ".lan", ".internal", ".home.arpa"];
            !name.contains('.') || suffixes.iter().any(|suffix| name.ends_with(suffix))
        }
        None => false,
    }
}

fn is_local_v4(ip: Ipv4Addr) -> bool {
    // 100.64.0.0/10, which private overlay networks use.
    let is_shared_space = matches!(ip.octets(), [100, 64..=127, ..]);
    ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified() || is_shared_space
}

#[cfg(test)]
mod tests {
    #[test]
    fn is_local_accepts_every_notation_of_a_local_host() {
        let is_local = |host: &str| super::is_local(&format!("http://{host}/").parse().unwrap());
        for host in ["localhost.", "nas.local.", "[::]", "[::ffff:127.0.0.1]", "[::ffff:192.168.1.1]", "0x7f.1"] {
            assert!(is_local(host), "{host}");
        }
        for host in ["example.com.", "[::ffff:203.0.113.1]", "[2001:db8::1]"] {
            assert!(!is_local(host), "{host}");
        }
    }
}
