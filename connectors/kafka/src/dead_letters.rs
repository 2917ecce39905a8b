//! Refused records, and the rate at which they stop a worker.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use adaparl_schemas::{DeadLetter, Record};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use crate::codec::Framer;
use crate::{Error, KafkaConfig, StageStatus, Topic};

/// The longest value that a stage takes. A dead letter keeps this much of a longer one.
pub const MAX_VALUE_BYTES: usize = 900 << 10;

/// How much of a key or a reason is kept, so that a dead letter always fits its topic.
const MAX_TEXT_LENGTH: usize = 1024;

const MINUTE: Duration = Duration::from_secs(60);

pub struct Refusal {
    pub reason: String,
    /// One wrong clock must not stop everyone's worker, so these do not count towards the limit.
    pub is_about_time: bool,
}

impl Refusal {
    pub fn new(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), is_about_time: false }
    }
}

pub struct DeadLetters {
    topic: String,
    framer: Framer,
    limit: u32,
    /// When the current minute began, and its refusals that count.
    minute: Option<(Instant, u32)>,
    status: Arc<StageStatus>,
}

impl DeadLetters {
    pub fn new(config: &KafkaConfig, status: Arc<StageStatus>) -> Result<Self, Error> {
        let framer = Framer::new(config, Topic::DeadLetters, DeadLetter::format())?;
        let (topic, limit) = (config.topic(Topic::DeadLetters), config.max_dead_letters_per_minute);
        Ok(Self { topic, framer, limit, minute: None, status })
    }

    /// Counts a refusal, and gives its dead letter.
    pub fn letter(&mut self, message: &BorrowedMessage, refusal: &Refusal) -> Vec<u8> {
        self.status.dead_letters.fetch_add(1, Relaxed);
        self.minute.take_if(|(began, _)| began.elapsed() >= MINUTE);
        let (_, count) = self.minute.get_or_insert_with(|| {
            tracing::warn!(
                "{} is refusing records: {} has them, with the reasons",
                self.status.name,
                self.topic
            );
            (Instant::now(), 0)
        });
        *count += u32::from(!refusal.is_about_time);
        let start = |bytes: &[u8], limit: usize| bytes[..bytes.len().min(limit)].to_vec();
        let letter = DeadLetter {
            topic: message.topic().to_owned(),
            partition: message.partition(),
            offset: message.offset(),
            reason: refusal.reason.chars().take(MAX_TEXT_LENGTH).collect(),
            key: message.key().map(|key| start(key, MAX_TEXT_LENGTH)),
            value: message.payload().map(|value| start(value, MAX_VALUE_BYTES)),
        };
        self.framer.frame(&letter.encode(), &mut Vec::new()).to_vec()
    }

    pub fn check_rate(&self) -> Result<(), Error> {
        if self.minute.is_some_and(|(_, count)| count > self.limit) {
            return Err(Error::TooManyDeadLetters { limit: self.limit, topic: self.topic.clone() });
        }
        Ok(())
    }
}
