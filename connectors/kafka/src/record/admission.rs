//! Whether a worker may join a fleet, and what it then changes in the fleet's record.

use std::sync::Arc;

use adaparl_edge::{Edge, Stage};
use adaparl_schemas::{Action, Record};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde_json::json;

use super::{FleetRecord, KEY};
use crate::codec::Decoder;
use crate::scan::Scanner;
use crate::topics::Cluster;
use crate::worker::{Plan, ticks};
use crate::{Error, KafkaConfig, Ticks, Topic, archive};

const TICKS: &str = "kafka.ticks";
/// How many of a partition's last records show how a fleet with no record has run.
const EVIDENCE: i64 = 200;

/// A process that wants to run stages.
pub struct Applicant<'a> {
    /// Its `[kafka]`.
    pub config: &'a KafkaConfig,
    /// Its settings and its key.
    pub edge: &'a Edge,
    /// Those of `infer` and `decide` that it runs.
    pub stages: &'a [Stage],
    /// Where it archives, if it does.
    pub archive: Option<&'a str>,
    /// Whether a key was given, and is no default.
    pub is_given: &'a dyn Fn(&str) -> bool,
}

impl Applicant<'_> {
    /// Refuses a process that would do harm by differing, and records what it changes on purpose.
    pub fn admit(&self) -> Result<FleetRecord, Error> {
        let cluster = Arc::new(Cluster::connect(self.config)?);
        cluster.add_if_missing(Topic::Fleet)?;
        let ours = FleetRecord::of(self.config, self.edge, (self.is_given)("time_zone"));
        let revise = |record: &mut FleetRecord| {
            self.revised(&cluster, record.clone(), &ours).map(|next| *record = next)
        };
        if let Some(record) =
            FleetRecord::read_from(&cluster)?.filter(|_| self.stages.contains(&Stage::Decide))
        {
            record.check_clouds_topic(&cluster)?;
        }
        FleetRecord::update(&cluster, revise).map(|_| ours)
    }

    fn revised(
        &self,
        cluster: &Arc<Cluster>,
        mut record: FleetRecord,
        ours: &FleetRecord,
    ) -> Result<FleetRecord, Error> {
        let was_live = record.fixed.get(TICKS) == Some(&json!(Ticks::Live));
        if record.fixed.is_empty() && !self.stages.is_empty() {
            self.check_against_topics(cluster)?;
            (record.fixed, record.settings) = (ours.fixed.clone(), ours.settings.clone());
            record.settings.retain(|key, _| key != KEY || self.stages.contains(&Stage::Decide));
        }
        let keeps_time = self.stages.contains(&Stage::Infer);
        record.check(ours, |key| key != TICKS)?;
        if keeps_time && let Err(error) = record.check(ours, |key| key == TICKS) {
            // A fleet that has only replayed may go live. The other way round silences every home.
            if !(self.config.ticks == Ticks::Live && (self.is_given)(TICKS) && cluster.becomes_idle("infer"))
            {
                return Err(error);
            }
            record.fixed.insert(TICKS.to_owned(), json!(Ticks::Live));
        }

        if !was_live && record.fixed.get(TICKS) == Some(&json!(Ticks::Live)) {
            cluster.end_keeping_replays()?;
        }
        for &stage in self.stages {
            let changed = record.differences(ours, stage);
            if changed.iter().any(|key| record.settings.contains_key(key)) {
                tracing::warn!(
                    "this worker changes the fleet's {}: restart the others with the same",
                    changed.join(", ")
                );
            }
            for key in changed {
                match ours.settings.get(&key) {
                    Some(value) => record.settings.insert(key, value.clone()),
                    None => record.settings.remove(&key),
                };
            }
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
        Ok(record)
    }

    /// A fleet of 0.1.0 has no record, but its last actions and ticks show a worker that is not one of its own.
    fn check_against_topics(&self, cluster: &Arc<Cluster>) -> Result<(), Error> {
        let (scanner, actions) = (Scanner::new(Arc::clone(cluster), "reader")?, &self.edge.shape().actions);
        let last_records = |topic, each: &mut dyn FnMut(&BorrowedMessage) -> Result<(), Error>| {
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
            Some(ticks::KEY) => Err(Error::Disagrees {
                key: TICKS.to_owned(),
                ours: json!("log").to_string(),
                fleets: json!("live").to_string(),
            }),
            _ => Ok(()),
        })
    }
}

/// Makes these settings the fleet's, whatever they were. The key's fingerprint and the archive's place stay.
pub fn amend(config: &KafkaConfig, edge: &Edge, has_zone: bool) -> Result<(), Error> {
    let cluster = Arc::new(Cluster::connect(config)?);
    for Plan { component, input, .. } in [Stage::Infer, Stage::Decide].map(Plan::of) {
        if !cluster.becomes_idle(component.name()) {
            return Err(cluster.wrong(input, "is being read: stop every worker, and try again"));
        }
    }
    let (last, mut ours) =
        (FleetRecord::read_from(&cluster)?.unwrap_or_default(), FleetRecord::of(config, edge, has_zone));
    ours.settings.remove(KEY);
    ours.settings.extend(last.settings.get(KEY).map(|key| (KEY.to_owned(), key.clone())));
    let amend = |record: &mut FleetRecord| {
        (record.fixed, record.settings) = (ours.fixed.clone(), ours.settings.clone());
        Ok(())
    };
    FleetRecord::update(&cluster, amend).map(drop)
}
