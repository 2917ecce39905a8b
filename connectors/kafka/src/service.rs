//! The threads of a long-running process, and its bounded stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use adaparl_edge::cloud::Limits;
use adaparl_edge::{Edge, Stage};
use adaparl_monitor::Pulse;
use adaparl_schemas::{Action, Decision};
use adaparl_windows::Row;

use crate::archive::{self, ArchiveTarget};
use crate::worker::{Plan, Worker};
use crate::{Carried, Error, KafkaConfig, StageStatus, Status, Topic, cloud, lookout};

/// With no broker, a client never finishes closing. Nothing is lost by not waiting for it.
const STOP_DEADLINE: Duration = Duration::from_secs(8);

/// Stages that run until `stop` is set or one of them fails.
pub struct Service {
    config: KafkaConfig,
    stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<Result<(), Error>>>,
    status: Status,
}

impl Service {
    /// A service with no stage yet.
    pub fn new(config: &KafkaConfig, stop: Arc<AtomicBool>) -> Self {
        Self { config: config.clone(), stop, threads: Vec::new(), status: Status::new() }
    }

    /// Starts `infer` or `decide`.
    pub fn start_stage(&mut self, stage: Stage, edge: &Edge) {
        let (plan, edge) = (Plan::of(stage), edge.clone());
        self.spawn(StageStatus::new(plan.name, plan.input, Pulse::default()), move |config, status, stop| {
            Worker::join(config, edge, plan, status)?.run(stop)
        });
    }

    /// Starts `archive`.
    pub fn start_archive(&mut self, target: &ArchiveTarget) {
        self.start_archiver::<Action>(target.clone());
        self.start_archiver::<Decision>(target.clone());
    }

    /// Starts the reference cloud.
    pub fn start_cloud(&mut self, limits: Limits) {
        let status = StageStatus::new(cloud::GROUP, Topic::Actions, Pulse::default());
        self.spawn(status, move |config, status, stop| cloud::run(config, limits, &status, stop));
    }

    fn start_archiver<R: Row + Carried>(&mut self, target: ArchiveTarget) {
        let status = StageStatus::new(archive::group(R::TOPIC), R::TOPIC, Pulse::new(archive::LONGEST_TURN));
        self.spawn(status, move |config, status, stop| archive::run::<R>(config, &target, &status, stop));
    }

    fn spawn(
        &mut self,
        status: StageStatus,
        work: impl FnOnce(&KafkaConfig, Arc<StageStatus>, &AtomicBool) -> Result<(), Error> + Send + 'static,
    ) {
        let name = status.name;
        let (config, status, stop) = (self.config.clone(), Arc::new(status), Arc::clone(&self.stop));
        self.status.push(Arc::clone(&status));
        let thread = thread::Builder::new().name(name.to_owned()).spawn(move || work(&config, status, &stop));
        self.threads.push(thread.expect("the system can start a thread"));
    }

    /// The stages' counters, which go on changing.
    pub fn status(&self) -> Status {
        self.status.clone()
    }

    /// Measures the lag of the stages so far from now on, at the price of one more client for each.
    pub fn watch_lag(&self) -> Result<(), Error> {
        self.status.iter().try_for_each(|status| lookout::watch_lag(&self.config, status))
    }

    /// Waits for the stop, and then a few seconds for the last commits. The process should end after it.
    pub fn wait(mut self) -> Result<(), Error> {
        let (mut outcome, mut stopping_since) = (Ok(()), None);
        while !self.threads.is_empty() {
            thread::sleep(Duration::from_millis(50));
            for ended in self.threads.extract_if(.., |thread| thread.is_finished()) {
                self.stop.store(true, Relaxed);
                outcome = outcome.and(ended.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            if self.stop.load(Relaxed)
                && stopping_since.get_or_insert_with(Instant::now).elapsed() > STOP_DEADLINE
            {
                tracing::warn!("stopping without a last commit: the next worker will redo that work");
                break;
            }
        }
        for status in &self.status {
            status.ready.store(false, Relaxed);
        }
        outcome
    }
}
