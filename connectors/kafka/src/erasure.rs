//! The record by which `decide` tells `archive` whose rows must go.

use adaparl_schemas::SmolStr;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde::{Deserialize, Serialize};

use crate::{Error, Topic};

/// Every row of `user` before these offsets is erased, and every later one is of a new life.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "1")]
pub struct Erasure {
    pub user: SmolStr,
    pub partition: i32,
    pub actions_end: i64,
    pub decisions_end: i64,
}

impl Erasure {
    pub fn read(message: &BorrowedMessage) -> Result<Self, Error> {
        serde_json::from_slice(message.payload().unwrap_or_default()).map_err(|_| Error::WrongTopic {
            topic: message.topic().to_owned(),
            problem: format!("holds something other than an erasure at offset {}", message.offset()),
        })
    }

    pub fn end(&self, topic: Topic) -> i64 {
        if topic == Topic::Actions { self.actions_end } else { self.decisions_end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_stays_as_it_is() {
        let stored = include_str!("../tests/fixtures/format-1/erasure.json").trim_end();
        let erasure = Erasure { user: "flat-4".into(), partition: 2, actions_end: 70, decisions_end: 71 };
        assert_eq!(serde_json::from_str::<Erasure>(stored).unwrap(), erasure);
        assert_eq!(serde_json::to_string(&erasure).unwrap(), stored);
    }
}
