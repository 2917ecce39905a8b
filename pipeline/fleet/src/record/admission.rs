//! Whether a worker may join a fleet, and what it then changes in the fleet's record.

use std::sync::Arc;

use adaparl_edge::{Edge, Stage};
use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Cluster, Error, KafkaConfig, Message, Scanner, Ticks, Topic};
use adaparl_schemas::{Action, Record};
use adaparl_settings::{Document, Group};
use serde_json::json;

use super::FleetRecord;
use crate::archive;

/// How many of a partition's last records show how a fleet with no record has run.
const EVIDENCE: i64 = 200;

/// A process that wants to run stages.
pub struct JoiningWorker<'a> {
    /// Its `[kafka]`.
    pub config: &'a KafkaConfig,
    /// Its settings and its key.
    pub edge: &'a Edge,
    /// Those of `infer` and `decide` that it runs.
    pub stages: &'a [Stage],
    /// Where it archives, if it does.
    pub archive: Option<&'a str>,
    /// The fleet's settings as it has read them, and as they are once it has joined.
    pub settings: [&'a Document; 2],
}

impl JoiningWorker<'_> {
    /// Refuses a process that would do harm, and records what it brings. False if another process has changed the
    /// settings in the meantime.
    pub fn admit(&self) -> Result<bool, Error> {
        let (cluster, [before, after]) = (Arc::new(Cluster::connect(self.config)?), self.settings);
        cluster.add_if_missing(Topic::Fleet)?;
        if let Some(record) =
            FleetRecord::read_from(&cluster)?.filter(|_| self.stages.contains(&Stage::Decide))
        {
            record.check_clouds_topic(&cluster)?;
        }
        if before.is_open(Group::Stages) && !self.stages.is_empty() {
            self.check_against_topics(&cluster)?;
        }
        let record =
            FleetRecord::update(&cluster, |record| match record.put_settings(&cluster, before, after)? {
                true => self.revise(&cluster, record),
                false => Ok(()),
            })?;
        Ok(record.settings.as_ref() == Some(after))
    }

    fn revise(&self, cluster: &Cluster, record: &mut FleetRecord) -> Result<(), Error> {
        let key = Some(self.edge.key_fingerprint());
        if self.stages.contains(&Stage::Decide)
            && record.key != key
            && std::mem::replace(&mut record.key, key).is_some()
        {
            tracing::warn!("this worker changes the fleet's key: restart the others with the same");
        }
        if let Some(place) = self.archive.filter(|&place| Some(place) != record.archive.as_deref())
            && let Some(old) = record.archive.replace(place.to_owned())
        {
            if !cluster.becomes_idle(archive::GROUPS[0]) {
                // Each archive would get only its own archivers' partitions.
                return Err(Error::Disagrees {
                    key: "--out".to_owned(),
                    ours: place.to_owned(),
                    fleets: old,
                });
            }
            record.earlier_archives.push(old);
        }
        if let Some(place) = self.archive {
            let mut earlier = archive::archive_locations(self.config)?;
            earlier.retain(|noted| !record.earlier_archives.contains(noted));
            record.earlier_archives.extend(earlier);
            record.earlier_archives.retain(|earlier| earlier != place);
        }
        Ok(())
    }

    /// A fleet of 0.1.0 has no record, but its last actions and ticks show a worker that is not one of its own.
    fn check_against_topics(&self, cluster: &Arc<Cluster>) -> Result<(), Error> {
        let (scanner, actions) = (Scanner::new(Arc::clone(cluster), "reader")?, &self.edge.shape().actions);
        let last_records = |topic, each: &mut dyn FnMut(&Message) -> Result<(), Error>| {
            for number in 0..cluster.partitions(topic)? {
                let (_, end) = cluster.span(topic, number)?;
                scanner.scan_from(topic, number, end - EVIDENCE, || true, &mut *each)?;
            }
            Ok::<_, Error>(())
        };
        let mut decoder = Decoder::new(self.config, Action::format())?;
        last_records(Topic::Actions, &mut |message| match decoder.decode(message.payload()) {
            Ok(Action { action, .. }) if !actions.contains(&action) => Err(Error::Disagrees {
                key: "thermostat.unit, or the range of actions,".to_owned(),
                ours: format!(
                    "{:?} from {} to {}",
                    self.edge.config().thermostat.unit,
                    actions[0],
                    actions[actions.len() - 1]
                ),
                fleets: "one that its latest actions lie outside of".to_owned(),
            }),
            _ => Ok(()),
        })?;
        if self.config.ticks == Ticks::Live {
            return Ok(());
        }
        last_records(Topic::SensorEvents, &mut |message| match message.key() {
            Some(Ticks::KEY) => Err(Error::Disagrees {
                key: "kafka.ticks".to_owned(),
                ours: json!("log").to_string(),
                fleets: json!("live").to_string(),
            }),
            _ => Ok(()),
        })
    }
}
