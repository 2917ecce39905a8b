//! `infer` or `decide` as one member of a consumer group.
//!
//! Outputs gather in memory, a partition at a time, and a transaction is open only while they are
//! written. So a revoked partition is simply dropped, and a failed transaction simply tried again,
//! once the group's offsets have shown that no one else has moved on.

mod batch;
pub mod bookmark;
mod intake;
mod partition;
mod restore;
pub mod stored;
pub mod ticks;
mod transaction;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use adaparl_edge::{Edge, Stage};
use adaparl_runtime::status::{Component, Metric, Status};
use rdkafka::Message;
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use self::batch::Batch;
use self::intake::Intake;
use self::partition::Partition;
use self::restore::{Restoration, Restorer};
use self::ticks::Ticker;
use self::transaction::Transactions;
use crate::member::Member;
use crate::topics::Cluster;
use crate::{Error, KafkaConfig, Ticks, Topic, client, offsets};

const CHORES_INTERVAL: Duration = Duration::from_millis(50);
const SURVEY_INTERVAL: Duration = Duration::from_millis(500);

const CONSUMER_SETTINGS: [(&str, &str); 3] = [
    // Small fetches keep a backlog out of memory, and spread a batch over the partitions.
    ("max.partition.fetch.bytes", "65536"),
    ("queued.min.messages", "30000"),
    // Also the longest rebalance. A restarted broker can wait all of it for members that have gone.
    ("max.poll.interval.ms", "60000"),
];

/// What a stage is called, and what it reads and writes.
#[derive(Clone, Copy)]
pub struct Plan {
    pub stage: Stage,
    pub component: Component,
    pub input: Topic,
    pub changelog: Topic,
    outputs: &'static [Topic],
}

impl Plan {
    pub fn of(stage: Stage) -> Self {
        let (component, input, changelog, outputs): (_, _, _, &[_]) = match stage {
            Stage::Infer => {
                (Component::Infer, Topic::SensorEvents, Topic::InferChangelog, &[Topic::Observations])
            }
            Stage::Decide => (
                Component::Decide,
                Topic::Observations,
                Topic::DecideChangelog,
                &[Topic::Actions, Topic::Decisions, Topic::Erasures],
            ),
        };
        Self { stage, component, input, changelog, outputs }
    }
}

pub struct Worker {
    member: Member,
    /// How many partitions the input had at the start.
    partition_count: i32,
    restoring: BTreeMap<i32, Restoration>,
    running: BTreeMap<i32, Partition>,
    /// The last rebalance's proof of ownership.
    generation: Option<Arc<ConsumerGroupMetadata>>,
    /// Whether the group's offsets have been compared with ours since anything last went wrong or moved.
    is_verified: bool,
    batch: Batch,
    intake: Intake,
    restorer: Restorer,
    transactions: Transactions,
    ticker: Option<Ticker>,
    status: Arc<Status>,
}

impl Worker {
    pub fn join(config: &KafkaConfig, edge: Edge, plan: Plan, status: Arc<Status>) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        let partition_count =
            cluster.check(&[&[plan.input, plan.changelog, Topic::DeadLetters], plan.outputs].concat())?;
        let is_clock = plan.stage == Stage::Infer && config.ticks == Ticks::Live;
        let mut settings = client::consumer(config, plan.component.name(), &CONSUMER_SETTINGS);
        if is_clock {
            ticks::announce(&mut settings);
        }
        Ok(Self {
            partition_count,
            restoring: BTreeMap::new(),
            running: BTreeMap::new(),
            generation: None,
            is_verified: false,
            batch: Batch::new(Duration::from_millis(config.commit_ms)),
            intake: Intake::new(config, plan.stage, partition_count, Arc::clone(&status))?,
            restorer: Restorer::start(
                Arc::clone(&cluster),
                edge,
                plan,
                partition_count,
                Arc::clone(&status),
            )?,
            transactions: Transactions::new(cluster, plan, partition_count)?,
            ticker: is_clock.then(|| Ticker::new(config)).transpose()?,
            member: Member::join(&settings, config.topic(plan.input), status.name())?,
            status,
        })
    }

    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        let (mut next_chores, mut next_survey) = (Instant::now(), Instant::now());
        while !stop.load(Relaxed) {
            let now = Instant::now();
            if now >= next_chores {
                self.adopt_restored()?;
                self.steer();
                let owned = self.running.keys().chain(self.restoring.keys()).copied();
                let next_tick = self.ticker.as_mut().map(|ticker| ticker.tick_if_due(now, owned));
                next_chores = next_tick.into_iter().fold(now + CHORES_INTERVAL, Instant::min);
            }
            if now >= next_survey {
                self.survey(now);
                next_survey = now + SURVEY_INTERVAL;
            }
            let wake = self.batch.earliest_commit().into_iter().fold(next_chores, Instant::min);
            let is_idle = !self.take_one(now, wake.saturating_duration_since(now))?;
            if is_idle {
                self.follow_rebalances()?;
            }
            if self.batch.is_due(if is_idle { Instant::now() } else { now }, is_idle) {
                self.commit()?;
                self.intake.dead_letters.check_rate()?;
            }
        }
        self.commit()
    }

    /// Whether a record came.
    fn take_one(&mut self, now: Instant, patience: Duration) -> Result<bool, Error> {
        let Some(message) = self.member.poll(patience)? else { return Ok(false) };
        let wanted = |partition: &&mut Partition| partition.is_flowing && message.offset() >= partition.next;
        if let Some(partition) = self.running.get_mut(&message.partition()).filter(wanted) {
            let before = partition.outputs();
            self.intake.take(&message, partition, self.ticker.as_ref())?;
            self.batch.add(now, 1 + partition.outputs() - before);
            // An erasure names the offsets where its transaction ends, so nothing may follow it.
            if partition.erased.is_some() || self.intake.dead_letters.check_rate().is_err() {
                self.batch.seal();
            }
            self.status.add(Metric::Records, 1);
        }
        Ok(true)
    }

    fn follow_rebalances(&mut self) -> Result<(), Error> {
        for rebalance in self.member.rebalances() {
            for number in &rebalance.lost {
                self.restoring.remove(number);
                self.running.remove(number);
            }
            for number in rebalance.gained {
                if number >= self.partition_count {
                    return Err(bookmark::repartitioned(self.member.topic.clone(), self.partition_count));
                }
                self.restoring.insert(number, self.restorer.begin(number));
            }
            self.generation = rebalance.generation.map(Arc::new);
            self.is_verified = false;
        }
        Ok(())
    }

    fn adopt_restored(&mut self) -> Result<(), Error> {
        let done: Vec<_> =
            self.restoring.iter().filter_map(|(&number, job)| Some((number, job.outcome()?))).collect();
        for (number, partition) in done {
            self.restoring.remove(&number);
            self.running.insert(number, partition?);
            self.is_verified = false;
        }
        Ok(())
    }

    /// Lets input flow while commits succeed, and holds it back while they fail.
    fn steer(&mut self) {
        let is_stuck = self.batch.is_stuck();
        for (&number, partition) in &mut self.running {
            if is_stuck && partition.is_flowing {
                self.member.pause(number);
                partition.is_flowing = false;
            } else if !is_stuck && !partition.is_flowing {
                partition.is_flowing = self.member.flow(number, partition.next);
            }
        }
        let is_ready = self.generation.is_some() && self.restoring.is_empty() && !is_stuck;
        let running = self.running.iter().map(|(&number, partition)| (number, Some(partition.next)));
        self.status
            .report(running.chain(self.restoring.keys().map(|&number| (number, None))).collect(), is_ready);
    }

    /// Moves offsets past transactions' markers. If one stayed behind, an idle partition would seem to
    /// lag, and to have lost records once retention took the marker.
    fn survey(&mut self, now: Instant) {
        for (number, position) in self.member.positions() {
            let behind = |partition: &&mut Partition| partition.is_flowing && partition.next < position;
            if let Some(partition) = self.running.get_mut(&number).filter(behind) {
                partition.next = position;
                self.batch.add(now, 0);
            }
        }
        for partition in self.running.values_mut().filter(|partition| partition.is_flowing) {
            if partition.refresh_if_due(now) {
                self.batch.add(now, 0);
            }
        }
        self.status.count(self.running.values_mut().map(Partition::recount));
    }

    fn commit(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        match self.try_commit(started) {
            Ok(()) => self.batch.committed(started),
            Err(error) if client::is_permanent(&error) => return Err(error.into()),
            Err(error) => {
                tracing::warn!("{} could not commit, and will try again: {error}", self.status.name());
                self.status.add(Metric::CommitFailures, 1);
                self.is_verified = false;
                self.batch.failed(Instant::now());
                self.steer();
            }
        }
        Ok(())
    }

    fn try_commit(&mut self, started: Instant) -> Result<(), KafkaError> {
        // This settles our own last transaction, which the group's offsets would wait for.
        self.transactions.connect()?;
        if !self.is_verified {
            self.verify()?;
        }
        let mut changed: Vec<_> =
            self.running.values_mut().filter(|partition| partition.has_changed()).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let generation = self.generation.as_ref().ok_or(KafkaError::Rebalance(Code::AssignmentLost))?;
        self.transactions.commit(&mut changed, &self.member, generation)?;
        self.status.commits.add(started);
        Ok(())
    }

    /// Forgets and restores each partition whose offset has moved without our knowing.
    fn verify(&mut self) -> Result<(), KafkaError> {
        let owned = self.member.list(self.running.keys().copied());
        for (number, committed) in offsets::committed(&self.member.consumer, owned)? {
            let offset = committed.map(|(offset, _)| offset);
            if self.running.get(&number).is_some_and(|partition| partition.committed != offset) {
                self.member.pause(number);
                self.running.remove(&number);
                self.restoring.insert(number, self.restorer.begin(number));
            }
        }
        self.is_verified = true;
        Ok(())
    }
}
