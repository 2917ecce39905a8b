//! Refused records, and the rate at which they stop a worker.

mod mend;

use std::sync::Arc;

use adaparl_kafka::codec::Framer;
use adaparl_kafka::{Error, KafkaConfig, Message, Topic};
use adaparl_runtime::status::{Metric, Status};
use adaparl_runtime::{Refusal, Refusals};
use adaparl_schemas::{DeadLetter, Record};

pub use self::mend::{Letter, Letters, Replayed};

/// The longest value that a stage takes. A dead letter keeps this much of a longer one.
const MAX_VALUE_BYTES: usize = 900 << 10;

/// How much of a key or a reason is kept, so that a dead letter always fits its topic.
const MAX_TEXT_LENGTH: usize = 1024;

/// A record's value, unless it is too long.
pub fn check_size<'a>(message: &'a Message) -> Result<Option<&'a [u8]>, Refusal> {
    match message.payload().map_or(0, <[u8]>::len) {
        ..=MAX_VALUE_BYTES => Ok(message.payload()),
        _ => Err(Refusal::new(format!("the value is over {} KiB", MAX_VALUE_BYTES >> 10))),
    }
}

pub struct DeadLetters {
    topic: String,
    framer: Framer,
    limit: u32,
    refusals: Refusals,
    status: Arc<Status>,
}

impl DeadLetters {
    pub fn new(config: &KafkaConfig, status: Arc<Status>) -> Result<Self, Error> {
        let framer = Framer::new(config, Topic::DeadLetters, DeadLetter::format())?;
        let (topic, limit) = (config.topic(Topic::DeadLetters), config.max_dead_letters_per_minute);
        Ok(Self { topic, framer, limit, refusals: Refusals::new(status.name(), limit), status })
    }

    /// Counts a refusal, and gives its dead letter.
    pub fn letter(&mut self, message: &Message, refusal: &Refusal) -> Vec<u8> {
        self.letter_of(message, message.payload(), refusal)
    }

    /// The same for a `value` that is only the refused part of the record's.
    pub fn letter_of(&mut self, message: &Message, value: Option<&[u8]>, refusal: &Refusal) -> Vec<u8> {
        self.status.add(Metric::DeadLetters, 1);
        if self.refusals.note(message.key().unwrap_or_default(), refusal) {
            tracing::warn!(
                "{} is refusing records: {} has them, and `adaparl dead-letters list` shows why",
                self.status.name(),
                self.topic
            );
        }

        let start = |bytes: &[u8], limit: usize| bytes[..bytes.len().min(limit)].to_vec();
        let letter = DeadLetter {
            topic: message.topic().to_owned(),
            partition: message.partition(),
            offset: message.offset(),
            reason: refusal.reason.chars().take(MAX_TEXT_LENGTH).collect(),
            key: message.key().map(|key| start(key, MAX_TEXT_LENGTH)),
            value: value.map(|value| start(value, MAX_VALUE_BYTES)),
        };
        self.framer.frame(&letter.encode()).into_owned()
    }

    /// Notes a good record, in a stage that keeps no users and so cannot count them.
    pub fn accept(&mut self, message: &Message) {
        self.refusals.note_accepted(message.key().unwrap_or_default());
    }

    pub fn check_rate(&self) -> Result<(), Error> {
        if self.refusals.are_fleet_wide(self.status.get(Metric::Users)) {
            return Err(Error::TooManyDeadLetters { limit: self.limit, topic: self.topic.clone() });
        }
        Ok(())
    }
}
