//! What lies where in a live run's folder, beside its archive.

use std::path::{Path, PathBuf};

use crate::state::State;

pub(super) const STATE: &str = "state";
pub(super) const SETTINGS: &str = "settings.json";
pub(super) const PIPELINE: &str = "pipeline";

/// Where the services of the run in `folder` keep their state.
pub fn state_folder(folder: &Path) -> PathBuf {
    folder.join(STATE)
}

/// Whether a live run has kept its state in `folder`.
pub fn has_run_in(folder: &Path) -> bool {
    State::path(&state_folder(folder), PIPELINE).is_file() || state_folder(folder).join(SETTINGS).is_file()
}
