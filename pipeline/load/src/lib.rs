//! Load and latency: an open-loop generator, a reader that times every action, and their report.
//!
//! Nothing is added to any record. A step's user and number give its place in the [`Mix`], and that
//! place gives the time when it was due.

mod crowd;
mod generator;
mod lives;
mod mix;
mod report;
mod tally;

pub use crowd::{Crowd, Entry};
pub use generator::{Generator, Pace};
pub use lives::Lives;
pub use mix::Mix;
pub use report::{BenchReport, Latency, Run};

/// Why a benchmark stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot be used.
    #[error(transparent)]
    Setting(#[from] adaparl_edge::BadSetting),
    /// A simulated home failed.
    #[error(transparent)]
    Simulation(#[from] adaparl_runtime::Error),
    /// Kafka failed.
    #[error(transparent)]
    Kafka(#[from] adaparl_kafka::Error),
    /// The first steps got no actions.
    #[error("no action came back: do workers serve these topics, and are these steps new to them?")]
    NoAnswer,
    /// The caller gave up.
    #[error("the benchmark was interrupted")]
    Interrupted,
}
