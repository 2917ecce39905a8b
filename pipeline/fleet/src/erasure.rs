//! The records by which an erasure is tracked, from its request until the archive has it.
//!
//! Topics with a retention carry it quickly. The changelogs, which lose nothing, note it too.

use std::collections::{BTreeMap, HashMap};

use adaparl_kafka::{Error, Message, Scanner, Topic};
use adaparl_schemas::{Event, SensorEvent, SmolStr};
use adaparl_windows::user_hash;
use serde::{Deserialize, Serialize};

/// Starts a note's key, before a hash of the id. It is not UTF-8, so it is no user's key.
const NOTE_PREFIX: &[u8] = b"\xFFerasure:";

const INHERITED_SUFFIX: &str = ":inherited";

/// From `decide` to `archive`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "1")]
pub struct Erasure {
    pub user: SmolStr,
    pub partition: i32,
    /// The user's partition of the action topic, where that has another number of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actions_partition: Option<i32>,
    #[serde(flatten)]
    pub ends: Ends,
}

/// Every row of the user before these offsets is erased, and every later one is of a new life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ends {
    pub actions_end: i64,
    pub decisions_end: i64,
}

/// How far a stage has come with an erasure. `infer` deletes its note when it is done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Note {
    Requested {
        user: SmolStr,
        time: i64,
    },
    Done {
        #[serde(flatten)]
        ends: Ends,
        /// That of the request. Releases before 0.3.0 did not note it.
        time: Option<i64>,
    },
    /// It was carried out in a fleet that this one was restored from.
    Inherited {
        time: i64,
    },
}

impl Erasure {
    /// `None` for a stray record. It hides no erasure, since the changelog notes each too.
    pub fn read(message: &Message) -> Option<Self> {
        let erasure = serde_json::from_slice(message.payload().unwrap_or_default()).ok();
        if erasure.is_none() {
            tracing::warn!(
                topic = message.topic(),
                offset = message.offset(),
                "passed over a record that is no erasure"
            );
        }
        erasure
    }
}

impl Note {
    pub fn key(user: &str) -> Vec<u8> {
        [NOTE_PREFIX, user_hash(user).as_bytes()].concat()
    }

    /// A key of its own, so that it never takes the place of a note whose offsets an archive needs.
    pub fn inherited_key(hash: &str) -> Vec<u8> {
        [NOTE_PREFIX, hash.as_bytes(), INHERITED_SUFFIX.as_bytes()].concat()
    }

    /// The hash of its user's id, and the note unless it is deleted. `None` for a changelog's other records.
    pub fn read(message: &Message) -> Option<(String, Option<Self>)> {
        let name = String::from_utf8_lossy(message.key()?.strip_prefix(NOTE_PREFIX)?);
        let hash = name.trim_end_matches(INHERITED_SUFFIX).to_owned();
        Some((hash, message.payload().and_then(|json| serde_json::from_slice(json).ok())))
    }
}

/// Everyone whom a changelog notes as erased, by the hash of their id.
#[derive(Debug, Default)]
pub struct Ledger(pub BTreeMap<String, Erased>);

/// A user's latest erasure.
#[derive(Debug, Clone)]
pub struct Erased {
    /// When it was asked for.
    pub time: i64,
    /// The user's id, which is kept only until the stage has carried it out.
    pub waiting: Option<SmolStr>,
}

impl Ledger {
    /// That of a whole fleet.
    pub fn read(scanner: &Scanner) -> Result<Self, Error> {
        Self::of_partitions(
            scanner,
            0..scanner.cluster.partitions_if_any(Topic::DecideChangelog)?.unwrap_or(0),
        )
    }

    /// That of some partitions. The first holds the inherited erasures of them all.
    pub fn of_partitions(
        scanner: &Scanner,
        partitions: impl IntoIterator<Item = i32>,
    ) -> Result<Self, Error> {
        let mut ledger = Self::default();
        for partition in partitions {
            let mut own = Self::default();
            let each = |message: &Message| {
                own.take(message);
                Ok(())
            };
            scanner.scan(Topic::DecideChangelog, partition, || true, each)?;
            ledger.merge(own);
        }
        scanner.rest().map(|()| ledger)
    }

    /// Takes a changelog's next record, and says whether it is a note.
    pub fn take(&mut self, message: &Message) -> bool {
        let Some((hash, note)) = Note::read(message) else { return false };
        let written = message.timestamp().unwrap_or_default();
        match note {
            Some(Note::Requested { user, time }) => self.0.insert(hash, Erased { time, waiting: Some(user) }),
            Some(Note::Done { time, .. }) => {
                self.0.insert(hash, Erased { time: time.unwrap_or(written), waiting: None })
            }
            Some(Note::Inherited { time }) if self.lacks(&hash, time) => {
                self.0.insert(hash, Erased { time, waiting: None })
            }
            Some(Note::Inherited { .. }) => None,
            None => self.0.remove(&hash),
        };
        true
    }

    /// Adds the erasures that it [lacks](Self::lacks).
    pub fn merge(&mut self, other: Self) {
        for (hash, erased) in other.0 {
            if self.lacks(&hash, erased.time) {
                self.0.insert(hash, erased);
            }
        }
    }

    /// Whether it has no erasure of that user from `time` or later.
    pub fn lacks(&self, hash: &str, time: i64) -> bool {
        self.0.get(hash).is_none_or(|known| known.time < time)
    }

    /// Whether `user` was erased at `time` or later.
    pub fn covers(&self, user: &str, time: i64) -> bool {
        !self.0.is_empty() && !self.lacks(&user_hash(user), time)
    }

    /// The entries of the sensor log that carry out the requests which still wait.
    pub fn requests(&self) -> impl Iterator<Item = SensorEvent> {
        self.0.values().filter_map(|Erased { time, waiting }| {
            Some(SensorEvent { user: waiting.clone()?, time: *time, body: Event::Erase {} })
        })
    }
}

/// When each user was last erased, as far as the erasures topic still tells.
pub fn recent(scanner: &Scanner) -> Result<HashMap<SmolStr, i64>, Error> {
    let mut times = HashMap::new();
    if scanner.cluster.partitions_if_any(Topic::Erasures)?.is_some() {
        let each = |message: &Message| {
            times.extend(Erasure::read(message).map(|erasure| erasure.user).zip(message.timestamp()));
            Ok(())
        };
        scanner.scan(Topic::Erasures, 0, || true, each)?;
    }
    scanner.rest().map(|()| times)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_stays_as_it_is() {
        let stored = include_str!("../tests/fixtures/format-1/erasure.json").trim_end();
        let ends = Ends { actions_end: 70, decisions_end: 71 };
        let erasure = Erasure { user: "flat-4".into(), partition: 2, actions_partition: None, ends };
        assert_eq!(serde_json::from_str::<Erasure>(stored).unwrap(), erasure);
        assert_eq!(serde_json::to_string(&erasure).unwrap(), stored);
    }
}
