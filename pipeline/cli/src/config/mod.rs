//! The config: defaults, then a TOML file, then the environment, then flags.

pub mod assignments;
mod document;
mod environment;
mod kept;
mod keys;
mod parts;
mod reference;
pub mod secret;
mod store;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use adaparl_edge::{BadSetting, Edge, EdgeConfig, SecretKey};
use adaparl_home::HomeConfig;
use adaparl_settings::{Document as Stored, Keys, Scope};
use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;

use self::document::Document;
pub use self::parts::{FleetConfig, LiveConfig};
use self::parts::{ProcessConfig, RunConfig, StudyConfig};
pub use self::reference::REFERENCE;
pub use self::store::{Store, machines_zone};

/// The flags that every command takes.
#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Config")]
pub struct Args {
    /// A TOML file of config keys
    #[arg(long, global = true, value_name = "FILE", env = "ADAPARL_CONFIG")]
    config: Option<PathBuf>,
    /// See [`assignments`].
    #[arg(skip)]
    pub set: Vec<String>,
    /// schedule, routine, shield, constant, adaparl, fixed, random, none, timer or follow
    #[arg(long, global = true, value_name = "NAME")]
    policy: Option<String>,
    /// Chooses the simulated lives and, where no secret key is given, a guessable one
    #[arg(long, global = true, value_name = "N")]
    seed: Option<u64>,
    /// The Kafka brokers, as host:port,host:port
    #[arg(long, global = true, value_name = "LIST")]
    brokers: Option<String>,
}

/// Every config key. The parts share one TOML document, each with its own top-level keys.
#[derive(Clone, Default, Serialize)]
pub struct Config {
    #[serde(flatten)]
    pub edge: EdgeConfig,
    #[serde(flatten)]
    pub run: RunConfig,
    #[serde(flatten)]
    pub study: StudyConfig,
    #[serde(flatten)]
    pub fleet: FleetConfig,
    #[serde(flatten)]
    pub live: LiveConfig,
    #[serde(flatten)]
    pub process: ProcessConfig,
    #[serde(skip)]
    document: Document,
    #[serde(skip)]
    is_from_a_file: bool,
}

impl Args {
    pub fn load(&self) -> Result<Config> {
        self.load_over(None)
    }

    /// Loads the config, with `base` beneath all that the user gave.
    pub fn load_over(&self, base: Option<&Config>) -> Result<Config> {
        Config::from_document(self.over(base.map(|base| base.document.clone()).unwrap_or_default())?)
    }

    /// What was given, before the stages have checked it: a fleet or a live run may yet say what its unit is.
    pub fn load_unchecked(&self) -> Result<Config> {
        Ok(Config {
            is_from_a_file: self.config.is_some(),
            ..Config::unchecked(self.over(Document::default())?)?
        })
    }

    /// The config of a command that reads a fleet: what was given, above the fleet's settings.
    pub fn load_for_fleet(&self) -> Result<Config> {
        let given = self.load_unchecked()?;
        let store = Store::of_fleet(&given)?;
        store.for_command(&given, &store.read()?)
    }

    fn over(&self, mut document: Document) -> Result<Document> {
        self.config.iter().try_for_each(|path| document.read(path))?;
        environment::read(&mut document, &Config::known_keys())?;
        self.set.iter().try_for_each(|assignment| document.assign(assignment))?;
        if let Some(policy) = &self.policy {
            document.set(&["policy", "name"], policy.to_lowercase().into(), "--policy");
        }
        if let Some(seed) = self.seed {
            document.set(&["seed"], seed.into(), "--seed");
        }
        if let Some(brokers) = &self.brokers {
            document.set(&["kafka", "brokers"], brokers.as_str().into(), "--brokers");
        }
        Ok(document)
    }
}

impl Config {
    /// Beside a run's or an archive's windows: the keys that decided them.
    pub const FILE: &str = "config.toml";

    /// One file's config, which no variable or flag changes.
    pub fn of_file(bytes: &[u8], name: impl Display) -> Result<Self> {
        let mut document = Document::default();
        document.read_from(bytes, name)?;
        Self::from_document(document)
    }

    /// The same for a file that some release has written, whose keys this one may not all know.
    pub fn of_stored(bytes: &[u8], name: impl Display) -> Result<Self> {
        let mut document = Document::default();
        document.read_from(bytes, name)?;
        document
            .forget_unknown(&Self::known_keys(), ("homes", &serde_json::to_value(HomeConfig::default())?));
        Self::from_document(document)
    }

    /// A person's keys, from their values as a spreadsheet has them.
    pub fn personal_of(cells: &[(&str, String)]) -> Result<Keys> {
        let mut document = Document::default();
        cells.iter().for_each(|(key, text)| {
            document.set_untyped(&keys::split(key), text, &format!("the column {key}"))
        });
        Ok(Keys::of(&document.part::<EdgeConfig>()?).only(|key| document.has_value(key)))
    }

    /// The keys that were given and that a deployment stores, each in its one spelling.
    pub fn given_settings(&self) -> Keys {
        let stored = Self { live: LiveConfig::default(), document: Document::default(), ..self.clone() };
        Keys::of(&stored).only(|key| Scope::of(key) != Scope::Process && self.document.has_value(key))
    }

    /// What was given, without those of its settings that are not `wanted`.
    pub fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let mut document = self.document.clone();
        for (key, _) in self.given_settings().iter().filter(|(key, _)| !is_wanted(key)) {
            document.remove(key);
        }
        Self::unchecked(document)
    }

    /// What was given, above a deployment's settings.
    pub fn under(&self, stored: &Stored) -> Result<Self> {
        let (given, known, mut document) =
            (self.given_settings(), Keys::names_of(&Self::default()), self.document.clone());
        let is_taken = |key: &str| given.get(key).is_none() && known.iter().any(|name| name == key);
        for (key, value) in stored.in_force().under(&given).only(is_taken).iter() {
            // A zone that was not given leaves a file's own offsets in force.
            if stored.is_set(key) || key == "time_zone" && value != "UTC" {
                document.set(&keys::split(key), value.clone(), "the stored settings");
            } else {
                document.set_default(&keys::split(key), value.clone());
            }
        }
        Ok(Self::from_document(document)?.deployed())
    }

    /// Whether a config file was given.
    pub fn is_from_a_file(&self) -> bool {
        self.is_from_a_file
    }

    /// A home's table, from dotted keys and their values as a spreadsheet has them.
    pub fn home_of(cells: &[(&str, &str)]) -> Result<HomeConfig> {
        static KNOWN: LazyLock<serde_json::Value> =
            LazyLock::new(|| serde_json::json!(HomeConfig::default()));
        let mut document = Document::default();
        for (column, text) in cells {
            let key = keys::loosely_named(column, &KNOWN);
            let is_word = ["unit", "thermostat.mode"].contains(&&*key) || key.starts_with("sensors.");
            let is_switch = ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text));
            document.set_untyped(
                &keys::split(&key),
                &crate::spreadsheet::plain(text, is_word || is_switch),
                &format!("the cell {text:?}"),
            );
        }
        document.check_keys(&KNOWN)?;
        document.part()
    }

    fn known_keys() -> serde_json::Value {
        serde_json::to_value(Self::default()).expect("the defaults are JSON")
    }

    fn from_document(document: Document) -> Result<Self> {
        // A wrong value for the stages is refused by every command, also by one that would not use it.
        Self::unchecked(document).and_then(|config| config.keyless_edge().map(|_| config))
    }

    fn unchecked(mut document: Document) -> Result<Self> {
        document.check_keys(&Self::known_keys())?;
        document.check_keys_of_each("homes", &serde_json::to_value(HomeConfig::default())?)?;
        Ok(Self {
            edge: document.part()?,
            run: document.part()?,
            study: document.part()?,
            fleet: document.part()?,
            live: document.part()?,
            process: document.part()?,
            document,
            is_from_a_file: false,
        })
    }

    /// The maker of tasks, for a command that decides no step.
    pub fn keyless_edge(&self) -> Result<Edge> {
        self.edge(SecretKey::from_seed(0))
    }

    /// The maker of tasks.
    pub fn edge(&self, key: SecretKey) -> Result<Edge> {
        self.locate(Edge::new(&self.edge, key))
    }

    /// The secret key that the user gave, if any.
    pub fn key(&self) -> Result<Option<SecretKey>> {
        secret::read(self.process.key_file.as_deref())
    }

    /// The key of a simulation, or of a replay whose actions are not kept.
    pub fn key_or_seeded(&self) -> Result<SecretKey> {
        Ok(self.key()?.unwrap_or_else(|| SecretKey::from_seed(self.run.seed)))
    }

    /// Whether a flag, and not a file or a default, gave `key` its value.
    pub fn given(&self, key: &str) -> bool {
        self.document.is_from_a_flag(key)
    }

    /// Whether anything but a default gave `key` its value.
    pub fn is_set(&self, key: &str) -> bool {
        self.document.has(key)
    }

    /// The config of whatever releases actions to a cloud or a device: by default, the policy that we advise.
    pub fn deployed(&self) -> Self {
        let mut config = self.clone();
        config.edge.policy.name.get_or_insert(self.edge.app.advised_policy());
        config
    }

    pub fn time_zone(&self) -> Result<TimeZone> {
        self.locate(adaparl_edge::time_zone(&self.edge.time_zone))
    }

    /// Adds to a refused setting the line, variable or flag that it came from.
    pub fn locate<T>(&self, checked: Result<T, BadSetting>) -> Result<T> {
        checked.map_err(|setting| self.document.refuse(&setting.key, &setting))
    }

    /// The text of [`Self::FILE`]. A seed or a zone that was not given is left out: it would choose a
    /// guessable key, or go before a file's own offsets.
    pub fn to_repeat(&self, key_file: Option<&Path>) -> Result<String> {
        let mut table = toml::Table::try_from(self.recorded())?;
        table.retain(|key, _| !["seed", "time_zone"].contains(&key) || self.is_set(key));
        table.extend(key_file.map(|path| ("key_file".to_owned(), path.to_string_lossy().as_ref().into())));
        Ok(table.to_string())
    }

    /// The keys that decide a run's rows, to be kept with its results. No credential is among them.
    pub fn recorded(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Recorded<'a> {
            #[serde(flatten)]
            edge: &'a EdgeConfig,
            #[serde(flatten)]
            run: &'a RunConfig,
        }
        Recorded { edge: &self.edge, run: &self.run }
    }
}
