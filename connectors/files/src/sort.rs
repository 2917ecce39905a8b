//! A stable external merge sort of records, by user and then time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::mem::take;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// How many bytes of records are sorted in memory at once.
const RUN_BYTES: usize = if cfg!(test) { 20 } else { 1 << 20 };
/// How many runs are merged at once.
const FAN_IN: usize = if cfg!(test) { 3 } else { 256 };
/// How many bytes a cursor reads at once.
const BLOCK_BYTES: usize = if cfg!(test) { 50 } else { 6 << 10 };

/// A user's number, and a time.
type Key = (u32, i64);

/// Takes records in any order. They wait in a temporary file that has no name, so they go with the process.
pub struct Sorter<T> {
    pending: Vec<(Key, Range<usize>)>,
    bytes: Vec<u8>,
    written: Runs,
    record: PhantomData<fn(T)>,
}

impl<T: Serialize> Sorter<T> {
    /// Opens the temporary file.
    pub fn new() -> Result<Self, Error> {
        let written = Runs::new().map_err(Error::Temporary)?;
        Ok(Self { pending: Vec::new(), bytes: Vec::new(), written, record: PhantomData })
    }

    /// Adds a record. Users are numbered from 0, with few numbers unused.
    pub fn push(&mut self, user: u32, time: i64, record: &T) -> Result<(), Error> {
        let start = self.bytes.len();
        self.bytes = postcard::to_extend(record, take(&mut self.bytes)).map_err(corrupt)?;
        self.pending.push(((user, time), start..self.bytes.len()));
        if self.bytes.len() >= RUN_BYTES { self.spill().map_err(Error::Temporary) } else { Ok(()) }
    }

    /// Merges what was pushed.
    pub fn finish(self) -> Result<Sorted<T>, Error> {
        self.merge_all().map_err(Error::Temporary)
    }

    fn spill(&mut self) -> io::Result<()> {
        self.pending.sort_by_key(|(key, _)| *key);
        self.pending.drain(..).try_for_each(|(key, bytes)| self.written.append(key, &self.bytes[bytes]))?;
        self.bytes.clear();
        Ok(())
    }

    fn merge_all(mut self) -> io::Result<Sorted<T>> {
        self.spill()?;
        let mut written = self.written;
        loop {
            let file = Arc::new(Mutex::new(written.file.into_inner()?));
            if written.runs.len() <= 1 {
                return Ok(Sorted { file, users: written.users, record: PhantomData });
            }
            let mut merged = Runs::new()?;
            written.runs.chunks(FAN_IN).try_for_each(|runs| merge(&file, runs, &mut merged))?;
            written = merged;
        }
    }
}

/// What a [`Sorter`] was given.
pub struct Sorted<T> {
    file: Arc<Mutex<File>>,
    users: Vec<Range<u64>>,
    record: PhantomData<fn() -> T>,
}

impl<T> Sorted<T> {
    /// One user's records with their times, by time, and at equal times in the order of their pushing.
    pub fn of_user(&self, user: u32) -> Records<T> {
        let bytes = self.users.get(user as usize).cloned().unwrap_or_default();
        Records { cursor: Some(Cursor::new(&self.file, bytes)), record: PhantomData }
    }
}

/// The iterator of [`Sorted::of_user`]. It holds about 6 KB.
pub struct Records<T> {
    /// `None` after an error.
    cursor: Option<Cursor>,
    record: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Iterator for Records<T> {
    type Item = Result<(i64, T), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let cursor = self.cursor.as_mut()?;
        let record = cursor.advance().map_err(Error::Temporary).transpose()?;
        let record =
            record.and_then(|(_, time)| Ok((time, postcard::from_bytes(&cursor.record).map_err(corrupt)?)));
        Some(record.inspect_err(|_| self.cursor = None))
    }
}

fn corrupt(cause: postcard::Error) -> Error {
    Error::Temporary(io::Error::other(cause))
}

/// A temporary file being written.
struct Runs {
    file: BufWriter<File>,
    /// The bytes of each sorted run.
    runs: Vec<Range<u64>>,
    /// The bytes of each user, if there is only one run.
    users: Vec<Range<u64>>,
    last: Option<Key>,
}

impl Runs {
    fn new() -> io::Result<Self> {
        let file = BufWriter::with_capacity(1 << 16, tempfile::tempfile()?);
        Ok(Self { file, runs: Vec::new(), users: Vec::new(), last: None })
    }

    /// A run goes on for as long as records come in order, so sorted input needs no merge.
    fn append(&mut self, key @ (user, time): Key, record: &[u8]) -> io::Result<()> {
        let head = u128::from(time as u64) << 64 | u128::from(user) << 32 | record.len() as u128;
        let start = self.runs.last().map_or(0, |run| run.end);
        let end = start + (size_of_val(&head) + record.len()) as u64;
        match self.runs.last_mut() {
            Some(run) if self.last <= Some(key) => run.end = end,
            _ => self.runs.push(start..end),
        }
        if self.users.len() <= user as usize {
            self.users.resize(user as usize + 1, start..start);
        }
        self.users[user as usize].end = end;
        self.last = Some(key);
        self.file.write_all(&head.to_ne_bytes())?;
        self.file.write_all(record)
    }
}

fn merge(file: &Arc<Mutex<File>>, runs: &[Range<u64>], merged: &mut Runs) -> io::Result<()> {
    let mut cursors: Vec<_> = runs.iter().map(|run| Cursor::new(file, run.clone())).collect();
    let mut queue = BinaryHeap::new();
    for (run, cursor) in cursors.iter_mut().enumerate() {
        queue.extend(cursor.advance()?.map(|key| Reverse((key, run))));
    }
    while let Some(mut least) = queue.peek_mut() {
        let Reverse((key, run)) = *least;
        merged.append(key, &cursors[run].record)?;
        match cursors[run].advance()? {
            Some(next) => *least = Reverse((next, run)),
            None => drop(PeekMut::pop(least)),
        }
    }
    Ok(())
}

struct Cursor {
    bytes: BufReader<Section>,
    record: Vec<u8>,
}

impl Cursor {
    fn new(file: &Arc<Mutex<File>>, unread: Range<u64>) -> Self {
        let section = Section { file: file.clone(), unread };
        Self { bytes: BufReader::with_capacity(BLOCK_BYTES, section), record: Vec::new() }
    }

    /// Reads the next record, and gives its key.
    fn advance(&mut self) -> io::Result<Option<Key>> {
        if self.bytes.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut head = [0; 16];
        self.bytes.read_exact(&mut head)?;
        let head = u128::from_ne_bytes(head);
        self.record.resize(head as u32 as usize, 0);
        self.bytes.read_exact(&mut self.record)?;
        Ok(Some(((head >> 32) as u32, (head >> 64) as i64)))
    }
}

/// A part of a file that others read too.
struct Section {
    file: Arc<Mutex<File>>,
    unread: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.unread.start))?;
        let read = (&*file).take(self.unread.end - self.unread.start).read(buffer)?;
        self.unread.start += read as u64;
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_a_stable_sort_in_memory(
            mut records in prop::collection::vec((0..6u32, -5..20i64, any::<Vec<u8>>()), 0..60),
        ) {
            let mut sorter = Sorter::new()?;
            records.iter().try_for_each(|(user, time, record)| sorter.push(*user, *time, record))?;
            let sorted = sorter.finish()?;
            let of_user = |user| sorted.of_user(user).map(Result::unwrap).map(move |(time, record)| (user, time, record));
            records.sort_by_key(|&(user, time, _)| (user, time));
            prop_assert_eq!(Vec::from_iter((0..7).flat_map(of_user)), records);
        }
    }
}
