//! The config's `[archive]`.

use std::time::Duration;

use adaparl_edge::{BadSetting, within};
use adaparl_settings::Document;
use adaparl_windows::Retention;
use serde::{Deserialize, Serialize};

/// The config's `[archive]`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiveConfig {
    /// The longest that a row waits for its file.
    pub flush_seconds: f64,
    /// How long the private decisions are kept. `None` leaves it to the deployment's default.
    pub keep_decisions_days: Option<Keep>,
}

/// How long to keep something.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "must be a number of days, or \"always\"")]
pub enum Keep {
    /// For this many days.
    Days(u32),
    /// For ever.
    ForEver(Always),
}

/// The word `always`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Always {
    /// That word.
    Always,
}

impl Default for ArchiveConfig {
    fn default() -> Self {
        Self { flush_seconds: 300.0, keep_decisions_days: None }
    }
}

impl Keep {
    /// The default of a new deployment. Replayed history may be all that there is of it, and is kept.
    pub fn for_new(has_live_ticks: bool) -> Self {
        if has_live_ticks { Self::Days(90) } else { Self::ForEver(Always::Always) }
    }
}

impl ArchiveConfig {
    /// The longest that a row waits for its file.
    pub fn longest_wait(&self) -> Result<Duration, BadSetting> {
        within("archive.flush_seconds", self.flush_seconds, 0.0..=86_400.0).map(Duration::from_secs_f64)
    }

    /// How long decisions are kept, by their own time, unless it is for ever.
    pub fn retention(&self) -> Result<Option<Retention>, BadSetting> {
        let Some(Keep::Days(days)) = self.keep_decisions_days else { return Ok(None) };
        let days = within("archive.keep_decisions_days", days, 1..=36_500)?;
        Ok(Some(Retention {
            span: Duration::from_secs(u64::from(days) * 86_400),
            counts_from_archiving: false,
        }))
    }

    /// The same in a deployment. Its default must not take replayed history the moment that it is archived.
    pub fn retention_in(settings: &Document) -> Result<Option<Retention>, BadSetting> {
        let (own, default): (Self, Self) =
            (settings.in_force().read("archive")?, settings.defaults().read("archive")?);
        let counts_from_archiving = own.keep_decisions_days == default.keep_decisions_days;
        Ok(own.retention()?.map(|keep| Retention { counts_from_archiving, ..keep }))
    }
}
