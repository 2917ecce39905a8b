//! Reading records from outside the stages.

use std::marker::PhantomData;
use std::time::Duration;

use adaparl_runtime::status::Positions;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::client::{self, Logged};
use crate::codec::{Decoder, Lookups};
use crate::topics::Cluster;
use crate::{Carried, Error, KafkaConfig, offsets};

const MESSAGES_PER_POLL: usize = 10_000;

/// Where a reader starts when its group has no offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// At the oldest record that Kafka still has.
    Earliest,
    /// With the records still to come.
    Latest,
}

/// Reads one topic's committed records, at least once and in order for each user.
pub struct Reader<R> {
    consumer: BaseConsumer<Logged>,
    decoder: Decoder,
    /// How many records could not be read.
    pub passed_over: u64,
    record: PhantomData<fn() -> R>,
}

impl<R: Carried> Reader<R> {
    /// Shares the topic with the other members of `group`, whose name gets the prefix.
    pub fn join(config: &KafkaConfig, group: &str, start: Start) -> Result<Self, Error> {
        Cluster::connect(config)?.partitions(R::TOPIC)?;
        let reader = Self::new(config, group, start)?;
        reader.consumer.subscribe(&[&config.topic(R::TOPIC)])?;
        Ok(reader)
    }

    /// Reads every partition, in no group. `Latest` misses nothing that is written after this returns.
    pub fn alone(config: &KafkaConfig, start: Start) -> Result<Self, Error> {
        let (cluster, topic) = (Cluster::connect(config)?, config.topic(R::TOPIC));
        let mut partitions = TopicPartitionList::new();
        for partition in 0..cluster.partitions(R::TOPIC)? {
            let offset = match start {
                Start::Earliest => Offset::Beginning,
                Start::Latest => Offset::Offset(cluster.span(R::TOPIC, partition)?.1),
            };
            partitions.add_partition_offset(&topic, partition, offset)?;
        }
        let reader = Self::new(config, "reader", start)?;
        reader.consumer.assign(&partitions)?;
        Ok(reader)
    }

    fn new(config: &KafkaConfig, group: &str, start: Start) -> Result<Self, Error> {
        let reset = if start == Start::Earliest { "earliest" } else { "latest" };
        let settings = client::consumer(config, group, &[("auto.offset.reset", reset)]);
        let consumer = settings.create_with_context(Logged::default())?;
        Ok(Self {
            consumer,
            decoder: Decoder::new(config, R::format())?,
            passed_over: 0,
            record: PhantomData,
        })
    }

    /// The next record, if one comes within `patience`. One that cannot be read is logged and passed
    /// over, and a broker's absence is waited out.
    pub fn poll(&mut self, patience: Duration) -> Result<Option<R>, Error> {
        let Some(message) = next_message(&self.consumer, patience)? else { return Ok(None) };
        let record = self.decoder.decode(message.payload()).inspect_err(|reason| {
            let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
            tracing::warn!(topic, partition, offset, "passed over a record: {reason}");
        });
        self.passed_over += u64::from(record.is_err());
        Ok(record.ok())
    }

    /// The next offset in each of its partitions.
    pub fn positions(&self) -> Positions {
        let list = self.consumer.position().unwrap_or_default();
        let mut positions: Positions =
            list.elements().iter().map(|entry| (entry.partition(), None)).collect();
        positions.extend(offsets::numbers(&list).map(|(number, next)| (number, Some(next))));
        positions
    }

    /// Tells the group, without waiting, that every record so far has been dealt with.
    pub fn commit(&self) {
        if let Err(error) = self.consumer.commit_consumer_state(CommitMode::Async) {
            tracing::debug!("offsets were not committed, so some records may come again: {error}");
        }
    }
}

/// Reads all of a topic from now on, and never waits: neither for a broker nor for the schema registry.
///
/// A record in a schema that must first be fetched comes late, or is passed over if the registry is away.
pub struct Follower<R> {
    reader: Reader<R>,
    lookups: Lookups,
    topic: String,
}

impl<R: Carried> Follower<R> {
    /// Starts at the topic's end.
    pub fn connect(config: &KafkaConfig) -> Result<Self, Error> {
        let reader = Reader::alone(config, Start::Latest)?;
        Ok(Self { reader, lookups: Lookups::start(config)?, topic: config.topic(R::TOPIC) })
    }

    /// Some of the records that have come.
    pub fn poll(&mut self) -> Result<Vec<R>, Error> {
        let Reader { consumer, decoder, .. } = &mut self.reader;
        let mut records = self.lookups.finished(decoder);
        for _ in 0..MESSAGES_PER_POLL {
            let Some(message) = next_message(consumer, Duration::ZERO)? else { break };
            records.extend(self.lookups.decode_or_defer(decoder, message.payload()));
        }
        // One line for all, since the cloud can write any number of them.
        if let Some(reason) = records.iter().find_map(|record| record.as_ref().err()) {
            let count = records.iter().filter(|record| record.is_err()).count();
            tracing::warn!(topic = self.topic, count, "passed over a record: {reason}");
        }
        Ok(records.into_iter().flatten().collect())
    }
}

fn next_message(
    consumer: &BaseConsumer<Logged>,
    timeout: Duration,
) -> Result<Option<BorrowedMessage<'_>>, Error> {
    match consumer.poll(timeout) {
        Some(Err(error)) if client::is_permanent(&error) => Err(error.into()),
        polled => Ok(polled.and_then(Result::ok)),
    }
}
