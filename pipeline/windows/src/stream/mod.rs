//! Writing one folder of one data set, exactly once whoever else writes and whenever a process dies.
//!
//! Every change first creates files under new names, then commits the manifest, and then deletes the
//! files that it replaced. What a crash leaves between these steps is swept away by the next writer.

mod compact;
mod erase;
mod writer;

use std::collections::{BTreeMap, HashSet};
use std::marker::PhantomData;

use bytes::Bytes;
use jiff::Timestamp;

pub use self::compact::{Maintenance, Retention};
pub use self::writer::Erased;
pub(crate) use self::writer::Writer;
use crate::layout::{self, MANIFESTS};
use crate::manifest::{Entry, Gap, Hashes, Manifest};
use crate::staged::final_name;
use crate::{Error, Partition, Position, Row, Store, WindowFile, encode};

const ATTEMPTS: usize = 5;

/// A writer of one stream. After any error it must be dropped, and opened again.
pub struct Stream<R> {
    windows: Store,
    name: String,
    folder: Store,
    manifest: Manifest,
    rows: PhantomData<R>,
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

impl<R: Row> Stream<R> {
    /// Adopts files that have no manifest, and sweeps.
    pub(crate) fn open(windows: &Store, name: &str, partition: Option<Partition>) -> Result<Self, Error> {
        let (windows, folder) = (windows.clone(), windows.within(name));
        let names = names_in(&folder)?;
        let (manifest, is_as_stored) = Manifest::find(&windows, name, &names, Hashes::Compute)?;
        let (known, next) = (manifest.partition, Some(manifest.serial + 1));
        if let Some((known, now)) = known.zip(partition).filter(|(known, now)| known != now) {
            return Err(Error::WrongArchive(format!(
                "has {}, of topics with {} partitions, and these have {}: give new topics a new --out",
                folder.place(""),
                known.count,
                now.count
            )));
        }
        let mut stream = Self { windows, name: name.to_owned(), folder, manifest, rows: PhantomData };
        stream.manifest.partition = known.or(partition);
        // Files for the next commit may have a living writer. Taking that commit makes them leftovers for good.
        if !is_as_stored
            || stream.manifest.partition != known
            || names.iter().any(|name| layout::serial_of(name) == next)
        {
            stream.commit()?;
        }
        stream.sweep()?;
        Ok(stream)
    }

    /// Makes a change, again if another writer got in between that only erased or compacted.
    pub fn persist<T>(&mut self, mut change: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let position = self.position();
        for _ in 0..ATTEMPTS {
            match change(self) {
                Err(Error::Conflict(_)) => {
                    *self = Self::open(&self.windows, &self.name, self.manifest.partition)?
                }
                outcome => return outcome,
            }
            if self.position() != position {
                break;
            }
        }
        Err(Error::Conflict(self.place()))
    }

    fn place(&self) -> String {
        self.folder.place("")
    }

    /// Where the stream ends in its topic.
    pub fn position(&self) -> Position {
        self.manifest.position
    }

    /// Whether its position is one in the action topic, from which releases before 0.3.0 archived the actions.
    pub fn is_in_action_topic(&self) -> bool {
        self.manifest.is_in_action_topic
    }

    /// Goes on from this offset of the decision topic. It must have been given every erasure up to there.
    pub fn move_to_decisions(&mut self, next_offset: i64) -> Result<(), Error> {
        self.manifest.position = Position { next_offset, rows_end: next_offset, last_timestamp: None };
        self.manifest.erasures.iter_mut().for_each(|erasure| erasure.before_offset = None);
        self.manifest.is_in_action_topic = false;
        self.commit()
    }

    /// Adds rows from a topic, each with its offset, and moves to `position`. Erased rows are left out.
    ///
    /// Every erasure that was made before one of these rows must have been given to [`erase`](Self::erase).
    pub fn append(&mut self, rows: &[(i64, R)], position: Position) -> Result<(), Error> {
        self.note_times(rows.iter().map(|(_, row)| row));
        let kept = self.without_erased(rows);
        self.manifest.position = position;
        self.write_days(kept, now())?;
        self.commit()
    }

    /// Adds those rows that the stream lacks, so that a batch can be given again after a crash.
    pub(crate) fn append_new(&mut self, mut rows: Vec<R>) -> Result<(), Error> {
        let times = || rows.iter().map(|row| row.key().1);
        let (first, last) = (times().min(), times().max());
        let mut present = HashSet::new();
        for entry in
            self.manifest.files.iter().filter(|entry| entry.first_time <= last && first <= entry.last_time)
        {
            match self.read(entry).and_then(WindowFile::rows::<R>) {
                Err(Error::Content { .. } | Error::NotFound(_)) => {}
                found => present.extend(found?.iter().map(|row| (row.key().0.clone(), row.key().1))),
            }
        }
        rows.retain(|row| present.insert((row.key().0.clone(), row.key().1)));
        if rows.is_empty() {
            return Ok(());
        }
        self.note_times(rows.iter());
        self.write_days(&rows, now())?;
        self.commit()
    }

    /// Records that the rows before `next_offset` can no longer be had, and goes on from there.
    pub fn skip_to(&mut self, next_offset: i64, cause: String) -> Result<(), Error> {
        self.manifest.gaps.push(Gap { from: self.manifest.last_time, to: None, cause });
        self.manifest.position.next_offset = next_offset;
        self.commit()
    }

    /// Deletes what crashes and stale writers have left, and gives the files that no manifest explains.
    pub fn sweep(&mut self) -> Result<Vec<String>, Error> {
        let names = names_in(&self.folder)?;
        // By a stale manifest, the files of later commits would be strangers.
        self.check_turn()?;
        let (leftovers, strangers) = self.manifest.unlisted(&names);
        self.folder.delete(&leftovers)?;
        self.manifest.replaced.clear();
        let manifests = self.windows.within(MANIFESTS).within(&self.name);
        let mut unfinished = names_in(&manifests)?;
        let next = format!("{:012}.json", self.manifest.serial + 1);
        unfinished.retain(|name| layout::is_unfinished(name) && final_name(name) < next.as_str());
        manifests.delete(&unfinished)?;
        Ok(strangers.iter().map(|name| self.folder.place(name)).collect())
    }

    fn note_times<'a>(&mut self, rows: impl Iterator<Item = &'a R> + Clone) {
        let times = rows.map(|row| row.key().1);
        if let Some((first, last)) = times.clone().min().zip(times.max()) {
            self.manifest.note_rows(first, last);
        }
    }

    fn read(&self, entry: &Entry) -> Result<WindowFile, Error> {
        entry.open(self.folder.place(&entry.name), self.folder.fetch(&entry.name)?)
    }

    /// Writes a file for each UTC day, sorted by user so that a reader of one skips the other row groups.
    fn write_days<'a>(
        &mut self,
        rows: impl IntoIterator<Item = &'a R>,
        written_at: i64,
    ) -> Result<(), Error> {
        let mut days = BTreeMap::<_, Vec<&R>>::new();
        rows.into_iter().for_each(|row| days.entry(layout::day_of(row.key().1)).or_default().push(row));
        self.check_turn()?;
        for (day, mut rows) in days {
            rows.sort_by(|a, b| a.key().0.cmp(b.key().0));
            let times = || rows.iter().map(|row| row.key().1);
            let entry = Entry {
                name: layout::new_name(day, self.manifest.serial + 1),
                rows: rows.len() as u64,
                first_time: times().min(),
                last_time: times().max(),
                written_at,
                ..Entry::default()
            };
            self.write(entry, encode(rows, &self.manifest.footer())?)?;
        }
        Ok(())
    }

    /// A stale writer's commit would fail anyway. This spares readers of the plain files its duplicates.
    fn check_turn(&self) -> Result<(), Error> {
        let is_stale = Manifest::newest(&self.windows, &self.name)? > self.manifest.serial;
        if is_stale { Err(Error::Conflict(self.place())) } else { Ok(()) }
    }

    /// Creates a file that has been through every known erasure, and lists it for the next commit.
    fn write(&mut self, entry: Entry, bytes: Bytes) -> Result<(), Error> {
        let blake3 = Some(blake3::hash(&bytes).to_string());
        self.folder.create_own(&entry.name, bytes)?;
        self.manifest.files.push(Entry {
            blake3,
            erased_through: self.manifest.serial,
            unreadable_at: None,
            ..entry
        });
        Ok(())
    }

    /// Takes a file off the list, to be deleted after the next commit.
    fn remove(&mut self, name: &str) {
        self.manifest.files.retain(|entry| entry.name != name);
        self.manifest.replaced.push(name.to_owned());
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.forget_finished_erasures();
        self.manifest.files.sort_by(|a, b| a.name.cmp(&b.name));
        self.manifest.serial += 1;
        self.manifest.save(&self.windows, &self.name)?;
        self.folder.delete(&std::mem::take(&mut self.manifest.replaced))
    }
}

/// The files of ours, whole or not, that lie in the folder itself.
fn names_in(folder: &Store) -> Result<Vec<String>, Error> {
    let mut names = folder.list_all("")?;
    names.retain(|name| !name.contains('/') && (layout::is_data(name) || layout::is_unfinished(name)));
    Ok(names)
}
