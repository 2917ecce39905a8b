//! `adaparl readings`.

use adaparl_fleet::Fleet;
use adaparl_schemas::{Event, Reading, Role, SmolStr};
use anyhow::Result;

use crate::config::Config;
use crate::event_file::{EventFile, time_flag};
use crate::exit::bad_input;

#[derive(clap::Args)]
#[command(after_help = "Example:
  adaparl readings --user flat-4 --since 2027-01-10 --until 2027-01-13 > flat-4.csv")]
pub struct Args {
    /// Only this user's; it may be repeated
    #[arg(long, value_name = "ID")]
    user: Vec<SmolStr>,
    /// From this date or time on
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this one, which is left out
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

pub fn run(args: &Args, config: &Config) -> Result<()> {
    let time = |flag, text: &Option<String>, default| {
        text.as_ref().map_or(Ok(default), |text| time_flag(flag, text, config))
    };
    let times = time("--since", &args.since, 0)?..time("--until", &args.until, i64::MAX)?;
    let (mut file, mut rows) = (EventFile::new(std::io::stdout().lock())?, 0);
    Fleet::connect(&config.fleet.kafka, &config.keyless_edge()?)?.events(&args.user, &times, |event| {
        // What the guard told the learner is about actions that another run will not take.
        if !matches!(event.body, Event::Reading(Reading { role: Some(Role::Control | Role::Manual), .. })) {
            rows += u64::from(file.write(&event)?);
        }
        anyhow::Ok(())
    })?;
    file.0.flush()?;
    if rows == 0 {
        Err(bad_input("Kafka has no reading of these users and times: it keeps kafka.retention_days"))
    } else {
        Ok(())
    }
}
