//! `adaparl config`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::config::REFERENCE;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl config > adaparl.toml
  adaparl run --config adaparl.toml")]
pub struct Args {}

pub fn run() -> Result<ExitCode> {
    std::io::stdout().write_all(REFERENCE.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
