//! One partition's files. Each is named by the offset at which the one before it ended.
//!
//! A file is only ever created, so of two writers with the same start, one wins and the other goes
//! on from the winner's end.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use adaparl_windows::{Footer, Row, Store, encode};
use serde::{Deserialize, Serialize};

use super::erasures::Erasures;
use crate::scan::Scanner;
use crate::{Carried, Error, StageStatus};

const FOOTER_KEY: &str = "adaparl.kafka";

/// Progress is reported again this often, since a report can be lost.
const REPORT_INTERVAL: Duration = Duration::from_secs(5);

/// How far a chain has come, as its last file's footer and its group's offset tell it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "1")]
pub struct Progress {
    /// Where the files end.
    pub next_offset: i64,
    /// Every erasure before this offset of their topic has been carried out.
    pub next_erasure: i64,
}

impl Progress {
    fn of(footer: &Footer, name: &str) -> Result<Self, Error> {
        let progress = footer.get(FOOTER_KEY).and_then(|text| serde_json::from_str(text).ok());
        progress.ok_or_else(|| Error::WrongArchive(format!("holds {name}, which `serve` did not write")))
    }

    fn text(self) -> String {
        serde_json::to_string(&self).expect("numbers are JSON")
    }

    fn footer(self) -> Footer {
        Footer::from([(FOOTER_KEY.to_owned(), self.text())])
    }
}

pub struct Chain<R> {
    partition: i32,
    folder: String,
    progress: Progress,
    /// The topic's next offset.
    pub next: i64,
    pub is_flowing: bool,
    /// The rows that wait for their file, with their offsets.
    rows: Vec<(i64, R)>,
    waiting_since: Option<Instant>,
    reported: Option<(Instant, i64, Progress)>,
}

impl<R: Row + Carried> Chain<R> {
    pub fn open(store: &Store, scanner: &Scanner, partition: i32) -> Result<Self, Error> {
        let config = &scanner.cluster.config;
        let folder = format!("windows/{}/{}/{partition:04}", R::DATA_SET, config.prefix);
        let last = store.list(&folder)?.pop();
        let progress = last.map(|name| Progress::of(&store.read(&name)?.footer(), &name)).transpose()?;
        let (first, end) = scanner.cluster.span(R::TOPIC, partition)?;
        let place = format!("partition {partition} of {}", config.topic(R::TOPIC));
        if let Some(Progress { next_offset, .. }) = progress {
            if next_offset > end {
                return Err(Error::WrongArchive(format!(
                    "goes past the end of {place}: give new topics a new --out"
                )));
            }
            // Retention may have taken only markers, which the last owner had read past.
            let ends_there = |note: &str| {
                serde_json::from_str(note).is_ok_and(|told: Progress| told.next_offset == next_offset)
            };
            let was_read = |(offset, note): (i64, String)| offset >= first && ends_there(&note);
            if next_offset < first && !scanner.committed(R::TOPIC, partition)?.is_some_and(was_read) {
                return Err(Error::Lost(format!(
                    "{place} no longer has offsets {next_offset} to {first}, which the archive lacks: go on with a new --out"
                )));
            }
        }
        let progress = progress.unwrap_or_default();
        let next = progress.next_offset.max(first);
        Ok(Self {
            partition,
            folder,
            progress,
            next,
            is_flowing: false,
            rows: Vec::new(),
            waiting_since: None,
            reported: None,
        })
    }

    pub fn push(&mut self, offset: i64, row: R) {
        self.waiting_since.get_or_insert_with(Instant::now);
        self.rows.push((offset, row));
        self.next = offset + 1;
    }

    pub fn waiting_rows(&self) -> usize {
        self.rows.len()
    }

    pub fn has_waited(&self, wait: Duration) -> bool {
        self.waiting_since.is_some_and(|since| since.elapsed() >= wait)
    }

    /// Writes the waiting rows. After an error the chain must be dropped.
    pub fn write(&mut self, store: &Store, erasures: &Erasures, status: &StageStatus) -> Result<(), Error> {
        // The new footer vouches for every file before it.
        self.erase(store, erasures)?;
        if self.waiting_since.take().is_none() {
            return Ok(());
        }
        let (started, name) = (Instant::now(), self.name(self.progress.next_offset));
        let kept = std::mem::take(&mut self.rows)
            .into_iter()
            .filter(|(offset, row)| !erasures.covers(row.user(), *offset));
        let rows: Vec<R> = kept.map(|(_, row)| row).collect();
        self.progress.next_offset = self.next;
        store.create(&name, encode(&rows, &self.progress.footer())?)?;
        status.commits.add(started);
        Ok(())
    }

    /// Rewrites the files that hold rows of newly erased users.
    pub fn erase(&mut self, store: &Store, erasures: &Erasures) -> Result<(), Error> {
        let due = || erasures.since(self.progress.next_erasure, self.partition);
        let names = if due().next().is_some() { store.list(&self.folder)? } else { Vec::new() };
        for name in names {
            let file = store.read(&name)?;
            let before = Progress::of(&file.footer(), &name)?;
            // A file whose writer knew of an erasure holds only rows of the user's new life.
            let reaching =
                due().filter(|erased| erased.offset >= before.next_erasure && name < self.name(erased.end));
            let users: HashSet<&str> = reaching.map(|erased| erased.user.as_str()).collect();
            if !users.is_empty() {
                let footer = Progress { next_erasure: erasures.next(), ..before }.footer();
                super::location::rewrite::<R>(store, &name, file, &footer, |user| users.contains(user))?;
            }
        }
        self.progress.next_erasure = erasures.next();
        Ok(())
    }

    /// The offset and the note to commit for the group, when it is time to.
    pub fn news(&mut self) -> Option<(i64, String)> {
        let offset = self.rows.first().map_or(self.next, |(offset, _)| *offset);
        let is_known = |(when, told, progress): (Instant, i64, Progress)| {
            (told, progress) == (offset, self.progress) && when.elapsed() < REPORT_INTERVAL
        };
        if self.reported.is_some_and(is_known) {
            return None;
        }
        self.reported = Some((Instant::now(), offset, self.progress));
        Some((offset, self.progress.text()))
    }

    fn name(&self, start: i64) -> String {
        format!("{}/{start:020}.parquet", self.folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_stays_as_it_is() {
        let stored = r#"{"version":"1","next_offset":70,"next_erasure":2}"#;
        let footer = Footer::from([("adaparl.kafka".to_owned(), stored.to_owned())]);
        assert_eq!(Progress::of(&footer, "a file").unwrap(), Progress { next_offset: 70, next_erasure: 2 });
    }
}
