//! Work between appends: erasure first, then retention, then merging small files.

use std::collections::BTreeMap;
use std::time::Duration;

use adaparl_schemas::Decision;

use super::{Stream, now};
use crate::layout::{self, DAY_MS};
use crate::manifest::{Entry, Manifest};
use crate::{Error, Row, WindowFile};

/// Merged rows are sorted in memory and written with one request, so a merge stops at about this many.
const MERGED_ROWS: u64 = 500_000;

/// A day that is still being written is merged when it has this many small files.
const OPEN_DAY_FILES: usize = 16;

/// What [`Stream::maintain`] goes by.
#[derive(Debug, Clone, Copy, Default)]
pub struct Maintenance {
    /// A day other than today is closed once it has had no new file for this long.
    pub quiet: Duration,
    /// How long decisions are kept.
    pub keep_decisions: Option<Retention>,
}

/// How long rows are kept.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Retention {
    /// From each row's own time.
    pub span: Duration,
    /// Whether a row that was archived later than its time, as in a replay, counts from then.
    pub counts_from_archiving: bool,
}

impl Entry {
    fn is_small(&self) -> bool {
        self.rows < MERGED_ROWS / 2
    }

    /// Whether it was found rather than written: it may be of format 1, and span days.
    fn is_adopted(&self) -> bool {
        self.written_at == 0
    }
}

impl Manifest {
    /// The files that a merge may take, by day.
    fn mergeable(&self) -> BTreeMap<Option<i64>, Vec<&Entry>> {
        let mut days = BTreeMap::<_, Vec<_>>::new();
        for entry in self.files.iter().filter(|entry| !layout::is_part(&entry.name)) {
            if (entry.is_small() || entry.is_adopted()) && entry.is_worth_reading() {
                days.entry(entry.day()).or_default().push(entry);
            }
        }
        days
    }

    /// The files that a writer may well merge away in the next hours.
    pub(crate) fn unsettled(&self) -> impl Iterator<Item = &Entry> {
        let is_recent = |entry: &Entry| entry.last_time.max(Some(entry.written_at)) > Some(now() - DAY_MS);
        self.mergeable()
            .into_values()
            .filter(move |day| day.len() > 1 || day[0].is_adopted() || is_recent(day[0]))
            .flatten()
    }

    fn next_merge(&self, quiet: Duration) -> Option<Vec<Entry>> {
        let (now, quiet) = (now(), quiet.as_millis() as i64);
        let (_, mut files) = self.mergeable().into_iter().find(|(day, files)| {
            let is_closed = *day != Some(layout::day_of(now))
                && files.iter().all(|entry| (now - entry.written_at).abs() >= quiet);
            files.len() >= if is_closed { 2 } else { OPEN_DAY_FILES }
                || files.iter().any(|entry| entry.is_adopted())
        })?;
        // Any two small files fit, and a large adopted one goes first, so every merge gets somewhere.
        files.sort_by_key(|entry| !entry.is_adopted());
        let mut rows = 0;
        let fits = |entry: &&Entry| {
            rows += entry.rows;
            rows == entry.rows || rows <= MERGED_ROWS
        };
        Some(files.into_iter().take_while(fits).cloned().collect())
    }
}

impl<R: Row> Stream<R> {
    /// Does one short piece of the work that is due, and says whether there was any.
    pub fn maintain(&mut self, maintenance: &Maintenance) -> Result<bool, Error> {
        if self.is_erasing() {
            return self.erase_some().map(|_| true);
        }
        if let Some(keep) = maintenance.keep_decisions.filter(|_| R::DATA_SET == Decision::DATA_SET)
            && self.expire(keep)?
        {
            return Ok(true);
        }
        let Some(files) = self.manifest.next_merge(maintenance.quiet) else { return Ok(false) };
        self.merge(files).map(|()| true)
    }

    /// Removes the files whose rows are all too old, and says whether there were any.
    fn expire(&mut self, keep: Retention) -> Result<bool, Error> {
        let time = layout::day_of(now().saturating_sub(keep.span.as_millis() as i64)) * DAY_MS;
        let is_new = |entry: &Entry| keep.counts_from_archiving && entry.written_at >= time;
        let is_over = |last: Option<i64>| last.is_some_and(|last| last < time);
        let Manifest { files, replaced, gaps, .. } = &mut self.manifest;
        replaced.extend(
            files.extract_if(.., |entry| is_over(entry.last_time) && !is_new(entry)).map(|entry| entry.name),
        );
        if replaced.is_empty() {
            return Ok(false);
        }
        gaps.retain(|gap| !is_over(gap.to));
        self.manifest.kept_from = self.manifest.kept_from.max(Some(time));
        self.commit().map(|()| true)
    }

    fn merge(&mut self, files: Vec<Entry>) -> Result<(), Error> {
        let (folder, mut rows) = (self.folder.clone(), Vec::new());
        // A merge makes no row younger.
        let written_at =
            files.iter().map(|entry| if entry.is_adopted() { now() } else { entry.written_at }).max();
        for (source, entry) in
            self.folder.side_by_side(files, move |entry| (folder.fetch(&entry.name), entry))
        {
            let read =
                source.and_then(|source| self.open_intact(&entry, source)).and_then(WindowFile::rows::<R>);
            if let Some(found) = self.unless_unreadable(&entry, read)? {
                let mut owed = self.owed(&entry);
                rows.extend(found.into_iter().filter(|row| !owed.has(row.key().0)));
                self.remove(&entry.name);
            }
        }
        self.write_days(&rows, written_at.unwrap_or_else(now))?;
        self.commit()
    }
}
