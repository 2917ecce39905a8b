//! One member of an archiving group: it reads rows, and in between writes, erases and compacts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use adaparl_kafka::codec::Decoder;
use adaparl_kafka::producing::PlainProducer;
use adaparl_kafka::{Cluster, Error, KafkaConfig, Member, Scanner, Stamp, Topic, client, offsets};
use adaparl_runtime::status::{Component, Metric, Status};
use adaparl_runtime::{ArchiveConfig, Follower, Refusal, SettingsInForce};
use adaparl_schemas::{BENCH_MARK, Decision, Record};
use adaparl_settings::Document;
use adaparl_windows::{Archive, Error as ArchiveError, Maintenance, Partition, Retention};
use rdkafka::TopicPartitionList;
use rdkafka::consumer::{CommitMode, Consumer};

use super::Archived;
use super::erasures::Erasures;
use super::feed::Feed;
use super::target::ArchiveTarget;
use crate::dead_letters::DeadLetters;

/// Also how long erasure and compaction may take before rows are read again.
const CHORES_INTERVAL: Duration = Duration::from_millis(200);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const ERASURES_INTERVAL: Duration = Duration::from_secs(1);

/// So that a merge which keeps failing does not keep new rows out.
const MAINTENANCE_PAUSE: Duration = Duration::from_secs(10);

/// Adopting an archive of format 1 reads a whole partition's files between two polls.
pub const LONGEST_TURN: Duration = Duration::from_secs(3600);

/// Once the waiting rows take this much memory, as on a backlog, they do not wait for their time.
const MAX_WAITING_BYTES: usize = 16 << 20;

pub struct Archiver<R> {
    member: Member,
    /// `None` for a partition whose place in the archive must be looked up.
    feeds: BTreeMap<i32, Option<Feed<R>>>,
    /// Partitions whose last write failed. Their rows do not wait, so a recovery shows at once.
    refused: BTreeSet<i32>,
    partitions: i32,
    has_joined: bool,
    waiting_rows: usize,
    next_erasures: Instant,
    next_maintenance: Instant,
    target: ArchiveTarget,
    changes: Follower,
    /// Those that it has yet to act on.
    new_settings: Option<Arc<Document>>,
    retention: Option<Retention>,
    archive: Archive,
    scanner: Scanner,
    erasures: Erasures,
    decoder: Decoder,
    dead_letters: DeadLetters,
    producer: Option<PlainProducer>,
    status: Arc<Status>,
}

impl<R: Archived> Archiver<R> {
    pub fn join(
        config: &KafkaConfig,
        target: &ArchiveTarget,
        fleet: &SettingsInForce,
        status: Arc<Status>,
    ) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        let longest_turn = LONGEST_TURN.as_millis().to_string();
        let settings =
            client::stage_consumer(config, R::COMPONENT.name(), &[("max.poll.interval.ms", &longest_turn)]);
        Ok(Self {
            feeds: BTreeMap::new(),
            refused: BTreeSet::new(),
            partitions: cluster.check(&[Topic::Decisions, Topic::Erasures, Topic::DeadLetters])?,
            has_joined: false,
            waiting_rows: 0,
            next_erasures: Instant::now(),
            next_maintenance: Instant::now(),
            target: target.clone(),
            changes: fleet.follow(),
            new_settings: Some(fleet.get()),
            retention: None,
            archive: target.open()?,
            scanner: Scanner::new(Arc::clone(&cluster), R::COMPONENT.name())?,
            erasures: Erasures::default(),
            decoder: Decoder::new(config, Decision::format())?.reporting_to(Arc::clone(&status)),
            dead_letters: DeadLetters::new(config, Arc::clone(&status))?,
            producer: None,
            member: Member::join(&cluster, &settings, Topic::Decisions, status.name())?,
            status,
        })
    }

    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        let (mut next_chores, wait) =
            (Instant::now(), self.target.longest_wait.saturating_sub(2 * CHORES_INTERVAL));
        while !stop.load(Relaxed) {
            let is_full = self.waiting_rows * size_of::<(i64, R)>() >= MAX_WAITING_BYTES;
            if is_full || Instant::now() >= next_chores {
                let outcome =
                    self.chores(if is_full { Duration::ZERO } else { wait }).and_then(|()| self.maintain());
                let feeds = self.feeds.iter();
                let positions = feeds
                    .map(|(&number, feed)| (number, feed.as_ref().map(|feed| feed.position.next_offset)));
                self.status.report(
                    positions.collect(),
                    self.has_joined
                        && self.member.has_its_share()
                        && outcome.is_ok()
                        && self.refused.is_empty(),
                );
                next_chores =
                    Instant::now() + if self.survive(outcome)? { CHORES_INTERVAL } else { RETRY_INTERVAL };
            }
            self.take_some()?;
            self.follow_rebalances()?;
        }
        let outcome = self.chores(Duration::ZERO);
        self.survive(outcome).map(drop)
    }

    /// Adds one poll's records to the rows that wait.
    fn take_some(&mut self) -> Result<(), Error> {
        let mut taken = 0;
        for message in self.member.poll(CHORES_INTERVAL / 4)?.records() {
            let message = message?;
            let Some(Some(feed)) = self.feeds.get_mut(&message.partition()) else { continue };
            if !feed.is_flowing || message.offset() < feed.position.next_offset {
                continue;
            }
            taken += 1;
            match self.decoder.decode::<Decision>(message.payload()) {
                Ok(row) if row.user.starts_with(BENCH_MARK) => feed.reach(message.offset() + 1),
                Ok(row) => feed.push(Stamp::of(&message), R::of(row)),
                // The other archiver writes its dead letter.
                Err(_) if R::COMPONENT != Component::ArchiveDecisions => {}
                Err(reason) => {
                    let letter = self.dead_letters.letter(&message, &Refusal::new(reason));
                    post(&mut self.producer, &self.scanner.cluster.config, &letter)?;
                    self.dead_letters.check_rate()?;
                }
            }
        }
        self.status.add(Metric::Records, taken);
        self.waiting_rows += taken;
        Ok(())
    }

    fn follow_rebalances(&mut self) -> Result<(), Error> {
        for rebalance in self.member.rebalances(self.partitions) {
            self.has_joined = rebalance.generation.is_some();
            self.feeds.extend(rebalance.gained.iter().map(|&number| (number, None)));
            self.refused.retain(|number| !rebalance.lost.contains(number));
            let lost = rebalance.lost.iter().filter_map(|number| self.feeds.remove(number).flatten());
            let waiting: Vec<_> = lost.filter(|feed| feed.waiting_rows() > 0).collect();
            if !waiting.is_empty() {
                // Whichever of us and the next owner writes first, the other gives way.
                let outcome = self.erasures.catch_up(&self.scanner);
                let write = |mut feed: Feed<R>| feed.write(&self.erasures);
                self.survive(outcome.and_then(|()| waiting.into_iter().try_for_each(write)))?;
            }
        }
        Ok(())
    }

    /// Opens new partitions, passes erasures on, and writes the rows that have waited for `wait`.
    fn chores(&mut self, wait: Duration) -> Result<(), Error> {
        self.waiting_rows = self.feeds.values().flatten().map(Feed::waiting_rows).sum();
        let positions: BTreeMap<i32, i64> = self.member.positions().into_iter().collect();
        let (mut offsets, mut has_caught_up) = (TopicPartitionList::new(), false);
        for number in Vec::from_iter(self.feeds.keys().copied()) {
            self.with_feed(number, |this, feed| {
                if feed.is_flowing {
                    feed.reach(positions.get(&number).copied().unwrap_or(0));
                } else {
                    feed.is_flowing = this.member.flow(number, feed.position.next_offset);
                }
                let is_due =
                    feed.has_waited(if this.refused.contains(&number) { Duration::ZERO } else { wait });
                if !has_caught_up && (is_due || Instant::now() >= this.next_erasures) {
                    this.erasures.catch_up(&this.scanner)?;
                    (has_caught_up, this.next_erasures) = (true, Instant::now() + ERASURES_INTERVAL);
                }
                if is_due {
                    let started = Instant::now();
                    let outcome = feed.write(&this.erasures);
                    this.refused.remove(&number);
                    this.refused.extend(
                        matches!(&outcome, Err(Error::Store(cause)) if cause.is_outage()).then_some(number),
                    );
                    outcome?;
                    this.status.commits.add(started);
                }
                feed.erase(&this.erasures)?;
                if let Some((offset, note)) = feed.news() {
                    offsets::add(&mut offsets, &this.member.topic, number, offset, &note)?;
                }
                Ok(())
            })?;
        }
        if offsets.count() > 0 {
            self.member.consumer().commit(&offsets, CommitMode::Async)?;
        }
        Ok(())
    }

    /// Erases and compacts for a short while. Partitions with an open erasure come first.
    fn maintain(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        if started < self.next_maintenance {
            return Ok(());
        }
        let quiet = 2 * self.target.longest_wait + RETRY_INTERVAL;
        self.new_settings = self.changes.news().or(self.new_settings.take());
        if let Some(settings) = &self.new_settings {
            self.retention = ArchiveConfig::retention_in(settings)?;
            self.target.describe(&self.archive, settings)?;
            self.new_settings = None;
        }
        let maintenance = Maintenance { quiet, keep_decisions: self.retention };
        let mut numbers = Vec::from_iter(self.feeds.keys().copied());
        numbers.sort_by_cached_key(|number| !self.feeds[number].as_ref().is_some_and(Feed::is_erasing));
        self.next_maintenance = started + MAINTENANCE_PAUSE;
        for number in numbers {
            self.with_feed(number, |_, feed| {
                while started.elapsed() < CHORES_INTERVAL && feed.maintain(&maintenance)? {}
                Ok(())
            })?;
        }
        self.next_maintenance = started;
        Ok(())
    }

    /// A feed that fails is dropped with its rows, and so starts again from what the archive has.
    fn with_feed(
        &mut self,
        number: i32,
        work: impl FnOnce(&mut Self, &mut Feed<R>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut feed = match self.feeds.get_mut(&number).and_then(Option::take) {
            Some(feed) => feed,
            None => {
                let (started, partition) = (Instant::now(), Partition { number, count: self.partitions });
                let feed = Feed::open(
                    &self.archive,
                    &self.target.location,
                    &self.scanner,
                    &mut self.erasures,
                    partition,
                )?;
                self.status.restores.add(started);
                feed
            }
        };
        self.waiting_rows = self.waiting_rows.saturating_sub(feed.waiting_rows());
        work(self, &mut feed).inspect_err(|_| self.member.pause(number))?;
        self.waiting_rows += feed.waiting_rows();
        self.feeds.insert(number, Some(feed));
        Ok(())
    }

    /// Whether all went well. An outage of the store or the brokers is waited out.
    fn survive(&self, outcome: Result<(), Error>) -> Result<bool, Error> {
        let Err(error) = outcome else { return Ok(true) };
        match &error {
            Error::Store(ArchiveError::Conflict(_)) => tracing::info!("{error}: going on from its end"),
            Error::Store(cause) if cause.is_outage() => tracing::warn!("{error}; trying again"),
            Error::Kafka(cause) if !client::is_permanent(cause) => tracing::warn!("{error}; trying again"),
            _ => return Err(error),
        }
        self.status.add(Metric::CommitFailures, 1);
        Ok(false)
    }
}

/// Writes a dead letter at least once, with a producer that most archivers never need.
fn post(slot: &mut Option<PlainProducer>, config: &KafkaConfig, letter: &[u8]) -> Result<(), Error> {
    let producer = match slot {
        Some(producer) => producer,
        None => slot.insert(PlainProducer::new(config)?),
    };
    producer.send((Topic::DeadLetters, 0), None, Some(letter))?;
    Ok(producer.flush()?)
}
