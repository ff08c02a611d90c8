use serde::{Deserialize, Serialize};

/// A value from the page that a parameter can use as its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum PageVariable {
    Selection,
    Text,
    Title,
    Url,
    Date,
}

/// The values of the requested page variables. A variable that could not be read is omitted.
pub type PageValues = std::collections::BTreeMap<PageVariable, String>;

impl PageVariable {
    /// Each variable with the parameter name that defaults to it implicitly. Common names such as `title` have no
    /// implicit default.
    pub const IMPLICIT_KEYS: &[(Self, &str)] = &[
        (Self::Selection, "selection"),
        (Self::Text, "pageText"),
        (Self::Title, "pageTitle"),
        (Self::Url, "pageUrl"),
        (Self::Date, "currentDate"),
    ];

    /// Returns the implicit default variable of the parameter `key`. Letter case, `_` and `-` are ignored.
    pub(super) fn find_implicit_sources(key: &str) -> &'static [Self] {
        let key = key.replace(['_', '-'], "");
        let entry = Self::IMPLICIT_KEYS.iter().find(|(_, implicit_key)| implicit_key.eq_ignore_ascii_case(&key));
        entry.map_or(&[], |(variable, _)| std::slice::from_ref(variable))
    }

    pub(super) fn get_description(self) -> &'static str {
        match self {
            Self::Selection => "the page's selection",
            Self::Text => "the page's text",
            Self::Title => "the page's title",
            Self::Url => "the page's URL",
            Self::Date => "the date",
        }
    }
}
