//! `archive`: one topic's rows into Parquet files, with none lost or repeated.
//!
//! The store is the truth about how far it has come. The group only shares out the partitions, and
//! its offsets only report.

mod chain;
mod erasures;
mod location;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use adaparl_windows::{Error as StoreError, Row, Store};
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord};
use rdkafka::{Message, TopicPartitionList};

use self::chain::Chain;
pub use self::chain::Progress;
use self::erasures::Erasures;
pub use self::location::{Archive, ArchiveConfig};
use crate::client::{self, Logged};
use crate::codec::Decoder;
use crate::dead_letters::{DeadLetters, Refusal};
use crate::member::Member;
use crate::producing::{drain, send};
use crate::scan::Scanner;
use crate::topics::Cluster;
use crate::{Carried, Error, KafkaConfig, StageStatus, Topic, offsets};

const CHORES_INTERVAL: Duration = Duration::from_millis(200);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// An erasure reads a whole partition's files between two polls.
pub const LONGEST_TURN: Duration = Duration::from_secs(3600);

/// With this many rows in memory, they do not wait for their time.
const MAX_WAITING_ROWS: usize = 500_000;

/// The name of the group, and of the stage, that archives `topic`.
pub fn group(topic: Topic) -> &'static str {
    if topic == Topic::Actions { "archive-actions" } else { "archive-decisions" }
}

pub struct Archiver<R> {
    member: Member,
    /// `None` for a partition whose place in the store must be looked up.
    chains: BTreeMap<i32, Option<Chain<R>>>,
    /// Partitions whose last file the store refused. Their rows do not wait, so a recovery shows at once.
    refused: BTreeSet<i32>,
    has_joined: bool,
    waiting_rows: usize,
    longest_wait: Duration,
    store: Arc<Store>,
    scanner: Scanner,
    erasures: Erasures,
    decoder: Decoder,
    dead_letters: DeadLetters,
    letterbox: Option<BaseProducer<Logged>>,
    status: Arc<StageStatus>,
}

impl<R: Row + Carried> Archiver<R> {
    pub fn join(
        config: &KafkaConfig,
        archive: &Archive,
        longest_wait: Duration,
        status: Arc<StageStatus>,
    ) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        cluster.check(&[R::TOPIC, Topic::Erasures, Topic::DeadLetters])?;
        let longest_turn = LONGEST_TURN.as_millis().to_string();
        let settings = client::consumer(config, group(R::TOPIC), &[("max.poll.interval.ms", &longest_turn)]);
        Ok(Self {
            chains: BTreeMap::new(),
            refused: BTreeSet::new(),
            has_joined: false,
            waiting_rows: 0,
            longest_wait: longest_wait.saturating_sub(CHORES_INTERVAL),
            store: Arc::clone(&archive.store),
            scanner: Scanner::new(cluster, group(R::TOPIC))?,
            erasures: Erasures::new(R::TOPIC),
            decoder: Decoder::new(config, R::format())?.reporting_to(Arc::clone(&status)),
            dead_letters: DeadLetters::new(config, Arc::clone(&status))?,
            letterbox: None,
            member: Member::join(&settings, config.topic(R::TOPIC), status.name)?,
            status,
        })
    }

    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        let mut next_chores = Instant::now();
        while !stop.load(Relaxed) {
            let is_full = self.waiting_rows >= MAX_WAITING_ROWS;
            if is_full || Instant::now() >= next_chores {
                let outcome = self.chores(if is_full { Duration::ZERO } else { self.longest_wait });
                let chains = self.chains.iter();
                let positions =
                    chains.map(|(&number, chain)| (number, chain.as_ref().map(|chain| chain.next)));
                self.status.report(
                    positions.collect(),
                    self.has_joined && outcome.is_ok() && self.refused.is_empty(),
                );
                next_chores =
                    Instant::now() + if self.survive(outcome)? { CHORES_INTERVAL } else { RETRY_INTERVAL };
            }
            if !self.take_one()? {
                self.follow_rebalances()?;
            }
        }
        let outcome = self.chores(Duration::ZERO);
        self.survive(outcome).map(drop)
    }

    /// Whether a record came.
    fn take_one(&mut self) -> Result<bool, Error> {
        let Some(message) = self.member.poll(CHORES_INTERVAL / 4)? else { return Ok(false) };
        let chain = self.chains.get_mut(&message.partition()).and_then(Option::as_mut);
        let Some(chain) = chain.filter(|chain| chain.is_flowing && message.offset() >= chain.next) else {
            return Ok(true);
        };
        self.status.records.fetch_add(1, Relaxed);
        match self.decoder.decode(message.payload()) {
            Ok(row) => chain.push(message.offset(), row),
            Err(reason) => {
                let letter = self.dead_letters.letter(&message, &Refusal::new(reason));
                post(&mut self.letterbox, &self.scanner.cluster.config, &letter)?;
                self.dead_letters.check_rate()?;
            }
        }
        self.waiting_rows += 1;
        Ok(true)
    }

    fn follow_rebalances(&mut self) -> Result<(), Error> {
        for rebalance in self.member.rebalances() {
            self.has_joined = rebalance.generation.is_some();
            self.chains.extend(rebalance.gained.iter().map(|&number| (number, None)));
            for number in &rebalance.lost {
                self.refused.remove(number);
                // Whichever of us and the next owner writes this file first, the other gives way.
                if let Some(mut chain) = self.chains.remove(number).flatten() {
                    let outcome = chain.write(&self.store, &self.erasures, &self.status);
                    self.survive(outcome)?;
                }
            }
        }
        Ok(())
    }

    /// Opens new partitions, erases, and writes the rows that have waited for `longest_wait`.
    fn chores(&mut self, longest_wait: Duration) -> Result<(), Error> {
        self.waiting_rows = self.chains.values().flatten().map(Chain::waiting_rows).sum();
        self.erasures.catch_up(&self.scanner)?;
        let positions: BTreeMap<i32, i64> = self.member.positions().into_iter().collect();
        let mut offsets = TopicPartitionList::new();
        for (&number, slot) in &mut self.chains {
            // A chain that fails is left out of its slot, and so starts again from what the store has.
            let mut chain = match slot.take() {
                Some(chain) => chain,
                None => {
                    let started = Instant::now();
                    let chain = Chain::open(&self.store, &self.scanner, number)?;
                    self.status.restores.add(started);
                    chain
                }
            };
            if chain.is_flowing {
                chain.next = positions.get(&number).map_or(chain.next, |&position| position.max(chain.next));
            } else {
                chain.is_flowing = self.member.flow(number, chain.next);
            }
            let waiting_rows = chain.waiting_rows();
            let wait = if self.refused.contains(&number) { Duration::ZERO } else { longest_wait };
            let outcome = if chain.has_waited(wait) {
                self.refused.remove(&number);
                let outcome = chain.write(&self.store, &self.erasures, &self.status);
                self.refused.extend(outcome.as_ref().is_err_and(is_store_outage).then_some(number));
                outcome
            } else {
                chain.erase(&self.store, &self.erasures)
            };
            self.waiting_rows -= waiting_rows;
            outcome.inspect_err(|_| self.member.pause(number))?;
            self.waiting_rows += chain.waiting_rows();
            if let Some((offset, progress)) = chain.news() {
                offsets::add(&mut offsets, &self.member.topic, number, offset, &progress)?;
            }
            *slot = Some(chain);
        }
        if offsets.count() > 0 {
            self.member.consumer.commit(&offsets, CommitMode::Async)?;
        }
        Ok(())
    }

    /// Whether all went well. An outage of the store or the brokers is waited out.
    fn survive(&self, outcome: Result<(), Error>) -> Result<bool, Error> {
        let Err(error) = outcome else { return Ok(true) };
        match &error {
            Error::Store(StoreError::Exists(_)) => tracing::info!("{error}: going on from its end"),
            error if is_store_outage(error) => tracing::warn!("{error}; trying again"),
            Error::Kafka(cause) if !client::is_permanent(cause) => tracing::warn!("{error}; trying again"),
            _ => return Err(error),
        }
        self.status.aborts.fetch_add(1, Relaxed);
        Ok(false)
    }
}

fn is_store_outage(error: &Error) -> bool {
    matches!(error, Error::Store(StoreError::Store { .. } | StoreError::Io { .. }))
}

/// Writes a dead letter at least once, with a producer that most archivers never need.
fn post(
    letterbox: &mut Option<BaseProducer<Logged>>,
    config: &KafkaConfig,
    letter: &[u8],
) -> Result<(), Error> {
    let producer = match letterbox {
        Some(producer) => producer,
        None => letterbox.insert(client::producer(config, &[]).create_with_context(Logged::default())?),
    };
    let topic = config.topic(Topic::DeadLetters);
    send(producer, BaseRecord::to(&topic).payload(letter))?;
    Ok(drain(producer)?)
}
