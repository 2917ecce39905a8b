//! What a restored fleet knows of the fleets before it.
//!
//! A restore copies people's data, so an erasure has two places to reach. But the copy may be a staging fleet,
//! whose erasures must leave production alone. So a predecessor is only read, until `retire` hands it over.

use std::sync::Arc;

use adaparl_kafka::{Cluster, Error, KafkaConfig, Topic};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FleetRecord, Phase};

const PARALLEL_READS: usize = 16;

/// The fleets that one was restored from, directly or through others.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineage {
    /// Those that still hold people's data of their own.
    pub predecessors: Vec<Predecessor>,
    /// The archives of those that were retired. They are this fleet's now.
    pub archives: Vec<String>,
    /// The id of the very first. All fleets that descend from it share this.
    pub(crate) family: Option<String>,
}

/// A fleet whose backup was restored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    /// A backup of 0.2.0 does not name it.
    pub prefix: Option<String>,
    /// See [`FleetRecord::id`].
    pub(crate) id: Option<String>,
    /// Its archives, as of the backup.
    pub archives: Vec<String>,
    pub(crate) backed_up_at: Timestamp,
    /// A backup of 0.2.0 has none, and holds no erasures either.
    pub(crate) cut: Option<Cut>,
}

/// The first offsets that a backup does not reflect.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cut {
    pub sensor_events: Vec<i64>,
    pub homes: i64,
}

/// Where `import` goes on after a restore from a backup with no bookmarks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImportStart {
    /// That of the backup.
    pub time: Timestamp,
    /// The old fleet's. Where its group `import` had not come as far as `time`, that group's offset counts.
    pub prefix: Option<String>,
}

/// A predecessor as it is now or, if it was retired in favour of a third fleet, that one.
pub(crate) struct Reached {
    pub cluster: Arc<Cluster>,
    pub record: FleetRecord,
    /// Whether it is the predecessor itself.
    pub is_original: bool,
}

impl Predecessor {
    /// As messages call it.
    pub fn name(&self) -> String {
        self.prefix.as_ref().map_or("a fleet of 0.2.0".to_owned(), |prefix| format!("the fleet {prefix}"))
    }

    /// Looks for it on the cluster of `config`. The fleet with the id `own` is the one that asks.
    pub(crate) fn reach(&self, config: &KafkaConfig, own: Option<&str>) -> Result<Option<Reached>, Error> {
        let Some(mut prefix) = self.prefix.clone() else { return Ok(None) };
        let (mut id, mut visited) = (self.id.clone(), Vec::new());
        while !visited.contains(&prefix) {
            let cluster = Arc::new(Cluster::connect(&config.of_prefix(&prefix))?);
            let record = match FleetRecord::read_in_any_phase(&cluster)? {
                None if cluster.partitions_if_any(Topic::SensorEvents)?.is_none() => return Ok(None),
                record => record.unwrap_or_default(),
            };
            if id.is_some() && record.id != id || own.is_some() && record.id.as_deref() == own {
                return Ok(None);
            }
            match record.phase.clone() {
                Phase::Retired { prefix: successor, id: next } if next.as_deref() != own => {
                    visited.push(std::mem::replace(&mut prefix, successor));
                    id = next;
                }
                _ => {
                    let cluster = Arc::new(Cluster::connect(&record.config_of(config, &prefix))?);
                    return Ok(Some(Reached { cluster, record, is_original: visited.is_empty() }));
                }
            }
        }
        Ok(None)
    }

    /// The same, where one that we may not read counts as out of reach.
    pub(crate) fn reach_if_allowed(
        &self,
        config: &KafkaConfig,
        own: Option<&str>,
    ) -> Result<Option<Reached>, Error> {
        match self.reach(config, own) {
            Err(Error::WrongTopic { .. }) => Ok(None),
            outcome => outcome,
        }
    }
}

impl FleetRecord {
    pub(crate) fn family(&self) -> Option<&String> {
        self.lineage.family.as_ref().or(self.id.as_ref())
    }

    /// The active fleets among those under `prefixes` that hold copies of the same users: ancestors, descendants,
    /// and others that were restored from the same ancestor.
    pub(crate) fn relatives(
        &self,
        config: &KafkaConfig,
        prefixes: Vec<String>,
    ) -> Result<Vec<Reached>, Error> {
        // A backup of 0.2.0 has no id, so its fleet is known only by its prefix.
        let names = |record: &Self, prefix: &str| {
            record
                .lineage
                .predecessors
                .iter()
                .any(|old| old.id.is_none() && old.prefix.as_deref() == Some(prefix))
        };
        // Most of a read's time goes into connecting, and a shared cluster may hold hundreds of fleets.
        let read_together = |prefixes: &[String]| {
            std::thread::scope(|scope| {
                let start = |prefix: &String| {
                    let config = config.of_prefix(prefix);
                    scope.spawn(move || Self::read(&config))
                };
                let reads = Vec::from_iter(prefixes.iter().map(start));
                Vec::from_iter(reads.into_iter().map(|read| read.join().expect("a read does not panic")))
            })
        };
        let mut relatives = Vec::new();
        for (prefix, read) in prefixes.iter().zip(prefixes.chunks(PARALLEL_READS).flat_map(read_together)) {
            let record = match read {
                Ok(Some(record)) => record,
                Ok(None) | Err(Error::WrongTopic { .. }) => continue,
                Err(error) => return Err(error),
            };
            if record.family() == self.family() || names(self, prefix) || names(&record, &config.prefix) {
                let cluster = Arc::new(Cluster::connect(&record.config_of(config, prefix))?);
                relatives.push(Reached { cluster, record, is_original: false });
            }
        }
        Ok(relatives)
    }

    /// Refuses to decide while a relative writes to the same action topic: each home would get two actions a step.
    pub(crate) fn check_clouds_topic(&self, cluster: &Cluster) -> Result<(), Error> {
        let config = &cluster.config;
        for Reached { cluster: theirs, .. } in self.relatives(config, cluster.other_deciding_fleets())? {
            if theirs.config.topic(Topic::Actions) == config.topic(Topic::Actions)
                && !theirs.becomes_idle("decide")
            {
                let problem = format!(
                    "is being written by the fleet {}, which has the same users: stop that one's workers or, \
                     for a copy, restore with another kafka.actions_topic",
                    theirs.config.prefix
                );
                return Err(cluster.wrong(Topic::Actions, problem));
            }
        }
        Ok(())
    }
}
