//! Load and latency: an open-loop generator, a reader that times every action, and their report.
//!
//! Nothing is added to any record. A step's user and number give its place in the [`Mix`], and that
//! place gives the time when it was due.

mod baseline;
mod contention;
mod crowd;
mod generator;
mod homes;
mod live;
mod lives;
mod mix;
mod page;
mod report;
mod search;
mod tally;

pub use baseline::{Baseline, Gate};
pub use contention::Contention;
pub use crowd::{Crowd, Entry};
pub use generator::{Generator, Pace};
pub use homes::Naming;
pub use lives::Lives;
pub use mix::Mix;
pub use report::{BenchReport, Conditions, Latency, Run, Second, Verdict};
pub use search::{Capacity, search};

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
    /// The steps would have times that no record may carry.
    #[error("some user's steps would run past the year 2999: give more users, or a shorter run")]
    PastTheCalendar,
    /// A recording gives no load.
    #[error("no user's readings span a step: give a longer recording")]
    NoSteps,
    /// The caller gave up.
    #[error("the benchmark was interrupted")]
    Interrupted,
}
