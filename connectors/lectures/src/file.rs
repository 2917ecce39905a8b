//! Tells a file's kind by its content.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use adaparl_files::{Error, Place, Table};

use crate::problem::{Problem, failed};
use crate::recording::Recording;
use crate::title::Title;
use crate::{Options, answers, channels, edf, eeg_table};

pub(crate) enum Kind {
    Edf(File),
    EegTable(Table, Option<Title>),
    Answers(Table),
}

fn open(path: &Path) -> Result<File, Error> {
    let unreadable = |cause| Place::of(path).refuse(adaparl_files::Problem::Unreadable(cause));
    // A recording is read more than once, which a pipe does not allow.
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(Problem::NotAFile.of(path));
    }
    File::open(path).map_err(unreadable)
}

/// The BLAKE3 hash of the file, in hex.
pub(crate) fn hash(path: &Path) -> Result<String, Error> {
    Ok(blake3::Hasher::new().update_reader(open(path)?).map_err(failed(path))?.finalize().to_string())
}

impl Kind {
    pub fn of(path: &Path, options: &Options) -> Result<Self, Error> {
        let mut version = Vec::new();
        open(path)?.take(8).read_to_end(&mut version).map_err(failed(path))?;
        match &version[..] {
            [b'0', padding @ ..]
                if padding.len() == 7 && padding.iter().all(|byte| b" \0".contains(byte)) =>
            {
                return open(path).map(Self::Edf);
            }
            b"\xffBIOSEMI" => return open(path).map(Self::Edf),
            _ => {}
        }
        if let Some(title) = Title::of(&Table::first_lines(path)?, options) {
            return Ok(Self::EegTable(Table::below(path, title.lines, title.columns.clone())?, Some(title)));
        }
        let is_channel = |label: &str| options.channels.iter().any(|name| channels::is_label_of(name, label));
        let table = Table::open(path, |name| is_channel(name) || answers::is_column(name))?;
        let has_answers = answers::are_in(&table)? && !table.header().iter().any(|label| is_channel(label));
        Ok(if has_answers { Self::Answers(table) } else { Self::EegTable(table, None) })
    }

    pub fn recording(self, path: &Path, options: &Options) -> Result<Recording, Error> {
        match self {
            Self::Edf(file) => edf::read(file, path, options),
            Self::EegTable(table, title) => eeg_table::read(table, title.as_ref(), options),
            Self::Answers(table) => eeg_table::read(table, None, options),
        }
    }
}
