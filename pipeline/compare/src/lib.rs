//! The same users under every policy, and the paper's experiments.
//!
//! Every run goes through the production task and is scored by the audit: there is no short cut
//! for sweeps.

mod charts;
mod device;
mod household;
mod limit;
mod measures;
mod paper;
mod report;
mod setting;
mod study;

pub use limit::Limit;
pub use paper::{Paper, use_papers_settings};
pub use report::Comparison;
pub use setting::CompareConfig;
pub use study::{Lives, Study};

/// Why a comparison stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting cannot be used.
    #[error(transparent)]
    Setting(#[from] adaparl_edge::BadSetting),
    /// A user could not be run.
    #[error(transparent)]
    Run(#[from] adaparl_runtime::Error),
    /// A user could not be scored.
    #[error(transparent)]
    Audit(#[from] adaparl_audit::Error),
    /// The page could not be made.
    #[error(transparent)]
    Page(#[from] adaparl_report::Error),
    /// The report could not be stored.
    #[error(transparent)]
    Store(#[from] adaparl_windows::Error),
    /// The report could not be written.
    #[error("cannot write the report: {0}")]
    Write(#[from] std::io::Error),
    /// There is nothing to compare.
    #[error("no user's readings span a step after the warm-up: give a longer recording")]
    NoSteps,
}
