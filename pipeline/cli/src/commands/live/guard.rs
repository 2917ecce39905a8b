//! `adaparl guard`.

use std::path::PathBuf;
use std::sync::Arc;

use adaparl_fleet::{GuardTopics, SensorTopic};
use adaparl_home::service::{Site, run_guard};
use adaparl_runtime::{Replica, SettingsInForce};
use anyhow::Result;

use crate::config::Config;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:
  adaparl guard --config homes.toml --brokers localhost:9092")]
pub struct Args {
    /// Where it keeps the holds, timers and last writes of the config's homes
    #[arg(long, value_name = "DIR", default_value = "adaparl-state", env = "ADAPARL_STATE")]
    state: PathBuf,
}

pub fn run(
    args: &Args,
    site: &Site,
    replica: Option<Box<dyn Replica>>,
    (config, settings): (&Config, &SettingsInForce),
) -> Result<()> {
    let kafka = &config.fleet.kafka;
    Ok(run_guard(
        site,
        (&args.state, replica),
        Arc::new(SensorTopic::on_first_use(kafka, settings)),
        GuardTopics::connect(kafka, settings)?,
    )?)
}
