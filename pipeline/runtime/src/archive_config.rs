//! The config's `[archive]`.

use std::time::Duration;

use adaparl_edge::{BadSetting, within};
use serde::{Deserialize, Serialize};

/// The config's `[archive]`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiveConfig {
    /// The longest that a row waits for its file.
    pub flush_seconds: f64,
    /// How long the private decisions are kept. `None` is for ever.
    pub keep_decisions_days: Option<u32>,
}

/// A checked [`ArchiveConfig`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ArchiveTimes {
    /// The longest that a row waits for its file.
    pub longest_wait: Duration,
    /// How long the private decisions are kept.
    pub keep_decisions: Option<Duration>,
}

impl Default for ArchiveConfig {
    fn default() -> Self {
        Self { flush_seconds: 300.0, keep_decisions_days: None }
    }
}

impl ArchiveConfig {
    /// Checks every setting.
    pub fn times(&self) -> Result<ArchiveTimes, BadSetting> {
        let seconds = within("archive.flush_seconds", self.flush_seconds, 0.0..=86_400.0)?;
        let days =
            self.keep_decisions_days.map(|days| within("archive.keep_decisions_days", days, 1..=36_500));
        Ok(ArchiveTimes {
            longest_wait: Duration::from_secs_f64(seconds),
            keep_decisions: days.transpose()?.map(|days| Duration::from_secs(u64::from(days) * 86_400)),
        })
    }
}
