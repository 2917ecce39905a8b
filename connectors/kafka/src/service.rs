//! The threads of a long-running process, and its bounded stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use adaparl_edge::cloud::Limits;
use adaparl_edge::{Edge, Stage};
use adaparl_runtime::status::{Component, Pulse, Status};
use adaparl_schemas::{Action, Decision};

use crate::archive::{self, ArchiveTarget, Archived};
use crate::worker::{Plan, Worker};
use crate::{Error, FleetRecord, Import, KafkaConfig, Topic, cloud, lag, upkeep};

/// With no broker, a client never finishes closing. Nothing is lost by not waiting for it.
const STOP_DEADLINE: Duration = Duration::from_secs(8);
/// While snapshots are being committed, a stop may take this long: less than Kubernetes allows by default.
const SAVING_DEADLINE: Duration = Duration::from_secs(25);

const STUCK: Duration = Duration::from_secs(60);

/// Stages that run until `stop` is set or one of them fails.
pub struct Service {
    config: KafkaConfig,
    stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<Result<(), Error>>>,
    /// Each stage's input, and its status.
    stages: Vec<(Topic, Arc<Status>)>,
}

impl Service {
    /// A service with no stage yet.
    pub fn new(config: &KafkaConfig, stop: Arc<AtomicBool>) -> Self {
        Self { config: config.clone(), stop, threads: Vec::new(), stages: Vec::new() }
    }

    /// Starts `infer` or `decide`, with the settings that it was [admitted](crate::Applicant::admit) with.
    pub fn start_stage(&mut self, stage: Stage, edge: &Edge, admitted: &FleetRecord) {
        let (plan, edge, admitted) = (Plan::of(stage), edge.clone(), admitted.clone());
        self.spawn((plan.component, plan.input), Pulse::PATIENCE, move |config, status, stop| {
            admitted.watch(config, stage, &status)?;
            if stage == Stage::Decide {
                upkeep::start(config, &edge, &status);
            }
            Worker::join(config, edge, plan, status)?.run(stop)
        });
    }

    /// Starts `import`.
    pub fn start_import(&mut self, import: Import) {
        self.spawn((Component::Import, Topic::Import), Pulse::PATIENCE, move |config, status, stop| {
            import.run(config, &status, stop)
        });
    }

    /// Starts `archive`.
    pub fn start_archive(&mut self, target: &ArchiveTarget) {
        self.start_archiver::<Action>(target.clone());
        self.start_archiver::<Decision>(target.clone());
    }

    /// Starts the reference cloud.
    pub fn start_cloud(&mut self, limits: Limits) {
        self.spawn((Component::Cloud, Topic::Actions), Pulse::PATIENCE, move |config, status, stop| {
            cloud::run(config, limits, &status, stop)
        });
    }

    fn start_archiver<R: Archived>(&mut self, target: ArchiveTarget) {
        self.spawn((R::COMPONENT, Topic::Decisions), archive::LONGEST_TURN, move |config, status, stop| {
            archive::run::<R>(config, &target, &status, stop)
        });
    }

    fn spawn(
        &mut self,
        (component, input): (Component, Topic),
        longest_turn: Duration,
        work: impl FnOnce(&KafkaConfig, Arc<Status>, &AtomicBool) -> Result<(), Error> + Send + 'static,
    ) {
        let (config, status, stop) =
            (self.config.clone(), Arc::new(Status::new(component)), Arc::clone(&self.stop));
        status.new_pulse(longest_turn);
        self.stages.push((input, Arc::clone(&status)));
        let thread = thread::Builder::new()
            .name(component.name().to_owned())
            .spawn(move || work(&config, status, &stop));
        self.threads.push(thread.expect("the system can start a thread"));
    }

    /// The stages' counters, which go on changing.
    pub fn status(&self) -> Vec<Arc<Status>> {
        self.stages.iter().map(|(_, status)| Arc::clone(status)).collect()
    }

    /// Measures the lag of the stages so far from now on, at the price of one more client for each.
    pub fn watch_lag(&self) -> Result<(), Error> {
        self.stages.iter().try_for_each(|(input, status)| lag::watch_lag(&self.config, *input, status))
    }

    /// Runs until `is_done`, or until a stage fails or has failed to commit for a minute.
    pub(crate) fn wait_until(self, is_done: impl Fn() -> Result<bool, Error>) -> Result<(), Error> {
        let mut working = Instant::now();
        let outcome = loop {
            thread::sleep(Duration::from_millis(200));
            if self.stages.iter().all(|(_, status)| status.is_ready()) {
                working = Instant::now();
            }
            match is_done() {
                Ok(false)
                    if self.threads.iter().any(JoinHandle::is_finished) || working.elapsed() > STUCK =>
                {
                    break Err(Error::Lost("its stages are not ready: their log says why".to_owned()));
                }
                Ok(false) => {}
                outcome => break outcome.map(drop),
            }
        };
        self.stop.store(true, Relaxed);
        self.wait().and(outcome)
    }

    /// Waits for the stop, and then a few seconds for the last commits. The process should end after it.
    pub fn wait(mut self) -> Result<(), Error> {
        let (mut outcome, mut stopping_since, mut last_commit) = (Ok(()), None, (0, Instant::now()));
        while !self.threads.is_empty() {
            thread::sleep(Duration::from_millis(50));
            for ended in self.threads.extract_if(.., |thread| thread.is_finished()) {
                self.stop.store(true, Relaxed);
                outcome = outcome.and(ended.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            let commits = self.stages.iter().map(|(_, status)| status.commits.count.load(Relaxed)).sum();
            if commits != last_commit.0 || !self.stop.load(Relaxed) {
                last_commit = (commits, Instant::now());
            }
            if self.stop.load(Relaxed)
                && (stopping_since.get_or_insert_with(Instant::now).elapsed() > SAVING_DEADLINE
                    || last_commit.1.elapsed() > STOP_DEADLINE)
            {
                tracing::warn!("stopping without a last commit: the next worker will redo that work");
                break;
            }
        }
        for (_, status) in &self.stages {
            status.set_working(false);
        }
        outcome
    }
}
