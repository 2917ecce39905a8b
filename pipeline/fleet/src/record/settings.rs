//! The fleet's record as its store of settings: reading, replacing and following them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use adaparl_kafka::{Cluster, Error, KafkaConfig, Tail, Ticks, Topic};
use adaparl_runtime::SettingsInForce;
use adaparl_settings::{Document, Group, Keys};

use super::FleetRecord;
use super::log::Log;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

/// The settings that this process has needed, by their digests.
static KNOWN: Mutex<BTreeMap<String, Arc<Document>>> = Mutex::new(BTreeMap::new());
const MOST_KNOWN: usize = 8;

impl FleetRecord {
    /// The fleet's record and its settings, also if no process has given any yet.
    pub fn read_with_settings(config: &KafkaConfig) -> Result<(Self, Document), Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        let record = Self::read_from(&cluster)?.unwrap_or_default();
        record.settings_in(&cluster).map(|settings| (record, settings))
    }

    pub(crate) fn settings_in(&self, cluster: &Cluster) -> Result<Document, Error> {
        Ok(match &self.settings {
            Some(settings) => settings.clone(),
            None if cluster.is_new()? => Document::default(),
            None => Self::settings_of_0_1(),
        })
    }

    /// Release 0.1.0 stored none.
    pub(crate) fn settings_of_0_1() -> Document {
        Document::inherit(Keys::default(), &Group::ALL)
    }

    /// Stores `after`, unless another process has stored something else than `before`. Says whether it did.
    pub fn replace_settings(
        config: &KafkaConfig,
        before: &Document,
        after: &Document,
    ) -> Result<bool, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        cluster.add_if_missing(Topic::Fleet)?;
        let record = Self::update(&cluster, |record| record.put_settings(&cluster, before, after).map(drop))?;
        Ok(record.settings.as_ref() == Some(after))
    }

    /// The same, in this record alone.
    pub(super) fn put_settings(
        &mut self,
        cluster: &Cluster,
        before: &Document,
        after: &Document,
    ) -> Result<bool, Error> {
        if self.settings.as_ref().is_some_and(|stored| stored != before) {
            return Ok(self.settings.as_ref() == Some(after));
        }
        let is_live = |settings: &Document| {
            Ok::<_, Error>(
                !settings.is_open(Group::Stages) && cluster.config.under(settings)?.ticks == Ticks::Live,
            )
        };
        if is_live(after)? && !is_live(before)? {
            cluster.end_keeping_replays()?;
        }
        self.settings = Some(after.clone());
        Ok(true)
    }
}

/// Spares a later [`look_up`] of these settings its reading. Gives their digest.
pub(crate) fn remember(settings: &Arc<Document>) -> String {
    let (digest, mut known) = (settings.digest(), KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
    if known.len() >= MOST_KNOWN {
        known.clear();
    }
    known.insert(digest.clone(), Arc::clone(settings));
    digest
}

/// The settings with this digest, unless the fleet's topic has been made anew since.
pub(crate) fn look_up(cluster: &Arc<Cluster>, digest: &str) -> Result<Option<Arc<Document>>, Error> {
    let mut found = KNOWN.lock().unwrap_or_else(PoisonError::into_inner).get(digest).cloned();
    if found.is_none() {
        FleetRecord::read_each(cluster, |record| {
            let own =
                record.settings.as_ref().filter(|settings| found.is_none() && settings.digest() == digest);
            found = found.take().or_else(|| own.cloned().map(Arc::new));
        })?;
    }
    Ok(found.inspect(|settings| drop(remember(settings))))
}

/// A fleet's settings, as one process follows them.
#[derive(Clone)]
pub struct FleetSettings {
    /// They are announced here.
    pub in_force: SettingsInForce,
    key: Arc<Mutex<Option<String>>>,
}

impl FleetSettings {
    /// These settings, for good.
    pub(crate) fn fixed(settings: Document) -> Self {
        Self { in_force: SettingsInForce::new(settings), key: Arc::default() }
    }

    /// Starts with `settings`, and follows the fleet's topic for as long as a clone lives.
    pub fn follow(config: &KafkaConfig, settings: Document) -> Result<Self, Error> {
        let (tail, fleet) = (Tail::new(config, Topic::Fleet, 0)?, Self::fixed(settings));
        let (Self { in_force, key }, mut log) = (fleet.clone(), Log::default());
        std::thread::spawn(move || {
            while !in_force.is_abandoned() {
                tail.poll(|message| {
                    match log.take(message).map(|counts| log.record.as_ref().filter(|_| counts)) {
                        Ok(Some(record)) => {
                            record.settings.iter().for_each(|settings| in_force.announce(settings));
                            key.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&record.key);
                        }
                        Ok(None) => {}
                        Err(error) => tracing::error!("the fleet's settings cannot be followed: {error}"),
                    }
                });
                std::thread::sleep(FOLLOW_INTERVAL);
            }
        });
        Ok(fleet)
    }

    /// Reads them now, where the next message of the topic would come too late.
    pub(crate) fn refresh(&self, cluster: &Arc<Cluster>) -> Result<(), Error> {
        let stored = FleetRecord::read_in_any_phase(cluster)?.and_then(|record| record.settings);
        stored.inspect(|settings| self.in_force.announce(settings));
        Ok(())
    }

    /// The fingerprint of the secret key that the fleet's latest worker was given.
    pub(crate) fn key(&self) -> Option<String> {
        self.key.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
