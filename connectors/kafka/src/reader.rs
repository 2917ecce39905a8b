//! Reading records from outside the stages.

use std::marker::PhantomData;
use std::time::Duration;

use adaparl_runtime::status::Positions;
use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer};

use crate::client;
use crate::codec::{Decoder, Lookups};
use crate::topics::Cluster;
use crate::{Carried, Error, Inbox, KafkaConfig, offsets};

/// A follower hands over about this many at most, so that its caller gets to its other work.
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
    inbox: Inbox,
    decoder: Decoder,
    /// How many records could not be read.
    pub passed_over: u64,
    record: PhantomData<fn() -> R>,
}

impl<R: Carried> Reader<R> {
    /// Shares the topic with the other members of `group`, whose name gets the prefix.
    pub fn join(config: &KafkaConfig, group: &str, start: Start) -> Result<Self, Error> {
        let partitions = Cluster::connect(config)?.partitions(R::TOPIC)?;
        let reader = Self::new(config, group, start)?;
        reader.inbox.subscribe(&config.topic(R::TOPIC), partitions)?;
        Ok(reader)
    }

    /// Reads every partition, in no group. `Latest` misses nothing that is written after this returns.
    pub fn alone(config: &KafkaConfig, start: Start) -> Result<Self, Error> {
        let (cluster, topic) = (Cluster::connect(config)?, config.topic(R::TOPIC));
        let mut starts = Vec::new();
        for partition in 0..cluster.partitions(R::TOPIC)? {
            let offset = match start {
                Start::Earliest => Offset::Beginning,
                Start::Latest => Offset::Offset(cluster.span(R::TOPIC, partition)?.1),
            };
            starts.push((partition, offset));
        }
        let reader = Self::new(config, "reader", start)?;
        reader.inbox.assign(&topic, starts)?;
        Ok(reader)
    }

    fn new(config: &KafkaConfig, group: &str, start: Start) -> Result<Self, Error> {
        let reset = if start == Start::Earliest { "earliest" } else { "latest" };
        let settings = client::consumer(config, group, &[("auto.offset.reset", reset)]);
        Ok(Self {
            inbox: Inbox::new(&settings)?,
            decoder: Decoder::new(config, R::format())?,
            passed_over: 0,
            record: PhantomData,
        })
    }

    /// The next records, if any come within `patience`. One that cannot be read is logged and passed
    /// over, and a broker's absence is waited out.
    pub fn poll(&mut self, patience: Duration) -> Result<Vec<R>, Error> {
        let mut records = Vec::new();
        for message in self.inbox.poll(patience).records() {
            let message = message?;
            match self.decoder.decode(message.payload()) {
                Ok(record) => records.push(record),
                Err(reason) => {
                    let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
                    tracing::warn!(topic, partition, offset, "passed over a record: {reason}");
                    self.passed_over += 1;
                }
            }
        }
        Ok(records)
    }

    /// The next offset in each of its partitions.
    pub fn positions(&self) -> Positions {
        let list = self.inbox.client().position().unwrap_or_default();
        let mut positions: Positions =
            list.elements().iter().map(|entry| (entry.partition(), None)).collect();
        positions.extend(offsets::numbers(&list).map(|(number, next)| (number, Some(next))));
        positions
    }

    /// Tells the group, without waiting, that every record so far has been dealt with.
    pub fn commit(&self) {
        if let Err(error) = self.inbox.client().commit_consumer_state(CommitMode::Async) {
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
        let Reader { inbox, decoder, .. } = &mut self.reader;
        let mut records = self.lookups.finished(decoder);
        while records.len() < MESSAGES_PER_POLL {
            let poll = inbox.poll(Duration::ZERO);
            if poll.is_empty() {
                break;
            }
            for message in poll.records() {
                records.extend(self.lookups.decode_or_defer(decoder, message?.payload()));
            }
        }
        // One line for all, since the cloud can write any number of them.
        if let Some(reason) = records.iter().find_map(|record| record.as_ref().err()) {
            let count = records.iter().filter(|record| record.is_err()).count();
            tracing::warn!(topic = self.topic, count, "passed over a record: {reason}");
        }
        Ok(records.into_iter().flatten().collect())
    }
}
