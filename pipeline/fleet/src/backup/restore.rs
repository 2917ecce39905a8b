//! A new fleet from a backup.
//!
//! The fleet's record says `restoring` from before any other topic is written until all of them are whole.
//! No worker joins such a fleet, and another restore starts it afresh.

use std::sync::Arc;

use adaparl_edge::{Edge, Stage};
use adaparl_kafka::codec::Framer;
use adaparl_kafka::producing::PlainProducer;
use adaparl_kafka::{Cluster, Error, KafkaConfig, Scanner, Topic, headers, topics};
use adaparl_schemas::{Observation, Record, partition_of};
use adaparl_settings::Document;
use adaparl_windows::{Archive, user_hash};
use jiff::Timestamp;

use super::files::{Entry, Kind, PartReader};
use crate::erasure::{Erased, Ledger};
use crate::record::Phase;
use crate::record::lineage::{ImportStart, Lineage, Predecessor};
use crate::succession::later_erasures;
use crate::{FleetRecord, Seeder};

/// The topics that a restore writes to.
const FILLED: [Topic; 8] = [
    Topic::SensorEvents,
    Topic::Observations,
    Topic::InferChangelog,
    Topic::DecideChangelog,
    Topic::Homes,
    Topic::GuardChangelog,
    Topic::ImportChangelog,
    Topic::Outcomes,
];

/// A backup whose manifest has been read.
pub struct Backup(PartReader);

/// What a restore made.
#[derive(Debug)]
pub struct Restored {
    /// How many users the fleet has.
    pub users: u64,
    /// How many partitions they are spread over.
    pub partitions: i32,
    /// The fleet that was backed up.
    pub origin: Predecessor,
    /// How many were erased there since, and left out here. `None` if that fleet is out of reach.
    pub erased_since: Option<usize>,
    /// Where `import` will start, if the backup does not say how far it had come.
    pub import_from: Option<ImportStart>,
    /// The prefix under which its users were last, if it is in reach.
    pub last_prefix: Option<String>,
}

impl Backup {
    /// Reads its manifest.
    pub fn open(location: &str) -> Result<Self, Error> {
        PartReader::open(location).map(Self)
    }

    /// When it was begun.
    pub fn time(&self) -> Timestamp {
        self.0.manifest.time
    }

    /// How long its fleet's topics kept records, if that was whole days. A backup of 0.2.0 does not say.
    pub fn retention_days(&self) -> Option<u32> {
        self.0.manifest.retention_days
    }

    /// The settings of its fleet.
    pub fn settings(&self) -> Document {
        let stored = self.0.manifest.record.as_ref().and_then(|record| record.settings.clone());
        stored.unwrap_or_else(FleetRecord::settings_of_0_1)
    }

    /// A backup of 0.2.0 names only its fleet's archive, whose folders may tell the prefix.
    fn origin(&self) -> Predecessor {
        self.0.manifest.origin.clone().unwrap_or_else(|| {
            let archive = self.0.manifest.record.as_ref().and_then(|record| record.archive.clone());
            let fleets =
                archive.as_ref().and_then(|place| Archive::open(place).and_then(|found| found.fleets()).ok());
            let prefix = fleets.filter(|all| all.len() == 1).and_then(|mut all| all.pop_first());
            Predecessor {
                prefix,
                id: None,
                archives: Vec::from_iter(archive),
                backed_up_at: self.time(),
                cut: None,
            }
        })
    }

    /// Makes the topics of a new fleet with these `settings`, and fills them. `edge` is of the same settings.
    pub fn restore(&self, config: &KafkaConfig, settings: Document, edge: &Edge) -> Result<Restored, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        let (claim, config) = claim(&cluster)?;
        // Reading it through also shows any damage before a record is written.
        let (mut erasures, mut has_bookmarks) = (Ledger::default(), false);
        self.0.read(|Entry { kind, key, value }| {
            has_bookmarks |= kind == Kind::ImportBookmark;
            if let (Kind::Erasure, Ok(time)) = (kind, serde_json::from_slice(value)) {
                erasures.0.insert(String::from_utf8_lossy(key).into_owned(), Erased { time, waiting: None });
            }
            Ok(())
        })?;
        let (origin, old) = (self.origin(), self.0.manifest.record.clone().unwrap_or_default());
        let predecessors = Vec::from_iter(std::iter::once(origin.clone()).chain(old.lineage.predecessors));
        let (mut left_out, mut last_prefix, mut family) =
            (Ledger::default(), None, old.lineage.family.or(origin.id.clone()));
        for predecessor in &predecessors {
            let Some(reached) = predecessor.reach_if_allowed(&config, claim.id.as_deref())? else { continue };
            if *predecessor == origin {
                last_prefix = Some(reached.cluster.config.prefix.clone());
                family = family.or(reached.record.family().cloned());
            }
            let theirs = Ledger::read(&Scanner::new(reached.cluster, "reader")?)?;
            let [due, earlier] = later_erasures(predecessor, theirs, &erasures);
            left_out.merge(due);
            erasures.merge(earlier);
        }
        let (partitions, erased_since) =
            (topics::ensure(&config)?.partitions, last_prefix.is_some().then_some(left_out.0.len()));
        let users = self.fill(&config, partitions, edge, &left_out)?;
        erasures.merge(left_out);
        let producer = PlainProducer::new(&config)?;
        erasures.note_as_inherited(&producer)?;
        producer.flush()?;

        let import_from = (!has_bookmarks && !self.0.manifest.knows_imports)
            .then(|| ImportStart { time: self.time(), prefix: origin.prefix.clone() });
        let family = family.or_else(|| Some(self.time().to_string()));
        let lineage = Lineage { predecessors, archives: Vec::new(), family };
        let record = FleetRecord::of_a_copy(settings, lineage, import_from.clone().or(old.import_from));
        FleetRecord::update(&cluster, |current| {
            if *current != claim && *current != record.in_place_of(current) {
                return Err(cluster.wrong(Topic::Fleet, "is being restored by another process too"));
            }
            *current = record.in_place_of(current);
            Ok(())
        })?;
        Ok(Restored { users, partitions, origin, erased_since, import_from, last_prefix })
    }

    /// Writes all but what belongs to the users who are `left_out`. Gives the number of users.
    fn fill(
        &self,
        config: &KafkaConfig,
        partitions: i32,
        edge: &Edge,
        left_out: &Ledger,
    ) -> Result<u64, Error> {
        let [mut infer, mut decide] =
            [Seeder::start(config, Stage::Infer)?, Seeder::start(config, Stage::Decide)?];
        let producer = PlainProducer::new(config)?;
        let framer = Framer::new(config, Topic::Observations, Observation::format())?;
        self.0.read(|Entry { kind, key, value }| {
            if !left_out.0.is_empty() && left_out.0.contains_key(&user_hash(&String::from_utf8_lossy(key))) {
                return Ok(());
            }
            let framed;
            let own = partition_of(key, partitions);
            let (place, value) = match kind {
                Kind::InferSnapshot => return infer.add(key, |_| value),
                Kind::DecideSnapshot => return decide.add(key, |_| value),
                Kind::Erasure => return Ok(()),
                Kind::ImportedEvent => {
                    return Ok(producer.send_with_header(
                        (Topic::SensorEvents, own),
                        Some(key),
                        value,
                        (headers::IMPORTED, "1"),
                    )?);
                }
                Kind::Observation => {
                    framed = framer.frame(value);
                    ((Topic::Observations, own), &*framed)
                }
                Kind::SensorEvent => ((Topic::SensorEvents, own), value),
                Kind::Outcome => ((Topic::Outcomes, 0), value),
                Kind::Home => ((Topic::Homes, 0), value),
                Kind::Guard => ((Topic::GuardChangelog, own), value),
                Kind::ImportBookmark => ((Topic::ImportChangelog, 0), value),
            };
            Ok(producer.send(place, Some(key), Some(value))?)
        })?;
        // `import` will read again what they sent between the backup and their erasure.
        for (hash, erased) in &left_out.0 {
            let (key, snapshot) = edge.erasure_snapshot(hash, erased.time);
            infer.add(key.as_bytes(), |_| &snapshot)?;
        }
        producer.flush()?;
        Ok(infer.finish()?.max(decide.finish()?))
    }
}

/// Marks the prefix as being restored, and clears away what an unfinished restore has left. Gives the record, and
/// the config with the partitions of any topics that were made beforehand.
fn claim(cluster: &Arc<Cluster>) -> Result<(FleetRecord, KafkaConfig), Error> {
    let mut config = cluster.config.clone();
    config.partitions = cluster.partitions_if_any(Topic::SensorEvents)?.unwrap_or(config.partitions);
    let last = FleetRecord::read_in_any_phase(cluster)?;
    let is_unfinished = last.as_ref().is_some_and(|record| record.phase == Phase::Restoring);
    let has_workers = ["infer", "decide"].iter().any(|group| !cluster.members(group).is_empty());
    if !is_unfinished && (has_workers || last.is_some() || !cluster.is_new()?) {
        return Err(cluster.wrong(Topic::Fleet, "is that of a fleet which has run: give a new kafka.prefix"));
    }
    cluster.create_missing(&[Topic::Fleet])?;
    // Each attempt takes a revision of its own, by which an earlier one that still runs knows that it has lost.
    FleetRecord::restoring().propose(&config, last.as_ref())?;
    let claim = FleetRecord::read_in_any_phase(cluster)?.filter(|record| record.phase == Phase::Restoring);
    let claim =
        claim.ok_or_else(|| cluster.wrong(Topic::Fleet, "has got a worker: give a new kafka.prefix"))?;
    if is_unfinished {
        cluster.delete(&FILLED)?;
    }
    Ok((claim, config))
}
