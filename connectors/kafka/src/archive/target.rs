//! Where and how a process archives.

use std::time::Duration;

use adaparl_windows::Archive;

use crate::Error;

/// Where and how a process archives.
#[derive(Clone)]
pub struct ArchiveTarget {
    /// A folder's absolute path, or `s3://bucket/prefix`.
    pub location: String,
    /// The name and the text of a file to leave beside `windows/`, unless one is there.
    pub settings: Option<(&'static str, String)>,
    /// The longest that a row waits for its file.
    pub longest_wait: Duration,
    /// How long decisions are kept.
    pub keep_decisions: Option<Duration>,
    /// Whether the process runs no other stage, so that a failure may end it.
    pub is_alone: bool,
}

impl ArchiveTarget {
    /// Opens or starts the archive.
    pub fn open(&self) -> Result<Archive, Error> {
        let archive = Archive::of_fleet(&self.location)?;
        self.settings.iter().try_for_each(|(name, text)| archive.keep(name, text.clone()))?;
        Ok(archive)
    }
}
