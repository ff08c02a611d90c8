//! A model's settings: their validation, the vendor presets, and the endpoint that they resolve to.

pub mod api_key;
pub mod catalog;
pub mod endpoint;
pub mod preset;
pub mod secrets;
pub mod validation;
