//! `adaparl audit`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::config::{self, Config};
use crate::inputs::Inputs;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, an archive (a folder or s3://), or a CSV or Parquet log
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

pub fn run(_args: Args, _config: &config::Args) -> Result<ExitCode> {
    anyhow::bail!("the audit is not built yet")
}

/// Audits the windows that `run` has just written to `folder`, and puts the report beside them.
pub fn after_run(_folder: &Path, inputs: &Inputs, _config: &Config) -> Result<ExitCode> {
    anyhow::bail!("the audit of {} files is not built yet", inputs.files.len())
}
