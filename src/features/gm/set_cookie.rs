//! Converts a `Set-Cookie` header to the argument of `cookies.set`. The browser validates the domain and attributes.

use crate::{domain::Millis, host::browser::cookies::CookieDetails};
use cookie::{Cookie, SameSite};
use std::time::UNIX_EPOCH;
use url::Url;

/// Returns `None` if `header` is not a cookie. `url` is that of the response.
pub fn parse_header(header: &str, url: &Url, now: Millis) -> Option<CookieDetails> {
    let cookie = Cookie::parse(header).ok()?;
    let directory = url.path().rsplit_once('/').map(|(directory, _)| directory);
    let default_path = directory.filter(|directory| !directory.is_empty()).unwrap_or("/");
    let same_site = cookie.same_site().map(|same_site| match same_site {
        SameSite::None => "no_restriction",
        SameSite::Lax => "lax",
        SameSite::Strict => "strict",
    });
    Some(CookieDetails {
        url: Some(url.to_string()),
        name: Some(cookie.name().into()),
        value: Some(cookie.value().into()),
        domain: cookie.domain_verbatim().map(str::to_ascii_lowercase),
        path: Some(cookie.path().filter(|path| path.starts_with('/')).unwrap_or(default_path).into()),
        secure: cookie.secure(),
        http_only: cookie.http_only(),
        same_site: same_site.map(String::from),
        expiration_date: get_expiration_seconds(&cookie, now / 1000).map(Into::into),
        ..CookieDetails::default()
    })
}

/// `None` for a session cookie. `Max-Age` takes precedence over `Expires`.
fn get_expiration_seconds(cookie: &Cookie, now_seconds: u64) -> Option<u64> {
    let seconds = match cookie.max_age() {
        Some(max_age) => now_seconds.saturating_add(max_age.as_secs()),
        None => cookie.expires_datetime()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
    };
    // The browser treats 0 as a session cookie, so 1 represents any past time.
    Some(if seconds > now_seconds { seconds } else { 1 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn parse_to_json(line: &str) -> Value {
        let mut cookie =
            json!(parse_header(line, &Url::parse("https://a.test/app/login").unwrap(), 1_000_000).unwrap());
        cookie.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        cookie
    }

    #[test]
    fn attribute_names_are_case_insensitive() {
        let url = "https://a.test/app/login";
        assert_eq!(parse_to_json(" id = a=B "), json!({ "url": url, "name": "id", "value": "a=B", "path": "/app" }));
        assert_eq!(
            parse_to_json("id=1;PATH=/X; Domain=.A.test; secure; HttpOnly; SameSite=None; Other=1"),
            json!({ "url": url, "name": "id", "value": "1", "path": "/X", "domain": ".a.test", "secure": true,
                    "httpOnly": true, "sameSite": "no_restriction" })
        );
    }

    #[test]
    fn max_age_overrides_expires_and_past_expiry_deletes() {
        for (attributes, expected) in [
            ("Expires=Wed, 21 Oct 2015 07:28:00 GMT", json!(1_445_412_480)),
            ("expires=Wed, 21-Oct-2015 07:28:00 GMT", json!(1_445_412_480)),
            ("Max-Age=60; Expires=Wed, 21 Oct 2015 07:28:00 GMT", json!(1060)),
            ("Max-Age=0", json!(1)),
            ("Expires=Thu, 01 Jan 1970 00:00:00 GMT", json!(1)),
            ("Expires=Thu, 01-Jan-70 00:00:01 GMT", json!(1)),
            ("Expires=Mon, 01-Jan-1900 00:00:00 GMT", json!(1)),
            ("Expires=Wednesday, 21-Oct-15 07:28:00 GMT", json!(1_445_412_480)),
            ("Expires=Thu, 1 Jan 1970 00:00:00 UTC", json!(1)),
            ("Expires=Wed Oct 21 07:28:00 2015", json!(1_445_412_480)),
            ("Expires=21 Oct 2015 07:28:00 GMT", json!(1_445_412_480)),
            ("Max-Age=-1", json!(1)),
            ("Expires=soon", Value::Null),
        ] {
            assert_eq!(parse_to_json(&format!("id=1; {attributes}"))["expirationDate"], expected, "{attributes}");
        }
    }
}
