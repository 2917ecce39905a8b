//! What an eavesdropper learns from the actions, and the report that says so.
//!
//! [`audit`] reads windows or another system's log and gives a [`Report`]. [`score_decisions`] scores
//! one user in memory, and [`page`] lends the report's charts and style to other reports.

mod attacks;
mod error;
mod fleet;
mod input;
mod log;
mod options;
pub mod page;
mod report;
mod score;
mod series;
mod stats;

pub use attacks::Attack;
pub use error::Error;
pub use fleet::{Progress, audit, quick_scores};
pub use options::{InputHash, Options, Provenance, Shard};
pub use report::{Gate, GateOutcome, Report};
pub use score::{Depth, Figures, Period, StateFigures, UserScore, Utility, Verdict, score_decisions};
pub use series::Continuity;
pub use stats::Advantage;
