//! Streaming one part of a replay to a run's folder.

use std::path::Path;

use adaparl_schemas::{Action, Decision};

use crate::writer::RowWriter;
use crate::{Error, Footer, Row, StagedFile};

/// Writes `actions/<part>.parquet` and `decisions/<part>.parquet` in constant memory.
///
/// Neither name appears before [`finish`](Self::finish); dropping the writer leaves nothing behind.
/// After the last part, [`Archive::record_run`](crate::Archive::record_run) notes what the folder holds.
pub struct FolderWriter {
    actions: RowWriter<Action, StagedFile>,
    decisions: RowWriter<Decision, StagedFile>,
}

impl FolderWriter {
    /// Starts the two files under `windows_dir`, making the folders that are missing.
    pub fn create(windows_dir: &Path, part: &str) -> Result<Self, Error> {
        fn start<R: Row>(windows_dir: &Path, part: &str) -> Result<RowWriter<R, StagedFile>, Error> {
            let file = StagedFile::create(&windows_dir.join(R::DATA_SET), &format!("{part}.parquet"))?;
            RowWriter::new(file, &Footer::new())
        }
        Ok(Self { actions: start(windows_dir, part)?, decisions: start(windows_dir, part)? })
    }

    /// Adds a row to the actions.
    pub fn push_action(&mut self, action: &Action) -> Result<(), Error> {
        self.actions.push(action)
    }

    /// Adds a row to the decisions.
    pub fn push_decision(&mut self, decision: &Decision) -> Result<(), Error> {
        self.decisions.push(decision)
    }

    /// Completes and syncs both files, then gives them their names.
    pub fn finish(self) -> Result<(), Error> {
        let (actions, decisions) = (self.actions.finish()?, self.decisions.finish()?);
        actions.publish()?;
        decisions.publish()
    }
}
