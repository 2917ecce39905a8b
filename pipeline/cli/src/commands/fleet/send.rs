//! `adaparl send`.

use std::path::PathBuf;

use adaparl_edge::DAY;
use adaparl_fleet::ReplayTarget;
use adaparl_kafka::{Ticks, Topic};
use adaparl_runtime::send::{Sender, Sent};
use adaparl_sources::Source;
use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};

use crate::config::Config;
use crate::exit::bad_input;
use crate::inputs::{Inputs, ReadFlags};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl send --set sim.users=100             simulated homes, as fast as Kafka takes them
  adaparl send flat.csv --speed 3600           an hour of the recording each second
  adaparl send --through-cloud                 the homes obey `adaparl cloud`")]
pub struct Args {
    /// Files, as for `run`; with none, simulated users
    input: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
    /// How many times faster than life [default: as fast as possible]
    #[arg(long, value_name = "TIMES", value_parser = speed)]
    speed: Option<f64>,
    /// Simulated users wait for the cloud's control at each step
    #[arg(long, conflicts_with = "input")]
    through_cloud: bool,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|speed| *speed >= 0.001).ok_or("it must be a number, at least 0.001")
}

pub fn run(args: &Args, config: &Config) -> Result<()> {
    let (kafka, edge) = (&config.fleet.kafka, config.edge(config.key_or_seeded()?)?);
    let inputs = Inputs::open(&args.input, &args.read, config, edge.shape())?;
    let source = &inputs.source;
    // A home's files carry on from each other. Nothing lies between lectures, or before a simulation.
    let gap_days =
        if matches!(source, Source::Recorded(_)) { config.run.input.max_gap_days.get() } else { 0 };
    let is_closed_loop = matches!(source, Source::Simulated(_));
    let sender = Sender { speed: args.speed, is_closed_loop, max_gap: i64::from(gap_days) * DAY };
    let mut fleet = ReplayTarget::connect(kafka, &edge, args.through_cloud)?;

    let spinner = ProgressBar::new_spinner();
    let show = |sent: Sent| {
        if sent.steps.is_multiple_of(100) {
            spinner.set_message(format!("{} steps", HumanCount(sent.steps)));
        }
    };
    let feeds = (0..source.users()).map(|index| (source.user(index), source.feed(index, edge.shape())));
    let sent = sender.send(feeds, &edge, &mut fleet, show).and_then(|sent| fleet.flush().map(|()| sent));
    spinner.finish_and_clear();

    let Sent { events, steps, past, erased } = sent?;
    if steps + past + erased == 0 {
        return Err(bad_input("no user's readings span a step: give a longer recording"));
    }
    if past > 0 {
        let advice = "To decide them anew, use another kafka.prefix";
        println!("Skipped {} steps, since the fleet is already past them. {advice}", HumanCount(past));
    }
    if erased > 0 {
        println!("Skipped {} steps from before their user was erased", HumanCount(erased));
    }
    if steps == 0 {
        println!("No step was sent, and nothing will be decided");
        return Ok(());
    }
    let [events, steps] = [events, steps].map(HumanCount);
    println!("Sent {steps} steps ({events} records) of {inputs} to {}", kafka.topic(Topic::SensorEvents));
    if kafka.ticks == Ticks::Live {
        eprintln!(
            "Workers will go on deciding for these users by the wall clock, unless the fleet has kafka.ticks = \"log\"."
        );
    }
    Ok(())
}
