//! Reading everything, to hold a tree to its manifests.

use adaparl_schemas::{Action, Decision};

use super::{Hole, Snapshot};
use crate::manifest::Entry;
use crate::{Error, Row};

/// What [`Snapshot::check`] found.
#[derive(Debug, Default)]
pub struct Checked {
    /// The files that were read.
    pub files: usize,
    /// The rows in them.
    pub rows: u64,
    /// Those of the files that no manifest has a checksum for, and that could only be decoded.
    pub unverified_files: usize,
    /// What is missing or damaged.
    pub holes: Vec<Hole>,
    /// Files that a write has left, which only readers of the plain files see. The next writer removes them.
    pub leftovers: Vec<String>,
}

impl Snapshot {
    /// Reads every selected file.
    pub fn check(&self) -> Result<Checked, Error> {
        let mut checked = Checked::default();
        self.check_data_set::<Action>(&mut checked)?;
        self.check_data_set::<Decision>(&mut checked)?;
        for (stream, listed) in &self.0.streams {
            let folder = self.0.windows.within(stream);
            checked.leftovers.extend(listed.leftovers.iter().map(|name| folder.place(name)));
        }
        Ok(Checked { holes: self.holes(), ..checked })
    }

    fn check_data_set<R: Row>(&self, checked: &mut Checked) -> Result<(), Error> {
        self.each_batch::<R>(
            |rows| checked.rows += rows.len() as u64,
            |is_verified| {
                checked.files += 1;
                checked.unverified_files += usize::from(!is_verified);
            },
        )
    }

    /// Decodes a data set's selected files. One that fails on the way becomes a hole.
    pub(crate) fn each_batch<R: Row>(
        &self,
        mut batch: impl FnMut(Vec<R>),
        mut file_read: impl FnMut(bool),
    ) -> Result<(), Error> {
        for found in self.files(R::DATA_SET) {
            let (_, file) = found?;
            let ((first_time, last_time), is_verified) = (file.times().unzip(), file.is_verified);
            let entry = Entry { rows: file.row_count(), first_time, last_time, ..Entry::default() };
            match file.batches().and_then(|mut batches| batches.try_for_each(|rows| rows.map(&mut batch))) {
                Err(damage @ Error::Content { .. }) => self.0.note(Hole::of_file(damage.to_string(), &entry)),
                outcome => outcome.map(|()| file_read(is_verified))?,
            }
        }
        Ok(())
    }
}
