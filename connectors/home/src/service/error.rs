//! Why a service cannot go on. No message holds a reading or a secret.

use std::net::SocketAddr;
use std::path::PathBuf;

use adaparl_edge::BadSnapshot;
use adaparl_runtime::LogError;

use crate::BadConfig;

/// Why a service cannot start, or cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A key cannot be used.
    #[error(transparent)]
    Config(#[from] BadConfig),
    /// The HTTP address cannot be had.
    #[error("http.listen {0} cannot be used: {1}")]
    Listen(SocketAddr, std::io::Error),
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
    /// A learner's stored state cannot be used.
    #[error(transparent)]
    Snapshot(#[from] BadSnapshot),
    /// The windows cannot be written.
    #[error(transparent)]
    Windows(#[from] adaparl_windows::Error),
    /// The guard's feed failed for good.
    #[error(transparent)]
    Feed(LogError),
    /// An earlier failure left the pipeline ahead of what is stored.
    #[error("the pipeline stopped, because {0}")]
    Halted(String),
}

impl Error {
    /// Whether the cure is another setting or folder.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Config(_)
                | Self::Listen(..)
                | Self::InUse(_)
                | Self::Snapshot(BadSnapshot::OtherShape { .. })
        )
    }
}
