//! The commands that run on Kafka.

mod topics;

use std::process::ExitCode;

use adaparl_kafka::{CloudConfig, KafkaConfig};
use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::exit::bad_input;

/// Their top-level config keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FleetConfig {
    pub kafka: KafkaConfig,
    pub cloud: CloudConfig,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Creates the Kafka topics or checks those that exist, and prints their ACLs
    Topics(topics::Args),
}

impl Command {
    pub fn run(self, config: &Config) -> Result<ExitCode> {
        config.locate(config.fleet.kafka.check())?;
        let outcome = match self {
            Self::Topics(args) => topics::run(&args, config),
        };
        outcome.map(|()| ExitCode::SUCCESS).map_err(classify)
    }
}

/// Gives exit status 2 to the failures on Kafka that the user can mend.
pub fn classify(error: anyhow::Error) -> anyhow::Error {
    if error.downcast_ref().is_some_and(adaparl_kafka::Error::is_bad_input) {
        bad_input(error)
    } else {
        error
    }
}
