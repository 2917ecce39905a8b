//! What a process has done, for probes and metrics. None of it is about any one home.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use adaparl_edge::Counts;
use adaparl_monitor::{Monitored, Pulse, Sheet, Timed, metric};

use crate::sense::Refusal;

/// Which services a process runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Duty {
    /// Readings into the sensor log.
    Ingest,
    /// Controls to the thermostats.
    Guard,
    /// Both, and the pipeline between them.
    #[default]
    Run,
}

/// Totals since the start, unless a field says "now".
#[derive(Debug, Default)]
pub struct Status {
    duty: Duty,
    /// Readings that the sensor log has taken.
    pub(super) readings: AtomicU64,
    /// Cached, retained and redelivered values that were dropped.
    pub(super) repeats: AtomicU64,
    pub(super) appends: Timed,
    /// Appends to the sensor log that failed.
    pub(super) log_failures: AtomicU64,
    /// MQTT connections that are wanted now, and are not up.
    pub(super) disconnected: AtomicU64,
    pub(super) controls: AtomicU64,
    /// Set-points sent to devices.
    pub(super) writes: AtomicU64,
    pub(super) dropped_controls: AtomicU64,
    pub(super) holds: AtomicU64,
    pub(super) fallbacks: AtomicU64,
    /// Homes that have an alert now.
    pub(super) alerts: AtomicU64,
    pub(super) started: AtomicBool,
    log_is_away: AtomicBool,
    refused: [AtomicU64; Refusal::ALL.len()],
    pulses: Mutex<Vec<Arc<Pulse>>>,
    /// Of `infer` and `decide`, where they run in this process.
    counts: Mutex<[Counts; 2]>,
}

impl Status {
    /// The status of a process that has done nothing yet.
    pub fn new(duty: Duty) -> Self {
        Self { duty, ..Self::default() }
    }

    /// Says whether the sensor log answers now. The services are not ready while it does not.
    pub fn set_log_answers(&self, answers: bool) {
        self.log_is_away.store(!answers, Relaxed);
    }

    /// One for each loop, since any of them can be stuck alone.
    pub(super) fn new_pulse(&self) -> Arc<Pulse> {
        let pulse = Arc::default();
        self.pulses.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&pulse));
        pulse
    }

    pub(super) fn count(&self, counts: [Counts; 2]) {
        *self.counts.lock().unwrap_or_else(PoisonError::into_inner) = counts;
    }

    pub(super) fn refuse(&self, cause: Refusal) {
        add(&self.refused[cause as usize], 1);
    }
}

impl Monitored for Status {
    fn stage(&self) -> &'static str {
        match self.duty {
            Duty::Ingest => "ingest",
            Duty::Guard => "guard",
            Duty::Run => "run",
        }
    }

    fn is_alive(&self) -> bool {
        self.pulses.lock().unwrap_or_else(PoisonError::into_inner).iter().all(|pulse| pulse.is_alive())
    }

    /// Whether the state is loaded, the sensor log answers, and every MQTT connection is up.
    fn is_ready(&self) -> bool {
        let is_connected = !self.log_is_away.load(Relaxed) && self.disconnected.load(Relaxed) == 0;
        self.started.load(Relaxed) && is_connected && self.is_alive()
    }

    fn measure(&self, sheet: &mut Sheet) {
        let [infer, decide] = *self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        sheet.numbers(&[
            (metric::RECORDS, if self.duty == Duty::Guard { &self.controls } else { &self.readings }),
            (metric::COMMIT_FAILURES, &self.log_failures),
            (metric::MQTT_DOWN, &self.disconnected),
        ]);
        sheet.number(metric::REPEATS, self.repeats.load(Relaxed) + infer.repeats + decide.repeats);
        sheet.times(metric::COMMIT_SECONDS, &self.appends);
        if self.duty != Duty::Guard {
            for (cause, name) in Refusal::ALL {
                sheet.refusals(name, self.refused[cause as usize].load(Relaxed));
            }
        }
        if self.duty != Duty::Ingest {
            sheet.numbers(&[
                (metric::DEVICE_WRITES, &self.writes),
                (metric::DROPPED_CONTROLS, &self.dropped_controls),
                (metric::HOLDS, &self.holds),
                (metric::FALLBACKS, &self.fallbacks),
                (metric::ALERTS, &self.alerts),
            ]);
        }
        if self.duty == Duty::Run {
            sheet.number(metric::USERS, infer.users);
            sheet.number(metric::LATE_READINGS, infer.late_readings);
            sheet.number(metric::SKIPPED_STEPS, infer.skipped_steps);
            sheet.users_by_mi(&decide.users_by_mi);
        }
    }
}

pub(super) fn add(counter: &AtomicU64, count: usize) {
    counter.fetch_add(count as u64, Relaxed);
}
