//! `adaparl simulate`.

mod class;

use std::path::PathBuf;
use std::process::ExitCode;

use adaparl_edge::{AppName, Edge};
use adaparl_schemas::{Event, Reading, Value};
use anyhow::Result;

use crate::config::Config;
use crate::event_file::EventFile;
use crate::exit::bad_input;
use crate::inputs::Inputs;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl simulate --set sim.users=1 --set sim.days=14 > flat.csv
  adaparl simulate --set app=classroom --set sim.users=2 --set sim.days=1 --out class")]
pub struct Args {
    /// For the classroom, a new or empty folder for its recordings and answers [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(Args { out }: Args, config: &Config) -> Result<ExitCode> {
    let edge = config.edge(config.key_or_seeded()?)?;
    match (config.edge.app, out) {
        (AppName::Thermostat, None) | (AppName::Custom, _) => print_homes(config, &edge)?,
        (AppName::Thermostat, Some(_)) => {
            return Err(bad_input("homes are printed: use `> FILE` in place of --out"));
        }
        (AppName::Classroom, out) => class::write(out.as_deref(), config, &edge)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the switches and the labels: the part of a simulated life that no action changes.
fn print_homes(config: &Config, edge: &Edge) -> Result<()> {
    let source = Inputs::simulated(config, edge.shape())?.source;
    let mut file = EventFile::new(std::io::stdout().lock())?;
    let mut events = Vec::new();
    for index in 0..source.users() {
        let mut feed = source.feed(index, edge.shape());
        while feed.next_step(&mut events)? {
            for event in events.drain(..) {
                if matches!(
                    event.body,
                    Event::Reading(Reading { value: Value::Switch(_), .. }) | Event::Label { .. }
                ) {
                    file.write(&event)?;
                }
            }
        }
    }
    Ok(file.0.flush()?)
}
