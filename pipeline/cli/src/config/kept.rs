//! What a live run's folder keeps beside its settings: its addresses and homes, for a start with no config.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use adaparl_edge::cloud::CloudConfig;
use adaparl_runtime::ArchiveConfig;
use adaparl_runtime::live::state_folder;
use adaparl_settings::{Document, Keys};
use adaparl_windows::replace_file;
use anyhow::Result;
use serde::Serialize;
use toml::Table;

use super::{Args, Config, LiveConfig};
use crate::exit::bad_input;

/// The keys of the process that a live run goes on with.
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

/// The settings of a folder that has no document yet, from the two files that earlier releases kept them in.
pub(super) fn settings_before_0_3(folder: &Path) -> Result<Document> {
    let stored = Keys::of(&read(&folder.join(Config::FILE))?.unwrap_or_default());
    let stored = match read(&services_file(folder))? {
        Some(services) => stored.under(&Keys::of(&services)),
        // Format 1 recorded these two unsafe defaults as if they had been chosen.
        None => {
            let unsafe_defaults =
                Keys::from_iter([("time_zone", "UTC".into()), ("policy.name", "adaparl".into())]);
            stored.clone().only(|key| !stored.get(key).is_some_and(|value| unsafe_defaults.has(key, value)))
        }
    };
    Ok(Document::inherit(stored, &[]))
}

impl Args {
    /// What was given, above the addresses and the homes that the live run in `folder` keeps.
    pub fn load_with_services(&self, folder: &Path) -> Result<Config> {
        let (given, mut kept) = (self.load_unchecked()?, read(&services_file(folder))?.unwrap_or_default());
        // These are lists: what is taken out of one must go.
        kept.retain(|key, _| !(["homes", "mqtt", "http"].contains(&key) && given.live.names_a_source()));
        // Release 0.2.0 kept this setting here.
        kept.get_mut("archive")
            .and_then(toml::Value::as_table_mut)
            .map(|table| table.remove("keep_decisions_days"));
        let name = format!("the settings that {} keeps", folder.display());
        Config::unchecked(self.over(Config::of_stored(kept.to_string().as_bytes(), name)?.document)?)
    }
}

impl Config {
    /// Writes the copy of the settings by which an audit of the live run in `folder` knows them.
    pub fn record_in(&self, folder: &Path) -> Result<()> {
        Ok(replace_file(&folder.join(Self::FILE), self.to_repeat(None)?.as_bytes())?)
    }

    /// Writes what the live run in `folder` goes on with when it is given no config.
    pub fn keep_services_in(&self, folder: &Path) -> Result<()> {
        let (key_file, archive) = (
            self.process.key_file.as_deref(),
            ArchiveConfig { keep_decisions_days: None, ..self.fleet.archive },
        );
        let services = Services { key_file, live: &self.live, cloud: self.fleet.cloud, archive };
        Ok(replace_file(&services_file(folder), toml::to_string(&services)?.as_bytes())?)
    }
}
