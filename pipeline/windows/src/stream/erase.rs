//! Erasure. It is noted in the manifest first, so that it outlives a crash, and then reaches file after file.

use std::collections::{HashMap, HashSet};

use adaparl_schemas::SmolStr;

use super::{Stream, now};
use crate::manifest::{Entry, Erasure};
use crate::source::Source;
use crate::writer::RowWriter;
use crate::{Error, Row, WindowFile, layout};

/// How many files without the users' rows one step reads before it commits.
const FILES_PER_STEP: usize = 32;

/// A file that could not be read is left alone for this long.
const RETRY_MS: i64 = 3_600_000;

/// The users whose rows a file must lose.
pub(super) struct Owed {
    hashes: HashSet<String>,
    answers: HashMap<SmolStr, bool>,
}

impl Owed {
    pub fn has(&mut self, user: &SmolStr) -> bool {
        !self.hashes.is_empty()
            && *self
                .answers
                .entry(user.clone())
                .or_insert_with(|| self.hashes.contains(&crate::user_hash(user)))
    }
}

impl Entry {
    pub(super) fn is_worth_reading(&self) -> bool {
        self.unreadable_at.is_none_or(|time| (now() - time).abs() > RETRY_MS)
    }
}

impl<R: Row> Stream<R> {
    /// Notes that the rows of each [`user_hash`](crate::user_hash) before an offset must go. [`maintain`](Self::maintain) then removes them.
    ///
    /// Erasures that were noted before are ignored, so the same ones can be given again at any time.
    pub fn erase(&mut self, erasures: impl IntoIterator<Item = (String, i64)>) -> Result<(), Error> {
        // An erasure before the last row was noted before that row was appended.
        let rows_end = self.manifest.position.rows_end;
        let known: HashSet<_> =
            self.manifest.erasures.iter().map(|known| (&known.user_hash, known.before_offset)).collect();
        let open = erasures.into_iter().filter(|(_, end)| *end >= rows_end);
        let open = open.map(|(hash, end)| (hash, Some(end)));
        let new: Vec<_> = open.filter(|(hash, end)| !known.contains(&(hash, *end))).collect();
        if new.is_empty() { Ok(()) } else { self.note_erasures(new) }
    }

    /// Notes that the rows of these hashes' users must go from the files that are there now, unreadable ones included.
    pub(crate) fn erase_present(&mut self, hashes: &[String]) -> Result<(), Error> {
        self.retry_unreadable();
        self.note_erasures(hashes.iter().map(|hash| (hash.clone(), None)).collect())
    }

    /// Tries the files that were set aside again now, since they may have been restored.
    pub(crate) fn retry_unreadable(&mut self) {
        self.manifest.files.iter_mut().for_each(|entry| entry.unreadable_at = None);
    }

    fn note_erasures(&mut self, new: Vec<(String, Option<i64>)>) -> Result<(), Error> {
        let serial = self.manifest.serial + 1;
        let new =
            new.into_iter().map(|(user_hash, before_offset)| Erasure { user_hash, before_offset, serial });
        self.manifest.erasures.extend(new);
        self.commit()
    }

    /// Whether an erasure has yet to reach a file that can be read.
    pub fn is_erasing(&self) -> bool {
        self.unerased().any(Entry::is_worth_reading)
    }

    /// The files that an erasure has not reached, and that are not missing.
    pub fn unerased_files(&self) -> Result<Vec<String>, Error> {
        let mut names: Vec<_> = self.unerased().map(|entry| &entry.name).collect();
        if !names.is_empty() {
            let present = super::names_in(&self.folder)?;
            names.retain(|name| present.binary_search(name).is_ok());
        }
        Ok(names.into_iter().map(|name| self.folder.place(name)).collect())
    }

    fn unerased(&self) -> impl Iterator<Item = &Entry> {
        let newest = self.manifest.erasures.last().map_or(0, |erasure| erasure.serial);
        self.manifest.files.iter().filter(move |entry| entry.erased_through < newest)
    }

    pub(super) fn owed(&self, entry: &Entry) -> Owed {
        let owed = self.manifest.erasures.iter().filter(|erasure| erasure.serial > entry.erased_through);
        Owed { hashes: owed.map(|erasure| erasure.user_hash.clone()).collect(), answers: HashMap::new() }
    }

    /// Carries every open erasure through some more files, of which it rewrites at most one. Counts the rows removed.
    pub(crate) fn erase_some(&mut self) -> Result<u64, Error> {
        let due: Vec<_> =
            self.unerased().filter(|entry| entry.is_worth_reading()).take(FILES_PER_STEP).cloned().collect();
        let mut removed = 0;
        for entry in &due {
            let outcome = self.erase_from(entry);
            removed = self.unless_unreadable(entry, outcome)?.unwrap_or(0);
            if removed > 0 {
                break;
            }
        }
        self.commit()?;
        if !self.is_erasing() {
            self.sweep()?;
        }
        Ok(removed)
    }

    fn erase_from(&mut self, entry: &Entry) -> Result<u64, Error> {
        let (mut owed, file) = (self.owed(entry), self.open_intact(entry, self.folder.fetch(&entry.name)?)?);
        let mut writer = RowWriter::<R, _>::new(Vec::new(), &self.manifest.footer())?;
        let (mut kept, mut removed) = (0, 0);
        if holds_any(file.try_clone()?, &mut owed)? {
            for batch in file.batches::<R>()? {
                for row in batch? {
                    if owed.has(row.key().0) {
                        removed += 1;
                    } else {
                        writer.push(&row)?;
                        kept += 1;
                    }
                }
            }
            self.check_turn()?;
            self.remove(&entry.name);
        }
        let serial = self.manifest.serial;
        if kept > 0 {
            let name = layout::rewritten_name(&entry.name, serial + 1);
            self.write(Entry { name, rows: kept, ..entry.clone() }, writer.finish()?.into())?;
        } else if let Some(listed) = self.listed(entry) {
            (listed.erased_through, listed.unreadable_at) = (serial, None);
        }
        Ok(removed)
    }

    /// A file that another tool has changed must not pass into one that we vouch for.
    pub(super) fn open_intact(&self, entry: &Entry, source: Source) -> Result<WindowFile, Error> {
        let file = entry.open(self.folder.place(&entry.name), source)?;
        if file.is_rewritten() && !file.is_verified {
            return Err(Error::content(&file.name, "another tool has rewritten it"));
        }
        Ok(file)
    }

    /// Sets a file aside that is missing or damaged, so that it holds up no other.
    pub(super) fn unless_unreadable<T>(
        &mut self,
        entry: &Entry,
        outcome: Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        match outcome {
            Err(error @ (Error::Content { .. } | Error::NotFound(_))) => {
                self.check_turn()?;
                tracing::warn!("{error}; it is left as it is: see `adaparl archive check`");
                self.listed(entry).into_iter().for_each(|listed| listed.unreadable_at = Some(now()));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn listed(&mut self, entry: &Entry) -> Option<&mut Entry> {
        self.manifest.files.iter_mut().find(|listed| listed.name == entry.name)
    }

    pub(super) fn without_erased<'a>(&self, rows: &'a [(i64, R)]) -> Vec<&'a R> {
        let mut ends = HashMap::new();
        for Erasure { user_hash, before_offset, .. } in &self.manifest.erasures {
            ends.entry(user_hash).and_modify(|end| *end = *before_offset.max(end)).or_insert(*before_offset);
        }
        let mut by_user = HashMap::new();
        let is_kept = |(offset, row): &&(i64, R)| {
            let user = row.key().0;
            let end = || ends.get(&crate::user_hash(user)).copied().flatten();
            ends.is_empty() || Some(*offset) >= *by_user.entry(user.clone()).or_insert_with(end)
        };
        rows.iter().filter(is_kept).map(|(_, row)| row).collect()
    }

    pub(super) fn forget_finished_erasures(&mut self) {
        let through = self.manifest.files.iter().map(|entry| entry.erased_through).min().unwrap_or(u64::MAX);
        let rows_end = Some(self.manifest.position.rows_end);
        self.manifest
            .erasures
            .retain(|erasure| erasure.serial > through || erasure.before_offset >= rows_end);
    }
}

/// Reads only the users' column.
fn holds_any(file: WindowFile, owed: &mut Owed) -> Result<bool, Error> {
    for batch in file.select(&["user"])? {
        let batch = batch?;
        let (users, mut last) = (batch.texts("user")?, "");
        for user in (0..batch.row_count()).filter_map(|row| users.get(row)) {
            if std::mem::replace(&mut last, user) != user && owed.has(&user.into()) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
