//! Zero-copy parsing of an event's JSON, tolerant of the deviations of real servers.

use super::PayloadError;
use crate::domain::json::{UNICODE_ESCAPE_BYTES, replace_lone_surrogates};
use serde::de::{Deserialize, Deserializer, IgnoredAny, SeqAccess, Visitor};
use std::{borrow::Cow, fmt, marker::PhantomData, ops::Deref};

pub fn parse_payload<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, PayloadError> {
    serde_json::from_str(json).map_err(|_| PayloadError::Malformed)
}

/// A string that is borrowed unless it has escapes. `null` becomes the empty string, and a number its digits.
#[derive(Default)]
pub struct LenientString<'a>(Cow<'a, str>);

impl Deref for LenientString<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for LenientString<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct StringVisitor;
        impl<'de> Visitor<'de> for StringVisitor {
            type Value = Cow<'de, str>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(text.into())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(text.to_owned().into())
            }

            fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
                Ok(number.to_string().into())
            }

            fn visit_unit<E>(self) -> Result<Self::Value, E> {
                Ok("".into())
            }
        }
        deserializer.deserialize_any(StringVisitor).map(LenientString)
    }
}

/// The first element of an array, deserialized without allocating a `Vec`.
pub struct FirstElement<T>(pub Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for FirstElement<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FirstElementVisitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for FirstElementVisitor<T> {
            type Value = Option<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Option<T>, A::Error> {
                let first = items.next_element()?;
                while first.is_some() && items.next_element::<IgnoredAny>()?.is_some() {}
                Ok(first)
            }
        }
        deserializer.deserialize_seq(FirstElementVisitor(PhantomData)).map(FirstElement)
    }
}

/// Servers that use UTF-16 can split a surrogate pair between two deltas. `serde_json` rejects lone surrogates.
#[derive(Default)]
pub struct SurrogateJoiner {
    /// A high surrogate that ended a string of a previous payload.
    pending_high: Option<u16>,
}

impl SurrogateJoiner {
    /// Joins a trailing high surrogate with the low one of a later payload. Other lone surrogates become U+FFFD.
    pub fn repair<'a>(&mut self, json: &'a str) -> Cow<'a, str> {
        let previous_high = self.pending_high;
        replace_lone_surrogates(json, &mut |surrogate, offset| match (surrogate, previous_high) {
            (0xD800..=0xDBFF, _) if json[offset + UNICODE_ESCAPE_BYTES..].starts_with('"') => {
                self.pending_high = Some(surrogate);
                String::new()
            }
            (0xDC00..=0xDFFF, Some(high)) if json[..offset].ends_with('"') => {
                self.pending_high = None;
                String::from_utf16_lossy(&[high, surrogate])
            }
            _ => char::REPLACEMENT_CHARACTER.into(),
        })
    }
}
