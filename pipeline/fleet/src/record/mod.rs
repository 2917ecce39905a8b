//! The record of a fleet: its settings, where it archives, and what came before it.

mod admission;
pub mod lineage;
mod log;
pub mod settings;

use std::sync::Arc;

use adaparl_kafka::{Cluster, Error, KafkaConfig, Message, Scanner, Topic};
use adaparl_settings::{Document, Group, Keys};
use serde::{Deserialize, Serialize};

pub use self::admission::JoiningWorker;
use self::lineage::{ImportStart, Lineage};
use self::log::Log;

/// What a fleet runs under. It holds no secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "3")]
pub struct FleetRecord {
    revision: u64,
    /// `None` until a process has given any.
    #[serde(default, rename = "document")]
    pub(crate) settings: Option<Document>,
    /// Version 2's keys, in its two tables. Reading makes `settings` of them.
    #[serde(default, skip_serializing, rename = "fixed")]
    fixed_in_v2: Keys,
    #[serde(default, skip_serializing, rename = "settings")]
    others_in_v2: Keys,
    /// The fingerprint of the secret key that the latest worker was given.
    #[serde(default)]
    key: Option<String>,
    /// Where the archive is.
    pub archive: Option<String>,
    /// Where it was before.
    #[serde(default)]
    pub earlier_archives: Vec<String>,
    #[serde(default)]
    pub(crate) phase: Phase,
    /// The fleets that it was restored from.
    #[serde(default)]
    pub lineage: Lineage,
    /// Where `import` goes on, after a restore from a backup that does not say.
    #[serde(default)]
    pub import_from: Option<ImportStart>,
    /// The key of the first record, which is random. It tells the fleet from another of the same prefix.
    #[serde(skip)]
    pub(crate) id: Option<String>,
}

/// Where a fleet is in its life.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    /// `restore` has begun, and has not finished.
    Restoring,
    #[default]
    Active,
    /// Another fleet has taken its users over. Of its topics, only the record stays.
    Retired { prefix: String, id: Option<String> },
}

impl FleetRecord {
    /// The same record in today's form.
    pub(crate) fn upgraded(mut self) -> Self {
        let keys = std::mem::take(&mut self.fixed_in_v2).under(&std::mem::take(&mut self.others_in_v2));
        if !keys.is_empty() {
            self.key = keys.get("key").and_then(|key| key.as_str()).map(str::to_owned);
            // Version 2 also wrote the keys that had no value.
            let keys = keys.iter().map(|(key, value)| (key, value.clone())).collect();
            self.settings = Some(Document::inherit(keys, &[Group::Import, Group::Archive]));
        }
        self
    }

    /// The fleet's record, if a worker has written one.
    pub fn read(config: &KafkaConfig) -> Result<Option<Self>, Error> {
        Self::read_from(&Arc::new(Cluster::connect(config)?))
    }

    /// The same. It refuses a fleet that is not active.
    pub(crate) fn read_from(cluster: &Arc<Cluster>) -> Result<Option<Self>, Error> {
        let record = Self::read_in_any_phase(cluster)?;
        let problem = match record.as_ref().map(|record| &record.phase) {
            None | Some(Phase::Active) => return Ok(record),
            Some(Phase::Restoring) => {
                "is that of a restore which has not finished: run `adaparl restore` again".into()
            }
            Some(Phase::Retired { prefix, .. }) => {
                format!("is that of a retired fleet, whose users are now under kafka.prefix={prefix}")
            }
        };
        Err(cluster.wrong(Topic::Fleet, problem))
    }

    pub(crate) fn read_in_any_phase(cluster: &Arc<Cluster>) -> Result<Option<Self>, Error> {
        Self::read_each(cluster, |_| {})
    }

    /// The same, and hands over every revision on the way.
    fn read_each(cluster: &Arc<Cluster>, mut each: impl FnMut(&Self)) -> Result<Option<Self>, Error> {
        let mut log = Log::default();
        if cluster.partitions_if_any(Topic::Fleet)?.is_some() {
            let take = |message: &Message| {
                if log.take(message)? {
                    log.record.iter().for_each(&mut each);
                }
                Ok(())
            };
            Scanner::new(Arc::clone(cluster), "reader")?.scan(Topic::Fleet, 0, || true, take)?;
        }
        Ok(log.record)
    }

    /// Changes the record, in any phase, and gives it as it then is. `change` is called again if another process
    /// got in between, and must leave a record that it has changed as it is.
    pub(crate) fn update(
        cluster: &Arc<Cluster>,
        mut change: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        loop {
            let last = Self::read_in_any_phase(cluster)?;
            let mut next = last.clone().unwrap_or_default();
            change(&mut next)?;
            if Some(&next) == last.as_ref() {
                return Ok(next);
            }
            next.propose(&cluster.config, last.as_ref())?;
        }
    }

    pub(crate) fn restoring() -> Self {
        Self { phase: Phase::Restoring, ..Self::default() }
    }

    /// The record of a restored fleet.
    pub(crate) fn of_a_copy(settings: Document, lineage: Lineage, import_from: Option<ImportStart>) -> Self {
        Self { settings: Some(settings), lineage, import_from, ..Self::default() }
    }

    /// This one's contents, in the place of `current` in the topic.
    pub(crate) fn in_place_of(&self, current: &Self) -> Self {
        Self { revision: current.revision, id: current.id.clone(), ..self.clone() }
    }

    /// Every place where the fleet itself has archived, the present one first.
    pub fn archives(&self) -> impl Iterator<Item = &String> {
        self.archive.iter().chain(self.earlier_archives.iter().rev())
    }

    /// How to reach the fleet under `prefix` that has this record, on the cluster of `config`.
    pub(crate) fn config_of(&self, config: &KafkaConfig, prefix: &str) -> KafkaConfig {
        let keys = self.settings.as_ref().map(Document::in_force).unwrap_or_default();
        let name = |key| Some(keys.get(key)?.as_str()?.to_owned());
        let (actions_topic, controls_topic) = (name("kafka.actions_topic"), name("kafka.controls_topic"));
        KafkaConfig { actions_topic, controls_topic, ..config.of_prefix(prefix) }
    }
}
