//! The commands that talk to real homes.

mod guard;
mod ingest;
pub mod run;
mod site;

use std::process::ExitCode;

use adaparl_fleet::FleetSettings;
use adaparl_kafka::{GroupReplica, HomesTopic};
use adaparl_runtime::status::Component;
use anyhow::Result;

use self::site::with_site;
use crate::config::{self, Store};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Takes homes' readings from MQTT and HTTP into the sensor topic
    Ingest(ingest::Args),
    /// Carries the cloud's controls to homes' thermostats, within their limits
    Guard(guard::Args),
}

impl Command {
    pub fn run(self, flags: &config::Args) -> Result<ExitCode> {
        let given = flags.load_unchecked()?;
        let store = Store::of_fleet(&given)?;
        let settings = loop {
            let stored = store.read()?;
            let settings = store.joined(&given, &stored, &[])?;
            if store.replace(&stored, &settings)? {
                break settings;
            }
        };
        let config = &given.under(&settings)?;
        let settings = &FleetSettings::follow(&config.fleet.kafka, settings)?.in_force;
        let (kafka, reload) = (&config.fleet.kafka, flags.clone());
        let component = if matches!(self, Self::Ingest(_)) { Component::Ingest } else { Component::Guard };
        let homes = || Ok((HomesTopic::connect(kafka)?, move || reload.load_unchecked()));
        with_site((config, settings), component, homes, |site| {
            let replica = site.broker.as_ref().map(|_| GroupReplica::join(kafka, component)).transpose()?;
            let replica = replica.map(|replica| Box::new(replica) as _);
            match self {
                Self::Ingest(args) => ingest::run(&args, site, replica, (config, settings)),
                Self::Guard(args) => guard::run(&args, site, replica, (config, settings)),
            }
        })
    }
}
