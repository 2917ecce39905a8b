//! Following a topic of one partition, without ever waiting.

use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::BorrowedMessage;

use crate::client::{self, Logged};
use crate::{Error, KafkaConfig, Topic, offsets};

/// A poll that only serves an event gives nothing, though records may follow.
const EMPTY_POLLS: usize = 100;

/// A reader of a topic of one partition.
pub struct Tail(BaseConsumer<Logged>);

impl Tail {
    /// Starts at `offset`, or at the oldest record if that is 0.
    pub fn new(config: &KafkaConfig, topic: Topic, offset: i64) -> Result<Self, Error> {
        let settings = [("auto.offset.reset", "earliest"), ("fetch.wait.max.ms", "500")];
        let consumer: BaseConsumer<_> =
            client::consumer(config, "reader", &settings).create_with_context(Logged::default())?;
        let mut partition = offsets::list(&config.topic(topic), [0]);
        partition.set_all_offsets(if offset > 0 { Offset::Offset(offset) } else { Offset::Beginning })?;
        consumer.assign(&partition)?;
        Ok(Self(consumer))
    }

    /// Hands over the records that have come.
    pub fn poll(&self, mut each: impl FnMut(&BorrowedMessage)) {
        for _ in 0..EMPTY_POLLS {
            while let Some(Ok(message)) = self.0.poll(Duration::ZERO) {
                each(&message);
            }
        }
    }
}
