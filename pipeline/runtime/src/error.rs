//! Why a driver cannot go on. No message holds a reading or a secret.

use std::path::PathBuf;

use adaparl_edge::{BadRecord, BadSetting, BadSnapshot};

/// Why a driver cannot start, or cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A user's log could not be read.
    #[error(transparent)]
    Feed(Box<dyn std::error::Error + Send + Sync>),
    /// A stage refused an event that its source had let through.
    #[error("an event was refused: {0}")]
    Refused(#[from] BadRecord),
    /// A key cannot be used.
    #[error(transparent)]
    Setting(#[from] BadSetting),
    /// Another process has the state.
    #[error("{} is in use: another adaparl is running on this folder", .0.display())]
    InUse(PathBuf),
    /// The state cannot be read or written.
    #[error("{}: {cause}", .path.display())]
    State {
        /// Its file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A user's stored state cannot be used.
    #[error(transparent)]
    Snapshot(#[from] BadSnapshot),
    /// The archive cannot be written.
    #[error(transparent)]
    Archive(#[from] adaparl_windows::Error),
    /// An earlier failure left the pipeline ahead of what is stored.
    #[error("the pipeline stopped, because {0}")]
    Halted(String),
}

impl Error {
    /// A [`Feed`](crate::Feed)'s own failure.
    pub fn feed(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Feed(Box::new(cause))
    }

    /// Whether the cure is another setting or folder.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Setting(_) | Self::InUse(_) | Self::Snapshot(BadSnapshot::OtherShape { .. }))
    }
}
