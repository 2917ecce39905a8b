//! `adaparl try-import`.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use adaparl_fleet::json_readings;
use adaparl_schemas::{Event, Reading, Role, SensorEvent};
use adaparl_settings::Keys;
use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;
use jiff::Timestamp;
use serde_json::{Deserializer, Value};

use crate::config::Config;
use crate::event_file::cell;
use crate::exit::bad_input;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl try-import samples.jsonl --config fleet.toml
  adaparl try-import samples.jsonl --set kafka.import.each=readings --set kafka.import.fields.user=home")]
pub struct Args {
    /// Sample messages in JSON, one after the other
    file: PathBuf,
    /// The key of their records, for a field that is "@key"
    #[arg(long, value_name = "TEXT")]
    record_key: Option<String>,
}

fn describe(SensorEvent { user, time, body }: &SensorEvent) -> Result<String> {
    let what = match body {
        Event::Reading(Reading { sensor, role, value }) => {
            let role = role.unwrap_or(Role::Ignore);
            let unit =
                if matches!(role, Role::Temperature | Role::Outdoor | Role::Manual) { " °C" } else { "" };
            format!("{sensor:?} ({role}) is {}{unit}", cell(value).escape_debug())
        }
        Event::Label { state } => format!("the label is {}", state.as_deref().unwrap_or("unknown")),
        other => format!("{other:?}"),
    };
    Ok(format!("{user:?} at {}: {what}", Timestamp::from_millisecond(*time)?))
}

pub fn run(args: &Args, config: &Config) -> Result<()> {
    let readings = config.locate(json_readings(&Keys::of(config)))?;
    let text = File::open(&args.file)
        .and_then(|file| io::read_to_string(DecodeReaderBytes::new(file)))
        .map_err(|cause| bad_input(format!("{}: {cause}", args.file.display())))?;
    let (mut out, origin) =
        (io::stdout().lock(), (args.record_key.as_deref(), Timestamp::now().as_millisecond()));
    let (mut taken, mut refused, mut line, mut rest) = (0, 0, 1, text.trim_start_matches('\u{feff}'));
    while let Some(start) = rest.find(|c: char| !c.is_whitespace()) {
        line += rest[..start].matches('\n').count();
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let (outcome, length) = match values.next() {
            Some(Ok(json)) => (readings.read(&json, origin), values.byte_offset()),
            // The next message starts on the next line.
            _ => {
                let refusals = vec!["it is not JSON".to_owned()];
                (
                    adaparl_files::Outcome { refusals, ..Default::default() },
                    rest.find('\n').unwrap_or(rest.len()),
                )
            }
        };
        for event in &outcome.events {
            writeln!(out, "line {line}: {}", describe(event)?)?;
        }
        for reason in &outcome.refusals {
            writeln!(out, "line {line}: refused: {reason}")?;
        }
        if outcome.passed_over > 0 {
            writeln!(
                out,
                "line {line}: passed over, by `only`, as a gap or as an ignored sensor: {}",
                outcome.passed_over
            )?;
        }
        (taken, refused) = (taken + outcome.events.len(), refused + outcome.refusals.len());
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    writeln!(out, "Taken: {taken}. Refused: {refused}.")?;
    match (taken, refused) {
        (1.., 0) => Ok(()),
        (_, 0) => Err(bad_input(format!("{}: no message gives a reading", args.file.display()))),
        _ => Err(bad_input("`import` would make dead letters of what was refused")),
    }
}
