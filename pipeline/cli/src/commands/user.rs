//! `adaparl user`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adaparl_edge::{SecretKey, own_keys};
use adaparl_kafka::Fleet;
use adaparl_runtime::live::{LiveFolder, has_run_in};
use adaparl_runtime::users::{Deployment, Reached};
use adaparl_schemas::{MAX_NAME_BYTES, Settings};
use anyhow::Result;
use serde_json::{Value, json};

use super::archives::Archives;
use super::live;
use crate::config::{self, Config};
use crate::exit::bad_input;

const WAITING: &str = "It is in the log, and takes effect when `serve` reaches it.";

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  adaparl user show flat-4
  adaparl user show flat --out flat          in a live run, whether it is going or not
  adaparl user set flat-4 --policy schedule --set policy.wake=06:30 --set policy.bed=23:00
  adaparl user export flat-4 --out archive > flat-4.json
  adaparl user erase flat-4 --out archive")]
pub enum Command {
    /// Prints a person's last step and privacy settings
    #[command(after_help = "Example:
  adaparl user show flat-4")]
    Show(Who),
    /// Prints all that is stored about a person, as JSON
    #[command(after_help = "Example:
  adaparl user export flat-4 --out archive > flat-4.json")]
    Export(Who),
    /// Changes a person's settings to those of --policy, --set policy.KEY=VALUE and --set time_zone=NAME
    #[command(after_help = "Examples:
  adaparl user set flat-4 --policy schedule --set policy.wake=06:30 --set policy.bed=23:00
  adaparl user set flat-4 --set time_zone=Europe/Berlin")]
    Set {
        #[command(flatten)]
        who: Who,
        /// The person has had no reading yet
        #[arg(long)]
        new: bool,
    },
    /// Removes a person's state, and their rows in the archive
    #[command(after_help = "Example:
  adaparl user erase flat-4 --out s3://bucket/adaparl")]
    Erase(Who),
}

#[derive(clap::Args)]
pub struct Who {
    /// The user's id
    #[arg(value_parser = id)]
    id: String,
    /// A live run's folder, or an archive besides those that the fleet's archivers have written
    #[arg(long, visible_alias = "archive", value_name = "DIR")]
    out: Option<String>,
}

fn id(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_NAME_BYTES).contains(&text.len());
    fits.then(|| text.to_owned()).ok_or_else(|| format!("it must be 1 to {MAX_NAME_BYTES} bytes long"))
}

/// Nothing here draws a random number.
fn any_key() -> SecretKey {
    SecretKey::from_seed(0)
}

impl Command {
    pub fn run(self, flags: &config::Args) -> Result<ExitCode> {
        let (Self::Show(who) | Self::Export(who) | Self::Set { who, .. } | Self::Erase(who)) = &self;
        let (id, out, given) = (who.id.as_str(), who.out.as_deref(), flags.load()?);
        let (kafka, edge) = (&given.fleet.kafka, given.edge(any_key())?);
        if let Some(path) = live_folder(out, &given)? {
            let config = &flags.load_for_live_run(&path)?;
            let (name, archives) =
                (format!("the live run in {}", path.display()), &|| Archives::of_run(&path));
            let deployment = LiveFolder { path: path.clone(), config: config.edge.clone() };
            self.run_on(&Person { id, deployment, name, archives, config })?;
        } else {
            given.locate(kafka.check())?;
            let (name, archives) = (format!("the fleet {}", kafka.prefix), &|| Archives::find(out, &given));
            let deployment = Fleet::connect(kafka, &edge)?;
            self.run_on(&Person { id, deployment, name, archives, config: &given.deployed() })?;
            if let Self::Erase(_) = self {
                println!("Kafka keeps their past records until its retention and compaction remove them.");
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn run_on(&self, person: &Person<impl Deployment<Error: Error + Send + Sync + 'static>>) -> Result<()> {
        match self {
            Self::Show(_) => person.show(),
            Self::Export(_) => person.export(),
            Self::Set { new, .. } => person.set(*new),
            Self::Erase(_) => person.erase(),
        }
    }
}

/// The live run that is meant: that of `--out` or, where nothing names a fleet, the one in the default place.
fn live_folder(out: Option<&str>, config: &Config) -> Result<Option<PathBuf>> {
    let (out, names_a_fleet) =
        (out.map(Path::new), config.is_set("kafka.brokers") || config.is_set("kafka.prefix"));
    if let Some(out) = out.filter(|out| !out.exists() && !out.starts_with("s3://")) {
        return Err(bad_input(format!("--out {} does not exist", out.display())));
    }
    Ok(Some(live::run::folder(out)).filter(|folder| has_run_in(folder) && (out.is_some() || !names_a_fleet)))
}

struct Person<'a, D> {
    id: &'a str,
    deployment: D,
    /// The deployment, in a sentence.
    name: String,
    archives: &'a dyn Fn() -> Result<Archives>,
    config: &'a Config,
}

impl<D: Deployment<Error: Error + Send + Sync + 'static>> Person<'_, D> {
    fn unknown(&self, advice: &str) -> anyhow::Error {
        bad_input(format!("{} holds nothing about the user {:?}{advice}", self.name, self.id))
    }

    fn show(&self) -> Result<()> {
        let (Self { id, config, .. }, state) = (self, self.deployment.state(self.id)?);
        let waiting =
            self.deployment.is_erasing(id)?.then(|| format!("erasure: not yet carried out. {WAITING}"));
        if state.is_empty() {
            let remains = Vec::from_iter(waiting.into_iter().chain((self.archives)()?.remains_of(id)?));
            if remains.is_empty() {
                return Err(self.unknown(""));
            }
            println!("user: {id}\nstate: none\n{}", remains.join("\n"));
            return Ok(());
        }
        let decide = state.decide.unwrap_or_default();
        println!("user: {id}");
        waiting.iter().for_each(|line| println!("{line}"));
        match decide["last_step"].as_i64() {
            Some(step) => {
                let due =
                    jiff::Timestamp::from_millisecond(config.edge(any_key())?.shape().cadence(id).due(step))?;
                println!("last step: {step}, at {due:.0}");
            }
            None => println!("last step: none yet"),
        }
        let own = own_keys(
            &serde_json::from_value::<Option<Settings>>(decide["settings"].clone())?.unwrap_or_default(),
        )?;
        for (key, fleets) in config.edge.personal_keys() {
            let name = if key == "policy.name" { "policy" } else { key.trim_start_matches("policy.") };
            match (own.iter().find(|(own, _)| *own == key), fleets) {
                (Some((_, own)), _) => println!("{name}: {own} (the user's own)"),
                (None, Value::Null) => println!("{name}: the application's default"),
                (None, fleets) => println!("{name}: {fleets} (from the config)"),
            }
        }
        Ok(())
    }

    fn export(&self) -> Result<()> {
        let state = self.deployment.state(self.id)?;
        let decisions = (self.archives)()?.decisions_of(self.id)?;
        if state.is_empty() && decisions.is_empty() {
            return Err(self.unknown(""));
        }
        let all =
            json!({ "user": self.id, "infer": state.infer, "decide": state.decide, "decisions": decisions });
        Ok(serde_json::to_writer_pretty(std::io::stdout().lock(), &all).map(|()| println!())?)
    }

    fn set(&self, is_new: bool) -> Result<()> {
        let Self { id, config, .. } = self;
        let settings = config.edge.personal_settings(|key| config.given(key));
        if settings == Settings::default() {
            return Err(bad_input(
                "nothing to set: give --policy NAME, --set policy.KEY=VALUE or --set time_zone=NAME",
            ));
        }
        config.locate(config.edge(any_key())?.check(&settings))?;
        match self.deployment.set(id, settings, is_new)? {
            None => return Err(self.unknown(": for someone who has had no reading yet, add --new")),
            Some(Reached::Log) => println!("The change for {id} is waiting. {WAITING}"),
            Some(_) => println!("{id} has the new settings from the next step on."),
        }
        Ok(())
    }

    fn erase(&self) -> Result<()> {
        let (id, archives) = (self.id, (self.archives)()?);
        let reached = self.deployment.erase(id, || archives.may_hold(id))?.ok_or_else(|| self.unknown(""))?;
        match reached {
            Reached::Log => println!("The erasure of {id}'s state is waiting. {WAITING}"),
            _ => println!("The state of {id} is erased. It was in {}.", self.name),
        }
        println!("If {id} is under [homes], take it out, or its next reading starts it anew.");
        archives.erase(id, reached == Reached::Archive)
    }
}
