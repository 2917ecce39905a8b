//! `adaparl run`, live.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adaparl_edge::BadSetting;
use adaparl_home::service::{HttpServer, run_live};
use adaparl_runtime::SettingsInForce;
use adaparl_runtime::live::{FolderRegistry, LiveDriver, has_run_in, state_folder};
use adaparl_runtime::state::restrict;
use adaparl_runtime::status::Component;
use adaparl_settings::Group;
use anyhow::{Result, ensure};

use super::site::with_site;
use crate::commands::settings::{Change, apply, retention_notice};
use crate::config::{self, Store, machines_zone};
use crate::exit::bad_input;
use crate::out_dir;

/// `--out`, or else the one place to which every restart comes back.
pub fn folder(out: Option<&Path>) -> PathBuf {
    out.map_or_else(|| Path::new(out_dir::RUNS).join("live"), Path::to_owned)
}

pub fn run(out: Option<&Path>, flags: &config::Args) -> Result<ExitCode> {
    let folder = folder(out);
    // A file is the whole config. Without one, the run goes on with what it had.
    let load = |flags: &config::Args, folder: &Path| match flags.load_unchecked()? {
        given if given.is_from_a_file() => Ok(given),
        _ => flags.load_with_services(folder),
    };
    let (given, store) = (load(flags, &folder)?, Store::Folder(folder.clone()));
    let (stored, change) =
        (store.read()?, given.is_from_a_file().then(|| Change::plan(&store, &given)).transpose()?);
    let settings = change
        .as_ref()
        .map_or_else(|| store.joined(&given, &stored, &Group::ALL), |change| Ok(change.after.clone()))?;
    if !settings.is_set("time_zone")
        && stored.in_force().get("time_zone").is_none()
        && machines_zone().is_none()
    {
        return Err(bad_input(
            "the machine's time zone has no IANA name: set time_zone, as in Europe/Berlin",
        ));
    }
    let (config, in_force) = (&given.under(&settings)?, &SettingsInForce::new(settings.clone()));
    let (kept, flags) = (folder.clone(), flags.clone());
    let reload = move || {
        let given = load(&flags, &kept)?;
        if given.is_from_a_file()
            && let Err(cause) = apply(&Store::Folder(kept.clone()), &given)
        {
            tracing::error!("the settings stay as they are: {cause:#}");
        }
        Ok(given)
    };
    let homes = || Ok((FolderRegistry::new(&folder), reload));
    with_site((config, in_force), Component::Run, homes, |site| {
        if site.homes().iter().len() == 0 && !has_run_in(&folder) {
            let problem =
                "is empty: add a table such as [homes.flat], with zigbee2mqtt = \"zigbee2mqtt\"".to_owned();
            config.locate(Err(BadSetting::new("homes", problem)))?;
        }
        let cloud = config.locate(config.fleet.cloud.limits())?;
        let longest_wait = config.locate(config.fleet.archive.longest_wait())?;
        let (key, http) = (config.key()?, HttpServer::bind(&config.live.http, site)?);
        if !has_run_in(&folder) {
            out_dir::create(Some(&folder))?;
        }
        restrict(&folder);
        // A folder with state and no settings would be taken for an earlier release's.
        if stored.is_new() {
            std::fs::create_dir_all(state_folder(&folder))?;
            restrict(&state_folder(&folder));
            store.replace(&stored, &settings)?;
        }
        let driver = LiveDriver::open(&folder, in_force, key)?;
        ensure!(
            store.replace(&stored, &settings)?,
            "the settings of {} were changed as it started: start it again",
            store.name()
        );
        config.record_in(&folder)?;
        config.keep_services_in(&folder)?;
        match &change {
            Some(change) if !stored.is_new() => change.print(&store),
            _ => store.warn_of_strays(&given, &settings),
        }
        retention_notice(&settings)?.inspect(|notice| println!("{notice}"));

        let (shown, policy, zone) = (folder.display(), config.edge.policy.name(), &config.edge.time_zone);
        println!("Running live until Ctrl-C, under the policy {policy} and by the clock of {zone}.");
        println!("To go on from where it stops, give --out {shown}");
        run_live(site, http, (driver, &folder), cloud, longest_wait)?;
        println!("Stopped. To see what the actions tell: adaparl audit {shown}");
        Ok(())
    })
}
