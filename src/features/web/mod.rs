//! The `web_fetch` and `web_search` tools.

pub mod fetch_tool;
pub mod search;
pub mod search_tool;
pub(crate) mod tables;
