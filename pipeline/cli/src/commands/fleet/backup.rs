//! `adaparl backup`, `adaparl restore` and `adaparl retire`.

use std::path::PathBuf;

use adaparl_fleet::{Backup, Fleet, ImportStart, OnLoss, Restored, Retired};
use anyhow::Result;
use indicatif::HumanCount;

use crate::commands::archives::retire_command;
use crate::config::{self, Config, Store};
use crate::exit::bad_input;

#[derive(clap::Args)]
#[command(after_help = "Example:
  adaparl backup --out s3://bucket/backups/2027-01-15")]
pub struct BackupArgs {
    /// A new or empty folder, or s3://bucket/prefix
    #[arg(long, value_name = "DIR")]
    out: String,
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  adaparl restore backup --set kafka.prefix=grown --set kafka.partitions=24")]
pub struct RestoreArgs {
    /// The backup: a folder, or s3://bucket/prefix
    #[arg(value_name = "DIR")]
    backup: String,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl retire adaparl --set kafka.prefix=grown
  adaparl retire adaparl --old-config old-cluster.toml")]
pub struct RetireArgs {
    /// The prefix of the fleet that this one was restored from. Its topics are deleted
    #[arg(value_name = "OLD_PREFIX")]
    old: String,
    /// A config whose [kafka] reaches the old fleet, if that is on another cluster
    #[arg(long, value_name = "FILE")]
    old_config: Option<PathBuf>,
    /// Goes on even if the old fleet has more than the backup did, or cannot be reached
    #[arg(long)]
    accept_loss: bool,
}

pub fn back_up(BackupArgs { out }: &BackupArgs, config: &Config) -> Result<()> {
    let users = Fleet::connect(&config.fleet.kafka, &config.keyless_edge()?)?.back_up(out)?;
    println!(
        "Backed up {} users to {out}. It is private, and no later erasure changes it.",
        HumanCount(users)
    );
    Ok(())
}

pub fn restore(RestoreArgs { backup }: &RestoreArgs, flags: &config::Args) -> Result<()> {
    let (backup, given) = (Backup::open(backup)?, flags.load_unchecked()?);
    // The old fleet's names would send a copy's actions to the real cloud.
    let is_a_name = |key: &str| ["kafka.actions_topic", "kafka.controls_topic"].contains(&key);
    let settings = backup.settings().for_a_copy(&given.given_settings().only(is_a_name), is_a_name);
    let mut config = Store::of_fleet(&given)?.for_command(&given, &settings)?;
    if let Some(days) = backup.retention_days().filter(|_| !config.is_set("kafka.retention_days")) {
        config.fleet.kafka.retention_days = days;
    }
    let kafka = &config.fleet.kafka;
    super::topics::check_partitions(&config, "Give a new kafka.prefix")?;
    let Restored { users, partitions, mut origin, erased_since, import_from, last_prefix } =
        backup.restore(kafka, settings, &config.keyless_edge()?)?;
    println!(
        "Restored {} users into the fleet {}, over {partitions} partitions.",
        HumanCount(users),
        kafka.prefix
    );
    match erased_since {
        Some(count) => println!("Users who were erased since the backup, and are left out: {count}."),
        None => println!(
            "The backup is of {}, which is out of reach. Erase again whoever was erased there after {:.0}.",
            origin.name(),
            backup.time()
        ),
    }
    if let Some(ImportStart { time, prefix }) = import_from {
        let backlog = match prefix.and(erased_since) {
            Some(_) => "or earlier where the old fleet's has stopped earlier",
            None => "and skips any backlog that the old fleet had then",
        };
        println!(
            "It does not say how far `import` had come. Without kafka.import.start, that starts at {time:.0}, {backlog}."
        );
    }
    origin.prefix = last_prefix.or(origin.prefix);
    println!("Give `serve` the old key and a new --out.");
    println!(
        "If this fleet takes the old one's place, stop that one and run: {}",
        retire_command(&origin, &config)
    );
    Ok(())
}

pub fn retire(args: &RetireArgs, config: &Config) -> Result<()> {
    let read = |path: &PathBuf| {
        let bytes = std::fs::read(path).map_err(|cause| bad_input(format!("{}: {cause}", path.display())))?;
        Config::of_file(&bytes, path.display())
    };
    let elsewhere = args.old_config.as_ref().map(read).transpose()?;
    let old = elsewhere.as_ref().unwrap_or(config).fleet.kafka.of_prefix(&args.old);
    old.check().map_err(|bad| bad_input(format!("the old fleet's {bad}")))?;
    let on_loss = if args.accept_loss { OnLoss::Accept } else { OnLoss::Refuse };
    let Retired { erasures, archives, losses, copies } =
        Fleet::connect(&config.fleet.kafka, &config.keyless_edge()?)?.retire(&old, on_loss)?;
    losses.iter().for_each(|loss| println!("Accepted: {loss}."));
    println!(
        "The fleet {} is retired. Its erasures since the restore, now asked for here: {erasures}.",
        args.old
    );
    archives.iter().for_each(|place| println!("`user erase` now reaches the archive {place} too."));
    for copy in copies {
        println!(
            "The fleet {copy} has a copy of the same users, which `user erase` does not reach. Unless you need it, run: \
             adaparl retire {copy} --accept-loss --set kafka.prefix={}",
            config.fleet.kafka.prefix
        );
    }
    Ok(())
}
