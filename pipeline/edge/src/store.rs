//! One stage's users in memory, and their snapshots.

use adaparl_schemas::{Record, SmolStr, Snapshot};
use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::clock::SECOND;
use crate::{BadSnapshot, Outbox, Shape};

/// The format of a snapshot's body. Postcard stores no field names, so any change to a stored type
/// needs a new version, a conversion in [`Stored`] and a fixture.
const VERSION: i32 = 2;

/// A type in a snapshot's body, with the form that it had in each earlier version.
pub(crate) trait Stored: Serialize + DeserializeOwned {
    /// Its frozen form in version 1: `Self` only while none of its fields, at any depth, has changed.
    type V1: DeserializeOwned;

    fn from_v1(old: Self::V1) -> Self;
}

fn whole<T: DeserializeOwned>(body: &[u8]) -> Result<T, BadSnapshot> {
    match postcard::take_from_bytes(body) {
        Ok((state, [])) => Ok(state),
        _ => Err(BadSnapshot::Damaged),
    }
}

pub(crate) struct Store<S> {
    users: IndexMap<SmolStr, Slot<S>, foldhash::fast::RandomState>,
    /// Where the users who changed since the last checkpoint are. A place may be here twice, or be empty now.
    changed: Vec<usize>,
    /// Users erased since the last checkpoint.
    erased: Vec<SmolStr>,
    /// Names the shape, and lends its buffer to each snapshot in turn.
    envelope: Snapshot,
}

struct Slot<S> {
    state: S,
    changed: bool,
}

impl<S: Stored> Store<S> {
    pub fn new(shape: &Shape) -> Self {
        let envelope = Snapshot {
            version: VERSION,
            app: shape.app.into(),
            states: shape.states.len() as i32,
            actions: shape.actions.len() as i32,
            step_seconds: (shape.step_length / SECOND) as i32,
            body: Vec::new(),
        };
        Self { users: IndexMap::default(), changed: Vec::new(), erased: Vec::new(), envelope }
    }

    pub fn len(&self) -> usize {
        self.users.len()
    }

    pub fn get(&self, user: &str) -> Option<&S> {
        self.users.get(user).map(|slot| &slot.state)
    }

    /// The user's state, which the next checkpoint will save.
    pub fn edit(&mut self, user: &SmolStr, fresh: impl FnOnce() -> S) -> &mut S {
        let entry = self.users.entry(user.clone());
        let place = entry.index();
        let slot = entry.or_insert_with(|| Slot { state: fresh(), changed: false });
        if !std::mem::replace(&mut slot.changed, true) {
            self.changed.push(place);
        }
        &mut slot.state
    }

    pub fn erase(&mut self, user: &SmolStr) {
        self.remove(user);
        self.erased.push(user.clone());
    }

    fn remove(&mut self, user: &str) {
        // The last user moves into the place, and may have changed.
        self.changed.extend(self.users.swap_remove_full(user).map(|(place, ..)| place));
    }

    pub fn checkpoint(&mut self, out: &mut Outbox) {
        // First, since a user may have come back.
        self.erased.drain(..).for_each(|user| out.erase(&user));
        for place in self.changed.drain(..) {
            let Some((user, slot)) = self.users.get_index_mut(place).filter(|(_, slot)| slot.changed) else {
                continue;
            };
            slot.changed = false;
            self.envelope.body.clear();
            postcard::to_io(&slot.state, &mut self.envelope.body)
                .expect("a state has nothing that postcard refuses");
            out.save(user, &self.envelope);
        }
    }

    /// Applies one changelog record, and gives the user that it was about.
    pub fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<SmolStr, BadSnapshot> {
        let user = SmolStr::new(str::from_utf8(key).map_err(|_| BadSnapshot::Damaged)?);
        match snapshot {
            Some(bytes) => {
                drop(self.users.insert(user.clone(), Slot { state: self.read(bytes)?, changed: false }))
            }
            None => self.remove(&user),
        }
        Ok(user)
    }

    fn read(&self, bytes: &[u8]) -> Result<S, BadSnapshot> {
        let snapshot = Snapshot::decode(bytes)?;
        if !(1..=VERSION).contains(&snapshot.version) {
            return Err(BadSnapshot::UnknownVersion(snapshot.version));
        }
        let shape = |s: &Snapshot| (s.app.clone(), s.states, s.actions, s.step_seconds);
        if shape(&snapshot) != shape(&self.envelope) {
            let [stored, configured] = [&snapshot, &self.envelope].map(|s| {
                format!(
                    "the {} with {} states, {} actions and {} s steps",
                    s.app, s.states, s.actions, s.step_seconds
                )
            });
            return Err(BadSnapshot::OtherShape { stored, configured });
        }
        match snapshot.version {
            1 => whole(&snapshot.body).map(S::from_v1),
            _ => whole(&snapshot.body),
        }
    }

    pub fn export(&self, user: &str) -> Option<serde_json::Value> {
        serde_json::to_value(self.get(user)?).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::{Edge, EdgeConfig, SecretKey};

    impl Stored for u32 {
        type V1 = u8;

        fn from_v1(old: u8) -> Self {
            old.into()
        }
    }

    #[test]
    fn checkpoints_rebuild_the_store_after_any_edits_and_erasures() {
        let edge = Edge::new(&EdgeConfig::default(), SecretKey::from_seed(0)).unwrap();
        let [mut store, mut copy] = [(); 2].map(|()| Store::<u32>::new(edge.shape()));
        let (mut expected, mut random) = (BTreeMap::new(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
        let users: Vec<SmolStr> = (0..6).map(|number| number.to_string().into()).collect();
        for _ in 0..500 {
            for _ in 0..random.random_range(0..8) {
                let user = &users[random.random_range(0..6u8) as usize];
                if random.random_bool(0.3) {
                    store.erase(user);
                    expected.remove(user);
                } else {
                    *store.edit(user, || 0) += 1;
                    *expected.entry(user).or_insert(0) += 1;
                }
            }
            let mut saved = Outbox::default();
            store.checkpoint(&mut saved);
            saved.iter().for_each(|record| drop(copy.restore(record.user.as_bytes(), record.value).unwrap()));
            assert!(users.iter().all(|user| copy.get(user) == expected.get(user)));
        }
    }
}
