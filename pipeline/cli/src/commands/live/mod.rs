//! The commands that talk to real homes.

use std::process::ExitCode;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Config;

/// Their top-level config keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiveConfig {}

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _config: &Config) -> Result<ExitCode> {
        match self {}
    }
}

/// Runs `adaparl run` live, if the config names a live source.
pub fn run_if_configured(_out: Option<&std::path::Path>, _config: &Config) -> Option<Result<ExitCode>> {
    None
}
