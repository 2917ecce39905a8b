//! Every user's state to files, and back into a new fleet with any number of partitions.
//!
//! The two stages are never at the same record, and a backup stops neither. So it takes `decide` first, then
//! brings `infer` to the end of its input, and keeps every observation between the two. `decide` takes a step once.
//! `import` is taken last, with the readings that it has written since `infer` was.

mod files;
mod restore;

use std::collections::{BTreeMap, HashMap, HashSet};

use adaparl_edge::{Outbox, Stage};
use adaparl_kafka::codec::Decoder;
use adaparl_kafka::producing::json;
use adaparl_kafka::{Error, Message, Scanner, Topic, headers};
use adaparl_schemas::{BENCH_MARK, Observation, Observed, Record, SmolStr};
use adaparl_windows::user_hash;

use self::files::{Kind, PartWriter};
pub use self::restore::{Backup, Restored};
use crate::erasure::{Erased, Ledger};
use crate::import::bookmarks::Bookmarks;
use crate::lookup::Current;
use crate::record::lineage::{Cut, Predecessor};
use crate::worker::Plan;
use crate::worker::intake::Taken;
use crate::worker::stored::Stored;
use crate::{Fleet, FleetRecord, archive_locations, import};

/// What the partitions so far have come to.
#[derive(Default)]
struct Summary {
    users: u64,
    cut: Cut,
    erasures: Ledger,
    /// The hashes of those who were erased, and have started anew.
    returned: HashSet<String>,
}

fn is_real(user: &str) -> bool {
    !user.starts_with(BENCH_MARK)
}

impl Fleet {
    /// Writes a backup to a new folder, or to `s3://bucket/prefix`. Gives the number of users.
    pub fn back_up(&self, location: &str) -> Result<u64, Error> {
        let mut record = FleetRecord::read_from(&self.cluster)?.unwrap_or_default();
        record.settings = Some(record.settings_in(&self.cluster)?);
        self.check_for_loss()?;
        let (mut parts, scanner) =
            (PartWriter::create(location, Some(record.clone()))?, self.scanner("reader")?);
        let mut summary = Summary::default();
        for number in 0..self.partition_count {
            self.back_up_partition(&scanner, number, &mut parts, &mut summary)?;
        }
        self.back_up_import(&summary.cut, &mut parts)?;
        for (hash, erased) in &summary.erasures.0 {
            parts.push(Kind::Erasure, hash.as_bytes(), &json(&erased.time))?;
        }
        summary.cut.homes = self.back_up_homes(&scanner, (Topic::Homes, Kind::Home), &mut parts, |_| true)?;
        // A guard that was down during an erasure has not forgotten its home yet.
        let is_kept = |home: &[u8]| {
            let hash = user_hash(&String::from_utf8_lossy(home));
            !summary.erasures.0.contains_key(&hash) || summary.returned.contains(&hash)
        };
        self.back_up_homes(&scanner, (Topic::GuardChangelog, Kind::Guard), &mut parts, is_kept)?;

        self.back_up_homes(&scanner, (Topic::Outcomes, Kind::Outcome), &mut parts, is_kept)?;

        let mut archives = archive_locations(&self.cluster.config)?;
        archives.extend(record.archives().chain(&record.lineage.archives).cloned());
        archives.sort();
        archives.dedup();
        parts.manifest.retention_days = self.cluster.retention_days()?;
        parts.manifest.origin = Some(Predecessor {
            prefix: Some(self.cluster.config.prefix.clone()),
            id: record.id,
            archives,
            backed_up_at: parts.manifest.time,
            cut: Some(summary.cut),
        });
        parts.finish().map(|()| summary.users)
    }

    /// A backup of a fleet that its workers would refuse would give its users fresh learners in silence.
    fn check_for_loss(&self) -> Result<(), Error> {
        for plan in [Stage::Infer, Stage::Decide].map(Plan::of) {
            let scanner = self.scanner(plan.component.name())?;
            for number in 0..self.partition_count {
                Stored::read(&scanner, &self.edge, (plan, number), || true)?.check(&scanner)?;
            }
        }
        Ok(())
    }

    /// Keeps the latest value of each key that `is_kept`. Gives the offset at which the last partition ended.
    fn back_up_homes(
        &self,
        scanner: &Scanner,
        (topic, kind): (Topic, Kind),
        parts: &mut PartWriter,
        is_kept: impl Fn(&[u8]) -> bool,
    ) -> Result<i64, Error> {
        let mut end = 0;
        for number in 0..self.cluster.partitions_if_any(topic)?.unwrap_or(0) {
            let mut latest = BTreeMap::new();
            let each = |message: &Message| {
                latest.extend(message.key().map(|key| (key.to_vec(), message.payload().map(<[u8]>::to_vec))));
                end = message.offset() + 1;
                Ok(())
            };
            scanner.scan(topic, number, || true, each)?;
            for (key, value) in latest.iter().filter(|(key, _)| is_kept(key)) {
                value.iter().try_for_each(|value| parts.push(kind, key, value))?;
            }
        }
        Ok(end)
    }

    /// The bookmarks are later than every partition's `cut`, so each imported reading lies either in a user's
    /// state, or among those kept here, or after the bookmarks.
    fn back_up_import(&self, cut: &Cut, parts: &mut PartWriter) -> Result<(), Error> {
        let scanner = self.scanner(import::GROUP)?;
        let marks = Bookmarks::read(&scanner)?;
        parts.manifest.knows_imports = self.cluster.config.import.topic.is_some()
            || self.cluster.partitions_if_any(Topic::ImportChangelog)?.is_some();
        marks
            .by_key
            .iter()
            .try_for_each(|(key, mark)| parts.push(Kind::ImportBookmark, key.as_bytes(), &json(mark)))?;
        for (number, &start) in (0..).zip(&cut.sensor_events).filter(|_| !marks.by_key.is_empty()) {
            let each = |message: &Message| match (message.key(), message.payload()) {
                (Some(key), Some(value))
                    if message.header(headers::IMPORTED).is_some_and(|it| marks.have_passed(it)) =>
                {
                    parts.push(Kind::ImportedEvent, key, value)
                }
                _ => Ok(()),
            };
            scanner.scan_from(Topic::SensorEvents, number, start, || true, each)?;
        }
        Ok(())
    }

    fn back_up_partition(
        &self,
        scanner: &Scanner,
        number: i32,
        parts: &mut PartWriter,
        summary: &mut Summary,
    ) -> Result<(), Error> {
        let mut decide = Current::read(scanner, &self.edge, (Stage::Decide, number), is_real)?;
        let mut infer = Current::read(scanner, &self.edge, (Stage::Infer, number), is_real)?;

        let (mut decoder, mut pending) =
            (Decoder::new(&self.cluster.config, Observation::format())?, Vec::new());
        scanner.scan_from(
            Topic::Observations,
            number,
            decide.next_offset,
            || true,
            |message| {
                pending.extend(
                    decoder
                        .decode::<Observation>(message.payload())
                        .ok()
                        .filter(|found| is_real(&found.user)),
                );
                Ok(())
            },
        )?;
        let (mut later, mut misplaced) = (Outbox::default(), Vec::new());
        infer.read_ahead(scanner, is_real, &mut later, |message, taken| {
            if let (Taken::Misplaced(_), Some(key), Some(value)) = (taken, message.key(), message.payload()) {
                misplaced.push((key.to_vec(), value.to_vec()));
            }
        })?;
        pending.extend(later.iter().filter_map(|output| Observation::decode(output.value?).ok()));

        // An erasure is carried out here: a backup must not hold its user, and it must not be repeated after a new life.
        let erasures =
            pending.iter().enumerate().filter(|(_, observation)| observation.body == Observed::Erase {});
        let erased: HashMap<SmolStr, usize> =
            erasures.map(|(place, observation)| (observation.user.clone(), place)).collect();
        erased.keys().try_for_each(|user| decide.task.restore(user.as_bytes(), None))?;
        for (place, observation) in pending.iter().enumerate() {
            if erased.get(&observation.user).is_none_or(|&erasure| place > erasure) {
                parts.push(Kind::Observation, observation.user.as_bytes(), &observation.encode())?;
            }
        }
        misplaced.iter().try_for_each(|(key, value)| parts.push(Kind::SensorEvent, key, value))?;

        summary.users += infer.task.user_count().max(decide.task.user_count());
        summary.cut.sensor_events.push(infer.next_offset);
        // A request that has not reached the log is left out, and so counts as later than the backup.
        let mut ledger = std::mem::take(&mut decide.erasures);
        ledger.0.retain(|_, noted| noted.waiting.is_none());
        let carried_out = erased
            .iter()
            .map(|(user, &place)| (user_hash(user), Erased { time: pending[place].time, waiting: None }));
        ledger.merge(Ledger(carried_out.collect()));
        summary.erasures.merge(ledger);
        if !summary.erasures.0.is_empty() {
            let hashes = infer.task.activity().into_iter().map(|known| user_hash(&known.user));
            summary.returned.extend(hashes.filter(|hash| summary.erasures.0.contains_key(hash)));
        }
        for (kind, mut current) in [(Kind::InferSnapshot, infer), (Kind::DecideSnapshot, decide)] {
            let mut snapshots = Outbox::default();
            current.task.save_everyone(&mut snapshots);
            snapshots.iter().try_for_each(|saved| {
                parts.push(kind, saved.user.as_bytes(), saved.value.unwrap_or_default())
            })?;
        }
        Ok(())
    }
}
