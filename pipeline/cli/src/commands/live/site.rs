//! From the config to the homes that a process serves.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use adaparl_edge::{AppName, BadSetting};
use adaparl_home::Homes;
use adaparl_home::service::{self, Broker, Site, keep_up};
use adaparl_kafka::{Topic, lag::watch_topic};
use adaparl_runtime::status::Component;
use adaparl_runtime::{HomeRegistry, SettingsInForce};
use anyhow::Result;

use crate::config::{Config, LiveConfig};
use crate::{monitor, signals};

/// Checks the homes, and runs `serve` on them until it ends or a signal stops it.
///
/// `sources` gives the registry, and what reads the config again at a SIGHUP.
pub fn with_site<R: HomeRegistry + 'static, L: Fn() -> Result<Config> + Send + 'static>(
    (config, settings): (&Config, &SettingsInForce),
    component: Component,
    sources: impl FnOnce() -> Result<(R, L)>,
    serve: impl FnOnce(&Site) -> Result<()>,
) -> Result<ExitCode> {
    // A fleet's sessions have some 70 threads with little each. In huge pages they took 150 MB more.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_thp_disable(true).ok();
    let changes = settings.follow();
    let served = site(config, component).and_then(|site| {
        let monitor = monitor::start(config)?;
        if let Some(monitor) = &monitor {
            monitor.watch([Arc::clone(&site.status)]);
            if component != Component::Run {
                watch_topic(&config.fleet.kafka, Topic::SensorEvents, &site.status)?;
            }
        }
        let (is_asked, (registry, reload)) = (signals::reload_flag()?, sources()?);
        keep_up(&site, changes, registry, move || {
            let config = is_asked.swap(false, Relaxed).then(&reload)?;
            config
                .inspect_err(|cause| tracing::error!("the homes stay as they are: {cause:#}"))
                .ok()
                .map(|config| config.live.homes)
        })?;
        serve(&site)
    });
    served.map(|()| ExitCode::SUCCESS).map_err(|error| match error.downcast() {
        Ok(service::Error::Config(bad)) => config.locate::<()>(Err(bad)).expect_err("a refused setting"),
        Ok(error) => error.into(),
        Err(error) => error,
    })
}

fn site(config: &Config, component: Component) -> Result<Site> {
    let LiveConfig { mqtt, homes, .. } = &config.live;
    if config.edge.app == AppName::Classroom {
        config.locate(Err(BadSetting::new("app", "must be thermostat or custom for live homes")))?;
    }
    let homes = Homes::new(homes, mqtt, &config.keyless_edge()?).map_err(service::Error::from)?;
    let broker = Broker::new(mqtt).map_err(service::Error::from)?;
    Ok(Site::new(component, homes, broker, signals::stop_flag()?))
}
