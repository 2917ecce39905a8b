//! One stage's users in memory, and their snapshots.

use std::collections::VecDeque;
use std::ops::Range;

use adaparl_schemas::{Record, SmolStr, Snapshot};
use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::clock::SECOND;
use crate::{BadSnapshot, Outbox, Shape};

/// The format of a snapshot's body. Postcard stores no field names, so any change to a stored type
/// needs a new version, a conversion in [`Stored`] and a fixture.
const VERSION: i32 = 3;

/// A type in a snapshot's body, with the form that it had in each earlier version.
pub(crate) trait Stored: Serialize + DeserializeOwned {
    /// Its frozen form in version 1: `Self` only while none of its fields, at any depth, has changed.
    type V1: DeserializeOwned;
    /// The same for version 2.
    type V2: DeserializeOwned;

    fn from_v1(old: Self::V1) -> Self;
    fn from_v2(old: Self::V2) -> Self;
}

fn whole<T: DeserializeOwned>(body: &[u8]) -> Result<T, BadSnapshot> {
    match postcard::take_from_bytes(body) {
        Ok((state, [])) => Ok(state),
        _ => Err(BadSnapshot::Damaged),
    }
}

/// How far a task's snapshots are behind its memory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Unsaved {
    /// How often any user has changed, since the task was made.
    pub changes: u64,
    /// A user joins a queue at their first change after a snapshot, and takes the next number. These still wait.
    pub queue: Range<u64>,
}

/// In the queue, a user who has been erased since.
const GONE: u32 = u32::MAX;

pub(crate) struct Store<S> {
    users: IndexMap<SmolStr, Slot<S>, foldhash::fast::RandomState>,
    /// The places of the users who wait for a snapshot, the oldest change first.
    queue: VecDeque<u32>,
    dequeued: u64,
    changes: u64,
    /// Users who came, went or changed their settings, which does not wait for its turn.
    urgent: Vec<SmolStr>,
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
        let (users, queue) = Default::default();
        Self { users, queue, dequeued: 0, changes: 0, urgent: Vec::new(), envelope }
    }

    pub fn len(&self) -> usize {
        self.users.len()
    }

    pub fn get(&self, user: &str) -> Option<&S> {
        self.users.get(user).map(|slot| &slot.state)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&SmolStr, &S)> {
        self.users.iter().map(|(user, slot)| (user, &slot.state))
    }

    /// Every user's state, for changes to the parts that no snapshot holds.
    pub fn edit_caches(&mut self) -> impl Iterator<Item = &mut S> {
        self.users.values_mut().map(|slot| &mut slot.state)
    }

    /// The user's state, which then waits for a snapshot.
    pub fn edit(&mut self, user: &SmolStr, fresh: impl FnOnce() -> S) -> &mut S {
        let entry = self.users.entry(user.clone());
        let place = entry.index();
        let slot = entry.or_insert_with(|| {
            self.urgent.push(user.clone());
            Slot { state: fresh(), changed: false }
        });
        if !std::mem::replace(&mut slot.changed, true) {
            self.queue.push_back(place as u32);
        }
        self.changes += 1;
        &mut slot.state
    }

    /// Has the next [`save`](Self::save) take the user, whatever their place in the queue.
    pub fn hurry(&mut self, user: &SmolStr) {
        self.urgent.push(user.clone());
    }

    pub fn erase(&mut self, user: &SmolStr) {
        self.remove(user);
        self.hurry(user);
    }

    fn remove(&mut self, user: &str) {
        let Some((place, ..)) = self.users.swap_remove_full(user) else { return };
        // The last user moves into the place, and must keep their turn.
        let (place, last) = (place as u32, self.users.len() as u32);
        for queued in self.queue.iter_mut().filter(|queued| [place, last].contains(queued)) {
            *queued = if *queued == place { GONE } else { place };
        }
    }

    pub fn unsaved(&self) -> Unsaved {
        Unsaved { changes: self.changes, queue: self.dequeued..self.dequeued + self.queue.len() as u64 }
    }

    /// Writes the urgent users' snapshots and tombstones, and those of the `oldest` in the queue.
    pub fn save(&mut self, oldest: usize, out: &mut Outbox) {
        for user in std::mem::take(&mut self.urgent) {
            match self.users.get_index_of(&user) {
                Some(place) => self.save_if_changed(place, out),
                None => out.erase(&user),
            }
        }
        for _ in 0..oldest {
            let Some(place) = self.queue.pop_front() else { break };
            self.dequeued += 1;
            self.save_if_changed(place as usize, out);
        }
    }

    /// Writes every user's snapshot, changed or not.
    pub fn save_everyone(&mut self, out: &mut Outbox) {
        self.users.values_mut().for_each(|slot| slot.changed = true);
        (0..self.users.len()).for_each(|place| self.save_if_changed(place, out));
    }

    fn save_if_changed(&mut self, place: usize, out: &mut Outbox) {
        let Some((user, slot)) = self.users.get_index_mut(place).filter(|(_, slot)| slot.changed) else {
            return;
        };
        slot.changed = false;
        self.envelope.body.clear();
        postcard::to_io(&slot.state, &mut self.envelope.body)
            .expect("a state has nothing that postcard refuses");
        out.save(user, &self.envelope);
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
                    "the application {} with {} states, {} actions and {} s steps",
                    s.app, s.states, s.actions, s.step_seconds
                )
            });
            return Err(BadSnapshot::OtherShape { stored, configured });
        }
        match snapshot.version {
            1 => whole(&snapshot.body).map(S::from_v1),
            2 => whole(&snapshot.body).map(S::from_v2),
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
        type V2 = Self;

        fn from_v2(old: Self) -> Self {
            old
        }

        fn from_v1(old: u8) -> Self {
            old.into()
        }
    }

    #[test]
    fn a_user_who_has_left_the_queue_is_saved_after_any_edits_and_erasures() {
        let edge = Edge::new(&EdgeConfig::default(), SecretKey::from_seed(0)).unwrap();
        let [mut store, mut copy] = [(); 2].map(|()| Store::<u32>::new(edge.shape()));
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let users: Vec<SmolStr> = (0..6).map(|number| number.to_string().into()).collect();
        // The queue's end just after each user's first change that the copy lacks.
        let mut behind = BTreeMap::new();
        for _ in 0..2000 {
            for _ in 0..random.random_range(0..8) {
                let user = &users[random.random_range(0..6u8) as usize];
                if random.random_bool(0.1) {
                    store.erase(user);
                } else {
                    *store.edit(user, || 0) = random.random();
                    behind.entry(user).or_insert(store.unsaved().queue.end);
                }
            }
            let mut saved = Outbox::default();
            store.save(random.random_range(0..5u8).into(), &mut saved);
            saved.iter().for_each(|record| drop(copy.restore(record.user.as_bytes(), record.value).unwrap()));
            assert!(users.iter().all(|user| copy.get(user).is_some() == store.get(user).is_some()));
            behind.retain(|user, _| copy.get(user) != store.get(user));
            assert!(behind.values().all(|&end| end > store.unsaved().queue.start));
        }
    }
}
