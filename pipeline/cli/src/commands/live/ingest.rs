//! `adaparl ingest`.

use std::path::PathBuf;
use std::sync::Arc;

use adaparl_home::service::{HttpServer, Site, run_ingest};
use adaparl_kafka::SensorTopic;
use anyhow::Result;

use crate::config::Config;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:
  adaparl ingest --config homes.toml --brokers localhost:9092")]
pub struct Args {
    /// Where it keeps what each MQTT sensor last said, by which repeats are known
    #[arg(long, value_name = "DIR", default_value = "adaparl-state", env = "ADAPARL_STATE")]
    state: PathBuf,
}

pub fn run(args: &Args, site: &Site, config: &Config) -> Result<()> {
    let http = HttpServer::bind(&config.live.http, &site.homes)?;
    Ok(run_ingest(site, http, &args.state, Arc::new(SensorTopic::connect(&config.fleet.kafka)?))?)
}
