//! Values that are costly to make, shared by all who ask with an equal key.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

/// A hash that is the same in every process.
pub(crate) fn fingerprint(settings: &impl Serialize) -> u64 {
    let bytes = postcard::to_stdvec(settings).expect("settings have nothing that postcard refuses");
    let [a, b, c, d, e, f, g, h, ..] = *blake3::hash(&bytes).as_bytes();
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}

/// A value must depend on its key alone, so that what the cache holds changes no result.
pub(crate) struct Cache<K, V> {
    values: Mutex<BTreeMap<K, Arc<V>>>,
    capacity: usize,
}

impl<K: Ord, V> Cache<K, V> {
    pub const fn new(capacity: usize) -> Self {
        Self { values: Mutex::new(BTreeMap::new()), capacity }
    }

    pub fn get_or_make<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        let values = || self.values.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values().get(&key) {
            return Ok(Arc::clone(value));
        }
        let value = Arc::new(make()?);
        let mut values = values();
        if values.len() >= self.capacity {
            values.clear();
        }
        Ok(Arc::clone(values.entry(key).or_insert(value)))
    }
}
