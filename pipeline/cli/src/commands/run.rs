//! `adaparl run`.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adaparl_compare::use_papers_settings;
use adaparl_edge::Edge;
use adaparl_edge::apps::thermostat::occupancy::BlindSpot;
use adaparl_runtime::live::has_run_in;
use adaparl_sources::Source;
use adaparl_windows::{Archive, FolderWriter};
use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};
use rayon::prelude::*;

use super::{audit, live};
use crate::config::{self, Config, secret};
use crate::exit::bad_input;
use crate::inputs::{Inputs, ReadFlags};
use crate::out_dir::{self, Staging};
use crate::progress;

/// Users are dealt into at most this many files, whatever the number of threads.
const PARTS: usize = 64;
const KEY_FILE: &str = "key";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl run                                  three simulated homes, 34 days
  adaparl run --policy none --set sim.users=100
  adaparl run --paper                          under the paper's settings
  adaparl run replay-data/flat.csv --out results
  adaparl run --set app=classroom              fifteen simulated students
  adaparl run --set app=classroom anna.edf answers.csv")]
pub struct Args {
    /// Event CSV, JSON Lines, CASAS, Home Assistant or ecobee files. For the classroom, EEG (EDF or CSV)
    /// and a CSV of answers. With none, simulated users
    input: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
    /// A new or empty folder for the results [default: a new one under runs/, or runs/live for a live run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Stops after writing the windows
    #[arg(long)]
    no_audit: bool,
    /// Sets the house, the comfort and the learner of the paper's experiments
    #[arg(long)]
    paper: bool,
}

pub fn run(args: Args, flags: &config::Args) -> Result<ExitCode> {
    let out = args.out.as_deref();
    if args.input.is_empty() && (flags.load_unchecked()?.live.names_a_source() || out.is_some_and(has_run_in))
    {
        if args.paper {
            return Err(bad_input(
                "--paper is for simulations and replays, and this config names live homes",
            ));
        }
        return live::run::run(out, flags);
    }
    let mut config = flags.load()?;
    if args.paper {
        let changed = use_papers_settings(&mut config.edge, &mut config.run.sim);
        config.locate(changed)?;
    }
    let is_default_policy = config.edge.policy.name.is_none();
    config.edge.policy.name.get_or_insert_default();
    let config = &config;
    out_dir::check(out)?;
    // Whoever can guess the key of a real recording's replay can undo its noise.
    let is_unkeyed = !args.input.is_empty() && !config.is_set("seed") && config.key()?.is_none();
    let own_key = is_unkeyed.then(secret::random);
    let edge =
        config.edge(own_key.as_ref().map_or_else(|| config.key_or_seeded(), |hex| Ok(hex.parse()?))?)?;
    let inputs = Inputs::open(&args.input, &args.read, config, edge.shape())?;
    let folder = out_dir::create(out)?;

    let staging = Staging::new(&folder)?;
    let windows = staging.path().join("windows");
    let steps = write_windows(&inputs.source, &edge, &windows)?;
    if steps == 0 {
        let minutes = edge.shape().step_length as f64 / 60_000.0;
        return Err(bad_input(format!(
            "no user's readings span a step of {minutes} minutes: give a longer recording"
        )));
    }
    Archive::record_run(&windows)?;
    let key_file = own_key.as_ref().map(|_| std::path::absolute(folder.join(KEY_FILE))).transpose()?;
    own_key.map_or(Ok(()), |hex| fs::write(staging.path().join(KEY_FILE), hex + "\n"))?;
    fs::write(staging.path().join(Config::FILE), config.to_repeat(key_file.as_deref())?)?;
    audit::record_provenance(staging.path(), &inputs, config)?;
    staging.publish(&folder, "windows")?;

    println!("{} decisions for {inputs}, under the policy {}", HumanCount(steps), config.edge.policy.name());
    if is_default_policy {
        let advised = config.edge.app.advised_policy();
        match advised.check(config.edge.app.as_str(), config.edge.policy.programme.is_some()) {
            Ok(()) => println!(
                "That is the paper's policy. A deployment would use {advised}: try --policy {advised}"
            ),
            Err(_) => println!(
                "That is the paper's policy. A deployment must name its own: `adaparl compare` helps to choose"
            ),
        }
    }
    if let Some(path) = key_file {
        println!("Its random key is in {}. Keep it private: it undoes the noise", path.display());
    }
    if args.no_audit {
        println!("Windows: {}", folder.join("windows").display());
        return Ok(ExitCode::SUCCESS);
    }
    audit::after_run(&folder, &inputs, config)
}

/// Runs every user, and gives the number of steps.
fn write_windows(source: &Source, edge: &Edge, windows: &Path) -> Result<u64> {
    let users = source.users();
    let (parts, bar) = (users.min(PARTS), progress::bar("Deciding for users", users));
    let part = |index: usize| {
        let writer = FolderWriter::create(windows, &format!("part-{index:02}"))?;
        write_part(source, edge, index * users / parts..(index + 1) * users / parts, writer, &bar)
    };
    let parts: Vec<Part> = (0..parts).into_par_iter().with_max_len(1).map(part).collect::<Result<_>>()?;
    drop(bar);
    let mut blind_spots = Vec::from_iter(parts.iter().flat_map(|part| &part.blind_spots));
    blind_spots.sort();
    for homes in blind_spots.chunk_by(|one, other| one.0 == other.0) {
        let others = if homes.len() > 1 { format!(" and {} more", homes.len() - 1) } else { String::new() };
        eprintln!("In {:?}{others}, {}.", source.user(homes[0].1), homes[0].0);
    }
    Ok(parts.iter().map(|part| part.steps).sum())
}

/// What some users came to.
#[derive(Default)]
struct Part {
    steps: u64,
    /// Each with its user's number.
    blind_spots: Vec<(BlindSpot, usize)>,
}

fn write_part(
    source: &Source,
    edge: &Edge,
    users: Range<usize>,
    mut writer: FolderWriter,
    bar: &ProgressBar,
) -> Result<Part> {
    let mut part = Part::default();
    for user in users {
        let blind_spots = source.run_and_diagnose(user, edge, |_, released| {
            for step in released {
                writer.push_action(&step.action)?;
                writer.push_decision(&step.decision)?;
                part.steps += 1;
            }
            anyhow::Ok(())
        })?;
        part.blind_spots.extend(blind_spots.into_iter().map(|spot| (spot, user)));
        bar.inc(1);
    }
    writer.finish()?;
    Ok(part)
}
