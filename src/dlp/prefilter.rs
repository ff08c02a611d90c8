//! A single-pass prefilter that rejects text without any known value, which is almost all text.

use super::BLOCK_BYTES;
use super::variants::{MIN_VALUE_CHARS, normalize_char};

const BUCKET_BITS: u32 = 14;

#[derive(Clone)]
pub struct Prefilter {
    /// The normalized prefix of each value, sorted. `None` if any value is shorter than a prefix.
    prefixes: Option<Vec<u64>>,
    buckets: Vec<bool>,
}

impl Prefilter {
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let get_prefix = |value: &str| {
            let mut windows =
                value.chars().filter_map(normalize_char).scan(0, |window, c| Some(slide_window(window, c)));
            windows.nth(MIN_VALUE_CHARS - 1)
        };
        let mut prefixes: Option<Vec<_>> = values.map(get_prefix).collect();
        let mut buckets = vec![false; 1 << BUCKET_BITS];
        if let Some(prefixes) = &mut prefixes {
            tiny_sort::stable::sort(prefixes);
            prefixes.iter().for_each(|&prefix| buckets[get_bucket_index(prefix)] = true);
        }
        Self { prefixes, buckets }
    }

    pub fn may_contain_value(&self, mut text: &str) -> bool {
        let Some(prefixes) = &self.prefixes else { return true };
        let mut window = 0;
        while !text.is_empty() && !prefixes.is_empty() {
            let (block, rest) = text.split_at(text.ceil_char_boundary(BLOCK_BYTES));
            if self.scan_block(block, &mut window, prefixes) {
                return true;
            }
            text = rest;
        }
        false
    }

    #[inline(never)]
    fn scan_block(&self, block: &str, window: &mut u64, prefixes: &[u64]) -> bool {
        let mut windows = block.chars().filter_map(normalize_char).map(|c| slide_window(window, c));
        windows.any(|window| self.buckets[get_bucket_index(window)] && prefixes.binary_search(&window).is_ok())
    }
}

/// Shifts the low byte of `c` into `window`, which covers the last eight characters.
fn slide_window(window: &mut u64, c: char) -> u64 {
    *window = *window << 8 | u64::from(c as u8);
    *window
}

fn get_bucket_index(window: u64) -> usize {
    (window.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BUCKET_BITS)) as usize
}
