//! Keeps a tombstone for each user who was erased lately, so that a reading still on its way does not bring them
//! back.

use std::collections::BTreeSet;

use adaparl_schemas::SmolStr;
use serde::{Deserialize, Serialize};

use crate::clock::DAY;
use crate::store::{Store, Stored};
use crate::{BadSnapshot, Outbox, Shape};

/// Starts an erasure's key in the changelog. No user's id starts so.
const PREFIX: &str = "\0";
/// How long an erasure is remembered. This is longer than any queue holds a reading.
const KEPT: i64 = 30 * DAY;

pub(super) struct Erasures {
    by_key: Store<Erasure>,
    by_time: BTreeSet<(i64, SmolStr)>,
}

#[derive(Default, Serialize, Deserialize)]
struct Erasure {
    at: i64,
}

impl Stored for Erasure {
    type V1 = Self;
    type V2 = Self;

    fn from_v2(old: Self) -> Self {
        old
    }

    fn from_v1(old: Self) -> Self {
        old
    }
}

/// Where `infer`'s changelog notes a user's erasure. It is a hash, so that the id itself is gone.
pub fn erasure_key(user: &str) -> SmolStr {
    key_of_hash(&blake3::hash(user.as_bytes()).to_hex()[..32])
}

fn key_of_hash(hash: &str) -> SmolStr {
    format!("{PREFIX}{hash}").into()
}

/// The key and the value of the changelog record that notes an erasure, of a user who is known only by their hash.
pub(crate) fn erasure_snapshot(shape: &Shape, hash: &str, at: i64) -> (SmolStr, Vec<u8>) {
    let (key, mut store, mut saved) = (key_of_hash(hash), Store::new(shape), Outbox::default());
    store.edit(&key, || Erasure { at });
    store.save_everyone(&mut saved);
    (key, saved.iter().flat_map(|record| record.value.unwrap_or_default()).copied().collect())
}

/// Whether a key of `infer`'s changelog is an [`erasure_key`].
pub fn is_erasure_key(key: &[u8]) -> bool {
    key.starts_with(PREFIX.as_bytes())
}

impl Erasures {
    pub fn new(shape: &Shape) -> Self {
        Self { by_key: Store::new(shape), by_time: BTreeSet::new() }
    }

    pub fn time_of(&self, user: &str) -> Option<i64> {
        self.by_key.get(&erasure_key(user)).map(|erasure| erasure.at)
    }

    pub fn note(&mut self, user: &str, time: i64) {
        let key = erasure_key(user);
        let erasure = self.by_key.edit(&key, Erasure::default);
        erasure.at = erasure.at.max(time);
        self.by_time.insert((erasure.at, key));
    }

    pub fn expire(&mut self, now: i64) {
        while self.by_time.first().is_some_and(|(at, _)| now - at > KEPT)
            && let Some((at, key)) = self.by_time.pop_first()
        {
            if self.by_key.get(&key).is_some_and(|erasure| erasure.at == at) {
                self.by_key.erase(&key);
            }
        }
    }

    pub fn save_changed(&mut self, out: &mut Outbox) {
        self.by_key.save(usize::MAX, out);
    }

    pub fn save_everyone(&mut self, out: &mut Outbox) {
        self.by_key.save_everyone(out);
    }

    pub fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot> {
        let key = self.by_key.restore(key, snapshot)?;
        self.by_time.extend(self.by_key.get(&key).map(|erasure| (erasure.at, key.clone())));
        Ok(())
    }
}
