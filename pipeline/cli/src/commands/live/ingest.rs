//! `adaparl ingest`.

use std::path::PathBuf;
use std::sync::Arc;

use adaparl_fleet::SensorTopic;
use adaparl_home::service::{HttpServer, Site, run_ingest};
use adaparl_runtime::{Replica, SettingsInForce};
use anyhow::Result;

use crate::config::Config;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:
  adaparl ingest --config homes.toml --brokers localhost:9092")]
pub struct Args {
    /// Where it keeps what each MQTT sensor of the config's homes last said, by which repeats are known
    #[arg(long, value_name = "DIR", default_value = "adaparl-state", env = "ADAPARL_STATE")]
    state: PathBuf,
}

pub fn run(
    args: &Args,
    site: &Site,
    replica: Option<Box<dyn Replica>>,
    (config, settings): (&Config, &SettingsInForce),
) -> Result<()> {
    let http = HttpServer::bind(&config.live.http, site)?;
    Ok(run_ingest(
        site,
        http,
        (&args.state, replica),
        Arc::new(SensorTopic::connect(&config.fleet.kafka, settings)?),
    )?)
}
