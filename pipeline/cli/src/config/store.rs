//! Where a deployment keeps its settings, and the three things that a process may do with them.
//!
//! A command reads them. A service joins: what it was given must agree with them. `config apply` replaces them.

use std::path::PathBuf;

use adaparl_edge::{AppName, BadSetting, Edge, EdgeConfig, SecretKey};
use adaparl_fleet::FleetRecord;
use adaparl_kafka::{KafkaConfig, Ticks};
use adaparl_runtime::Keep;
use adaparl_runtime::live::{FolderSettings, has_run_in};
use adaparl_settings::{Difference, Document, Group, Keys, MAX_BYTES, Scope, is_under, needs_a_stop};
use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::json;

use super::{Config, kept};
use crate::exit::bad_input;

const ZONE: &str = "time_zone";
const TICKS: &str = "kafka.ticks";

/// The one store of a deployment's settings.
#[derive(Clone)]
pub enum Store {
    Fleet(Box<KafkaConfig>),
    Folder(PathBuf),
}

impl Store {
    /// That of the fleet which `given` names.
    pub fn of_fleet(given: &Config) -> Result<Self> {
        given.locate(given.fleet.kafka.check())?;
        Ok(Self::Fleet(Box::new(given.fleet.kafka.clone())))
    }

    /// The deployment, in a sentence.
    pub fn name(&self) -> String {
        match self {
            Self::Fleet(kafka) => format!("the fleet {}", kafka.prefix),
            Self::Folder(path) => format!("the live run in {}", path.display()),
        }
    }

    pub fn apply_command(&self) -> String {
        match self {
            Self::Fleet(_) => "adaparl config apply".to_owned(),
            Self::Folder(path) => format!("adaparl config apply --out {}", path.display()),
        }
    }

    /// The settings as they are stored, or as an earlier release left them.
    pub fn read(&self) -> Result<Document> {
        Ok(match self {
            Self::Fleet(kafka) => FleetRecord::read_with_settings(kafka)?.1,
            Self::Folder(path) => match FolderSettings::new(path).read()? {
                Some(settings) => settings,
                None if has_run_in(path) => kept::settings_before_0_3(path)?,
                None => Document::default(),
            },
        })
    }

    /// Stores `after`, unless another process has stored something else than `before`. Says whether it did.
    pub fn replace(&self, before: &Document, after: &Document) -> Result<bool> {
        Ok(match self {
            Self::Fleet(kafka) => FleetRecord::replace_settings(&kafka.under(after)?, before, after)?,
            Self::Folder(path) => FolderSettings::new(path).replace(before, after)?,
        })
    }

    /// The config of a command that only reads `stored`. Its own keys lie on top, unless stored state would be misread.
    pub fn for_command(&self, given: &Config, stored: &Document) -> Result<Config> {
        if stored.is_open(Group::Stages) {
            return given.under(stored);
        }
        let (settings, mut own) = (self.pinned(stored)?, self.given(given, stored));
        own = own.only(|key| needs_a_stop(key) && key != TICKS);
        if let Some(difference) = settings.conflicts(&own).into_iter().next() {
            return Err(self.refusal(&difference));
        }
        let mut config = given.under(&settings)?;
        config.fleet.kafka.ticks = given.fleet.kafka.under(&settings)?.ticks;
        Ok(config)
    }

    /// The settings once a service has joined that was `given` this config, and runs the stages of these `groups`.
    pub fn joined(&self, given: &Config, stored: &Document, groups: &[Group]) -> Result<Document> {
        // The file that `adaparl config` prints has empty tables, which say nothing.
        let own = self.given(given, stored);
        let own = own.clone().only(|key| own.get(key) != Some(&json!({})));
        self.changed(given, stored, |settings| {
            settings.join(&own, groups).map_err(|difference| self.refusal(&difference))
        })
    }

    /// The settings once `given` is the whole config.
    pub fn applied(&self, given: &Config, stored: &Document) -> Result<Document> {
        let own = self.given(given, stored);
        self.changed(given, stored, |settings| {
            let lost = if settings.is_new() { Vec::new() } else { settings.lost_without(&own, true) };
            // Leaving out kafka.ticks is how a fleet that has replayed its history goes live.
            if let Some(lost) = lost.iter().find(|lost| needs_a_stop(&lost.key) && lost.key != TICKS) {
                let ([before, after], key) = (lost.shown(), &lost.key);
                return Err(bad_input(format!(
                    "{key} is {before} in {}, and this config leaves it out, which would make it {after}. The config \
                     must be whole: `adaparl config show` prints one. To change this key, give its new value",
                    self.name()
                )));
            }
            settings.apply(&own);
            Ok(())
        })
    }

    /// Says which settings stay in force though `given` lacks them, and how to keep or drop them.
    pub fn warn_of_strays(&self, given: &Config, settings: &Document) {
        for stray in self.strays(given, settings) {
            let ([value, otherwise], key, command) = (stray.shown(), &stray.key, self.apply_command());
            tracing::warn!(
                "{key} is {value} in {}, which this process's config does not say. To keep it, add it to the config. \
                 To make it {otherwise}, leave it out. Then run `{command}`",
                self.name()
            );
        }
    }

    /// What stays in force though `given` lacks it: all of it if that is from a file, else what no config has chosen.
    fn strays(&self, given: &Config, settings: &Document) -> Vec<Difference> {
        let own = self.given(given, settings);
        settings.lost_without(&own, given.is_from_a_file() && !own.is_empty())
    }

    /// Every key in which `given` is not the deployment's config.
    pub fn differing_keys(&self, given: &Config, settings: &Document) -> Vec<String> {
        let own = self.given(given, settings);
        let own = own.clone().only(|key| own.get(key) != Some(&json!({})));
        settings
            .conflicts(&own)
            .into_iter()
            .chain(self.strays(given, settings))
            .map(|found| found.key)
            .collect()
    }

    fn refusal(&self, difference: &Difference) -> anyhow::Error {
        let ([theirs, ours], key) = (difference.shown(), &difference.key);
        let place = if matches!(self, Self::Fleet(_)) { "the fleet".to_owned() } else { self.name() };
        bad_input(format!(
            "{key} is {ours} here, and {theirs} in {place}. Leave it out to follow that or, to change it, run `{}` with the \
             whole new config",
            self.apply_command()
        ))
    }

    /// Whether this kind of deployment stores `key`.
    pub fn holds(&self, key: &str) -> bool {
        Scope::of(key) != Scope::Process && !(matches!(self, Self::Folder(_)) && is_under(key, "kafka"))
    }

    /// The keys that were given, and that are the deployment's to keep.
    fn given(&self, given: &Config, stored: &Document) -> Keys {
        let mut own = given.given_settings().only(|key| self.holds(key));
        // Release 0.2.0 stored the highest set-point on the grid, which may be less than the one that was given.
        let (in_force, key) = (stored.in_force(), "thermostat.max");
        let actions = |keys: &Keys| {
            Some(Edge::new(&keys.read("").ok()?, SecretKey::from_seed(0)).ok()?.shape().actions.clone())
        };
        if let Some(stored_max) = in_force.get(key).filter(|max| own.get(key).is_some() && !own.has(key, max))
            && actions(&in_force) == actions(&in_force.clone().under(&own))
        {
            own.set(key, stored_max.clone());
        }
        own
    }

    /// `stored` with a default pinned for every key of this release.
    pub fn pinned(&self, stored: &Document) -> Result<Document> {
        let mut settings = stored.clone();
        settings.pin(&self.defaults(&settings)?, |_| false);
        Ok(settings)
    }

    /// `stored` after a change, checked as a whole.
    fn changed(
        &self,
        given: &Config,
        stored: &Document,
        change: impl FnOnce(&mut Document) -> Result<()>,
    ) -> Result<Document> {
        let before = self.pinned(stored)?;
        let mut after = before.clone();
        change(&mut after)?;
        // Some defaults depend on the application and the unit.
        let (old, new) = (self.defaults(&before)?, self.defaults(&after)?);
        let depends =
            |key: &str| Group::of(key) == Group::Stages && key != ZONE && old.get(key) != new.get(key);
        after.pin(&new, |key| before.is_new() || depends(key));

        let config = given.under(&after)?;
        config.locate(config.fleet.kafka.check())?;
        config.locate(config.fleet.archive.retention())?;
        if let Self::Fleet(kafka) = self {
            check_time_zone(kafka, &before, &after)?;
        }
        if after.to_json().len() > MAX_BYTES {
            return Err(bad_input(format!(
                "the settings take more than {} MiB: give sensors that are named alike one glob in [sensors], such as \"pir_*\"",
                MAX_BYTES >> 20
            )));
        }
        Ok(after)
    }

    /// Today's defaults, for a deployment with the application, the unit and the ticks of `settings`.
    fn defaults(&self, settings: &Document) -> Result<Keys> {
        let in_force = settings
            .in_force()
            .only(|key| ["app", "thermostat.unit", TICKS, ZONE].contains(&key) || key.starts_with("custom."));
        let (own, kafka): (EdgeConfig, KafkaConfig) = (in_force.read("")?, in_force.read("kafka")?);
        let mut config = Config::default();
        (config.edge.app, config.edge.thermostat.unit) = (own.app, own.thermostat.unit);
        config.edge.custom = own.custom;
        config.edge = config.deployed().edge.with_defaults(config.keyless_edge()?.shape());
        (config.edge.app, config.edge.thermostat.unit) =
            (AppName::default(), EdgeConfig::default().thermostat.unit);
        config.edge.custom = Default::default();
        config.fleet.archive.keep_decisions_days = Some(Keep::for_new(kafka.ticks == Ticks::Live));
        if matches!(self, Self::Folder(_)) {
            config.edge.time_zone = machines_zone().unwrap_or(own.time_zone);
        }
        Ok(Keys::of(&config).only(|key| self.holds(key)))
    }
}

/// By UTC, a programme would heat at the wrong hours, and nothing would say so.
fn check_time_zone(kafka: &KafkaConfig, before: &Document, after: &Document) -> Result<()> {
    let is_live = |settings: &Document| Ok::<_, BadSetting>(kafka.under(settings)?.ticks == Ticks::Live);
    let has_zone =
        |settings: &Document| settings.is_set(ZONE) || !settings.in_force().has(ZONE, &json!("UTC"));
    let was_by_utc = before.in_force().has(ZONE, &json!("UTC"));
    let goes_on_as_before = !before.is_new() && was_by_utc && (is_live(before)? || has_zone(before));
    if has_zone(after) || after.is_open(Group::Stages) || !is_live(after)? || goes_on_as_before {
        return Ok(());
    }
    Err(bad_input("time_zone must be given for a fleet with live ticks, as in --set time_zone=Europe/Berlin"))
}

/// `None` if it has no IANA name.
pub fn machines_zone() -> Option<String> {
    match TimeZone::try_system() {
        Ok(zone) => zone.iana_name().map(str::to_owned),
        // As in most containers.
        Err(_) => std::env::var_os("TZ").is_none().then(|| "UTC".to_owned()),
    }
}
