//! Where and how a process archives.

use std::time::Duration;

use adaparl_kafka::Error;
use adaparl_settings::{Document, Group};
use adaparl_windows::Archive;

type Describe = fn(&Document) -> Option<String>;

/// Where and how a process archives.
#[derive(Clone)]
pub struct ArchiveTarget {
    /// A folder's absolute path, or `s3://bucket/prefix`.
    pub location: String,
    /// The name of a file to leave beside `windows/`, unless one is there, and its text under a fleet's settings.
    pub settings: Option<(&'static str, Describe)>,
    /// The longest that a row waits for its file.
    pub longest_wait: Duration,

    /// Whether the process runs no other stage, so that a failure may end it.
    pub is_alone: bool,
}

impl ArchiveTarget {
    /// Opens or starts the archive.
    pub fn open(&self) -> Result<Archive, Error> {
        Ok(Archive::of_fleet(&self.location)?)
    }

    /// Leaves the file of settings, once the fleet's first worker or config has settled them.
    pub(super) fn describe(&self, archive: &Archive, settings: &Document) -> Result<(), Error> {
        let file = self.settings.filter(|_| !settings.is_open(Group::Stages));
        let file = file.and_then(|(name, describe)| Some((name, describe(settings)?)));
        Ok(file.map_or(Ok(()), |(name, text)| archive.keep(name, text))?)
    }
}
