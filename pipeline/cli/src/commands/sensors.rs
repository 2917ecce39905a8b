//! `adaparl sensors`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use adaparl_edge::SecretKey;
use adaparl_edge::apps::thermostat::occupancy::{Diagnosis, likeliest};
use adaparl_files::SensorFacts;
use adaparl_schemas::Role;
use adaparl_sources::Source;
use anyhow::Result;
use jiff::Timestamp;

use crate::config::Config;
use crate::exit::bad_input;
use crate::inputs::{Inputs, ReadFlags};
use crate::spreadsheet::as_text;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl sensors history.csv
  adaparl sensors history.csv --at 2026-01-05T14:00Z")]
pub struct Args {
    /// The files of recorded homes
    #[arg(required = true)]
    input: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
    /// Stops at this time, which needs an offset [default: the recording's end]
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
}

pub fn run(args: Args, config: &Config) -> Result<ExitCode> {
    // Inference draws nothing at random, so any key serves.
    let edge = config.edge(SecretKey::from_seed(0))?;
    let Inputs { source, .. } = Inputs::open(&args.input, &args.read, config, edge.shape())?;
    let (Source::Recorded(recording), true) = (&source, config.edge.app.has_house()) else {
        return Err(bad_input("`sensors` is for the files of homes"));
    };
    let sensors = &recording.facts().sensors;

    let mut table = csv::Writer::from_writer(io::stdout().lock());
    table.write_record(["user", "sensor", "role", "why", "readings", "health"])?;
    let mut write = |user: &str, sensor: &SensorFacts, readings: u64, health: String| {
        table.serialize((as_text(user), as_text(&sensor.name), sensor.role, sensor.why(), readings, health))
    };
    let mut is_read = vec![false; sensors.len()];
    for index in 0..source.users() {
        let user = source.user(index);
        let inspection = source.inspect(index, &edge, args.at.map_or(i64::MAX, Timestamp::as_millisecond))?;
        let Some(diagnosis) = inspection.diagnosis else { continue };
        eprintln!("{user:?} at {}: {}", Timestamp::from_millisecond(inspection.time)?, explain(&diagnosis)?);
        diagnosis.blind_spots.iter().for_each(|spot| eprintln!("In {user:?}, {spot}."));
        for (name, readings) in inspection.readings {
            let Ok(place) = sensors.binary_search_by(|sensor| sensor.name.cmp(&name)) else { continue };
            let health = diagnosis.health.iter().find(|(switch, _)| *switch == name);
            write(
                &user,
                &sensors[place],
                readings,
                health.map(|(_, health)| health.to_string()).unwrap_or_default(),
            )?;
            is_read[place] = true;
        }
    }
    for (sensor, _) in sensors.iter().zip(is_read).filter(|(_, is_read)| !is_read) {
        let health = if sensor.role == Role::Ignore { "not read" } else { "no reading before the last step" };
        write("", sensor, 0, health.to_owned())?;
    }
    table.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn explain(diagnosis: &Diagnosis) -> Result<String> {
    let state = likeliest(diagnosis.probabilities);
    let mut sentences = vec![match diagnosis.is_unknown {
        true => "unknown, since the sensors have stopped.".to_owned(),
        false => {
            format!("{}, with probability {:.2}.", state.name(), diagnosis.probabilities[state as usize])
        }
    }];
    if let Some((name, time)) = &diagnosis.last_sign {
        sentences.push(format!("The last activity was {name:?} at {}.", Timestamp::from_millisecond(*time)?));
    }
    let believed = diagnosis.believed.iter();
    sentences.extend(
        believed
            .map(|(name, on)| format!("{name:?} is {}, and is believed.", if *on { "on" } else { "off" })),
    );
    Ok(sentences.join(" "))
}
