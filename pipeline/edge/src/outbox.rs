//! The records that a task hands to its driver.

use std::ops::Range;

use adaparl_schemas::{Decision, Observation, Record, SmolStr, Snapshot};

/// Where an [`Output`] belongs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    /// From `infer` to `decide`.
    Observations,
    /// To the cloud.
    Actions,
    /// To the archive.
    Decisions,
    /// The snapshots of the stage that wrote it.
    Changelog,
}

/// One record on its way out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Output<'a> {
    /// Where it belongs.
    pub topic: Topic,
    /// Its key.
    pub user: &'a str,
    /// The record's own time, which never depends on a reading's. Snapshots have none.
    pub time: Option<i64>,
    /// The record in single-object encoding; `None` erases the user from a changelog.
    pub value: Option<&'a [u8]>,
}

/// Outputs in the order of their making, in one buffer that is reused.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    observations: Vec<Observation>,
    decisions: Vec<Decision>,
    mode: Mode,
}

/// What an outbox does with observations and decisions.
#[derive(Default, PartialEq)]
enum Mode {
    #[default]
    Encode,
    Keep,
    Discard,
}

struct Entry {
    topic: Topic,
    user: SmolStr,
    time: Option<i64>,
    value: Range<usize>,
}

impl Outbox {
    /// One that keeps nothing, for input that is read again only to rebuild state.
    pub fn muted() -> Self {
        Self { mode: Mode::Discard, ..Self::default() }
    }

    /// One that keeps observations and decisions as they are, for a reader in the same process.
    pub fn typed() -> Self {
        Self { mode: Mode::Keep, ..Self::default() }
    }

    /// The observations in a [typed](Self::typed) outbox.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// Takes the decisions out of a [typed](Self::typed) outbox.
    pub fn drain_decisions(&mut self) -> impl Iterator<Item = Decision> {
        self.decisions.drain(..)
    }

    pub(crate) fn is_muted(&self) -> bool {
        self.mode == Mode::Discard
    }

    /// The encoded outputs since the last [`clear`](Self::clear).
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Output<'_>> {
        self.entries.iter().map(|entry| Output {
            topic: entry.topic,
            user: &entry.user,
            time: entry.time,
            value: Some(&self.bytes[entry.value.clone()]).filter(|value| !value.is_empty()),
        })
    }

    /// Forgets the outputs and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.observations.clear();
        self.decisions.clear();
    }

    /// The only way across the trust boundary: four fields, of which one depends on the person.
    pub(crate) fn release(&mut self, decision: Decision) {
        if self.mode == Mode::Keep {
            return self.decisions.push(decision);
        }
        let (user, time) = (&decision.user, decision.time);
        self.push(Topic::Actions, user, Some(time), &decision.action());
        self.push(Topic::Decisions, user, Some(time), &decision);
    }

    pub(crate) fn observe(&mut self, observation: Observation) {
        if self.mode == Mode::Keep {
            return self.observations.push(observation);
        }
        self.push(Topic::Observations, &observation.user, Some(observation.time), &observation);
    }

    pub(crate) fn save(&mut self, user: &SmolStr, snapshot: &Snapshot) {
        self.push(Topic::Changelog, user, None, snapshot);
    }

    pub(crate) fn erase(&mut self, user: &SmolStr) {
        self.entries.push(Entry { topic: Topic::Changelog, user: user.clone(), time: None, value: 0..0 });
    }

    fn push(&mut self, topic: Topic, user: &SmolStr, time: Option<i64>, record: &impl Record) {
        if self.is_muted() {
            return;
        }
        let start = self.bytes.len();
        record.encode_into(&mut self.bytes);
        self.entries.push(Entry { topic, user: user.clone(), time, value: start..self.bytes.len() });
    }
}
