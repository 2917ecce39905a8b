//! Runs `infer` or `decide` as one member of a Kafka consumer group. It is a consume-transform-produce loop, made
//! exactly-once by transactions (KIP-98), in which the group's generation fences a former owner (KIP-447).
//!
//! Each partition's outputs gather in memory, and a transaction is open only while they are written. So a lost
//! partition can be dropped. A failed transaction is tried again, once the group's offsets have shown that no other
//! worker has moved on.
//!
//! A commit does not save every user who has changed. After a crash, recovery processes the input since the
//! snapshots again. A partition that is handed over in good order saves every user first, and needs no recovery.

mod batch;
pub mod bookmark;
pub mod changelog;
pub mod intake;
mod outputs;
mod partition;
pub mod recovery;
mod restore;
mod retries;
mod rules;
pub mod snapshots;
mod state;
pub mod stored;
pub mod ticks;
mod turn;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use adaparl_edge::{Edge, Stage};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Member, Ticks, Topic, Transactions, client};
use adaparl_runtime::status::{Component, Metric, Status};
use rdkafka::consumer::ConsumerGroupMetadata;

use self::batch::Batch;
use self::intake::Intake;
use self::outputs::Outputs;
use self::partition::Partition;
use self::restore::{Restoration, Restorer};
use self::rules::SettingsFollower;
use self::state::State;
use self::ticks::Ticker;
use crate::FleetSettings;
use crate::dead_letters::DeadLetters;

/// How long the group is kept waiting for revoked partitions' snapshots. The next owner recovers the rest.
const LONGEST_HANDOVER: Duration = Duration::from_secs(20);

const CHORES_INTERVAL: Duration = Duration::from_millis(25);
const SURVEY_INTERVAL: Duration = Duration::from_millis(500);

const CONSUMER_SETTINGS: [(&str, &str); 1] = [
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
    /// The partitions that the group waits for, and since when.
    revoked: Option<(Vec<i32>, Instant)>,
    is_stopping: bool,
    has_live_ticks: bool,
    misplaced_warning: Once,
    batch: Batch,
    intake: Intake,
    dead_letters: DeadLetters,
    settings_follower: Arc<SettingsFollower>,
    restorer: Restorer,
    outputs: Outputs,
    transactions: Transactions,
    ticker: Option<Ticker>,
    status: Arc<Status>,
}

/// `kafka.snapshot_seconds`, or less where retention would delete the input that a recovery needs.
fn longest_unsaved_seconds(cluster: &Cluster, plan: Plan) -> Result<u32, Error> {
    cluster.partitions(plan.input)?;
    let safe = cluster.retention(plan.input)?.map_or(i64::MAX, |milliseconds| milliseconds / 2000);
    Ok(safe.clamp(1, cluster.config.snapshot_seconds.into()) as u32)
}

impl Worker {
    pub fn join(
        config: &KafkaConfig,
        (edge, fleet): (&Edge, FleetSettings),
        plan: Plan,
        status: Arc<Status>,
    ) -> Result<Self, Error> {
        let mut cluster = Cluster::connect(config)?;
        cluster.config.snapshot_seconds = longest_unsaved_seconds(&cluster, plan)?;
        let cluster = Arc::new(cluster);
        let partition_count =
            cluster.check(&[&[plan.input, plan.changelog, Topic::DeadLetters], plan.outputs].concat())?;
        let settings_follower =
            Arc::new(SettingsFollower::new(Arc::clone(&cluster), plan.stage, edge, fleet)?);
        let is_clock = plan.stage == Stage::Infer && config.ticks == Ticks::Live;
        let mut settings = client::stage_consumer(config, plan.component.name(), &CONSUMER_SETTINGS);
        if is_clock {
            ticks::announce(&mut settings);
        }
        Ok(Self {
            partition_count,
            restoring: BTreeMap::new(),
            running: BTreeMap::new(),
            generation: None,
            is_verified: false,
            revoked: None,
            is_stopping: false,
            has_live_ticks: config.ticks == Ticks::Live,
            misplaced_warning: Once::new(),
            batch: Batch::new(Duration::from_millis(config.commit_ms)),
            intake: Intake::new(config, plan.stage, partition_count)?.reporting_to(Arc::clone(&status)),
            dead_letters: DeadLetters::new(config, Arc::clone(&status))?,
            restorer: Restorer::start(
                Arc::clone(&cluster),
                Arc::clone(&settings_follower),
                plan,
                partition_count,
                Arc::clone(&status),
            ),
            settings_follower,
            outputs: Outputs::new(Arc::clone(&cluster), plan)?,
            transactions: Transactions::new(config, status.name(), plan.outputs)?,
            ticker: is_clock.then(|| Ticker::new(config)).transpose()?,
            member: Member::join(&cluster, &settings, plan.input, status.name())?.holding_revoked(),
            status,
        })
    }

    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        let (mut next_chores, mut next_survey) = (Instant::now(), Instant::now());
        while !(self.is_stopping && self.running.is_empty()) {
            let now = Instant::now();
            if now >= next_chores {
                self.is_stopping = stop.load(Relaxed);
                self.adopt_restored()?;
                self.follow_settings()?;
                self.hand_over(now);
                self.steer();
                let owned = self.running.keys().chain(self.restoring.keys()).copied();
                let ticker = if self.is_stopping { None } else { self.ticker.as_mut() };
                let next_tick = ticker.map(|ticker| ticker.tick_if_due(now, owned));
                next_chores = next_tick.into_iter().fold(now + CHORES_INTERVAL, Instant::min);
            }
            if now >= next_survey {
                self.survey(now);
                next_survey = now + SURVEY_INTERVAL;
            }
            let wake = self.batch.due(true).into_iter().fold(next_chores, Instant::min);
            let is_idle = !self.take_some(wake.saturating_duration_since(now))?;
            self.follow_rebalances()?;
            if self.batch.due(is_idle).is_some_and(|due| Instant::now() >= due) {
                self.commit()?;
                self.dead_letters.check_rate()?;
                next_chores = now;
            }
        }
        Ok(())
    }

    fn follow_rebalances(&mut self) -> Result<(), Error> {
        for rebalance in self.member.rebalances(self.partition_count) {
            self.restoring
                .retain(|number, _| !rebalance.lost.contains(number) && !rebalance.revoked.contains(number));
            self.running.retain(|number, _| !rebalance.lost.contains(number));
            for number in rebalance.gained {
                if number >= self.partition_count {
                    return Err(bookmark::repartitioned(self.member.topic.clone(), self.partition_count));
                }
                self.restoring.insert(number, self.restorer.begin(number));
            }
            if !rebalance.revoked.is_empty() {
                self.revoked = Some((rebalance.revoked, Instant::now()));
            }
            self.generation = rebalance.generation.map(Arc::new);
            self.is_verified = false;
            self.hand_over(Instant::now());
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
            self.status.count(self.running.values_mut().map(Partition::recount));
        }
        Ok(())
    }

    /// Moves each partition to the fleet's latest settings, once it has saved every user.
    fn follow_settings(&mut self) -> Result<(), Error> {
        let latest = self.settings_follower.latest()?;
        for partition in
            self.running.values_mut().filter(|partition| !Arc::ptr_eq(&partition.stage_settings, &latest))
        {
            partition.state = partition.state.outdated();
            if partition.state == State::Outdated && !partition.has_changed() {
                partition.switch_to(Arc::clone(&latest));
            }
        }
        Ok(())
    }

    /// Has the partitions that take no more input save everyone, and drops those that have.
    fn hand_over(&mut self, now: Instant) {
        let revoked = self.revoked.as_ref().map_or(&[][..], |(numbers, _)| numbers);
        for (number, partition) in &mut self.running {
            if self.is_stopping || revoked.contains(number) {
                partition.state = partition.state.leaving();
            }
        }
        let is_saved = |partition: &&Partition| partition.state.ends_in_drop() && !partition.has_changed();
        for number in Vec::from_iter(self.running.values().filter(is_saved).map(|partition| partition.number))
        {
            self.forget(number);
        }
        if let Some((numbers, since)) = &self.revoked {
            if self.batch.is_stuck() || now > *since + LONGEST_HANDOVER {
                self.running.retain(|number, _| !numbers.contains(number));
            }
            if !numbers.iter().any(|number| self.running.contains_key(number)) {
                self.member.release();
                self.revoked = None;
            }
        }
        if self.running.values().any(|partition| !partition.takes_input() || partition.awaits_rules()) {
            self.batch.seal(now);
        }
    }

    /// Drops a partition, and restores it again unless it is leaving.
    fn forget(&mut self, number: i32) {
        self.member.pause(number);
        if self.running.remove(&number).is_some_and(|partition| !partition.state.is_leaving()) {
            self.restoring.insert(number, self.restorer.begin(number));
        }
    }

    /// Applies backpressure: input is paused while commits fail, and resumed when they succeed. Also reports
    /// whether the worker is ready.
    fn steer(&mut self) {
        let is_stuck = self.batch.is_stuck();
        for (&number, partition) in &mut self.running {
            match (!is_stuck && partition.takes_input() && !partition.awaits_rules(), partition.is_flowing) {
                (true, false) => partition.is_flowing = self.member.flow(number, partition.next),
                (false, true) => {
                    self.member.pause(number);
                    partition.is_flowing = false;
                }
                _ => {}
            }
        }
        let is_restored = self.restoring.is_empty()
            && !self.running.values().any(|partition| partition.state.ends_in_drop());
        let has_joined = self.generation.is_some() && self.member.has_its_share() && !self.is_stopping;
        let running = self.running.iter().map(|(&number, partition)| (number, Some(partition.next)));
        let positions = running.chain(self.restoring.keys().map(|&number| (number, None))).collect();
        self.status.report(positions, has_joined && is_restored && !is_stuck);
    }

    /// Moves offsets past transaction markers, schedules the commits that need no input, and updates the metrics.
    ///
    /// If an offset stayed behind a marker, an idle partition would seem to lag, and to have lost records once
    /// retention deleted the marker.
    fn survey(&mut self, now: Instant) {
        for (number, position) in self.member.positions() {
            let behind = |partition: &&mut Partition| partition.is_flowing && partition.next < position;
            if let Some(partition) = self.running.get_mut(&number).filter(behind) {
                partition.next = position;
                self.batch.add(now, 0);
            }
        }
        for partition in self.running.values_mut().filter(|partition| partition.is_flowing) {
            if partition.refresh_if_due(now) || partition.must_save() {
                self.batch.add(now, 1);
            }
        }
        self.status.count(self.running.values_mut().map(Partition::recount));
        // A new user is saved at once and keeps their place, so they can be in the queue twice.
        let unsaved =
            |Partition { task, .. }: &Partition| task.user_count().min(task.unsaved().queue.count() as u64);
        self.status.set(Metric::UnsavedUsers, self.running.values().map(unsaved).sum());
        let peopled = self.running.values().filter(|partition| partition.task.user_count() > 0);
        self.status
            .set_last_actions(peopled.map(|partition| (partition.number, partition.last_action)).collect());
    }
}
