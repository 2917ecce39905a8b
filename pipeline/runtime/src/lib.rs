//! What every driver shares, and the drivers that need no broker.

mod pipeline;
mod ports;
mod replay;

pub use pipeline::{Pipeline, Released};
pub use ports::{GuardFeed, GuardInput, LogError, SensorLog};
pub use replay::{Feed, RecordedFeed, replay};

/// Why a user's run stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's log could not be read.
    #[error(transparent)]
    Feed(Box<dyn std::error::Error + Send + Sync>),
    /// A stage refused an event that its source had let through.
    #[error("an event was refused: {0}")]
    Refused(#[from] adaparl_edge::BadRecord),
}

impl Error {
    /// A [`Feed`]'s own failure.
    pub fn feed(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Feed(Box::new(cause))
    }
}
