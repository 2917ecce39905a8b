//! The two stages that keep state: `infer` turns readings into observations, and `decide` turns those into actions.
//! Both are deterministic state machines without I/O, and are generic over the application.

mod arrivals;
mod decide;
mod decide_user;
mod erasures;
mod history;
mod infer;
mod leaps;
mod recent;
mod timeline;

use std::convert::Infallible;
use std::sync::Arc;

use adaparl_schemas::{Datum, Event, Settings, TIME_RANGE};
use adaparl_settings::Keys;
use jiff::tz::TimeZone;

pub(crate) use self::decide::Decide;
pub(crate) use self::erasures::erasure_snapshot;
pub use self::erasures::{erasure_key, is_erasure_key};
pub(crate) use self::infer::Infer;
use crate::apps::App;
use crate::apps::thermostat::HolidayConfig;
use crate::cache::Cache;
use crate::error::check_name;
use crate::learn::Setup;
use crate::resolve::{FleetLayer, resolve};
use crate::{
    BadRecord, BadSetting, EdgeConfig, LocalTime, Personal, PolicyConfig, PolicyName, Resolution, SecretKey,
    Zone, time_zone,
};

/// The most sets of personal settings that are kept ready. Users keep theirs when the cache forgets it.
const PROFILES: usize = 1 << 16;

/// What every task of a pipeline shares.
pub(crate) struct Context<A> {
    pub app: Arc<A>,
    pub config: EdgeConfig,
    /// `config` as the lowest layer of settings, which each home's own settings override.
    layer: FleetLayer,
    /// The profile of users who have no settings of their own.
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

/// One user's effective profile and time zone.
type Resolved<A> = (Arc<Profile<A>>, Option<Zone>);

impl<A: App> Profile<A> {
    fn new(config: &EdgeConfig, app: Arc<A>) -> Result<Self, BadSetting> {
        Ok(Self { setup: Setup::new(&config.policy, (app.shape(), app.allowed()), app.planner())?, app })
    }
}

impl<A: App> Context<A> {
    pub fn new(config: &EdgeConfig, key: SecretKey) -> Result<Self, BadSetting> {
        let fleet = Arc::new(Profile::new(config, Arc::new(A::new(config)?))?);
        config.learner.check()?;
        config.canary.check()?;
        let is_nobodys = config.thermostat.holiday.end(&TimeZone::UTC)?.is_none();
        BadSetting::unless(
            is_nobodys,
            HolidayConfig::UNTIL,
            "is one person's: give it with `adaparl user set`",
        )?;
        let (app, zone) = (Arc::clone(&fleet.app), time_zone(&config.time_zone)?);
        // Only `infer` reads sensors, and it uses the fleet's application.
        let config = EdgeConfig { sensors: Default::default(), ..config.clone() };
        if let Some(name) = config.canary.policy {
            let policy = PolicyConfig { name: Some(name), ..config.policy.clone() };
            Setup::new(&policy, (app.shape(), app.allowed()), app.planner())
                .map_err(|bad| BadSetting::new("canary.policy", bad.problem))?;
        }
        Ok(Self {
            app,
            layer: FleetLayer::new(&config),
            config,
            fleet,
            profiles: Cache::new(PROFILES),
            zone,
            key,
        })
    }

    /// Layers `personal` over the policy of a `canary` and the fleet's settings, and returns the resulting profile.
    pub fn resolve(&self, canary: Option<PolicyName>, personal: &Personal) -> (Profile<A>, Resolution) {
        let [home, own] = personal.layers().unwrap_or_default();
        let canary = Keys::from_iter(canary.map(|name| ("policy.name", name.as_str().into())));
        resolve(&self.layer, &[canary, home, own], |config| {
            time_zone(&config.time_zone)?;
            // Of the application's settings, a person can have only the thermostat's.
            let is_the_fleets = config.thermostat == self.config.thermostat;
            Profile::new(
                config,
                if is_the_fleets { Arc::clone(&self.app) } else { Arc::new(A::new(config)?) },
            )
        })
    }

    /// Applies `event` to the settings `before`, and fails if it brings a key that cannot be used. Also returns the
    /// contradictions that it brings, which have been resolved.
    pub fn changed(
        &self,
        before: &Personal,
        event: &Event,
    ) -> Result<(Personal, Vec<BadSetting>), BadSetting> {
        let after = before.after(event)?;
        after.layers()?;
        let Resolution { mut moved, mut left_out, .. } = self.resolve(None, &after).1;
        if !(moved.is_empty() && left_out.is_empty()) {
            let known = self.resolve(None, before).1;
            moved.retain(|bad| !known.moved.contains(bad));
            left_out.retain(|bad| !known.left_out.contains(bad));
        }
        left_out.into_iter().next().map_or(Ok((after, moved)), Err)
    }

    /// What a user's settings and the canary come to, if either is theirs.
    fn resolve_for(&self, user: &str, personal: Option<Personal>) -> Option<Box<Resolved<A>>> {
        let canary = self.config.canary.policy_of(user);
        let mut personal = personal.or_else(|| canary.map(|_| Personal::default()))?;
        let zone = personal.time_zone().and_then(|name| Zone::named(&name).ok());
        // Homes that differ only in their zone share a profile.
        personal.own = Settings { time_zone: None, ..personal.own };
        personal.home.remove("time_zone");
        let mut name = vec![canary.is_some().into()];
        personal.home.write(&mut name);
        personal.own.write(&mut name);
        let Ok(profile) =
            self.profiles.get_or_make(name, || Ok::<_, Infallible>(self.resolve(canary, &personal).0));
        Some(Box::new((profile, zone)))
    }

    /// How many actions a policy may choose from, for a user with no settings of their own.
    pub fn allowed_actions(&self) -> usize {
        self.fleet.setup.allowed.len()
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
