//! Asking the pipeline for homes' settings, on a thread of its own, so that no guard waits for Kafka.
//!
//! A guard hears of changes only while it runs. So it asks once for each home that it takes on.

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use adaparl_edge::Personal;
use adaparl_runtime::{LogError, SensorLog};
use adaparl_schemas::SmolStr;

/// From one answer to the next question. Each reads a partition's changelog.
const PAUSE: Duration = Duration::from_secs(2);

type Answer = Result<Vec<Personal>, LogError>;

pub(super) struct Lookups {
    log: Arc<dyn SensorLog>,
    wanted: BTreeSet<SmolStr>,
    /// The homes that were asked for, in order.
    running: Option<(Vec<SmolStr>, JoinHandle<Answer>)>,
    not_before: Instant,
}

impl Lookups {
    pub fn new(log: Arc<dyn SensorLog>) -> Self {
        Self { log, wanted: BTreeSet::new(), running: None, not_before: Instant::now() }
    }

    pub fn want(&mut self, home: &SmolStr) {
        self.wanted.insert(home.clone());
    }

    /// Whether a home's settings are yet to come.
    pub fn is_pending(&self, home: &SmolStr) -> bool {
        self.wanted.contains(home) || self.is_under_way(home)
    }

    fn is_under_way(&self, home: &SmolStr) -> bool {
        self.running.as_ref().is_some_and(|(homes, _)| homes.binary_search(home).is_ok())
    }

    /// Notes a change that the answer under way may lack.
    pub fn note_change(&mut self, home: &SmolStr) {
        if self.is_under_way(home) {
            self.want(home);
        }
    }

    /// The answers that have come. It never waits.
    pub fn poll(&mut self) -> Vec<(SmolStr, Personal)> {
        if self.running.is_none() && !self.wanted.is_empty() && Instant::now() >= self.not_before {
            let (homes, log) = (Vec::from_iter(std::mem::take(&mut self.wanted)), Arc::clone(&self.log));
            self.running = Some((homes.clone(), thread::spawn(move || log.personal(&homes))));
        }
        let Some((homes, thread)) = self.running.take_if(|(_, thread)| thread.is_finished()) else {
            return Vec::new();
        };
        self.not_before = Instant::now() + PAUSE;
        match thread.join().unwrap_or_else(|panic| resume_unwind(panic)) {
            Ok(answers) => {
                homes.into_iter().zip(answers).filter(|(home, _)| !self.wanted.contains(home)).collect()
            }
            Err(cause) => {
                tracing::warn!("the guard cannot read its homes' settings yet: {cause}");
                self.wanted.extend(homes);
                Vec::new()
            }
        }
    }
}
