//! The `adaparl` command: config, a file per command, and wiring.

mod commands;
mod config;
mod exit;
mod inputs;
mod out_dir;
mod progress;
mod signals;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

/// Privacy-aware adaptation for smart homes and classrooms, and an audit of what it still leaks.
#[derive(Parser)]
#[command(version, propagate_version = true)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    config: config::Args,
}

fn main() -> ExitCode {
    let Cli { command, config } = Cli::parse();
    let filter = EnvFilter::try_from_env("ADAPARL_LOG").unwrap_or_else(|_| EnvFilter::new("info"));
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    command.run(&config).unwrap_or_else(exit::report)
}
