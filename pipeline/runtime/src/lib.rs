//! The driver that runs the stages in one process, with no broker.
//!
//! Users never meet, so each one's life runs from start to end through a [`Pipeline`] of its own.
//! That keeps memory flat, and the rows the same on any number of threads.

mod attendance;
mod pipeline;
mod replay;
mod source;

pub use attendance::survey;
pub use pipeline::{Pipeline, Released};
pub use source::{Feed, Source};

/// Why a user's run stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The recording could not be read back.
    #[error(transparent)]
    Recording(#[from] adaparl_files::Error),
    /// A stage refused an event that its source had let through.
    #[error("an event was refused: {0}")]
    Refused(#[from] adaparl_edge::BadRecord),
}
