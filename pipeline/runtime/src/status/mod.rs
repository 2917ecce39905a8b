//! What a component has done so far, for probes and metrics. None of it is about any one user.

mod metric;
mod pulse;
mod timed;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use adaparl_edge::{Counts, MiBands};

pub use self::metric::{Component, Kind, Metric};
pub use self::pulse::Pulse;
pub use self::timed::Timed;
use crate::lock;

/// The partitions that a stage owns, each with its next offset once the stage knows it.
pub type Positions = BTreeMap<i32, Option<i64>>;

/// One component's counters, gauges and health. Threads share it.
#[derive(Debug)]
pub struct Status {
    /// Whose it is.
    pub component: Component,
    /// Transactions, files or appends to the sensor log.
    pub commits: Timed,
    /// Partitions restored.
    pub restores: Timed,
    /// Live actions, from their due times.
    pub actions: Timed,
    last_actions: Mutex<BTreeMap<i32, Instant>>,
    numbers: [AtomicU64; Metric::ALL.len()],
    refusals: Mutex<BTreeMap<&'static str, u64>>,
    users_by_mi: Mutex<MiBands>,
    positions: Mutex<Positions>,
    pulses: Mutex<Vec<Arc<Pulse>>>,
    is_working: AtomicBool,
    is_cut_off: AtomicBool,
    is_dormant: AtomicBool,
}

impl Status {
    /// The status of a component that has done nothing yet.
    pub fn new(component: Component) -> Self {
        Self {
            component,
            commits: Timed::default(),
            restores: Timed::default(),
            actions: Timed::default(),
            last_actions: Mutex::default(),
            numbers: [const { AtomicU64::new(0) }; Metric::ALL.len()],
            refusals: Mutex::default(),
            users_by_mi: Mutex::default(),
            positions: Mutex::default(),
            pulses: Mutex::default(),
            is_working: AtomicBool::default(),
            is_cut_off: AtomicBool::default(),
            is_dormant: AtomicBool::default(),
        }
    }

    /// Its component's name.
    pub fn name(&self) -> &'static str {
        self.component.name()
    }

    /// Raises a counter or a gauge.
    pub fn add(&self, metric: Metric, count: usize) {
        self.numbers[metric as usize].fetch_add(count as u64, Relaxed);
    }

    /// Lowers a gauge.
    pub fn subtract(&self, metric: Metric, count: usize) {
        self.numbers[metric as usize].fetch_sub(count as u64, Relaxed);
    }

    /// Sets a gauge, or a counter that is kept elsewhere.
    pub fn set(&self, metric: Metric, value: u64) {
        self.numbers[metric as usize].store(value, Relaxed);
    }

    /// A counter's or a gauge's value.
    pub fn get(&self, metric: Metric) -> u64 {
        match metric {
            Metric::Alive => self.is_alive().into(),
            Metric::Ready => self.is_ready().into(),
            Metric::Partitions => lock(&self.positions).len() as u64,
            _ => self.numbers[metric as usize].load(Relaxed),
        }
    }

    /// Counts refusals. A count of 0 makes a cause's series exist.
    pub fn refuse(&self, cause: &'static str, count: u64) {
        *lock(&self.refusals).entry(cause).or_default() += count;
    }

    /// The refusals, by cause.
    pub fn refusals(&self) -> BTreeMap<&'static str, u64> {
        lock(&self.refusals).clone()
    }

    /// Says when each partition last had an action.
    pub fn set_last_actions(&self, by_partition: BTreeMap<i32, Instant>) {
        *lock(&self.last_actions) = by_partition;
    }

    /// As last set.
    pub fn last_actions(&self) -> BTreeMap<i32, Instant> {
        lock(&self.last_actions).clone()
    }

    /// The users, by their mutual information.
    pub fn users_by_mi(&self) -> MiBands {
        *lock(&self.users_by_mi)
    }

    /// Takes each task's counts as they were at the last call and as they are now. Tasks come and go
    /// with their partitions, so the counters are kept by their growth.
    pub fn count(&self, tasks: impl IntoIterator<Item = (Counts, Counts)>) {
        let (mut users, mut bands, rewinds) = (0, MiBands::default(), self.get(Metric::Rewinds));
        for (before, now) in tasks {
            users += now.users;
            bands += now.users_by_mi;
            for (metric, growth) in [
                (Metric::LateReadings, now.late_readings - before.late_readings),
                (Metric::ErasedReadings, now.erased_readings - before.erased_readings),
                (Metric::SkippedSteps, now.skipped_steps - before.skipped_steps),
                (Metric::Rewinds, now.rewinds - before.rewinds),
                (Metric::Repeats, now.repeats - before.repeats),
            ] {
                self.add(metric, growth as usize);
            }
        }
        self.set(Metric::Users, users);
        *lock(&self.users_by_mi) = bands;
        if let users @ 1.. = self.get(Metric::Rewinds) - rewinds {
            tracing::warn!(users, "a tick came from a clock that was ahead: steps go back to the present");
        }
    }

    /// One for each loop, since any of them can be stuck alone.
    pub fn new_pulse(&self, patience: Duration) -> Arc<Pulse> {
        let pulse = Arc::new(Pulse::new(patience));
        lock(&self.pulses).push(Arc::clone(&pulse));
        pulse
    }

    /// For a loop that has ended in good order.
    pub fn end_pulse(&self, pulse: &Arc<Pulse>) {
        lock(&self.pulses).retain(|other| !Arc::ptr_eq(other, pulse));
    }

    /// Notes a turn of a stage that has one loop, and logs when the stage becomes ready.
    pub fn report(&self, positions: Positions, is_working: bool) {
        lock(&self.pulses).iter().for_each(|pulse| pulse.beat());
        let partitions = positions.len();
        let has_changed = std::mem::replace(&mut *lock(&self.positions), positions).len() != partitions;
        if (!self.is_working.swap(is_working, Relaxed) || has_changed) && is_working {
            tracing::info!(partitions, "{} is ready", self.name());
        }
    }

    /// As last reported.
    pub fn positions(&self) -> Positions {
        lock(&self.positions).clone()
    }

    /// Says whether its state is loaded, and it can commit.
    pub fn set_working(&self, is_working: bool) {
        self.is_working.store(is_working, Relaxed);
    }

    /// Says whether Kafka fails to answer now, and gives what was said before.
    pub fn set_cut_off(&self, is_cut_off: bool) -> bool {
        self.is_cut_off.swap(is_cut_off, Relaxed)
    }

    /// Says whether the settings give it no work. Probes and metrics then leave it out.
    pub fn set_dormant(&self, is_dormant: bool) {
        self.is_dormant.store(is_dormant, Relaxed);
    }

    /// As last set.
    pub fn is_dormant(&self) -> bool {
        self.is_dormant.load(Relaxed)
    }

    /// False only if a restart would help, so not while it waits for something outside.
    pub fn is_alive(&self) -> bool {
        lock(&self.pulses).iter().all(|pulse| pulse.is_alive())
    }

    /// Whether it can do its work now.
    pub fn is_ready(&self) -> bool {
        let is_connected = !self.is_cut_off.load(Relaxed) && self.get(Metric::MqttDown) == 0;
        self.is_working.load(Relaxed) && is_connected && self.is_alive()
    }
}
