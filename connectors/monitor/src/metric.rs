//! Every metric. Each name gets `adaparl_` before it, and a counter's gets `_total` after it.

pub use prometheus_client::metrics::MetricType as Kind;

/// A family of series, one for each stage that has it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Metric {
    /// Its name, without prefix or suffix.
    pub name: &'static str,
    /// Its type.
    pub kind: Kind,
    /// Its meaning.
    pub help: &'static str,
}

macro_rules! metrics {
    ($($constant:ident: $kind:ident $name:literal $help:literal;)*) => {
        $(
            #[doc = $help]
            pub const $constant: Metric = Metric { name: $name, kind: Kind::$kind, help: $help };
        )*
        /// All of them, in the order in which they are served.
        pub const ALL: &[Metric] = &[$($constant),*];
    };
}

metrics! {
    ALIVE: Gauge "alive" "1 unless the stage's loop is stuck.";
    READY: Gauge "ready" "1 while the stage can do its work.";
    RECORDS: Counter "records" "Records taken in.";
    DEAD_LETTERS: Counter "dead_letters" "Records refused.";
    LAG: Gauge "lag_records" "Offsets that wait in the stage's partitions.";
    PARTITIONS: Gauge "partitions" "Partitions owned, whether restored or not.";
    USERS: Gauge "users" "Users in memory.";
    USERS_BY_MI: Gauge "users_by_mi_bits" "Users whose actions share at most `le` bits with their states.";
    COMMIT_FAILURES: Counter "commit_failures" "Writes that failed, and were left to be tried again.";
    COMMIT_SECONDS: Histogram "commit_seconds" "The time to commit a transaction or to write a file.";
    RESTORE_SECONDS: Histogram "restore_seconds" "The time to restore a partition.";
    LATE_READINGS: Counter "late_readings" "Readings dated before a step that was already decided.";
    SKIPPED_STEPS: Counter "skipped_steps" "Steps with no action, as after an outage.";
    REPEATS: Counter "repeats" "Records that had come before, and changed nothing.";
    REFUSALS: Counter "refusals" "Messages, requests and values refused, by cause.";
    MQTT_DOWN: Gauge "mqtt_connections_down" "MQTT connections that are wanted, and are not up.";
    DEVICE_WRITES: Counter "device_writes" "Set-points sent to thermostats.";
    DROPPED_CONTROLS: Counter "dropped_controls" "Controls that were stale, repeated or no temperature.";
    HOLDS: Counter "holds" "Manual changes of a set-point.";
    FALLBACKS: Counter "fallbacks" "Times that a thermostat went to its fallback.";
    ALERTS: Gauge "homes_with_alerts" "Homes whose guard has an alert.";
}
