//! `adaparl archive`.

use std::process::ExitCode;

use adaparl_files::parse_time;
use adaparl_fleet::Fleet;
use adaparl_windows::{Archive, Error, Selection};
use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::archives::absolute;
use crate::config::Config;
use crate::exit::bad_input;

/// A deleted folder can be thousands of files.
const HOLES_SHOWN: usize = 50;

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  adaparl archive check archive
  adaparl archive compact s3://bucket/adaparl")]
pub enum Command {
    /// Reads every file, and exits 0 if all that should be there is, undamaged
    #[command(after_help = "Examples:
  adaparl archive check archive
  adaparl archive check s3://bucket/adaparl --from 2026-03-01")]
    Check {
        /// An archive (a folder or s3://bucket/prefix) or a run's folder
        path: String,
        /// Checks from this date or time on
        #[arg(long, value_name = "TIME")]
        from: Option<String>,
        /// Checks up to this date or time, which the archive must have reached
        #[arg(long, value_name = "TIME")]
        to: Option<String>,
    },
    /// Does now what a running archiver does by itself: merges small files, and finishes erasures and retention
    #[command(after_help = "Example:
  adaparl archive compact archive --set archive.keep_decisions_days=90")]
    Compact {
        /// An archive (a folder or s3://bucket/prefix) or a live run's folder
        path: String,
    },
    /// Removes people's rows from one archive, such as a backup, in one pass. For a fleet, use `user erase`
    #[command(after_help = "Example:
  adaparl archive erase s3://bucket/backup flat-4 flat-9")]
    Erase {
        /// An archive (a folder or s3://bucket/prefix) or a run's folder
        path: String,
        /// The users' ids
        #[arg(required = true, value_name = "ID")]
        users: Vec<String>,
    },
    /// Tells a fleet that an earlier archive of its own, or of a retired fleet, has been deleted
    #[command(after_help = "Example:
  adaparl archive forget s3://bucket/old-archive")]
    Forget {
        /// Its name, as `user erase` prints it
        path: String,
    },
}

impl Command {
    pub fn run(self, config: &Config) -> Result<ExitCode> {
        match self {
            Self::Check { path, from, to } => {
                let (from, to) = (instant("--from", from, config)?, instant("--to", to, config)?);
                check(&path, &Selection { from, to, users: Vec::new() })
            }
            Self::Compact { path } => {
                open(&path)?.compact(config.locate(config.fleet.archive.retention())?)?;
                println!("{path} is compacted.");
                Ok(ExitCode::SUCCESS)
            }
            Self::Forget { path } => {
                if Archive::open(&path).is_ok() {
                    return Err(bad_input(format!(
                        "{path} is still there, and may hold people's rows: delete it first"
                    )));
                }
                let fleet = Fleet::connect(&config.fleet.kafka, &config.keyless_edge()?)?;
                if !fleet.forget_archive(&absolute(&path)?)? {
                    return Err(bad_input(format!(
                        "{path} is no earlier archive of the fleet {}",
                        config.fleet.kafka.prefix
                    )));
                }
                println!("Erasures no longer look for {path}.");
                Ok(ExitCode::SUCCESS)
            }
            Self::Erase { path, users } => {
                let erased = open(&path)?.erase(&Vec::from_iter(users.iter().map(String::as_str)))?;
                println!("{} rows were removed from {path}.", HumanCount(erased.rows));
                eprintln!("Reports and scores are not changed. Delete any that name these users.");
                ensure!(erased.unverified.is_empty(), "rows may remain:\n{}", erased.unverified.join("\n"));
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

fn open(path: &str) -> Result<Archive> {
    Archive::open(path).map_err(|error| {
        if matches!(error, Error::WrongArchive(_)) { bad_input(error) } else { error.into() }
    })
}

fn instant(flag: &str, text: Option<String>, config: &Config) -> Result<Option<i64>> {
    let Some(text) = text else { return Ok(None) };
    let time = parse_time(&text, &config.time_zone()?, config.run.input.date_order);
    time.map(Some).map_err(|cause| bad_input(format!("{flag} {text}: {cause}")))
}

fn check(path: &str, selection: &Selection) -> Result<ExitCode> {
    let Some(checked) = open(path)?.check(selection)? else {
        println!("{path} is not whole: it has neither files nor manifests under windows/.");
        return Ok(ExitCode::FAILURE);
    };
    for hole in checked.holes.iter().take(HOLES_SHOWN) {
        println!("{hole}\n  To go on, {}.", hole.remedy);
    }
    if checked.holes.len() > HOLES_SHOWN {
        println!("There are {} more.", checked.holes.len() - HOLES_SHOWN);
    }
    if let Some(first) = checked.leftovers.first() {
        let count = checked.leftovers.len();
        println!(
            "Files left by a write that was cut off or is under way: {count}, such as {first}. The next writer removes them."
        );
    }
    if checked.unverified_files > 0 {
        let count = checked.unverified_files;
        println!(
            "Files that no manifest has a checksum for, and that were only decoded: {count}. `archive compact` adds one."
        );
    }
    let verdict = if checked.holes.is_empty() { "is whole" } else { "is not whole" };
    println!(
        "{path} {verdict}: {} rows were read from {} files.",
        HumanCount(checked.rows),
        HumanCount(checked.files as u64)
    );
    Ok(if checked.holes.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
