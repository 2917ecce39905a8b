//! From the config to the homes that a process serves.

use std::process::ExitCode;
use std::sync::Arc;

use adaparl_edge::{AppName, BadSetting, SecretKey};
use adaparl_home::service::{self, Broker, Site};
use adaparl_home::{BadConfig, Homes};
use adaparl_kafka::{Topic, watch_topic};
use adaparl_runtime::status::Component;
use anyhow::Result;

use crate::config::{Config, LiveConfig};
use crate::{monitor, signals};

/// Checks the homes, and runs `serve` on them until it ends or a signal stops it.
pub fn with_site(
    config: &Config,
    component: Component,
    serve: impl FnOnce(&Site) -> Result<()>,
) -> Result<ExitCode> {
    let served = site(config, component).and_then(|site| {
        let monitor = monitor::start(config)?;
        if let Some(monitor) = &monitor {
            monitor.watch([Arc::clone(&site.status)]);
            if component != Component::Run {
                watch_topic(&config.fleet.kafka, Topic::SensorEvents, &site.status)?;
            }
        }
        serve(&site)
    });
    served.map(|()| ExitCode::SUCCESS).map_err(|error| match error.downcast() {
        Ok(service::Error::Config(BadConfig { key, problem })) => {
            // The process is about to end, so the key may as well live until then.
            config.locate::<()>(Err(BadSetting { key: key.leak(), problem })).expect_err("a refused setting")
        }
        Ok(error) => error.into(),
        Err(error) => error,
    })
}

fn site(config: &Config, component: Component) -> Result<Site> {
    let LiveConfig { mqtt, homes, .. } = &config.live;
    if config.edge.app != AppName::Thermostat {
        config.locate(Err(BadSetting { key: "app", problem: "must be thermostat for live homes".into() }))?;
    }
    let step_length = config.edge(SecretKey::from_seed(0))?.shape().step_length;
    let homes = Homes::new(homes, mqtt, &config.edge, step_length).map_err(service::Error::from)?;
    let broker = Broker::new(mqtt).map_err(service::Error::from)?;
    Ok(Site::new(component, homes, broker, signals::stop_flag()?))
}
