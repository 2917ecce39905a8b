//! Retiring a predecessor: its archives become the restored fleet's, and its topics are deleted.
//!
//! Each step can be repeated, and the restored fleet's record changes last. So a retirement that was cut off is
//! finished by running it again, and until then `user erase` goes on naming the predecessor.

use std::sync::Arc;
use std::time::Duration;

use adaparl_edge::Stage;
use adaparl_kafka::codec::Decoder;
use adaparl_kafka::{Cluster, Error, KafkaConfig, Message, Scanner, Topic};
use adaparl_schemas::{Event, Record, SensorEvent};
use adaparl_settings::Document;
use adaparl_windows::Archive;
use jiff::Timestamp;

use crate::archive::{self, ArchiveTarget, archive_locations, has_archived_all};
use crate::erasure::Ledger;
use crate::record::Phase;
use crate::record::lineage::{Predecessor, Reached};
use crate::{Fleet, FleetRecord, FleetSettings, Letters, Service};

const GROUPS: [&str; 7] =
    ["infer", "decide", "import", "ingest", "guard", archive::GROUPS[0], archive::GROUPS[1]];

/// What to do if retiring would lose something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnLoss {
    /// Nothing changes.
    Refuse,
    /// It goes on, and says what was lost.
    Accept,
}

/// What a retirement did.
#[derive(Debug, Default)]
pub struct Retired {
    /// How many erasures since the backup the restored fleet was given.
    pub erasures: usize,
    /// The archives that are now the restored fleet's.
    pub archives: Vec<String>,
    /// A sentence for each loss that was accepted.
    pub losses: Vec<String>,
    /// The prefixes of the other fleets on the cluster that hold copies of the same users.
    pub copies: Vec<String>,
}

struct Retirement<'a> {
    heir: &'a Fleet,
    prefix: &'a str,
    on_loss: OnLoss,
    done: Retired,
}

impl Fleet {
    /// Retires the predecessor under the prefix of `old`, which says how to reach its cluster.
    pub fn retire(&self, old: &KafkaConfig, on_loss: OnLoss) -> Result<Retired, Error> {
        let ours = FleetRecord::read_from(&self.cluster)?.unwrap_or_default();
        let mut retirement =
            Retirement { heir: self, prefix: &old.prefix, on_loss, done: Retired::default() };
        let (predecessors, reached) = retirement.find(&ours, old)?;
        if predecessors.is_empty() {
            return Ok(retirement.done);
        }
        let mut inherited = Vec::new();
        retirement.done.archives = predecessors.iter().flat_map(|known| known.archives.clone()).collect();
        match &reached {
            Some(reached) => {
                retirement.take_over(&predecessors[0], reached, &ours)?;
                for older in &reached.record.lineage.predecessors {
                    // An ancestor that both have may be ours already.
                    let fleet = older.reach_if_allowed(old, ours.id.as_deref())?;
                    if fleet.is_none_or(|fleet| !matches!(fleet.record.phase, Phase::Retired { .. })) {
                        inherited.push(older.clone());
                    }
                }
            }
            None => {
                retirement.lose(
                    "it is not on this cluster, so its topics stay and its later erasures are unknown",
                    "Say where it is with --old-config",
                )?;
                retirement.erase_from_archives(&Ledger::default())?;
            }
        }
        let done = retirement.done;
        let hand_over = |record: &mut FleetRecord| {
            let lineage = &mut record.lineage;
            lineage.predecessors.retain(|known| !predecessors.contains(known));
            let is_new = |other: &&Predecessor| {
                !predecessors.contains(other) && !ours.lineage.predecessors.contains(other)
            };
            add_missing(&mut lineage.predecessors, inherited.iter().filter(is_new).cloned());
            add_missing(&mut lineage.archives, done.archives.iter().cloned());
            Ok(())
        };
        let ours = FleetRecord::update(&self.cluster, hand_over)?;
        let relatives = ours.relatives(&self.cluster.config, self.cluster.other_fleets()?)?;
        Ok(Retired {
            copies: relatives.iter().map(|copy| copy.cluster.config.prefix.clone()).collect(),
            ..done
        })
    }

    /// Stops looking for rows in an archive that has been deleted. Says whether the fleet knew of it.
    pub fn forget_archive(&self, location: &str) -> Result<bool, Error> {
        let mut was_known = false;
        if FleetRecord::read_from(&self.cluster)?.is_none() {
            return Ok(false);
        }
        FleetRecord::update(&self.cluster, |record| {
            for list in [&mut record.earlier_archives, &mut record.lineage.archives] {
                was_known |= list.extract_if(.., |known| known == location).count() > 0;
            }
            Ok(())
        })?;
        Ok(was_known)
    }
}

fn add_missing<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Retirement<'_> {
    fn refuse(&self, problem: impl std::fmt::Display) -> Error {
        Error::WrongFleet(format!("the fleet {} cannot be retired: {problem}", self.prefix))
    }

    /// Refuses with the `cure`, or notes the loss.
    fn lose(&mut self, loss: &str, cure: &str) -> Result<(), Error> {
        if self.on_loss == OnLoss::Refuse {
            return Err(self.refuse(format!("{loss}. {cure}, or else give --accept-loss")));
        }
        self.done.losses.push(loss.to_owned());
        Ok(())
    }

    /// The entries of our lineage that stand for the old fleet, and that fleet if it is there.
    fn find(
        &mut self,
        ours: &FleetRecord,
        old: &KafkaConfig,
    ) -> Result<(Vec<Predecessor>, Option<Reached>), Error> {
        let (mut entries, mut found, mut names) = (Vec::new(), None, Vec::new());
        for known in &ours.lineage.predecessors {
            let named =
                Predecessor { prefix: known.prefix.clone().or(Some(old.prefix.clone())), ..known.clone() };
            let reached = match named.prefix.as_ref() == Some(&old.prefix) {
                true => named.reach(old, ours.id.as_deref())?,
                false => named.reach_if_allowed(old, ours.id.as_deref())?,
            };
            if let (None, Some(fleet)) = (&known.prefix, &reached) {
                self.check_identity(known, fleet)?;
            }
            let prefix = reached.as_ref().map(|fleet| fleet.cluster.config.prefix.clone()).or(named.prefix);
            if prefix.as_ref() == Some(&old.prefix) {
                entries.push(known.clone());
                found = found.or(reached);
            }
            names.extend(prefix);
        }
        let theirs = FleetRecord::read_in_any_phase(&Arc::new(Cluster::connect(old)?))?.unwrap_or_default();
        let was_done_before = matches!(&theirs.phase, Phase::Retired { id, .. } if *id == ours.id);
        if was_done_before || !entries.is_empty() {
            return Ok((entries, found));
        }
        let heirs = &self.heir.cluster.config.prefix;
        if old.prefix != *heirs
            && ours.lineage.family.is_some()
            && let Some(sibling) = ours.relatives(old, vec![old.prefix.clone()])?.pop()
        {
            let entry = Predecessor {
                prefix: Some(old.prefix.clone()),
                id: sibling.record.id.clone(),
                archives: Vec::new(),
                backed_up_at: Timestamp::UNIX_EPOCH,
                cut: None,
            };
            return Ok((vec![entry], Some(sibling)));
        }
        Err(self.refuse(match names.first() {
            None => format!("the fleet {heirs} has no predecessor to retire. Give the restored fleet's kafka.prefix"),
            Some(last) => format!("this fleet's users were last in {last}: run `adaparl retire {last} --set kafka.prefix={heirs}`"),
        }))
    }

    /// A backup of 0.2.0 may not name its fleet, and a mistyped prefix must not delete another.
    fn check_identity(&mut self, nameless: &Predecessor, named: &Reached) -> Result<(), Error> {
        if nameless.archives.is_empty() {
            return self.lose("nothing shows that the backup is of this fleet", "Check the prefix");
        }
        let mut archives = archive_locations(&named.cluster.config)?;
        archives.extend(named.record.archives().chain(&named.record.lineage.archives).cloned());
        match nameless.archives.iter().find(|place| !archives.contains(place)) {
            Some(place) => Err(self.refuse(format!(
                "the backup is of a fleet that archived in {place}, and this one never did"
            ))),
            None => Ok(()),
        }
    }

    fn take_over(
        &mut self,
        predecessor: &Predecessor,
        old: &Reached,
        ours: &FleetRecord,
    ) -> Result<(), Error> {
        let (cluster, heirs) = (&old.cluster, &self.heir.cluster.config);
        let retired = Phase::Retired { prefix: heirs.prefix.clone(), id: ours.id.clone() };
        self.check_idle(cluster)?;
        let archives = old.record.archives().chain(&old.record.lineage.archives).cloned();
        add_missing(&mut self.done.archives, archives);
        // Deleting starts only once all else is done, with this topic.
        if old.record.phase != retired || cluster.partitions_if_any(Topic::SensorEvents)?.is_some() {
            if has_moved_on(predecessor, old)? {
                let loss = if old.is_original {
                    "it has taken readings, settings or homes that the backup lacks"
                } else {
                    "this fleet was not restored from it, so all that it has taken would be lost"
                };
                self.lose(
                    loss,
                    "Restore a new backup of it under another prefix, and retire both from there",
                )?;
            }
            if cluster.partitions_if_any(Topic::Decisions)?.is_some() {
                add_missing(&mut self.done.archives, archive_locations(&cluster.config)?);
                self.finish_archive(old)?;
            }
            let theirs = Ledger::read(&Scanner::new(Arc::clone(cluster), "reader")?)?;
            self.erase_from_archives(&theirs)?;
            cluster.create_missing(&[Topic::Fleet])?;
            FleetRecord::update(cluster, |record| {
                record.phase = retired.clone();
                record.earlier_archives.clone_from(&self.done.archives);
                Ok(())
            })?;
            // No worker joins a retired fleet, but one may have got in just before.
            self.check_idle(cluster)?;
            self.done.erasures = self.heir.inherit_erasures(predecessor, cluster)?;
            self.heir.catch_up(&[Stage::Infer, Stage::Decide])?;
            if cluster.partitions_if_any(Topic::DeadLetters)?.is_some() {
                Letters::read(&cluster.config)?.move_to(heirs)?;
            }
            cluster.delete(&[Topic::SensorEvents])?;
        }
        // The cloud keeps the topics that it named, and those that the restored fleet goes on with.
        let is_needed = |topic| {
            let name = cluster.config.topic(topic);
            topic == Topic::Fleet
                || cluster.config.is_the_clouds(topic)
                || heirs.topic(topic) == name && heirs.is_the_clouds(topic)
        };
        cluster.delete(&Vec::from_iter(Topic::ALL.iter().copied().filter(|&topic| !is_needed(topic))))
    }

    fn check_idle(&self, cluster: &Cluster) -> Result<(), Error> {
        match GROUPS.iter().find(|group| !cluster.becomes_idle(group)) {
            Some(group) => {
                Err(self.refuse(format!("its {group} is running. Stop all of its processes first")))
            }
            None => Ok(()),
        }
    }

    /// Archives the rows that the old fleet's archivers had not got to.
    fn finish_archive(&mut self, old: &Reached) -> Result<(), Error> {
        let Some(location) = old.record.archive.clone() else { return Ok(()) };
        if has_archived_all(&old.cluster)? {
            return Ok(());
        }
        let outcome = Archive::open(&location).map_err(Error::from).and_then(|_| {
            let mut service = Service::new(&old.cluster.config, Arc::default());
            let longest_wait = Duration::from_secs(1);
            service.start_archive(
                &ArchiveTarget { location, settings: None, longest_wait, is_alone: true },
                &FleetSettings::fixed(Document::default()),
            );
            service.wait_until(|| has_archived_all(&old.cluster))
        });
        match outcome {
            Err(cause) => self.lose(
                &format!("its last rows cannot be archived from here: {cause}"),
                "Let its own archiver catch up",
            ),
            Ok(()) => Ok(()),
        }
    }

    /// Removes the rows of those who were erased in the restored fleet, and of those whose erasure the old one never
    /// carried out.
    fn erase_from_archives(&mut self, theirs: &Ledger) -> Result<(), Error> {
        let ours = Ledger::read(&self.heir.scanner("reader")?)?;
        let waiting = theirs.0.iter().filter(|(_, erased)| erased.waiting.is_some());
        let only_here = ours.0.iter().filter(|(hash, erased)| theirs.lacks(hash, erased.time));
        let hashes = Vec::from_iter(waiting.chain(only_here).map(|(hash, _)| hash.clone()));
        let heirs = self.heir.cluster.config.prefix.clone();
        for location in self.done.archives.clone().iter().filter(|_| !hashes.is_empty()) {
            let spared = Vec::from_iter((heirs != self.prefix).then(|| heirs.clone()));
            let problem =
                match Archive::open(location).and_then(|found| found.sparing(spared).erase_hashes(&hashes)) {
                    Ok(erased) if erased.unverified.is_empty() => continue,
                    Ok(erased) => erased.unverified.join("; "),
                    Err(cause) => cause.to_string(),
                };
            self.lose(
                &format!("rows of erased users may remain: {problem}"),
                "Run this where that archive can be reached, or mend it",
            )?;
        }
        Ok(())
    }
}

/// Whether the old fleet has had anything but ticks and erasures since the backup.
fn has_moved_on(predecessor: &Predecessor, old: &Reached) -> Result<bool, Error> {
    if !old.is_original {
        return Ok(true);
    }
    let scanner = Scanner::new(Arc::clone(&old.cluster), "reader")?;
    let mut decoder = Decoder::new(&old.cluster.config, SensorEvent::format())?;
    let mut is_news = |topic, message: &Message| match topic {
        Topic::Homes => message.key() != Some(crate::upkeep::MARKER),
        _ => decoder
            .decode(message.payload())
            .is_ok_and(|event: SensorEvent| !matches!(event.body, Event::Tick {} | Event::Erase {})),
    };
    for topic in [Topic::SensorEvents, Topic::Homes] {
        for partition in 0..old.cluster.partitions_if_any(topic)?.unwrap_or(0) {
            let start = match &predecessor.cut {
                Some(cut) if topic == Topic::Homes => cut.homes,
                Some(cut) => cut.sensor_events.get(partition as usize).copied().unwrap_or(0),
                None => scanner.offset_at(topic, partition, predecessor.backed_up_at.as_millisecond())?,
            };
            if scanner.find(topic, partition, start, |message| is_news(topic, message))?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
