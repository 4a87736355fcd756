//! Handles to interned data.

use std::hash::Hash;
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

pub(crate) type SharedMap<K, V> = dashmap::DashMap<K, V, FxBuildHasher>;

/// Declares a `Copy` handle that compares and hashes by the address of its data, and debug-prints as it displays.
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident($data:ty)) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        pub struct $name(pub(crate) &'static $data);

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.0, other.0)
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self.0, state);
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
pub(crate) use handle;

pub(crate) fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Like `OnceLock::get_or_init`, but holds no lock while computing, since one answer is often built from others.
pub(crate) fn memo<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}

/// [`memo`] for one key of a map.
pub(crate) fn memo_in<K: Hash + Eq, V: Clone>(map: &SharedMap<K, V>, key: K, compute: impl FnOnce() -> V) -> V {
    if let Some(known) = map.get(&key) {
        return known.clone();
    }
    let value = compute();
    map.entry(key).or_insert(value).clone()
}
