//! Which fleet or live run a command is meant for.

use std::path::{Path, PathBuf};

use adaparl_runtime::live::has_run_in;
use anyhow::Result;

use super::live;
use crate::config::{Config, Store};
use crate::exit::bad_input;

/// The live run that is meant: that of `--out` or, where nothing names a fleet, the one in the default place.
pub fn live_folder(out: Option<&str>, config: &Config) -> Result<Option<PathBuf>> {
    let (out, names_a_fleet) =
        (out.map(Path::new), config.is_set("kafka.brokers") || config.is_set("kafka.prefix"));
    if let Some(out) = out.filter(|out| !out.exists() && !out.starts_with("s3://")) {
        return Err(bad_input(format!("--out {} does not exist", out.display())));
    }
    Ok(Some(live::run::folder(out)).filter(|folder| has_run_in(folder) && (out.is_some() || !names_a_fleet)))
}

/// The store of settings that is meant, for a command whose `--out` can only be a live run's folder.
pub fn store(out: Option<&str>, given: &Config) -> Result<Store> {
    match (live_folder(out, given)?, out) {
        (Some(folder), _) => Ok(Store::Folder(folder)),
        (None, Some(out)) => Err(bad_input(format!("--out {out} is no live run's folder"))),
        (None, None) => Store::of_fleet(given),
    }
}
