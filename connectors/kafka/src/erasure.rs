//! The records by which an erasure is tracked, from its request until the archive has it.
//!
//! Topics with a retention carry it quickly. The changelogs, which lose nothing, note it too.

use adaparl_schemas::{Event, SensorEvent, SmolStr};
use adaparl_windows::user_hash;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde::{Deserialize, Serialize};

use crate::{Error, Topic};

/// Starts a note's key, before a hash of the id. It is not UTF-8, so it is no user's key.
const NOTE_PREFIX: &[u8] = b"\xFFerasure:";

/// From `decide` to `archive`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "1")]
pub struct Erasure {
    pub user: SmolStr,
    pub partition: i32,
    #[serde(flatten)]
    pub ends: Ends,
}

/// Every row of the user before these offsets is erased, and every later one is of a new life.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ends {
    pub actions_end: i64,
    pub decisions_end: i64,
}

/// How far a stage has come with an erasure. `infer` deletes its note when it is done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Note {
    Requested { user: SmolStr, time: i64 },
    Done(Ends),
}

impl Erasure {
    pub fn read(message: &BorrowedMessage) -> Result<Self, Error> {
        serde_json::from_slice(message.payload().unwrap_or_default()).map_err(|_| Error::WrongTopic {
            topic: message.topic().to_owned(),
            problem: format!("holds something other than an erasure at offset {}", message.offset()),
        })
    }
}

impl Ends {
    pub fn of(self, topic: Topic) -> i64 {
        if topic == Topic::Actions { self.actions_end } else { self.decisions_end }
    }
}

impl Note {
    pub fn key(user: &str) -> Vec<u8> {
        [NOTE_PREFIX, user_hash(user).as_bytes()].concat()
    }

    /// The hash of its user's id, and the note unless it is deleted. `None` for a changelog's other records.
    pub fn read(message: &BorrowedMessage) -> Option<(String, Option<Self>)> {
        let hash = String::from_utf8_lossy(message.key()?.strip_prefix(NOTE_PREFIX)?).into_owned();
        Some((hash, message.payload().and_then(|json| serde_json::from_slice(json).ok())))
    }

    /// The entry of the sensor log that carries out a request.
    pub fn request(self) -> Option<SensorEvent> {
        let Self::Requested { user, time } = self else { return None };
        Some(SensorEvent { user, time, body: Event::Erase {} })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_stays_as_it_is() {
        let stored = include_str!("../tests/fixtures/format-1/erasure.json").trim_end();
        let ends = Ends { actions_end: 70, decisions_end: 71 };
        let erasure = Erasure { user: "flat-4".into(), partition: 2, ends };
        assert_eq!(serde_json::from_str::<Erasure>(stored).unwrap(), erasure);
        assert_eq!(serde_json::to_string(&erasure).unwrap(), stored);
    }
}
