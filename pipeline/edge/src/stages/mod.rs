//! The two stages that keep state, written once for every application.

mod decide;
mod infer;

use adaparl_schemas::{MAX_NAME_BYTES, Settings, TIME_RANGE};
use jiff::tz::TimeZone;

pub(crate) use self::decide::Decide;
pub(crate) use self::infer::Infer;
use crate::apps::App;
use crate::learn::Policy;
use crate::{BadRecord, BadSetting, LearnerConfig, LocalTime, SecretKey, Zone};

/// What every task of a pipeline shares.
pub(crate) struct Context<A> {
    pub app: A,
    pub policy: Policy,
    pub learner: LearnerConfig,
    pub zone: TimeZone,
    pub key: SecretKey,
}

impl<A: App> Context<A> {
    pub fn check(&self, settings: &Settings) -> Result<(), BadSetting> {
        settings.time_zone.as_deref().map(Zone::named).transpose()?;
        self.policy.with(settings, self.app.shape()).map(drop)
    }

    /// `time` in the user's own zone, or else in the config's.
    fn local_time(&self, time: i64, own_zone: Option<&Zone>) -> LocalTime {
        LocalTime::new(time, own_zone.map_or(&self.zone, Zone::rules))
    }
}

/// The checks that every record about one user must pass.
fn check_envelope(key: &[u8], user: &str, time: i64) -> Result<(), BadRecord> {
    check_name("user", user)?;
    check_time(time)?;
    if key == user.as_bytes() { Ok(()) } else { Err(BadRecord::WrongKey) }
}

fn check_time(time: i64) -> Result<(), BadRecord> {
    BadRecord::unless(TIME_RANGE.contains(&time), "time", "Unix milliseconds in the years 1970 to 2999")
}

pub(crate) fn check_name(field: &'static str, name: &str) -> Result<(), BadRecord> {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
    BadRecord::unless(fits, field, format_args!("1 to {MAX_NAME_BYTES} bytes long"))
}
