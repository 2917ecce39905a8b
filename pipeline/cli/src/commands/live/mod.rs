//! The commands that talk to real homes.

mod guard;
mod ingest;
pub mod run;
mod site;

use std::process::ExitCode;

use adaparl_runtime::status::Component;
use anyhow::Result;

use self::site::with_site;
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Takes homes' readings from MQTT and HTTP into the sensor topic
    Ingest(ingest::Args),
    /// Carries the cloud's controls to homes' thermostats, within their limits
    Guard(guard::Args),
}

impl Command {
    pub fn run(self, config: &Config) -> Result<ExitCode> {
        config.locate(config.fleet.kafka.check())?;
        match self {
            Self::Ingest(args) => {
                with_site(config, Component::Ingest, |site| ingest::run(&args, site, config))
            }
            Self::Guard(args) => with_site(config, Component::Guard, |site| guard::run(&args, site, config)),
        }
    }
}
