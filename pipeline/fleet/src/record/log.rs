//! The fleet's topic, as a log of proposals for its record.
//!
//! A proposal counts if its revision follows the last that did, so of two processes that write at once, one wins
//! and the other checks itself against that. Any other message is passed over. No two messages share a key, so
//! compaction keeps them all, and the settings that a changelog names can still be looked up.

use std::collections::HashMap;

use adaparl_kafka::producing::{PlainProducer, json};
use adaparl_kafka::{Error, KafkaConfig, Message, Topic};
use serde::{Deserialize, Serialize};

use super::FleetRecord;

const VERSION: u32 = 3;

/// Kafka takes a megabyte by default. A longer proposal goes in parts, each under the key `KEY/NUMBER`.
const PART_BYTES: usize = 512 << 10;

/// What every proposal starts with. That of a long one holds nothing else, and follows its parts.
#[derive(Serialize, Deserialize)]
struct Head {
    version: String,
    revision: u64,
    #[serde(default)]
    parts: usize,
}

/// What the messages so far come to.
#[derive(Default)]
pub(super) struct Log {
    pub record: Option<FleetRecord>,
    /// The parts of the proposals since, by their keys.
    parts: HashMap<String, Vec<u8>>,
}

impl Log {
    /// Takes the topic's next message, and says whether it counts. A later release's revision is refused.
    pub fn take(&mut self, message: &Message) -> Result<bool, Error> {
        let key = String::from_utf8_lossy(message.key().unwrap_or_default()).into_owned();
        let value = message.payload().unwrap_or_default();
        if key.contains('/') {
            self.parts.insert(key, value.to_vec());
            return Ok(false);
        }
        let is_next =
            |head: &Head| self.record.as_ref().is_none_or(|record| head.revision == record.revision + 1);
        let Some(Head { version, parts, .. }) = serde_json::from_slice(value).ok().filter(is_next) else {
            return Ok(false);
        };
        if version.parse().is_ok_and(|version: u32| version > VERSION) {
            let problem =
                format!("holds a record of format {version}, which this release cannot read: upgrade");
            return Err(Error::WrongTopic { topic: message.topic().to_owned(), problem });
        }
        let joined = Vec::from_iter(
            (0..parts).map_while(|number| self.parts.remove(&format!("{key}/{number}"))).flatten(),
        );
        let Ok(proposal) = serde_json::from_slice::<FleetRecord>(if parts > 0 { &joined } else { value })
        else {
            return Ok(false);
        };
        let id = self.record.take().map_or(Some(key), |first| first.id);
        self.record = Some(FleetRecord { id, ..proposal.upgraded() });
        self.parts.clear();
        Ok(true)
    }
}

impl FleetRecord {
    /// Proposes it as the revision after `last`. Only reading again tells whether it counts.
    pub(crate) fn propose(&self, config: &KafkaConfig, last: Option<&Self>) -> Result<(), Error> {
        let revision = last.map_or(1, |last| last.revision + 1);
        let (key, mut value) =
            (format!("{:016x}", rand::random::<u64>()), json(&Self { revision, ..self.clone() }));
        let producer = PlainProducer::new(config)?;
        let send =
            |key: &str, value: &[u8]| producer.send((Topic::Fleet, 0), Some(key.as_bytes()), Some(value));
        if value.len() > PART_BYTES {
            let parts = value.chunks(PART_BYTES);
            parts
                .clone()
                .enumerate()
                .try_for_each(|(number, part)| send(&format!("{key}/{number}"), part))?;
            producer.flush()?;
            value = json(&Head { version: VERSION.to_string(), revision, parts: parts.len() });
        }
        send(&key, &value)?;
        Ok(producer.flush()?)
    }
}
