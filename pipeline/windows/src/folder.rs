//! Streaming both data sets to a local folder.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use adaparl_schemas::{Action, Decision};
use tempfile::TempPath;

use crate::writer::RowWriter;
use crate::{Error, Footer, Row};

/// Writes `actions/<part>.parquet` and `decisions/<part>.parquet` in constant memory.
///
/// Neither name appears before [`finish`](Self::finish); dropping the writer leaves nothing behind.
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

/// A file that takes its name only once it is whole and synced, and is removed if dropped before.
pub struct StagedFile {
    file: File,
    staged: TempPath,
    folder: PathBuf,
    target: PathBuf,
}

impl StagedFile {
    /// Starts `folder/name`, making the folder if it is missing.
    pub fn create(folder: &Path, name: &str) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        // Opened here, because tempfile's own files ignore the umask.
        let staged = tempfile::Builder::new()
            .prefix(".")
            .suffix(".partial")
            .make_in(folder, |path| File::create_new(path));
        let (file, staged) = staged.map_err(Error::io(folder))?.into_parts();
        Ok(Self { file, staged, folder: folder.to_owned(), target: folder.join(name) })
    }

    /// Writes texts under their names, and then publishes them with `others`, so none appears before all are whole.
    pub fn publish_texts(
        folder: &Path,
        texts: &[(&str, String)],
        mut others: Vec<Self>,
    ) -> Result<(), Error> {
        for (name, text) in texts {
            let mut file = Self::create(folder, name)?;
            file.write_all(text.as_bytes()).map_err(Error::io(&file.target))?;
            others.push(file);
        }
        others.into_iter().try_for_each(Self::publish)
    }

    /// Syncs the file and names it. A file that has the name already is left as it is.
    pub fn publish(self) -> Result<(), Error> {
        self.file.sync_all().map_err(Error::io(&self.target))?;
        self.staged.persist_noclobber(&self.target).map_err(|refusal| match refusal.error.kind() {
            std::io::ErrorKind::AlreadyExists => Error::Exists(self.target.display().to_string()),
            _ => Error::io(&self.target)(refusal.error),
        })?;
        if cfg!(unix) {
            File::open(&self.folder).and_then(|folder| folder.sync_all()).map_err(Error::io(&self.folder))?;
        }
        Ok(())
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.file.flush()
    }
}
