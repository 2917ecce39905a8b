//! The folder that results go to.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::exit::bad_input;

/// Refuses a `--out` that holds files, before any long work is done.
pub fn check(out: Option<&Path>) -> Result<()> {
    let Some(out) = out else { return Ok(()) };
    match fs::read_dir(out).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err(bad_input(format!("{} holds files already: give --out a new folder", out.display())))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(bad_input(format!("--out {} cannot be used as a folder: {error}", out.display()))),
    }
}

/// Makes `--out`, or else a new folder under `runs/`.
pub fn create(out: Option<&Path>) -> Result<PathBuf> {
    check(out)?;
    let parent = out.unwrap_or(Path::new("runs"));
    fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
    if out.is_some() {
        return Ok(parent.to_owned());
    }
    let now = jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S").to_string();
    let (mut folder, mut attempt) = (parent.join(&now), 1);
    while let Err(error) = fs::create_dir(&folder) {
        anyhow::ensure!(
            error.kind() == ErrorKind::AlreadyExists,
            "cannot make {}: {error}",
            folder.display()
        );
        attempt += 1;
        folder = parent.join(format!("{now}-{attempt}"));
    }
    Ok(folder)
}
