//! The settings that a live run's folder keeps until others are given.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use adaparl_edge::cloud::CloudConfig;
use adaparl_runtime::ArchiveConfig;
use adaparl_runtime::live::state_folder;
use adaparl_windows::replace_file;
use anyhow::Result;
use serde::Serialize;
use toml::Table;

use super::{Args, Config, LiveConfig};
use crate::exit::bad_input;

/// What [`Config::FILE`] leaves out, since it is passed on with reports.
#[derive(Serialize)]
struct Services<'a> {
    key_file: Option<&'a Path>,
    #[serde(flatten)]
    live: &'a LiveConfig,
    cloud: CloudConfig,
    archive: ArchiveConfig,
}

fn services_file(folder: &Path) -> PathBuf {
    state_folder(folder).join("services.toml")
}

fn read(path: &Path) -> Result<Option<Table>> {
    let unusable = |cause: &dyn std::fmt::Display| bad_input(format!("{}: {cause}", path.display()));
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map_err(|error| unusable(&error))?.parse().map(Some).map_err(|error| unusable(&error)),
    }
}

impl Args {
    /// Loads the config, with what the live run in `folder` keeps beneath all that the user gave.
    pub fn load_for_live_run(&self, folder: &Path) -> Result<Config> {
        let (given, mut kept) =
            (self.load_unchecked()?, read(&folder.join(Config::FILE))?.unwrap_or_default());
        match read(&services_file(folder))? {
            Some(services) => kept.extend(services),
            None => forget_defaults_of_format_1(&mut kept),
        }
        // These are lists: what is taken out of one must go.
        kept.retain(|key, _| match key {
            "homes" | "mqtt" | "http" => !given.live.names_a_source(),
            "sensors" => given.edge.sensors.0.is_empty(),
            _ => true,
        });
        let name = format!("the settings that {} keeps", folder.display());
        Ok(self.load_over(Some(&Config::of_file(kept.to_string().as_bytes(), name)?))?.deployed())
    }
}

/// Format 1 recorded these two unsafe defaults as if they had been chosen.
fn forget_defaults_of_format_1(kept: &mut Table) {
    kept.retain(|key, value| (key, value.as_str()) != ("time_zone", Some("UTC")));
    if let Some(policy) = kept.get_mut("policy").and_then(toml::Value::as_table_mut) {
        policy.retain(|key, value| (key, value.as_str()) != ("name", Some("adaparl")));
    }
}

impl Config {
    /// Writes the settings of the live run in `folder`.
    pub fn keep_in(&self, folder: &Path) -> Result<()> {
        let key_file = self.process.key_file.as_deref();
        let services =
            Services { key_file, live: &self.live, cloud: self.fleet.cloud, archive: self.fleet.archive };
        let files = [
            (folder.join(Self::FILE), self.to_repeat(None)?),
            (services_file(folder), toml::to_string(&services)?),
        ];
        Ok(files.iter().try_for_each(|(path, text)| replace_file(path, text.as_bytes()))?)
    }
}
