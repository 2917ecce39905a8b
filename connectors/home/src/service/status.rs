//! What a process has done, for probes and metrics. None of it is about any one home.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::sense::Refusal;

/// Totals since the start, unless a field says "now".
#[derive(Debug, Default)]
pub struct Status {
    /// Readings that the sensor log has taken.
    pub readings: AtomicU64,
    /// Cached, retained and redelivered values that were dropped.
    pub repeats: AtomicU64,
    /// Appends to the sensor log that failed.
    pub log_failures: AtomicU64,
    /// MQTT connections that are wanted now, and are not up.
    pub disconnected: AtomicU64,
    /// Set-points sent to devices.
    pub writes: AtomicU64,
    /// Controls that were stale, repeated or no temperature.
    pub dropped_controls: AtomicU64,
    /// Manual changes.
    pub holds: AtomicU64,
    /// Times that a thermostat went to its fallback.
    pub fallbacks: AtomicU64,
    /// Homes that have an alert now.
    pub alerts: AtomicU64,
    pub(super) started: AtomicBool,
    refused: [AtomicU64; Refusal::ALL.len()],
}

impl Status {
    /// Whether the state is loaded, the sensor log was reached, and every MQTT connection is up.
    pub fn is_ready(&self) -> bool {
        self.started.load(Ordering::Relaxed) && self.disconnected.load(Ordering::Relaxed) == 0
    }

    /// How many messages, requests and values were refused, by the name of the cause.
    pub fn refused(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Refusal::ALL.iter().map(|&(cause, name)| (name, self.refused[cause as usize].load(Ordering::Relaxed)))
    }

    pub(super) fn refuse(&self, cause: Refusal) {
        add(&self.refused[cause as usize], 1);
    }
}

pub(super) fn add(counter: &AtomicU64, count: usize) {
    counter.fetch_add(count as u64, Ordering::Relaxed);
}
