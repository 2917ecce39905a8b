//! Giving a new fleet users who have lived before.

use adaparl_edge::{Stage, is_erasure_key};
use adaparl_kafka::producing::{PlainProducer, json};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Topic};
use adaparl_schemas::partition_of;

use crate::worker::Plan;
use crate::worker::bookmark::{self, Bookmark};

/// Fills the empty changelog of a stage that has never run. A worker refuses it until it is finished.
pub struct Seeder {
    producer: PlainProducer,
    changelog: Topic,
    /// How many users each partition has.
    counts: Vec<u64>,
}

impl Seeder {
    /// Checks that the changelog is empty.
    pub fn start(config: &KafkaConfig, stage: Stage) -> Result<Self, Error> {
        let (cluster, plan) = (Cluster::connect(config)?, Plan::of(stage));
        let partitions = cluster.partitions(plan.changelog)?;
        for partition in 0..partitions {
            if cluster.span(plan.changelog, partition)?.1 > 0 {
                return Err(
                    cluster.wrong(plan.changelog, "has been written to already: give a new kafka.prefix")
                );
            }
        }
        Ok(Self {
            producer: PlainProducer::new(config)?,
            changelog: plan.changelog,
            counts: vec![0; partitions as usize],
        })
    }

    /// Adds a key once. `snapshot` is asked with the user's rank in their partition.
    pub fn add<'a>(&mut self, key: &[u8], snapshot: impl FnOnce(u64) -> &'a [u8]) -> Result<(), Error> {
        let count = self.counts.len() as i32;
        let own = partition_of(key, count);
        let snapshot = Some(snapshot(self.counts[own as usize]));
        // An erasure's key is a hash, which does not tell its user's partition.
        let partitions = if is_erasure_key(key) { 0..count } else { own..own + 1 };
        self.counts[own as usize] += u64::from(!is_erasure_key(key));
        Ok(partitions
            .into_iter()
            .try_for_each(|number| self.producer.send((self.changelog, number), Some(key), snapshot))?)
    }

    /// Writes the bookmarks, once Kafka has every snapshot. Gives the number of users.
    pub fn finish(self) -> Result<u64, Error> {
        self.producer.flush()?;
        for (number, &users) in (0..).zip(&self.counts) {
            let mark = json(&Bookmark { users, partitions: self.counts.len() as i32, ..Bookmark::default() });
            self.producer.send((self.changelog, number), Some(bookmark::KEY), Some(&mark))?;
        }
        Ok(self.producer.flush().map(|()| self.counts.iter().sum())?)
    }
}
