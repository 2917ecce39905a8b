//! One stage's place in its consumer group.
//!
//! No stage's work happens in a rebalance callback. A new partition arrives paused, and flows once its owner
//! has said from where.

use std::sync::Mutex;
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use crate::client::{self, Logged, REQUEST};
use crate::error::REMEDY;
use crate::{Error, offsets};

/// One step of a rebalance.
pub struct Rebalance {
    pub gained: Vec<i32>,
    pub lost: Vec<i32>,
    /// Proves ownership in a transaction. `None` once the group has dropped us.
    pub generation: Option<ConsumerGroupMetadata>,
}

pub struct Member {
    pub consumer: BaseConsumer<Callbacks>,
    pub topic: String,
    stage: &'static str,
}

impl Member {
    pub fn join(settings: &ClientConfig, topic: String, stage: &'static str) -> Result<Self, Error> {
        let callbacks = Callbacks { log: Logged::default(), rebalances: Mutex::default() };
        let consumer: BaseConsumer<_> = settings.create_with_context(callbacks)?;
        consumer.subscribe(&[&topic])?;
        Ok(Self { consumer, topic, stage })
    }

    /// After `None`, call [`rebalances`](Self::rebalances) before anything else.
    pub fn poll(&self, patience: Duration) -> Result<Option<BorrowedMessage<'_>>, Error> {
        // rdkafka spins through any fraction of a millisecond.
        match self.consumer.poll(Duration::from_millis(patience.as_micros().div_ceil(1000) as u64)) {
            Some(Ok(message)) => Ok(Some(message)),
            Some(Err(error)) if client::is_permanent(&error) => Err(error.into()),
            Some(Err(KafkaError::MessageConsumption(Code::AutoOffsetReset))) => Err(Error::Lost(format!(
                "{} no longer has the records that {} must read next: retention or a deletion took them. {REMEDY}",
                self.topic, self.stage
            ))),
            _ => Ok(None),
        }
    }

    pub fn rebalances(&self) -> Vec<Rebalance> {
        self.consumer
            .context()
            .rebalances
            .lock()
            .map(|mut queue| std::mem::take(&mut *queue))
            .unwrap_or_default()
    }

    /// Lets a paused partition flow from `offset`, and says whether it does.
    pub fn flow(&self, partition: i32, offset: i64) -> bool {
        let sought = self.consumer.seek(&self.topic, partition, Offset::Offset(offset), REQUEST);
        sought.and_then(|()| self.consumer.resume(&self.list([partition]))).is_ok()
    }

    /// Records that still come from the partition must be dropped: [`flow`](Self::flow) fetches them again.
    pub fn pause(&self, partition: i32) {
        if let Err(error) = self.consumer.pause(&self.list([partition])) {
            tracing::warn!("could not pause a partition: {error}");
        }
    }

    /// How far each partition has been read. That can be past its last record, over transactions' markers.
    pub fn positions(&self) -> Vec<(i32, i64)> {
        offsets::numbers(&self.consumer.position().unwrap_or_default()).collect()
    }

    pub fn list(&self, partitions: impl IntoIterator<Item = i32>) -> TopicPartitionList {
        offsets::list(&self.topic, partitions)
    }
}

pub struct Callbacks {
    log: Logged,
    rebalances: Mutex<Vec<Rebalance>>,
}

impl ClientContext for Callbacks {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.log.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.log.error(error, reason);
    }
}

impl ConsumerContext for Callbacks {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, kind: RDKafkaRespErr, list: &mut TopicPartitionList) {
        // Until this callback has answered, librdkafka cannot join again. So this is the generation of
        // this very assignment, and never a later one in which the partitions are someone else's.
        let is_gain = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        // In a gain the flag can only be left over from an earlier loss.
        let generation = consumer.group_metadata().filter(|_| is_gain || !consumer.assignment_lost());
        let partitions = list.elements().iter().map(|entry| entry.partition()).collect();
        let (outcome, gained, lost) = if is_gain {
            (assign_paused(consumer, list), partitions, Vec::new())
        } else {
            (consumer.incremental_unassign(list), Vec::new(), partitions)
        };
        if let Err(error) = outcome {
            tracing::warn!("a rebalance failed: {error}");
        }
        if let Ok(mut rebalances) = self.rebalances.lock() {
            rebalances.push(Rebalance { gained, lost, generation });
        }
    }
}

fn assign_paused(consumer: &BaseConsumer<Callbacks>, list: &mut TopicPartitionList) -> KafkaResult<()> {
    // Any offset that exists will do, until `flow` gives the right one. `Offset::End` will not: librdkafka
    // repeats a lookup that a pause has overtaken, and then jumps to its answer, past any seek.
    for mut entry in list.elements() {
        let span = consumer.fetch_watermarks(entry.topic(), entry.partition(), Duration::from_secs(1));
        entry.set_offset(Offset::Offset(span.map_or(0, |(_, end)| end)))?;
    }
    consumer.incremental_assign(list)?;
    consumer.pause(list)
}
