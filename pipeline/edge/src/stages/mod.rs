//! The two stages that keep state, written once for every application.

mod arrivals;
mod decide;
mod decide_user;
mod erasures;
mod history;
mod infer;
mod recent;
mod timeline;

use std::sync::Arc;

use adaparl_schemas::{Datum, Settings, TIME_RANGE};
use jiff::tz::TimeZone;

pub(crate) use self::decide::Decide;
pub use self::erasures::erasure_key;
pub(crate) use self::infer::Infer;
use crate::apps::App;
use crate::cache::Cache;
use crate::error::check_name;
use crate::learn::Setup;
use crate::{BadRecord, BadSetting, EdgeConfig, LocalTime, SecretKey, Zone, time_zone};

/// The most sets of personal settings that are kept ready. Users keep theirs when the cache forgets it.
const PROFILES: usize = 1 << 16;

/// What every task of a pipeline shares.
pub(crate) struct Context<A> {
    pub app: Arc<A>,
    pub config: EdgeConfig,
    /// For users with no settings of their own.
    fleet: Arc<Profile<A>>,
    profiles: Cache<Vec<u8>, Profile<A>>,
    zone: TimeZone,
    pub key: SecretKey,
}

/// The application and the policy under one set of settings. All who have that set share one, and so a plan.
pub(crate) struct Profile<A> {
    pub app: Arc<A>,
    pub setup: Setup,
}

impl<A: App> Profile<A> {
    fn new(config: &EdgeConfig) -> Result<Self, BadSetting> {
        let app = Arc::new(A::new(config)?);
        Ok(Self { setup: Setup::new(&config.policy, app.shape(), app.planner())?, app })
    }
}

impl<A: App> Context<A> {
    pub fn new(config: &EdgeConfig, key: SecretKey) -> Result<Self, BadSetting> {
        let fleet = Arc::new(Profile::<A>::new(config)?);
        config.learner.check()?;
        let (app, zone) = (Arc::clone(&fleet.app), time_zone(&config.time_zone)?);
        // Only `infer` reads sensors, and it uses the fleet's application.
        let config = EdgeConfig { sensors: Default::default(), ..config.clone() };
        Ok(Self { app, config, fleet, profiles: Cache::new(PROFILES), zone, key })
    }

    pub fn check(&self, settings: &Settings) -> Result<(), BadSetting> {
        self.resolve(settings).map(drop)
    }

    /// What one user's settings come to.
    fn resolve(&self, settings: &Settings) -> Result<(Arc<Profile<A>>, Option<Zone>), BadSetting> {
        let zone = settings.time_zone.as_deref().map(Zone::named).transpose()?;
        let rest = Settings { time_zone: None, ..settings.clone() };
        let mut name = Vec::new();
        rest.write(&mut name);
        Ok((self.profiles.get_or_make(name, || Profile::new(&self.config.under(&rest)?))?, zone))
    }

    /// `time` in the user's own zone, or else in the config's.
    fn local_time(&self, time: i64, own_zone: Option<&Zone>) -> LocalTime {
        LocalTime::new(time, own_zone.map_or(&self.zone, Zone::rules))
    }
}

/// The checks that every record about one user must pass.
fn check_envelope(key: &[u8], user: &str, time: i64) -> Result<(), BadRecord> {
    check_name("user", user)?;
    BadRecord::unless(!user.starts_with(erasures::PREFIX), "user", "a name that does not start with NUL")?;
    check_time(time)?;
    if key == user.as_bytes() { Ok(()) } else { Err(BadRecord::WrongKey) }
}

fn check_time(time: i64) -> Result<(), BadRecord> {
    BadRecord::unless(TIME_RANGE.contains(&time), "time", "Unix milliseconds in the years 1970 to 2999")
}
