//! The commands that talk to real homes.

mod guard;
mod ingest;
mod run;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use adaparl_edge::{AppName, BadSetting, SecretKey};
use adaparl_home::service::{self, Broker, Duty, Site, Status};
use adaparl_home::{BadConfig, HomeConfig, Homes, HttpConfig, MqttConfig};
use adaparl_kafka::{Topic, watch_topic};
use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::fleet;
use crate::config::Config;
use crate::exit::bad_input;
use crate::monitor;

/// Their top-level config keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiveConfig {
    mqtt: MqttConfig,
    http: HttpConfig,
    homes: BTreeMap<String, HomeConfig>,
}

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
            Self::Ingest(args) => with_site(config, Duty::Ingest, |site| ingest::run(&args, site, config)),
            Self::Guard(args) => with_site(config, Duty::Guard, |site| guard::run(&args, site, config)),
        }
    }
}

/// Runs `adaparl run` live, if the config names a live source.
pub fn run_if_configured(out: Option<&Path>, config: &Config) -> Option<Result<ExitCode>> {
    let is_live = config.live.mqtt.host.is_some() || !config.live.homes.is_empty();
    is_live.then(|| with_site(config, Duty::Run, |site| run::run(out, site, config)))
}

/// Checks the homes, and runs `serve` on them until it ends or a signal stops it.
fn with_site(config: &Config, duty: Duty, serve: impl FnOnce(&Site) -> Result<()>) -> Result<ExitCode> {
    let served = site(config, duty).and_then(|site| {
        let monitor = monitor::start(config)?;
        if let Some(monitor) = &monitor {
            monitor.watch([Arc::clone(&site.status)]);
            if duty != Duty::Run {
                watch_topic(&config.fleet.kafka, Topic::SensorEvents, &site.status, Status::set_log_answers)?;
            }
        }
        serve(&site)
    });
    served.map(|()| ExitCode::SUCCESS).map_err(|error| match error.downcast() {
        Ok(service::Error::Config(BadConfig { key, problem })) => {
            // The process is about to end, so the key may as well live until then.
            config.locate::<()>(Err(BadSetting { key: key.leak(), problem })).expect_err("a refused setting")
        }
        Ok(error) if error.is_bad_input() => bad_input(error),
        Ok(error) => error.into(),
        Err(error) => fleet::classify(error),
    })
}

fn site(config: &Config, duty: Duty) -> Result<Site> {
    let LiveConfig { mqtt, homes, .. } = &config.live;
    if config.edge.app != AppName::Thermostat {
        config.locate(Err(BadSetting { key: "app", problem: "must be thermostat for live homes".into() }))?;
    }
    let step_length = config.edge(SecretKey::from_seed(0))?.shape().step_length;
    let homes = Homes::new(homes, mqtt, &config.edge, step_length).map_err(service::Error::from)?;
    let broker = Broker::new(mqtt).map_err(service::Error::from)?;
    let stop = crate::signals::stop_flag()?;
    Ok(Site { homes: Arc::new(homes), broker, status: Arc::new(Status::new(duty)), stop })
}
