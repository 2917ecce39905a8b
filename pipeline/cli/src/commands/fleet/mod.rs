//! The commands that run on Kafka.

mod backup;
mod dead_letters;
mod readings;
mod send;
mod serve;
mod topics;

use std::process::ExitCode;

use anyhow::Result;

use crate::config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Creates the Kafka topics or checks those that exist, and prints their ACLs
    Topics(topics::Args),
    /// Runs stages on Kafka, exactly once; more processes share the work
    Serve(serve::Args),
    /// Replays files, or simulated users, into the sensor topic
    Send(send::Args),
    /// The reference cloud: reads only the actions, and answers within cloud.min and cloud.max
    #[command(after_help = "Example:
  adaparl cloud --brokers localhost:9092 --set cloud.min=62 --set cloud.max=78")]
    Cloud,
    /// Lists the records that a stage has refused, or sends them again
    #[command(subcommand)]
    DeadLetters(dead_letters::Command),
    /// Prints the readings that Kafka still has, as an event file
    Readings(readings::Args),
    /// Writes every user's state and every registered home to a folder or S3, while the fleet runs
    Backup(backup::BackupArgs),
    /// Makes a new fleet from a backup, with any number of partitions
    Restore(backup::RestoreArgs),
    /// Ends the stopped fleet that this one was restored from: takes over its archives and erasures, and deletes its topics
    Retire(backup::RetireArgs),
}

impl Command {
    pub fn run(self, flags: &config::Args) -> Result<ExitCode> {
        let fleets = || flags.load_for_fleet();
        let outcome = match self {
            Self::Topics(args) => topics::run(&args, flags),
            Self::Serve(args) => serve::run(&args, flags),
            Self::Send(args) => send::run(&args, &fleets()?),
            // The record is private.
            Self::Cloud => serve::cloud(&flags.load()?),
            Self::DeadLetters(command) => command.run(&fleets()?),
            Self::Readings(args) => readings::run(&args, &fleets()?),
            Self::Backup(args) => backup::back_up(&args, &fleets()?),
            Self::Retire(args) => backup::retire(&args, &fleets()?),
            Self::Restore(args) => backup::restore(&args, flags),
        };
        outcome.map(|()| ExitCode::SUCCESS)
    }
}
