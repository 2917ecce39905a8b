//! What an eavesdropper learns from the actions, and the report that says so.
//!
//! [`audit`] reads windows or another system's log and gives an [`AuditReport`]. [`score_decisions`] scores
//! one user in memory.

mod account;
mod attacks;
mod error;
mod fleet;
mod input;
mod log;
mod options;
mod report;
mod score;
mod series;
mod stats;

pub use account::{Account, ColumnUse, LeftOut};
pub use error::Error;
pub use fleet::{Progress, audit, quick_scores};
pub use options::{InputHash, Options, Provenance, Shard};
pub use report::{AuditReport, Gate, GateOutcome};
pub use score::{Depth, Figures, Period, StateFigures, UserScore, Utility, Verdict, score_decisions};
pub use series::Continuity;
pub use stats::Advantage;
