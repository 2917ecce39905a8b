//! Probes and Prometheus metrics for the commands that run until they are stopped.
//!
//! A stage keeps its own counters, and a [`Monitor`] reads them when it is asked. A label's value is a
//! `&'static str` or a number of ours, so no user's id can become one.

pub mod http;
pub mod metric;
mod pulse;
mod routes;
mod sheet;
mod timed;

pub use pulse::Pulse;
pub use routes::Monitor;
pub use sheet::Sheet;
pub use timed::Timed;

/// A stage, as its probes and metrics see it.
pub trait Monitored: Send + Sync {
    /// The value of the label `stage`.
    fn stage(&self) -> &'static str;

    /// False only if a restart would help, so not while it waits for something outside.
    fn is_alive(&self) -> bool;

    /// Whether it can do its work now.
    fn is_ready(&self) -> bool;

    /// Writes down the metrics that it has.
    fn measure(&self, sheet: &mut Sheet);
}
