//! What can be done to a stream without knowing its data set.

use super::{Maintenance, Stream};
use crate::{Error, Row};

/// What an erasure did.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Erased {
    /// The rows removed, of both data sets.
    pub rows: u64,
    /// A sentence for each file that may still hold some. With none, the rows are gone.
    pub unverified: Vec<String>,
}

pub(crate) trait Writer {
    fn maintain(&mut self, maintenance: &Maintenance) -> Result<bool, Error>;
    fn compact(&mut self, maintenance: &Maintenance) -> Result<(), Error>;
    /// `is_noted` outlives a conflict, so that the next attempt goes on where this one stopped.
    fn erase_now(&mut self, hashes: &[String], is_noted: &mut bool, erased: &mut Erased)
    -> Result<(), Error>;
}

impl<R: Row> Writer for Stream<R> {
    fn maintain(&mut self, maintenance: &Maintenance) -> Result<bool, Error> {
        Stream::maintain(self, maintenance)
    }

    fn compact(&mut self, maintenance: &Maintenance) -> Result<(), Error> {
        self.retry_unreadable();
        while self.maintain(maintenance)? {}
        Ok(())
    }

    fn erase_now(
        &mut self,
        hashes: &[String],
        is_noted: &mut bool,
        erased: &mut Erased,
    ) -> Result<(), Error> {
        if !*is_noted {
            self.erase_present(hashes)?;
            *is_noted = true;
        }
        while self.is_erasing() {
            erased.rows += self.erase_some()?;
        }
        let damaged = self
            .unerased_files()?
            .into_iter()
            .map(|place| format!("{place} is damaged: delete or restore it, and erase again"));
        let strangers = self
            .sweep()?
            .into_iter()
            .map(|place| format!("{place} is in no manifest: delete it, or erase from it by hand"));
        erased.unverified.extend(damaged.chain(strangers));
        Ok(())
    }
}
