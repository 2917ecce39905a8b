//! `adaparl user`.

mod change;
mod explain;
mod set;
mod show;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use adaparl_fleet::{Fleet, FleetRecord};
use adaparl_runtime::live::LiveFolder;
use adaparl_runtime::users::Deployment;
use adaparl_schemas::{MAX_NAME_BYTES, SmolStr};
use adaparl_settings::{Document, Group, Scope};
use anyhow::Result;

pub use self::set::check_known;
use super::archives::Archives;
use super::target::live_folder;
use crate::config::{self, Config, Store};
use crate::exit::bad_input;

pub const WAITING: &str = "It is in the log and takes effect when `serve` reaches it.";

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  adaparl user show flat-4
  adaparl user show flat --out flat          in a live run, whether it is going or not
  adaparl user set flat-4 --policy schedule --set policy.wake=06:30 --set policy.bed=23:00
  adaparl user explain flat-4 --at 2027-01-15T07:30
  adaparl user list --silent-days 90 > silent.csv
  adaparl user erase --from silent.csv")]
pub enum Command {
    /// Prints every user, with their last step and their last reading, as CSV
    #[command(after_help = "Example:
  adaparl user list --silent-days 90")]
    List {
        /// Only those whose sensors have been silent for this long, as of the latest step
        #[arg(long, value_name = "DAYS")]
        silent_days: Option<f64>,
        #[command(flatten)]
        place: Place,
    },
    /// Prints a person's last step and privacy settings
    #[command(after_help = "Example:
  adaparl user show flat-4")]
    Show(Who),
    /// Prints all that is stored about a person, as JSON
    #[command(after_help = "Example:
  adaparl user export flat-4 --out archive > flat-4.json")]
    Export(Who),
    /// Says why a step's state and action were what they were, and what the guard did
    #[command(after_help = "Example:
  adaparl user explain flat-4 --at 2027-01-15T07:30")]
    Explain {
        #[command(flatten)]
        who: Who,
        /// Any time within the step. With no offset it is in time_zone
        #[arg(long, value_name = "TIME")]
        at: String,
    },
    /// Changes people's settings to those of --policy, --set policy.KEY=VALUE and --set time_zone=NAME
    #[command(after_help = "Examples:
  adaparl user set flat-4 --policy schedule --set policy.wake=06:30 --set policy.bed=23:00
  adaparl user set --from north.csv --set time_zone=Europe/Oslo
  adaparl user set --new --from homes.csv      with columns such as time_zone and policy.wake
  adaparl user set flat-4 --clear policy.name")]
    Set {
        #[command(flatten)]
        whom: Whom,
        /// Enrols them: they get steps from now on, with or without readings
        #[arg(long)]
        new: bool,
        /// Gives a key, a table of keys or `all` back to the config; it may be repeated
        #[arg(long, value_name = "KEY")]
        clear: Vec<String>,
    },
    /// Removes people's state, and their rows in the archive
    #[command(after_help = "Example:
  adaparl user erase flat-4 --out s3://bucket/adaparl")]
    Erase(Whom),
}

#[derive(clap::Args)]
pub struct Place {
    /// A live run's folder, or an archive besides those that the fleet's archivers have written
    #[arg(long, visible_alias = "archive", value_name = "DIR")]
    out: Option<String>,
}

#[derive(clap::Args)]
pub struct Who {
    /// The user's id
    #[arg(value_parser = id)]
    id: SmolStr,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct Whom {
    /// The users' ids
    #[arg(value_parser = id, required_unless_present = "from")]
    ids: Vec<SmolStr>,
    /// A table with the column `user`, as `user list` prints. `set` also takes a column for each key
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
}

fn id(text: &str) -> Result<SmolStr, String> {
    let fits = (1..=MAX_NAME_BYTES).contains(&text.len());
    fits.then(|| text.into()).ok_or_else(|| format!("an id must be 1 to {MAX_NAME_BYTES} bytes long"))
}

impl Whom {
    fn ids(&self) -> Result<Vec<SmolStr>> {
        let mut ids = self.ids.clone();
        ids.extend(self.from.as_deref().map(table::ids).transpose()?.into_iter().flatten());
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }
}

/// A fleet or a live run, as its people's commands see it.
struct People<'a, D> {
    deployment: &'a D,
    /// The deployment, in a sentence.
    name: String,
    archives: &'a dyn Fn() -> Result<Archives>,
    /// With all that was given.
    config: &'a Config,
    /// What users with no settings of their own are under, and where that is from.
    defaults: (&'a Config, &'static str),
    /// Kafka keeps readings and controls, and a live run does not.
    fleet: Option<&'a Fleet>,
}

pub trait Reachable: Deployment<Error: std::error::Error + Send + Sync + 'static> {}
impl Reachable for Fleet {}
impl Reachable for LiveFolder {}

impl<D> People<'_, D> {
    fn unknown(&self, id: &str, advice: &str) -> anyhow::Error {
        bad_input(format!("{} holds nothing about the user {id:?}{advice}", self.name))
    }
}

impl Command {
    pub fn run(self, flags: &config::Args) -> Result<ExitCode> {
        let (Self::List { place, .. }
        | Self::Show(Who { place, .. })
        | Self::Export(Who { place, .. })
        | Self::Explain { who: Who { place, .. }, .. }
        | Self::Set { whom: Whom { place, .. }, .. }
        | Self::Erase(Whom { place, .. })) = &self;
        let out = place.out.as_deref();
        let given = flags.load_unchecked()?;
        // The keys of `set` are one person's, and need not suit the whole fleet.
        let is_set = matches!(self, Self::Set { .. });
        let general = given.only(|key| !is_set || Scope::of(key) != Scope::Personal)?;
        let configs = |store: &Store, settings: &Document| {
            let config = store.for_command(&general, settings)?;
            let own = if settings.is_open(Group::Stages) {
                config.clone()
            } else {
                general.only(|_| false)?.under(&store.pinned(settings)?)?
            };
            anyhow::Ok((config, own))
        };
        if let Some(path) = live_folder(out, &given)? {
            let store = Store::Folder(path.clone());
            let settings = store.read()?;
            let ((config, own), archives) = (&configs(&store, &settings)?, &|| Archives::of_run(&path));
            let deployment = &LiveFolder { path: path.clone(), settings };
            let defaults = (own, "from the config");
            self.run_on(
                &People { deployment, name: store.name(), archives, config, defaults, fleet: None },
                &given,
            )?;
        } else {
            let store = Store::of_fleet(&given)?;
            let (record, settings) = &FleetRecord::read_with_settings(&given.fleet.kafka)?;
            let (config, own) = &configs(&store, settings)?;
            let defaults =
                (own, if settings.is_open(Group::Stages) { "from the config" } else { "the fleet's" });
            let archives = &|| Archives::find(out, config, record);
            let fleet = &Fleet::connect(&own.fleet.kafka, &own.edge(config.key_or_seeded()?)?)?;
            self.run_on(
                &People {
                    deployment: fleet,
                    name: store.name(),
                    archives,
                    config,
                    defaults,
                    fleet: Some(fleet),
                },
                &given,
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn run_on(&self, people: &People<impl Reachable>, given: &Config) -> Result<()> {
        match self {
            Self::List { silent_days, .. } => people.list(*silent_days),
            Self::Show(who) => people.show(&who.id),
            Self::Export(who) => people.export(&who.id),
            Self::Explain { who, at } => people.explain(&who.id, at),
            Self::Set { whom, new, clear } => people.set(whom, given, *new, clear),
            Self::Erase(whom) => people.erase(whom.ids()?),
        }
    }
}
