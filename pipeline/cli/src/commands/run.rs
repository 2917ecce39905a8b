//! `adaparl run`.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adaparl_edge::Edge;
use adaparl_sources::Source;
use adaparl_windows::{Archive, FolderWriter};
use anyhow::{Context, Result};
use indicatif::{HumanCount, ProgressBar};
use rayon::prelude::*;

use super::{audit, live};
use crate::config::Config;
use crate::exit::bad_input;
use crate::inputs::{Inputs, ReadFlags};
use crate::{out_dir, progress};

/// Users are dealt into at most this many files, whatever the number of threads.
const PARTS: usize = 64;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl run                                  three simulated homes, 34 days
  adaparl run --policy none --set sim.users=100
  adaparl run replay-data/flat.csv --out results
  adaparl run --set app=classroom              fifteen simulated students
  adaparl run --set app=classroom anna.edf answers.csv")]
pub struct Args {
    /// Event CSV, JSON Lines, CASAS, Home Assistant or ecobee files. For the classroom, EEG (EDF or CSV)
    /// and a CSV of answers. With none, simulated users
    input: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
    /// A new or empty folder for the results [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Stops after writing the windows
    #[arg(long)]
    no_audit: bool,
}

pub fn run(args: Args, config: &Config) -> Result<ExitCode> {
    let out = args.out.as_deref();
    if let Some(ended) = args.input.is_empty().then(|| live::run_if_configured(out, config)).flatten() {
        return ended;
    }
    out_dir::check(out)?;
    let edge = config.edge(config.key_or_seeded()?)?;
    let inputs = Inputs::open(&args.input, &args.read, config, edge.shape())?;
    let folder = out_dir::create(out)?;

    // Until the last file is whole the folder has a hidden name, so that a killed run is not taken for a short one.
    let staging = tempfile::Builder::new().prefix(".unfinished-").tempdir_in(&folder)?;
    let windows = staging.path().join("windows");
    let steps = write_windows(&inputs.source, &edge, &windows)?;
    if steps == 0 {
        let minutes = edge.shape().step_length as f64 / 60_000.0;
        return Err(bad_input(format!(
            "no user's readings span a step of {minutes} minutes: give a longer recording"
        )));
    }
    Archive::record_run(&windows)?;
    fs::write(staging.path().join(Config::FILE), toml::to_string(&config.recorded())?)?;
    audit::record_provenance(staging.path(), &inputs, config)?;
    for name in [Config::FILE, audit::PROVENANCE_FILE, "windows"] {
        fs::rename(staging.path().join(name), folder.join(name))
            .with_context(|| format!("cannot write {name} in {}", folder.display()))?;
    }

    println!("{} decisions for {inputs}, under the policy {}", HumanCount(steps), config.edge.policy.name());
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
    (0..parts).into_par_iter().with_max_len(1).map(part).sum()
}

fn write_part(
    source: &Source,
    edge: &Edge,
    users: Range<usize>,
    mut writer: FolderWriter,
    bar: &ProgressBar,
) -> Result<u64> {
    let mut steps = 0;
    for user in users {
        source.run(user, edge, |_, released| {
            for step in released {
                writer.push_action(&step.action)?;
                writer.push_decision(&step.decision)?;
                steps += 1;
            }
            anyhow::Ok(())
        })?;
        bar.inc(1);
    }
    writer.finish()?;
    Ok(steps)
}
