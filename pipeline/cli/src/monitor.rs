//! `monitor.listen`: the probes and metrics of a long-running command.

use std::net::TcpListener;

use adaparl_edge::BadSetting;
use adaparl_monitor::Monitor;
use anyhow::Result;

use crate::config::Config;

/// Starts answering, if the config asks for it. Call it before anything that may take long.
pub fn start(config: &Config) -> Result<Option<Monitor>> {
    let Some(address) = &config.process.monitor.listen else { return Ok(None) };
    let listener = config.locate(TcpListener::bind(address).map_err(|cause| {
        BadSetting::new(
            "monitor.listen",
            format!("must be a free host:port of this machine, which {address:?} is not: {cause}"),
        )
    }))?;
    tracing::info!("probes and metrics are at http://{}", listener.local_addr()?);
    Ok(Some(Monitor::start(listener)?))
}
