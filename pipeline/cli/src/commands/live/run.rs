//! `adaparl run`, live.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adaparl_home::service::{HttpServer, run_live};
use adaparl_runtime::live::{LiveDriver, has_run_in};
use adaparl_runtime::state::restrict;
use adaparl_runtime::status::Component;
use anyhow::Result;
use jiff::tz::TimeZone;

use super::site::with_site;
use crate::config;
use crate::exit::bad_input;
use crate::out_dir;

/// `--out`, or else the one place to which every restart comes back.
pub fn folder(out: Option<&Path>) -> PathBuf {
    out.map_or_else(|| Path::new(out_dir::RUNS).join("live"), Path::to_owned)
}

pub fn run(out: Option<&Path>, flags: &config::Args) -> Result<ExitCode> {
    let folder = folder(out);
    let mut config =
        if has_run_in(&folder) { flags.load_for_live_run(&folder)? } else { flags.load()?.deployed() };
    if !config.is_set("time_zone") {
        config.set_time_zone(machines_zone()?, "the machine's time zone");
    }
    let config = &config;

    with_site(config, Component::Run, |site| {
        let cloud = config.locate(config.fleet.cloud.limits())?;
        let times = config.locate(config.fleet.archive.times())?;
        let (key, http) = (config.key()?, HttpServer::bind(&config.live.http, &site.homes)?);
        if !has_run_in(&folder) {
            out_dir::create(Some(&folder))?;
        }
        restrict(&folder);
        let driver = LiveDriver::open(&folder, &config.edge, key)?;
        config.keep_in(&folder)?;

        let (shown, policy, zone) = (folder.display(), config.edge.policy.name(), &config.edge.time_zone);
        println!("Running live until Ctrl-C, under the policy {policy} and by the clock of {zone}.");
        println!("To go on from where it stops, give --out {shown}");
        run_live(site, http, (driver, &folder), cloud, times)?;
        println!("Stopped. To see what the actions tell: adaparl audit {shown}");
        Ok(())
    })
}

fn machines_zone() -> Result<String> {
    let name = match TimeZone::try_system() {
        Ok(zone) => zone.iana_name().map(str::to_owned),
        // As in most containers.
        Err(_) => std::env::var_os("TZ").is_none().then(|| "UTC".to_owned()),
    };
    name.ok_or_else(|| {
        bad_input("the machine's time zone has no IANA name: set time_zone, as in Europe/Berlin")
    })
}
