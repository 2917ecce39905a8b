//! `adaparl user`.

use adaparl_edge::{Edge, SecretKey, Stage, own_keys};
use adaparl_kafka::{Reached, User};
use adaparl_schemas::{MAX_NAME_BYTES, Settings};
use anyhow::Result;
use serde_json::{Value, json};

use super::archives::Archives;
use crate::config::Config;
use crate::exit::bad_input;

const WAITING: &str = "It is in the log, and takes effect when `serve` reaches it.";

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  adaparl user show flat-4
  adaparl user set flat-4 --policy shield --set policy.budget_bits=0.5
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
    Export(Whose),
    /// Changes a person's settings to those of --policy, --set policy.KEY=VALUE and --set time_zone=NAME
    #[command(after_help = "Examples:
  adaparl user set flat-4 --policy shield --set policy.budget_bits=0.5
  adaparl user set flat-4 --set time_zone=Europe/Berlin")]
    Set(Who),
    /// Removes a person's state, and their rows in the archive
    #[command(after_help = "Example:
  adaparl user erase flat-4 --out s3://bucket/adaparl")]
    Erase(Whose),
}

#[derive(clap::Args)]
pub struct Who {
    /// The user's id
    #[arg(value_parser = id)]
    id: String,
}

#[derive(clap::Args)]
pub struct Whose {
    #[command(flatten)]
    who: Who,
    /// An archive besides those that the fleet's archivers have written
    #[arg(long, visible_alias = "archive", value_name = "DIR")]
    out: Option<String>,
}

fn id(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_NAME_BYTES).contains(&text.len());
    fits.then(|| text.to_owned()).ok_or_else(|| format!("it must be 1 to {MAX_NAME_BYTES} bytes long"))
}

impl Command {
    pub fn run(self, config: &Config) -> Result<()> {
        // Nothing here draws a random number, so any key will do.
        let edge = config.edge(SecretKey::from_seed(0))?;
        let open = |out: Option<String>| Archives::find(out.as_deref(), config);
        match self {
            Self::Show(Who { id }) => show(&id, &edge, config),
            Self::Export(Whose { who, out }) => export(&who.id, open(out)?, &edge, config),
            Self::Set(Who { id }) => set(&id, &edge, config),
            Self::Erase(Whose { who, out }) => erase(&who.id, open(out)?, config),
        }
    }
}

fn unknown(id: &str, config: &Config) -> anyhow::Error {
    bad_input(format!("the fleet {} holds nothing about the user {id:?}", config.fleet.kafka.prefix))
}

fn states(id: &str, edge: &Edge, config: &Config) -> Result<[Option<Value>; 2]> {
    let user = User::locate(&config.fleet.kafka, id)?;
    Ok([user.state(Stage::Infer, edge)?, user.state(Stage::Decide, edge)?])
}

fn show(id: &str, edge: &Edge, config: &Config) -> Result<()> {
    let decide = match states(id, edge, config)? {
        [None, None] => return Err(unknown(id, config)),
        [_, decide] => decide.unwrap_or_default(),
    };
    println!("user: {id}");
    match decide["last_step"].as_i64() {
        Some(step) => {
            let due = jiff::Timestamp::from_millisecond(edge.shape().cadence(id).due(step))?;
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

fn export(id: &str, archives: Archives, edge: &Edge, config: &Config) -> Result<()> {
    let decisions = archives.decisions_of(id)?;
    let [infer, decide] = states(id, edge, config)?;
    if infer.is_none() && decide.is_none() && decisions.is_empty() {
        return Err(unknown(id, config));
    }
    let all = json!({ "user": id, "infer": infer, "decide": decide, "decisions": decisions });
    Ok(serde_json::to_writer_pretty(std::io::stdout().lock(), &all).map(|()| println!())?)
}

fn set(id: &str, edge: &Edge, config: &Config) -> Result<()> {
    let settings = config.edge.personal_settings(|key| config.given(key));
    if settings == Settings::default() {
        return Err(bad_input(
            "nothing to set: give --policy NAME, --set policy.KEY=VALUE or --set time_zone=NAME",
        ));
    }
    config.locate(edge.check(&settings))?;
    match User::locate(&config.fleet.kafka, id)?.set(settings)? {
        Reached::Log => println!("The change for {id} is waiting. {WAITING}"),
        _ => println!("{id} has the new settings from the next step on."),
    }
    Ok(())
}

fn erase(id: &str, archives: Archives, config: &Config) -> Result<()> {
    let reached = User::locate(&config.fleet.kafka, id)?.erase()?;
    match reached {
        Reached::Log => println!("The erasure of {id}'s state is waiting. {WAITING}"),
        _ => println!("The state of {id} is erased."),
    }
    archives.erase(id, reached == Reached::Archive)?;
    println!("Kafka keeps their past records until its retention and compaction remove them.");
    Ok(())
}
