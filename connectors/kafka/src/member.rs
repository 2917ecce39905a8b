//! One stage's place in its consumer group.
//!
//! No stage's work happens in a rebalance callback. A new partition arrives paused, and flows once its owner
//! has said from where. An owner may hold on to those that are revoked, until it has saved them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use crate::client::{Logged, REQUEST};
use crate::error::REMEDY;
use crate::topics::Cluster;
use crate::{Error, Fetched, Inbox, Poll, Topic, offsets};

/// One step of a rebalance.
pub struct Rebalance {
    /// The partitions that are new to this member. They are paused.
    pub gained: Vec<i32>,
    /// Those that are already someone else's.
    pub lost: Vec<i32>,
    /// Ours until [`Member::release`], for which the whole group waits.
    pub revoked: Vec<i32>,
    /// Proves ownership in a transaction. `None` once the group has dropped us.
    pub generation: Option<ConsumerGroupMetadata>,
}

/// A member of a consumer group that reads one topic.
pub struct Member {
    inbox: Inbox<Callbacks>,
    /// The topic's full name.
    pub topic: String,
    stage: &'static str,
    cluster: Arc<Cluster>,
    owned: usize,
    /// Whether the group has more members than partitions, once that has been asked since the last rebalance.
    is_spare: Arc<AtomicBool>,
}

impl Member {
    /// Joins the group of `settings`. `stage` names the member in messages.
    pub fn join(
        cluster: &Arc<Cluster>,
        settings: &ClientConfig,
        topic: Topic,
        stage: &'static str,
    ) -> Result<Self, Error> {
        let (inbox, partitions) = (Inbox::new(settings)?, cluster.partitions(topic)?);
        let topic = cluster.config.topic(topic);
        inbox.subscribe(&topic, partitions)?;
        Ok(Self { inbox, topic, stage, cluster: Arc::clone(cluster), owned: 0, is_spare: Arc::default() })
    }

    /// From now on, partitions are [revoked](Rebalance::revoked) where they can be, and not simply lost.
    pub fn holding_revoked(self) -> Self {
        self.consumer().context().holds_revoked.store(true, Relaxed);
        self
    }

    /// Lets the revoked partitions go.
    pub fn release(&self) {
        let held = self.consumer().context().held.lock().ok().and_then(|mut held| held.take());
        if let Some(Err(error)) = held.map(|held| self.consumer().incremental_unassign(&self.list(held))) {
            tracing::warn!("a rebalance failed: {error}");
        }
    }

    /// A newcomer's first assignment is empty: its partitions come in a second round, once others have let go.
    pub fn has_its_share(&self) -> bool {
        self.owned > 0 || self.is_spare.load(Relaxed)
    }

    /// Its client, for the group's offsets.
    pub fn consumer(&self) -> &BaseConsumer<Callbacks> {
        self.inbox.client()
    }

    /// Some of the records that have come. Call [`rebalances`](Self::rebalances) afterwards, before any commit.
    ///
    /// [`positions`](Self::positions) moves past all of them. So if the caller leaves a record out, it must
    /// [`pause`](Self::pause) that partition.
    pub fn poll(&self, patience: Duration) -> Result<Poll<'_>, Error> {
        let poll = self.inbox.poll(patience);
        for entry in poll.entries() {
            if let Fetched::Failed(KafkaError::MessageConsumption(Code::AutoOffsetReset)) = entry? {
                return Err(Error::Lost(format!(
                    "{} no longer has the records that {} must read next: retention or a deletion took them. {REMEDY}",
                    self.topic, self.stage
                )));
            }
        }
        Ok(poll)
    }

    /// The rebalances since the last call, the oldest first.
    pub fn rebalances(&mut self, partition_count: i32) -> Vec<Rebalance> {
        let queue = self.consumer().context().rebalances.lock();
        let rebalances = queue.map(|mut queue| std::mem::take(&mut *queue)).unwrap_or_default();
        for Rebalance { gained, lost, revoked, generation } in &rebalances {
            self.owned = (self.owned + gained.len()).saturating_sub(lost.len() + revoked.len());
            self.is_spare = Arc::default();
            if self.owned == 0 && generation.is_some() {
                let (cluster, group, is_spare) =
                    (Arc::clone(&self.cluster), self.stage, Arc::clone(&self.is_spare));
                // On a thread, since the question goes to every broker. It ends with the next rebalance.
                std::thread::spawn(move || {
                    while Arc::strong_count(&is_spare) > 1 && !is_spare.load(Relaxed) {
                        is_spare.store(cluster.members(group).len() > partition_count as usize, Relaxed);
                        std::thread::sleep(Duration::from_millis(500));
                    }
                });
            }
        }
        rebalances
    }

    /// Lets a paused partition flow from `offset`, and says whether it does.
    pub fn flow(&self, partition: i32, offset: i64) -> bool {
        let sought = self.consumer().seek(&self.topic, partition, Offset::Offset(offset), REQUEST);
        sought.and_then(|()| self.consumer().resume(&self.list([partition]))).is_ok()
    }

    /// Records that still come from the partition must be dropped: [`flow`](Self::flow) fetches them again.
    pub fn pause(&self, partition: i32) {
        if let Err(error) = self.consumer().pause(&self.list([partition])) {
            tracing::warn!("could not pause a partition: {error}");
        }
    }

    /// How far each partition has been read. That can be past its last record, over transactions' markers.
    pub fn positions(&self) -> Vec<(i32, i64)> {
        offsets::numbers(&self.consumer().position().unwrap_or_default()).collect()
    }

    /// These partitions of the topic, as librdkafka takes them.
    pub fn list(&self, partitions: impl IntoIterator<Item = i32>) -> TopicPartitionList {
        offsets::list(&self.topic, partitions)
    }
}

/// Leaving the group is a rebalance too, which must not wait for us.
impl Drop for Member {
    fn drop(&mut self) {
        self.consumer().context().holds_revoked.store(false, Relaxed);
        self.release();
    }
}

/// Notes rebalances, for the member to follow once its poll has returned.
#[derive(Default)]
pub struct Callbacks {
    log: Logged,
    rebalances: Mutex<Vec<Rebalance>>,
    holds_revoked: AtomicBool,
    held: Mutex<Option<Vec<i32>>>,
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
        let partitions: Vec<_> = list.elements().iter().map(|entry| entry.partition()).collect();
        let mut rebalance =
            Rebalance { gained: Vec::new(), lost: Vec::new(), revoked: Vec::new(), generation };
        let may_hold =
            rebalance.generation.is_some() && !partitions.is_empty() && self.holds_revoked.load(Relaxed);
        let outcome = match self.held.lock() {
            _ if is_gain => {
                rebalance.gained = partitions;
                assign_paused(consumer, list)
            }
            Ok(mut held) if may_hold => {
                (*held, rebalance.revoked) = (Some(partitions.clone()), partitions);
                Ok(())
            }
            _ => {
                rebalance.lost = partitions;
                consumer.incremental_unassign(list)
            }
        };
        if let Err(error) = outcome {
            tracing::warn!("a rebalance failed: {error}");
        }
        if let Ok(mut rebalances) = self.rebalances.lock() {
            rebalances.push(rebalance);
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
