//! The commands that run on Kafka.

mod send;
mod serve;
mod topics;

use std::process::ExitCode;

use anyhow::Result;

use crate::config::Config;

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
}

impl Command {
    pub fn run(self, config: &Config) -> Result<ExitCode> {
        config.locate(config.fleet.kafka.check())?;
        let outcome = match self {
            Self::Topics(args) => topics::run(&args, config),
            Self::Serve(args) => serve::run(&args, &config.deployed()),
            Self::Send(args) => send::run(&args, &config.deployed()),
            Self::Cloud => serve::cloud(config),
        };
        outcome.map(|()| ExitCode::SUCCESS)
    }
}
