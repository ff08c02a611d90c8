//! HTTP helpers that several features share.

pub mod origin_rules;
pub mod redirects;
