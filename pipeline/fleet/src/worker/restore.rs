//! Restores newly assigned partitions on a thread pool, so that the running partitions go on working meanwhile.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use adaparl_edge::Stage;
use adaparl_kafka::{Cluster, Error, Scanner, client};
use adaparl_runtime::status::Status;

use super::partition::Partition;
use super::recovery::recover;
use super::retries::SentActions;
use super::rules::SettingsFollower;
use super::snapshots::SnapshotSchedule;
use super::stored::Stored;
use super::{Plan, bookmark};

/// The most restoring threads. Each has its own Kafka client, with that client's buffers.
const MAX_THREADS: usize = 8;
const IDLE: Duration = Duration::from_secs(5);

type Slot = Arc<Mutex<Option<Result<Partition, Error>>>>;

pub struct Restorer(Sender<(i32, Slot)>);

/// One partition's restore. Dropping it cancels the work, so a half-restored task is never seen.
pub struct Restoration(Slot);

impl Restorer {
    pub fn start(
        cluster: Arc<Cluster>,
        settings_follower: Arc<SettingsFollower>,
        plan: Plan,
        partition_count: i32,
        status: Arc<Status>,
    ) -> Self {
        let (sender, jobs) = mpsc::channel();

        let source =
            Arc::new(Source { cluster, settings_follower, plan, partition_count, status, jobs: jobs.into() });
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).clamp(2, MAX_THREADS) {
            let source = Arc::clone(&source);
            thread::spawn(move || source.work());
        }
        Self(sender)
    }

    pub fn begin(&self, number: i32) -> Restoration {
        let slot = Slot::default();
        self.0.send((number, Arc::clone(&slot))).expect("the threads live as long as their sender");
        Restoration(slot)
    }
}

impl Restoration {
    pub fn outcome(&self) -> Option<Result<Partition, Error>> {
        self.0.lock().ok()?.take()
    }
}

struct Source {
    cluster: Arc<Cluster>,
    settings_follower: Arc<SettingsFollower>,
    plan: Plan,
    partition_count: i32,
    status: Arc<Status>,
    jobs: Mutex<Receiver<(i32, Slot)>>,
}

impl Source {
    fn work(&self) {
        let mut scanner = None;
        while let Some((number, slot)) = self.next_job(&mut scanner) {
            let started = Instant::now();
            let Some(outcome) = self.persist(&mut scanner, number, || Arc::strong_count(&slot) > 1) else {
                continue;
            };
            self.status.restores.add(started);
            if let Ok(mut slot) = slot.lock() {
                *slot = Some(outcome);
            }
        }
    }

    /// Waits for a job. A client serves one rebalance's restores, and is closed when no more come.
    fn next_job(&self, scanner: &mut Option<Scanner>) -> Option<(i32, Slot)> {
        loop {
            match self.jobs.lock().ok()?.recv_timeout(IDLE) {
                Ok(job) => return Some(job),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
            *scanner = None;
        }
    }

    /// Restores a partition, and retries for as long as Kafka is unavailable. `None` once the partition is not
    /// wanted.
    fn persist(
        &self,
        scanner: &mut Option<Scanner>,
        number: i32,
        is_wanted: impl Fn() -> bool,
    ) -> Option<Result<Partition, Error>> {
        while is_wanted() {
            match self.restore(scanner, number, &is_wanted) {
                Err(Error::Kafka(error)) if !client::is_permanent(&error) => {
                    tracing::info!(
                        partition = number,
                        "{} is waiting to restore: {error}",
                        self.plan.component.name()
                    );
                    *scanner = None;
                    thread::sleep(Duration::from_millis(200));
                }
                outcome => return is_wanted().then_some(outcome),
            }
        }
        None
    }

    fn restore(
        &self,
        slot: &mut Option<Scanner>,
        number: i32,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Partition, Error> {
        let Self { cluster, plan, .. } = self;
        let scanner = &*match slot {
            Some(scanner) => scanner,
            none => none.insert(Scanner::new(Arc::clone(cluster), plan.component.name())?),
        };
        let mut stored =
            Stored::read(scanner, &self.settings_follower.latest()?.edge, (*plan, number), &is_wanted)?;
        let stage_settings = self.settings_follower.no_older_than(stored.log.rules.as_ref())?;
        stored.task.reconfigure(&stage_settings.edge);
        if let Some(mark) = stored.log.mark.filter(|mark| mark.partitions != self.partition_count) {
            return Err(bookmark::repartitioned(cluster.config.topic(plan.input), mark.partitions));
        }
        stored.check(scanner)?;
        let mut snapshots = SnapshotSchedule::new(&cluster.config);
        recover(
            scanner,
            &mut stored.log,
            (&stage_settings.edge, stored.task.as_mut()),
            &mut snapshots,
            is_wanted,
        )?;
        if let changes @ 1.. = stored.task.unsaved().changes {
            tracing::info!(
                partition = number,
                changes,
                "{} replayed what its snapshots lacked",
                plan.component.name()
            );
        }
        let next =
            stored.next().map_or_else(|| cluster.span(plan.input, number).map(|(first, _)| first), Ok)?;
        let mut retry_until = stored.log.mark.map_or(0, |mark| mark.retry_until);
        if plan.stage == Stage::Decide
            && stored.log.rules.as_ref().is_some_and(|rules| *rules != stage_settings.rules)
        {
            retry_until = cluster.span(plan.input, number)?.1;
        }
        let mut partition = Partition::new(stored, snapshots, (next, self.partition_count), stage_settings);
        partition.repeat(SentActions::for_input(scanner, number, next..retry_until)?, retry_until);
        Ok(partition)
    }
}
