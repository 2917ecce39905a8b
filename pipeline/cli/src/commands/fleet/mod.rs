//! The commands that run on Kafka.

use std::process::ExitCode;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Config;

/// Their top-level config keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FleetConfig {}

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _config: &Config) -> Result<ExitCode> {
        match self {}
    }
}
