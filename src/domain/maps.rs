use std::collections::BTreeMap;

/// Replaces `collect` for a `BTreeMap`, each instantiation of which adds a 4 KB sort to the WASM module.
pub trait IntoMap<K: Ord, V>: Iterator<Item = (K, V)> + Sized {
    fn into_map(self) -> BTreeMap<K, V> {
        let mut map = BTreeMap::new();
        map.extend(self);
        map
    }
}

impl<K: Ord, V, I: Iterator<Item = (K, V)>> IntoMap<K, V> for I {}
