//! `adaparl simulate`.

use std::process::ExitCode;

use adaparl_schemas::{Event, Reading, SensorEvent, Value};
use anyhow::Result;
use jiff::Timestamp;

use crate::config::Config;
use crate::inputs::Inputs;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  adaparl simulate --set sim.users=1 --set sim.days=14 > flat.csv")]
pub struct Args {}

/// Prints the switches and the labels: the part of a simulated life that no action changes.
pub fn run(Args {}: Args, config: &Config) -> Result<ExitCode> {
    let edge = config.edge(config.key_or_seeded()?)?;
    let source = Inputs::simulated(config, edge.shape())?.source;
    let mut file = csv::Writer::from_writer(std::io::stdout().lock());
    file.write_record(["time", "user", "sensor", "value", "label"])?;
    let mut events = Vec::new();
    for index in 0..source.users() {
        let mut feed = source.feed(index, edge.shape());
        while feed.next_step(&mut events)? {
            for SensorEvent { user, time, body } in events.drain(..) {
                let [sensor, value, label] = match &body {
                    Event::Reading(Reading { sensor, value: Value::Switch(on), .. }) => {
                        [sensor.as_str(), if *on { "on" } else { "off" }, ""]
                    }
                    Event::Label { state } => ["", "", state.as_deref().unwrap_or("unknown")],
                    _ => continue,
                };
                file.write_record([
                    &Timestamp::from_millisecond(time)?.to_string(),
                    user.as_str(),
                    sensor,
                    value,
                    label,
                ])?;
            }
        }
    }
    file.flush()?;
    Ok(ExitCode::SUCCESS)
}
