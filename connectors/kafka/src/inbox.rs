//! The one way to read a topic: in batches, with librdkafka's errors sorted by what the caller can do about them.
//!
//! Its users differ only in which partitions they read, and in when they stop:
//!
//! | User | Partitions | Stops |
//! |---|---|---|
//! | [`Member`](crate::Member) | Those that its group gives it | Never |
//! | [`Reader`](crate::Reader) | Those, or all | Never |
//! | [`Tail`](crate::Tail) | One | When nothing more has come |
//! | [`Scanner`](crate::Scanner) | One at a time | At the partition's end |

use std::time::Duration;

use adaparl_rdkafka_batch::{Batch, BatchConsumer, Message};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::Error;
use crate::client::{self, Logged};

/// A consumer of one topic at a time.
pub struct Inbox<C: ConsumerContext = Logged>(BatchConsumer<C>);

/// One entry of a poll.
pub enum Fetched<'a> {
    /// A record.
    Record(Message<'a>),
    /// This partition has no more for now. It comes only under `enable.partition.eof`.
    End(i32),
    /// A fetch has failed in a way that time may cure. It has been logged.
    Failed(KafkaError),
}

/// What one poll gave. The consumer's position is past all of it.
pub struct Poll<'a>(Batch<'a>);

impl<C: ConsumerContext + Default> Inbox<C> {
    /// A consumer that reads nothing yet.
    pub fn new(settings: &ClientConfig) -> KafkaResult<Self> {
        BatchConsumer::new(settings.create_with_context(C::default())?).map(Self)
    }

    /// The client, for offsets, pauses and questions.
    pub fn client(&self) -> &BaseConsumer<C> {
        self.0.client()
    }

    /// Shares a topic that has this many `partitions` with the other members of its group.
    pub fn subscribe(&self, topic: &str, partitions: i32) -> KafkaResult<()> {
        (0..partitions).try_for_each(|partition| self.0.batch(topic, partition))?;
        self.client().subscribe(&[topic])
    }

    /// Reads each of these partitions from its offset, in place of any that it read before.
    pub fn assign(&self, topic: &str, starts: impl IntoIterator<Item = (i32, Offset)>) -> KafkaResult<()> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in starts {
            self.0.batch(topic, partition)?;
            list.add_partition_offset(topic, partition, offset)?;
        }
        self.client().assign(&list)
    }

    /// Some of what has come. With nothing, it waits up to `patience`.
    pub fn poll(&self, patience: Duration) -> Poll<'_> {
        Poll(self.0.poll(patience))
    }
}

impl Poll<'_> {
    /// Whether nothing had come.
    pub fn is_empty(&self) -> bool {
        self.0.iter().next().is_none()
    }

    /// Its entries, in each partition's order. An error is one that no retry would cure.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = Result<Fetched<'_>, Error>> {
        self.0.iter().map(|entry| match entry {
            Ok(message) => Ok(Fetched::Record(message)),
            Err(KafkaError::PartitionEOF(partition)) => Ok(Fetched::End(partition)),
            Err(error) if client::is_permanent(&error) => Err(error.into()),
            Err(error) => Ok(Fetched::Failed(error)),
        })
    }

    /// Only its records, for a caller that waits out any outage.
    #[inline]
    pub fn records(&self) -> impl Iterator<Item = Result<Message<'_>, Error>> {
        self.entries().filter_map(|entry| match entry {
            Ok(Fetched::Record(message)) => Some(Ok(message)),
            Ok(Fetched::End(_) | Fetched::Failed(_)) => None,
            Err(error) => Some(Err(error)),
        })
    }
}
