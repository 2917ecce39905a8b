//! The commands that run on Kafka.

mod archives;
mod send;
mod serve;
mod topics;
mod user;

use std::process::ExitCode;

use adaparl_edge::cloud::CloudConfig;
use adaparl_kafka::{ArchiveConfig, KafkaConfig};
use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::exit::bad_input;

/// Their top-level config keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FleetConfig {
    pub kafka: KafkaConfig,
    pub archive: ArchiveConfig,
    pub cloud: CloudConfig,
}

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
    /// One person's stored state and privacy settings
    #[command(subcommand)]
    User(user::Command),
}

impl Command {
    pub fn run(self, config: &Config) -> Result<ExitCode> {
        config.locate(config.fleet.kafka.check())?;
        let outcome = match self {
            Self::Topics(args) => topics::run(&args, config),
            Self::Serve(args) => serve::run(&args, config),
            Self::Send(args) => send::run(&args, config),
            Self::Cloud => serve::cloud(config),
            Self::User(command) => command.run(config),
        };
        outcome.map(|()| ExitCode::SUCCESS).map_err(classify)
    }
}

/// Gives exit status 2 to the failures on Kafka that the user can mend.
pub fn classify(error: anyhow::Error) -> anyhow::Error {
    let is_no_archive = matches!(error.downcast_ref(), Some(adaparl_windows::Error::WrongArchive(_)));
    if is_no_archive || error.downcast_ref().is_some_and(adaparl_kafka::Error::is_bad_input) {
        bad_input(error)
    } else {
        error
    }
}
