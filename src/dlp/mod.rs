//! Data loss prevention: detects sensitive values in text and replaces them with placeholders.

mod decode;
mod detect;
mod known_values;
mod markup;
mod masker;
mod pattern;
mod placeholder;
mod placeholder_map;
mod prefilter;
mod searcher;
#[cfg(test)]
mod tests;
mod variants;

pub use masker::{MaskKind, MaskPattern, MaskRules, Masker};
pub use placeholder_map::{PlaceholderMap, Secret};

/// Long loops call a function for each block of this size, because V8 switches a WASM function to optimised code only
/// between calls.
const BLOCK_BYTES: usize = 4096;
