//! The threads of a long-running process, and its bounded stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use adaparl_edge::cloud::Limits;
use adaparl_edge::{Edge, Stage};
use adaparl_kafka::{Error, KafkaConfig, Topic, lag};
use adaparl_runtime::SettingsInForce;
use adaparl_runtime::status::{Component, Metric, Pulse, Status};
use adaparl_schemas::{Action, Decision};
use adaparl_settings::Document;

use crate::archive::{self, ArchiveTarget, Archived};
use crate::worker::{Plan, Worker};
use crate::{FleetSettings, cloud, import, upkeep};

/// With no broker, a client never finishes closing. Nothing is lost by not waiting for it.
const STOP_DEADLINE: Duration = Duration::from_secs(8);
/// While snapshots are being committed, a stop may take this long: less than Kubernetes allows by default.
const SAVING_DEADLINE: Duration = Duration::from_secs(25);

const STUCK: Duration = Duration::from_secs(60);

const DIFFERENCES_INTERVAL: Duration = Duration::from_millis(500);

/// Names the keys in which a process's own config differs from a fleet's settings.
pub type Differ = Arc<dyn Fn(&Document) -> Vec<String> + Send + Sync>;

/// Keeps a stage's metric up to date with how its process's config and `key` differ from the fleet's.
fn watch_differences(fleet: FleetSettings, key: Option<String>, differ: Differ, status: &Arc<Status>) {
    let (status, mut changes) = (Arc::downgrade(status), fleet.in_force.follow());
    thread::spawn(move || {
        let (mut keys, mut had_other_key) = (differ(&fleet.in_force.get()), false);
        while let Some(status) = status.upgrade() {
            if let Some(settings) = changes.news() {
                keys = differ(&settings);
                tracing::info!(
                    revision = settings.revision(),
                    "{} follows the fleet's new settings",
                    status.name()
                );
                if !keys.is_empty() {
                    tracing::warn!(
                        "this worker's own config has another {}: change it before its next start",
                        keys.join(", ")
                    );
                }
            }
            let has_other_key = key.as_ref().zip(fleet.key()).is_some_and(|(ours, latest)| *ours != latest);
            if has_other_key && !had_other_key {
                tracing::warn!("{} has another key than the fleet's latest worker", status.name());
            }
            had_other_key = has_other_key;
            status.set(Metric::SettingsDiffer, keys.len() as u64 + u64::from(has_other_key));
            drop(status);
            thread::sleep(DIFFERENCES_INTERVAL);
        }
    });
}

/// Stages that run until `stop` is set or one of them fails.
pub struct Service {
    config: KafkaConfig,
    stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<Result<(), Error>>>,
    /// Each stage's input, and its status.
    stages: Vec<(Topic, Arc<Status>)>,
    /// They name the input of `import`.
    imports: Option<SettingsInForce>,
}

impl Service {
    /// A service with no stage yet.
    pub fn new(config: &KafkaConfig, stop: Arc<AtomicBool>) -> Self {
        Self { config: config.clone(), stop, threads: Vec::new(), stages: Vec::new(), imports: None }
    }

    /// Starts `infer` or `decide`, with the key of `edge`. `differ` names the keys in which the process's own
    /// config is not the fleet's.
    pub fn start_stage(&mut self, stage: Stage, (edge, fleet): (&Edge, &FleetSettings), differ: Differ) {
        let (plan, edge, fleet) = (Plan::of(stage), edge.clone(), fleet.clone());
        self.spawn((plan.component, plan.input), Pulse::PATIENCE, move |config, status, stop| {
            watch_differences(
                fleet.clone(),
                (stage == Stage::Decide).then(|| edge.key_fingerprint()),
                differ,
                &status,
            );
            if stage == Stage::Decide {
                upkeep::start(config, &edge, &status);
            }
            Worker::join(config, (&edge, fleet), plan, status)?.run(stop)
        });
    }

    /// Starts `import`, which rests while the settings name no topic. If it `is_alone`, a failure ends the process.
    pub fn start_import(&mut self, fleet: &FleetSettings, is_alone: bool) {
        let settings = self.imports.insert(fleet.in_force.clone()).clone();
        self.spawn((Component::Import, Topic::Import), Pulse::PATIENCE, move |config, status, stop| {
            import::run(config, &settings, is_alone, &status, stop)
        });
    }

    /// Starts `archive`.
    pub fn start_archive(&mut self, target: &ArchiveTarget, fleet: &FleetSettings) {
        self.start_archiver::<Action>(target.clone(), fleet.in_force.clone());
        self.start_archiver::<Decision>(target.clone(), fleet.in_force.clone());
    }

    /// Starts the reference cloud.
    pub fn start_cloud(&mut self, limits: Limits) {
        self.spawn((Component::Cloud, Topic::Actions), Pulse::PATIENCE, move |config, status, stop| {
            cloud::run(config, limits, &status, stop)
        });
    }

    fn start_archiver<R: Archived>(&mut self, target: ArchiveTarget, settings: SettingsInForce) {
        self.spawn((R::COMPONENT, Topic::Decisions), archive::LONGEST_TURN, move |config, status, stop| {
            archive::run::<R>(config, (&target, &settings), &status, stop)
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
        self.stages.iter().try_for_each(|(input, status)| {
            let settings = self.imports.clone().filter(|_| *input == Topic::Import);
            lag::watch_lag(&self.config, (*input, settings), status)
        })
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
