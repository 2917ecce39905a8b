//! What an eavesdropper learns from the actions, and the report that says so.
//!
//! [`audit`] reads windows or another system's log and gives an [`AuditReport`]. [`score_decisions`] scores
//! one user in memory.

mod account;
mod attacks;
mod diff;
mod error;
mod fleet;
mod gate;
mod input;
mod log;
mod options;
mod report;
mod score;
mod series;
mod stats;
mod words;

pub use account::{Account, ColumnUse, LeftOut};
pub use attacks::{Clue, Recognition};
pub use diff::Diff;
pub use error::Error;
pub use fleet::{Progress, audit};
pub use gate::{Gate, GateOutcome};
pub use options::{GateRule, GuardFacts, InputHash, Options, PolicyFacts, Provenance, Shard, View};
pub use report::AuditReport;
pub use score::{
    Control, Depth, FALSE_ALARMS, Figures, Period, Roc, SignalFigures, StateFigures, UserScore, Utility,
    Verdict, WholeDays, score_decisions,
};
pub use series::Continuity;
pub use stats::Advantage;
