//! The registry of homes on Kafka, and how the replicas of `ingest` and `guard` share them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use adaparl_runtime::status::Component;
use adaparl_runtime::{EachEntry, HomeRegistry, LogError, Replica, Shards};
use adaparl_schemas::{SmolStr, partition_of};
use rdkafka::producer::{BaseRecord, Producer, ThreadedProducer};

use crate::client::{self, Logged};
use crate::member::Member;
use crate::producing::PlainProducer;
use crate::scan::Scanner;
use crate::tail::Tail;
use crate::topics::Cluster;
use crate::{Error, KafkaConfig, Message, Topic};

/// How long a replica waits for its last saves before it hands partitions over.
const FLUSH_PATIENCE: Duration = Duration::from_secs(3);

fn hand_over(message: &Message, each: EachEntry) {
    if let Some(name) = message.key().and_then(|key| str::from_utf8(key).ok()) {
        each(name, message.payload());
    }
}

/// The topic of homes.
pub struct HomesTopic {
    cluster: Arc<Cluster>,
    tail: Option<Tail>,
}

impl HomesTopic {
    /// Waits for a broker, and checks the topic.
    pub fn connect(config: &KafkaConfig) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        cluster.add_if_missing(Topic::Homes).map(|()| Self { cluster, tail: None })
    }
}

impl HomeRegistry for HomesTopic {
    fn changes(&mut self, each: EachEntry) -> Result<(), LogError> {
        if let Some(tail) = &self.tail {
            tail.poll(|message| hand_over(message, each));
            return Ok(());
        }
        // Only each home's latest entry, since an earlier one may hold a token that has been revoked.
        let (mut next, mut latest) = (0, BTreeMap::new());
        let keep = |message: &Message| {
            hand_over(message, &mut |name, entry| {
                drop(latest.insert(SmolStr::new(name), entry.map(<[u8]>::to_vec)))
            });
            next = message.offset() + 1;
            Ok(())
        };
        Scanner::new(Arc::clone(&self.cluster), "reader")?.scan(Topic::Homes, 0, || true, keep)?;
        latest.iter().for_each(|(name, entry)| each(name, entry.as_deref()));
        self.tail = Some(Tail::new(&self.cluster.config, Topic::Homes, next)?);
        Ok(())
    }

    fn rewind(&mut self) {
        self.tail = None;
    }

    fn write(&mut self, entries: &[(SmolStr, Option<Vec<u8>>)]) -> Result<(), LogError> {
        let producer = PlainProducer::new(&self.cluster.config)?;
        for (name, entry) in entries {
            producer.send((Topic::Homes, 0), Some(name.as_bytes()), entry.as_deref())?;
        }
        Ok(producer.flush()?)
    }
}

/// A member of the group `ingest` or `guard`. It reads nothing: the group only shares out the partitions.
pub struct GroupReplica {
    member: Member,
    owned: BTreeSet<i32>,
    has_revoked: bool,
    shards: Arc<GuardChangelog>,
}

struct GuardChangelog {
    cluster: Arc<Cluster>,
    count: i32,
    producer: ThreadedProducer<Logged>,
    is_confirmed: AtomicBool,
}

impl GroupReplica {
    /// Joins the service's group.
    pub fn join(config: &KafkaConfig, service: Component) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        cluster.add_if_missing(Topic::GuardChangelog)?;
        let settings = client::consumer(config, service.name(), &[]);
        let member =
            Member::join(&cluster, &settings, Topic::GuardChangelog, service.name())?.holding_revoked();
        // What is saved during an outage waits for its end.
        let defaults = [("message.timeout.ms", "0"), ("delivery.report.only.error", "true")];
        let producer = client::producer(config, &defaults).create_with_context(Logged::default())?;
        let count = cluster.partitions(Topic::GuardChangelog)?;
        let shards =
            Arc::new(GuardChangelog { cluster, count, producer, is_confirmed: AtomicBool::new(false) });
        Ok(Self { member, owned: BTreeSet::new(), has_revoked: false, shards })
    }
}

impl Replica for GroupReplica {
    fn poll(&mut self) -> Result<BTreeSet<i32>, LogError> {
        if std::mem::take(&mut self.has_revoked) {
            self.shards.producer.flush(FLUSH_PATIENCE).ok();
            self.member.release();
        }
        self.member.poll(Duration::from_millis(1))?;
        for rebalance in self.member.rebalances(self.shards.count) {
            // Homes must be guarded through an outage of Kafka, so lost partitions are kept until it is back.
            let is_confirmed = rebalance.generation.is_some();
            if !self.shards.is_confirmed.swap(is_confirmed, Relaxed) && is_confirmed {
                self.owned.clear();
            }
            self.owned.extend(rebalance.gained);
            self.owned.retain(|number| !rebalance.revoked.contains(number));
            self.has_revoked |= !rebalance.revoked.is_empty();
        }
        Ok(self.owned.clone())
    }

    fn shards(&self) -> Arc<dyn Shards> {
        self.shards.clone()
    }
}

impl Drop for GroupReplica {
    fn drop(&mut self) {
        self.shards.producer.flush(FLUSH_PATIENCE).ok();
    }
}

impl Drop for GuardChangelog {
    fn drop(&mut self) {
        self.producer.flush(FLUSH_PATIENCE).ok();
    }
}

impl Shards for GuardChangelog {
    fn fleet(&self) -> &str {
        &self.cluster.config.prefix
    }

    fn count(&self) -> i32 {
        self.count
    }

    fn is_confirmed(&self) -> bool {
        self.is_confirmed.load(Relaxed)
    }

    fn load(&self, partition: i32, each: EachEntry) -> Result<(), LogError> {
        let scanner = Scanner::new(Arc::clone(&self.cluster), "reader")?;
        let each = |message: &Message| {
            hand_over(message, each);
            Ok(())
        };
        Ok(scanner.scan(Topic::GuardChangelog, partition, || true, each)?)
    }

    fn save(&self, home: &str, guard: Option<&[u8]>) {
        let topic = self.cluster.config.topic(Topic::GuardChangelog);
        let record = BaseRecord::to(&topic).partition(partition_of(home.as_bytes(), self.count)).key(home);
        if let Err((error, _)) = self.producer.send(BaseRecord { payload: guard, ..record }) {
            tracing::debug!("a guard was not saved for its next owner: {error}");
        }
    }
}
