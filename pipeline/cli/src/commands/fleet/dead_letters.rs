//! `adaparl dead-letters`.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use adaparl_fleet::{Letter, Letters, json_readings};
use adaparl_settings::Keys;
use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;
use serde_json::Value;

use crate::config::Config;
use crate::exit::bad_input;

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  adaparl dead-letters list
  adaparl dead-letters replay --set sensors.pir_7=living")]
pub enum Command {
    /// Prints each refused record that has not been replayed, with the reason
    #[command(after_help = "Example:
  adaparl dead-letters list --json > letters.jsonl")]
    List {
        /// As JSON Lines, with the records themselves, which are private
        #[arg(long)]
        json: bool,
    },
    /// Reads them again under this config, and sends those that are now good. Each counts in the step that it arrives in
    #[command(after_help = "Examples:
  adaparl dead-letters replay
  adaparl dead-letters replay letters.jsonl    only these, as you have mended them")]
    Replay {
        /// Some lines of `list --json`
        file: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, config: &Config) -> Result<()> {
        let (letters, mut out) = (Letters::read(&config.fleet.kafka)?, io::stdout().lock());
        let file = match self {
            Self::List { json } => {
                for letter @ Letter { id, time, reason, key, .. } in letters.iter() {
                    match json {
                        true => writeln!(out, "{}", serde_json::to_string(letter)?)?,
                        false => writeln!(
                            out,
                            "{time:.0}  {id}  {:?}  {}",
                            key.as_deref().unwrap_or_default(),
                            reason.replace(char::is_control, " ")
                        )?,
                    }
                }
                eprintln!("Dead letters that have not been replayed: {}", letters.iter().count());
                return Ok(());
            }
            Self::Replay { file } => file,
        };
        let mended = file.as_deref().map(|path| read_mended(path, &letters)).transpose()?;
        let record_of = |letter: &Letter| {
            mended.as_ref().map_or(Some(&letter.record), |mended| mended.get(&letter.id)).cloned()
        };
        let outcome = letters.replay(&config.locate(json_readings(&Keys::of(config)))?, record_of)?;
        writeln!(out, "Records sent again: {}", outcome.sent)?;
        outcome
            .refused
            .iter()
            .try_for_each(|(id, reason)| writeln!(out, "{id} stays a dead letter: {reason}"))?;
        match outcome.refused.len() {
            0 => Ok(()),
            count => Err(bad_input(format!(
                "{count} cannot be read yet: mend the config, or the lines of `list --json`"
            ))),
        }
    }
}

fn read_mended(path: &Path, letters: &Letters) -> Result<HashMap<String, Value>> {
    let refuse = |cause: &dyn std::fmt::Display| bad_input(format!("{}: {cause}", path.display()));
    let text = File::open(path)
        .and_then(|file| io::read_to_string(DecodeReaderBytes::new(file)))
        .map_err(|cause| refuse(&cause))?;
    let lines = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
    let mended = lines
        .map(|line| line.map(|Letter { id, record, .. }| (id, record)))
        .collect::<Result<HashMap<_, _>, _>>();
    let (mended, waiting) = (
        mended.map_err(|cause| refuse(&cause))?,
        HashSet::<_>::from_iter(letters.iter().map(|letter| &letter.id)),
    );
    match mended.keys().find(|id| !waiting.contains(id)) {
        Some(id) => Err(refuse(&format!("{id} is no dead letter, or has been replayed"))),
        None => Ok(mended),
    }
}
