//! One stage's users in memory, and their snapshots.

use adaparl_schemas::{Record, SmolStr, Snapshot};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::clock::SECOND;
use crate::{BadSnapshot, Outbox, Shape};

/// The format of a snapshot's body. Postcard stores no field names, so any change to a stored type
/// needs a new version, a migration in [`read`] and a fixture.
const VERSION: i32 = 1;

pub(crate) struct Store<S> {
    users: HashMap<SmolStr, Slot<S>>,
    /// Users changed or erased since the last checkpoint, in the order of their first change.
    changed: Vec<SmolStr>,
    /// Names the shape, and lends its buffer to each snapshot in turn.
    envelope: Snapshot,
}

struct Slot<S> {
    state: S,
    changed: bool,
}

impl<S: Serialize + DeserializeOwned> Store<S> {
    pub fn new(shape: &Shape) -> Self {
        let envelope = Snapshot {
            version: VERSION,
            app: shape.app.into(),
            states: shape.states.len() as i32,
            actions: shape.actions.len() as i32,
            step_seconds: (shape.step_length / SECOND) as i32,
            body: Vec::new(),
        };
        Self { users: HashMap::default(), changed: Vec::new(), envelope }
    }

    pub fn len(&self) -> usize {
        self.users.len()
    }

    pub fn get(&self, user: &str) -> Option<&S> {
        self.users.get(user).map(|slot| &slot.state)
    }

    /// The user's state, which the next checkpoint will save.
    pub fn edit(&mut self, user: &SmolStr, fresh: impl FnOnce() -> S) -> &mut S {
        let slot = self.users.entry(user.clone()).or_insert_with(|| Slot { state: fresh(), changed: false });
        if !std::mem::replace(&mut slot.changed, true) {
            self.changed.push(user.clone());
        }
        &mut slot.state
    }

    pub fn erase(&mut self, user: &SmolStr) {
        self.users.remove(user);
        self.changed.push(user.clone());
    }

    pub fn checkpoint(&mut self, out: &mut Outbox) {
        for user in self.changed.drain(..) {
            let Some(slot) = self.users.get_mut(&user) else {
                out.erase(&user);
                continue;
            };
            slot.changed = false;
            self.envelope.body.clear();
            postcard::to_io(&slot.state, &mut self.envelope.body)
                .expect("a state has nothing that postcard refuses");
            out.save(&user, &self.envelope);
        }
    }

    /// Applies one changelog record, and gives the user that it was about.
    pub fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<SmolStr, BadSnapshot> {
        let user = SmolStr::new(str::from_utf8(key).map_err(|_| BadSnapshot::Damaged)?);
        match snapshot {
            Some(bytes) => self.users.insert(user.clone(), Slot { state: self.read(bytes)?, changed: false }),
            None => self.users.remove(&user),
        };
        Ok(user)
    }

    fn read(&self, bytes: &[u8]) -> Result<S, BadSnapshot> {
        let snapshot = Snapshot::decode(bytes)?;
        if snapshot.version != VERSION {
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
        match postcard::take_from_bytes(&snapshot.body) {
            Ok((state, [])) => Ok(state),
            _ => Err(BadSnapshot::Damaged),
        }
    }

    pub fn export(&self, user: &str) -> Option<serde_json::Value> {
        serde_json::to_value(self.get(user)?).ok()
    }
}
