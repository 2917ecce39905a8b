//! The two stages that keep state, written once for every application.

mod arrivals;
mod decide;
mod decide_user;
mod erasures;
mod history;
mod infer;
mod leaps;
mod recent;
mod timeline;

use std::sync::Arc;

use adaparl_schemas::{Datum, Settings, TIME_RANGE};
use jiff::tz::TimeZone;

pub(crate) use self::decide::Decide;
pub(crate) use self::erasures::erasure_snapshot;
pub use self::erasures::{erasure_key, is_erasure_key};
pub(crate) use self::infer::Infer;
use crate::apps::App;
use crate::cache::Cache;
use crate::clock::{DAY, MINUTE};
use crate::error::check_name;
use crate::learn::{Setup, programmed};
use crate::{BadRecord, BadSetting, EdgeConfig, LocalTime, SecretKey, Zone, personal, time_zone};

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

/// What one user's settings come to.
type Resolved<A> = (Arc<Profile<A>>, Option<Zone>);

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
        config.canary.check()?;
        let (app, zone) = (Arc::clone(&fleet.app), time_zone(&config.time_zone)?);
        // Only `infer` reads sensors, and it uses the fleet's application.
        let config = EdgeConfig { sensors: Default::default(), ..config.clone() };
        let canary = config.canary.policy.map(|name| name.as_str().into());
        let context = Self { app, config, fleet, profiles: Cache::new(PROFILES), zone, key };
        if canary.is_some() {
            let refuse = |bad: BadSetting| BadSetting { key: "canary.policy", ..bad };
            context.check(&Settings { policy: canary, ..Settings::default() }).map_err(refuse)?;
        }
        Ok(context)
    }

    pub fn check(&self, settings: &Settings) -> Result<(), BadSetting> {
        self.resolve(&personal::changed(Settings::default(), settings.clone())).map(drop)
    }

    /// What a user's own settings and the canary come to, if either is theirs.
    fn resolve_for(
        &self,
        user: &str,
        own: Option<&Settings>,
    ) -> Result<Option<Box<Resolved<A>>>, BadSetting> {
        let policy = self.config.canary.policy_of(user).map(|name| name.as_str().into());
        if own.is_none() && policy.is_none() {
            return Ok(None);
        }
        let settings = own.cloned().unwrap_or_default().over(Settings { policy, ..Settings::default() });
        self.resolve(&settings).map(|resolved| Some(Box::new(resolved)))
    }

    fn resolve(&self, settings: &Settings) -> Result<Resolved<A>, BadSetting> {
        let zone = settings.time_zone.as_deref().map(Zone::named).transpose()?;
        let rest = Settings { time_zone: None, ..settings.clone() };
        let mut name = Vec::new();
        rest.write(&mut name);
        Ok((self.profiles.get_or_make(name, || Profile::new(&self.config.under(&rest)?))?, zone))
    }

    /// When a user's programme next changes within two days, and to what, if they are on one.
    pub fn next_change(&self, user: &str, own: &Settings, now: i64) -> Option<(i64, f64)> {
        let resolved = self.resolve_for(user, Some(own).filter(|own| **own != Settings::default())).ok()?;
        let (Profile { app, setup }, zone) =
            resolved.as_deref().map_or((&*self.fleet, None), |(profile, zone)| (&**profile, zone.as_ref()));
        let at = |time| programmed(setup, app.planner(), self.local_time(time, zone));
        // Every zone's hours start on a quarter of UTC's.
        let (quarter, current) = (15 * MINUTE, at(now)?);
        let time = (1..=2 * DAY / quarter)
            .map(|ahead| (now / quarter + ahead) * quarter)
            .find(|&time| at(time) != Some(current))?;
        Some((time, app.shape().actions[usize::from(at(time)?)]))
    }

    /// `time` in the user's own zone, or else in the config's.
    fn local_time(&self, time: i64, own_zone: Option<&Zone>) -> LocalTime {
        LocalTime::new(time, own_zone.map_or(&self.zone, Zone::rules))
    }
}

/// The checks that every record about one user must pass.
fn check_envelope(key: &[u8], user: &str, time: i64) -> Result<(), BadRecord> {
    check_name("user", user)?;
    BadRecord::unless(!is_erasure_key(user.as_bytes()), "user", "a name that does not start with NUL")?;
    check_time(time)?;
    if key == user.as_bytes() { Ok(()) } else { Err(BadRecord::WrongKey) }
}

fn check_time(time: i64) -> Result<(), BadRecord> {
    BadRecord::unless(TIME_RANGE.contains(&time), "time", "Unix milliseconds in the years 1970 to 2999")
}
