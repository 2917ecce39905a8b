//! `adaparl home`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adaparl_edge::zone_keys;
use adaparl_files::Table;
use adaparl_fleet::{Done, Fleet};
use adaparl_home::config::Entry;
use adaparl_home::service::{configured_token, hash_token};
use adaparl_home::{HomeConfig, Homes};
use adaparl_kafka::HomesTopic;
use adaparl_runtime::HomeRegistry;
use adaparl_runtime::live::{FolderRegistry, LiveFolder};
use adaparl_runtime::users::Reached;
use adaparl_schemas::{Enrolment, Event, SmolStr};
use anyhow::{Result, anyhow};

use super::target;
use super::user::{Reachable, WAITING, check_known};
use crate::config::{self, Config, Store, secret};
use crate::exit::bad_input;
use crate::spreadsheet::{as_text, from_text};

const NAME: &str = "name";
const TOKEN: &str = "token";

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  adaparl home add flat-4                        prints its token, once
  adaparl home add --from homes.csv > tokens.csv
  adaparl home remove flat-4
  adaparl home list")]
pub enum Command {
    /// Registers and enrols homes, or changes them. One with no token and no MQTT source gets a new token, which is printed once
    #[command(after_help = "Examples:
  adaparl home add flat-4 --set homes.flat-4.zigbee2mqtt=z2m/flat-4
  adaparl home add flat-4 --new-token
  adaparl home add --all --config homes.toml
  adaparl home add --from homes.csv > tokens.csv")]
    Add {
        #[command(flatten)]
        which: Which,
        /// Every home under [homes], with the token that its table points to
        #[arg(long)]
        all: bool,
        /// Gives each a new token, and so revokes any old one
        #[arg(long)]
        new_token: bool,
    },
    /// Takes homes out, ends their steps and revokes their tokens. Their state stays until `user erase`
    #[command(after_help = "Example:
  adaparl home remove flat-4 flat-5")]
    Remove(Which),
    /// Prints the registered homes, as CSV
    #[command(after_help = "Example:
  adaparl home list")]
    List {
        /// A live run's folder
        #[arg(long, value_name = "DIR")]
        out: Option<String>,
    },
    /// Prints what became of each home's latest record in kafka.import.settings_topic, as CSV
    #[command(after_help = "Examples:
  adaparl home outcomes --refused
  adaparl home outcomes flat-4")]
    Outcomes {
        /// Only these homes'
        names: Vec<String>,
        /// Only the records that were refused
        #[arg(long)]
        refused: bool,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The homes' names
    names: Vec<String>,
    /// A table with the column `name` and, to add homes, perhaps `token` and any keys of [homes.NAME]
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// A live run's folder
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
}

/// What is asked for one home. What is `None` stays as it is.
#[derive(Default)]
struct HomeRequest {
    config: Option<HomeConfig>,
    token: Option<String>,
}

type Entries = BTreeMap<String, Entry>;

impl Command {
    pub fn run(self, flags: &config::Args) -> Result<ExitCode> {
        let out = match &self {
            Self::Add { which: Which { out, .. }, .. }
            | Self::Remove(Which { out, .. })
            | Self::List { out } => out,
            Self::Outcomes { names, refused } => return outcomes(names, *refused, &flags.load_for_fleet()?),
        };
        let given = flags.load_unchecked()?;
        let store = target::store(out.as_deref(), &given)?;
        let (own, mut registry): (_, Box<dyn HomeRegistry>) = match &store {
            Store::Folder(folder) => {
                (flags.load_with_services(folder)?, Box::new(FolderRegistry::new(folder)))
            }
            Store::Fleet(kafka) => (given.clone(), Box::new(HomesTopic::connect(kafka)?)),
        };
        let settings = store.read()?;
        let config = store.for_command(&own, &settings)?;
        let submit = |changes: Vec<(SmolStr, Event)>| match &store {
            _ if changes.is_empty() => Ok(()),
            _ if is_vendors(&config) => {
                eprintln!(
                    "Their steps are as they were: kafka.import.settings_topic enrols this fleet's homes."
                );
                Ok(())
            }
            Store::Folder(path) => {
                confirm(&LiveFolder { path: path.clone(), settings: settings.clone() }, changes)
            }
            Store::Fleet(_) => {
                confirm(&Fleet::connect(&config.fleet.kafka, &config.keyless_edge()?)?, changes)
            }
        };
        let enrolled = || match &store {
            _ if is_vendors(&config) => Ok(Vec::new()),
            Store::Folder(path) => {
                enrolled_in(&LiveFolder { path: path.clone(), settings: settings.clone() })
            }
            Store::Fleet(_) => enrolled_in(&Fleet::connect(&config.fleet.kafka, &config.keyless_edge()?)?),
        };
        let mut entries = Entries::new();
        let mut take = |name: &str, json: Option<&[u8]>| match json {
            Some(json) => drop(entries.insert(name.to_owned(), Entry::read(json).unwrap_or_default())),
            None => drop(entries.remove(name)),
        };
        registry.changes(&mut take).map_err(|cause| anyhow!(cause))?;

        match self {
            Self::List { .. } | Self::Outcomes { .. } => list(&entries, &config)?,
            Self::Remove(which) => {
                let requests = which.requests(&given, false)?;
                // `user set --new` enrols a home without registering it.
                if requests.keys().any(|name| !entries.contains_key(name)) {
                    enrolled()?.into_iter().for_each(|name| _ = entries.entry(name).or_default());
                }
                remove(requests, &entries, &config, registry.as_mut(), submit)?
            }
            Self::Add { which, all, new_token } => {
                let names =
                    which.names.iter().chain(given.live.homes.keys().filter(|_| all)).cloned().collect();
                let enrolments = add(
                    Which { names, ..which }.requests(&given, true)?,
                    new_token,
                    entries,
                    &config,
                    registry.as_mut(),
                )?;
                submit(enrolments)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Which {
    fn requests(&self, given: &Config, with_keys: bool) -> Result<BTreeMap<String, HomeRequest>> {
        let mut requests =
            self.from.as_deref().map(|path| read_table(path, with_keys)).transpose()?.unwrap_or_default();
        for name in &self.names {
            requests.insert(
                name.clone(),
                HomeRequest { config: given.live.homes.get(name).cloned(), token: None },
            );
        }
        if requests.is_empty() { Err(bad_input("name a home, or give --from FILE")) } else { Ok(requests) }
    }
}

fn read_table(path: &Path, with_keys: bool) -> Result<BTreeMap<String, HomeRequest>> {
    let names = [NAME, "home", "user"];
    let mut table = Table::open(path, |column| names.iter().any(|name| name.eq_ignore_ascii_case(column)))?;
    let name_column =
        table.any_column(&names)?.ok_or_else(|| table.missing_column(NAME, "it holds each home's name"))?;
    let (token_column, header, mut requests) =
        (table.column(TOKEN)?, table.header().to_vec(), BTreeMap::new());
    while let Some(row) = table.next_row()? {
        let refuse = |cause: &dyn std::fmt::Display| bad_input(format!("{}: {cause:#}", row.place()));
        let is_key = |(column, _): &(usize, &String)| {
            with_keys && *column != name_column && Some(*column) != token_column
        };
        let keys =
            header.iter().enumerate().filter(is_key).map(|(column, key)| (key.as_str(), row.get(column)));
        let keys = Vec::from_iter(keys.filter(|(_, text)| !text.is_empty()));
        let config =
            (!keys.is_empty()).then(|| Config::home_of(&keys)).transpose().map_err(|cause| refuse(&cause))?;
        let token = Some(row.optional(token_column))
            .filter(|token| !token.is_empty())
            .map(|token| hash_token(TOKEN, token));
        let token = token.transpose().map_err(|cause| refuse(&cause))?.map(|hash| hash.to_string());
        if requests
            .insert(from_text(row.get(name_column)).to_owned(), HomeRequest { config, token })
            .is_some()
        {
            return Err(refuse(&"this home is named twice"));
        }
    }
    Ok(requests)
}

/// Registers all or none. Gives their enrolments, for the sensor log.
fn add(
    requests: BTreeMap<String, HomeRequest>,
    new_token: bool,
    mut entries: Entries,
    config: &Config,
    registry: &mut dyn HomeRegistry,
) -> Result<Vec<(SmolStr, Event)>> {
    let mut homes =
        Homes::new(&BTreeMap::new(), &config.live.mqtt, &config.keyless_edge()?).map_err(bad_input)?;
    entries.iter().for_each(|(name, entry)| drop(homes.register(name, Some(entry))));
    let (mut written, mut tokens, mut enrolments) = (Vec::new(), Vec::new(), Vec::new());
    for (name, request) in requests {
        let mut entry = entries.remove(&name).unwrap_or_default();
        let old_zone = entry.config.time_zone.clone();
        if let Some(own) = request.config {
            let pointed = configured_token(&own).map_err(|bad| bad_input(format!("homes.{name}.{bad}")))?;
            entry.token = pointed.map(|hash| hash.to_string()).or(entry.token);
            entry.config = HomeConfig { token_file: None, token_env: None, ..own };
        }
        if is_vendors(config) && entry.config.time_zone.is_some() && entry.config.time_zone != old_zone {
            return Err(bad_input(format!(
                "homes.{name}.time_zone: give it in the home's record in kafka.import.settings_topic"
            )));
        }
        entry.token = request.token.or(entry.token);
        if new_token
            || entry.token.is_none()
                && entry.config.zigbee2mqtt.is_none()
                && entry.config.statestream.is_none()
        {
            let token = secret::random();
            entry.token = Some(hash_token(TOKEN, &token)?.to_string());
            tokens.push([as_text(&name), token]);
        }
        homes.register(&name, Some(&entry)).map_err(bad_input)?;
        // Release 0.2.0 stored the old zone as the person's own. Naming it as the home's takes it from there.
        let zone = &entry.config.time_zone;
        let zones = [Some(&old_zone).filter(|old| old.is_some() && *old != zone), Some(zone)];
        for zone in zones.into_iter().flatten() {
            let keys = zone.as_ref().or(old_zone.as_ref()).map(|_| zone_keys(zone.as_deref()));
            enrolments.push((
                SmolStr::new(&name),
                Event::Enrolment(Box::new(Enrolment { enrolled: Some(true), keys })),
            ));
        }
        written.push((name.into(), Some(entry.to_json().to_string().into_bytes())));
    }
    // First, since a token that is in force and was never seen locks its home out.
    if !tokens.is_empty() {
        let mut table = csv::Writer::from_writer(io::stdout().lock());
        [[NAME, TOKEN].map(String::from)]
            .iter()
            .chain(&tokens)
            .try_for_each(|row| table.write_record(row))?;
        table.flush()?;
    }
    registry.write(&written).map_err(|cause| anyhow!(cause))?;
    eprintln!(
        "Homes registered: {}. New tokens, of which only hashes are kept: {}.",
        written.len(),
        tokens.len()
    );
    Ok(enrolments)
}

fn remove(
    requests: BTreeMap<String, HomeRequest>,
    entries: &Entries,
    config: &Config,
    registry: &mut dyn HomeRegistry,
    submit: impl Fn(Vec<(SmolStr, Event)>) -> Result<()>,
) -> Result<()> {
    let (known, unknown): (Vec<_>, Vec<_>) =
        requests.into_keys().partition(|name| entries.contains_key(name));
    registry
        .write(&Vec::from_iter(known.iter().map(|name| (name.into(), None))))
        .map_err(|cause| anyhow!(cause))?;
    let end = Event::Enrolment(Box::new(Enrolment { enrolled: Some(false), keys: None }));
    submit(known.iter().map(|name| (name.into(), end.clone())).collect())?;
    println!("Homes removed: {}. Their state and their rows stay until `adaparl user erase`.", known.len());
    match unknown.first() {
        Some(name) if config.live.homes.contains_key(name) => Err(bad_input(format!(
            "{name} is not registered, but under [homes]: take it out there, and send SIGHUP"
        ))),
        Some(name) => Err(bad_input(format!("{name} is not registered ({} such in all)", unknown.len()))),
        None => Ok(()),
    }
}

/// Whether a vendor's topic owns the homes' enrolments and settings. The registry then holds only their devices.
fn is_vendors(config: &Config) -> bool {
    config.fleet.kafka.import.settings_topic.is_some()
}

fn enrolled_in(deployment: &impl Reachable) -> Result<Vec<String>> {
    let enrolled = deployment.activity()?.into_iter().filter(|activity| activity.is_enrolled);
    Ok(enrolled.map(|activity| activity.user.into()).collect())
}

/// Submits enrolments or their ends, and fails if a stage has refused one.
fn confirm(deployment: &impl Reachable, changes: Vec<(SmolStr, Event)>) -> Result<()> {
    let is_enrolment = |event: &Event| matches!(event, Event::Enrolment(it) if it.enrolled == Some(true));
    let enrolled =
        Vec::from_iter(changes.iter().filter(|(_, event)| is_enrolment(event)).map(|(name, _)| name.clone()));
    match deployment.change(changes)? {
        Reached::Log => {
            eprintln!("The change of their steps is waiting. {WAITING}");
            Ok(())
        }
        _ => check_known(deployment, &enrolled),
    }
}

fn outcomes(names: &[String], only_refused: bool, config: &Config) -> Result<ExitCode> {
    let (all, mut table) =
        (adaparl_fleet::outcomes(&config.fleet.kafka)?, csv::Writer::from_writer(io::stdout().lock()));
    table.write_record([NAME, "outcome", "reason", "time", "partition", "offset"])?;
    for (name, found) in all.iter().filter(|(name, _)| names.is_empty() || names.contains(name)) {
        if !only_refused || found.outcome == Done::Refused {
            let reason = found.reason.as_ref().map(as_text);
            table.serialize((
                as_text(name),
                found.outcome,
                reason,
                found.time,
                found.partition,
                found.offset,
            ))?;
        }
    }
    table.flush()?;
    match names.iter().find(|name| !all.contains_key(*name)) {
        Some(name) => {
            Err(bad_input(format!("import has read no record of {name:?} in kafka.import.settings_topic")))
        }
        None => Ok(ExitCode::SUCCESS),
    }
}

fn list(entries: &Entries, config: &Config) -> Result<()> {
    let mut table = csv::Writer::from_writer(io::stdout().lock());
    table.write_record([NAME, "source", "has_token", "settings"])?;
    let configured =
        config.live.homes.iter().filter(|(name, _)| !entries.contains_key(*name)).map(|(name, own)| {
            let has_token = own.token_file.is_some() || own.token_env.is_some();
            (name, "config", Entry { config: own.clone(), token: has_token.then(String::new) })
        });
    for (name, source, entry) in
        entries.iter().map(|(name, entry)| (name, "registry", entry.clone())).chain(configured)
    {
        let settings = entry.to_json().get("config").map(ToString::to_string).unwrap_or_default();
        table.write_record([
            as_text(name),
            source.to_owned(),
            entry.token.is_some().to_string(),
            settings,
        ])?;
    }
    Ok(table.into_inner().map_err(|error| error.into_error())?.flush()?)
}
