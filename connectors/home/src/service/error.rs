//! Why a service cannot go on. No message holds a reading or a secret.

use std::net::SocketAddr;

use adaparl_runtime::LogError;

use adaparl_edge::BadSetting;

/// Why a service cannot start, or cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A key cannot be used.
    #[error(transparent)]
    Config(#[from] BadSetting),
    /// The HTTP address cannot be had.
    #[error("http.listen {0} cannot be used: {1}")]
    Listen(SocketAddr, std::io::Error),
    /// The state or the live driver failed.
    #[error(transparent)]
    Runtime(#[from] adaparl_runtime::Error),
    /// The guard's feed, the registry or the replicas' group failed for good.
    #[error(transparent)]
    Feed(LogError),
}

impl Error {
    /// Whether the cure is another setting or folder.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Config(_) | Self::Listen(..) => true,
            Self::Runtime(error) => error.is_bad_input(),
            Self::Feed(_) => false,
        }
    }
}
