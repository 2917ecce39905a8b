//! An external merge sort of fixed-size entries, by user and then time. It is stable.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

const ENTRY_BYTES: usize = 24;
/// How many entries are sorted in memory at once.
const RUN_ENTRIES: usize = if cfg!(test) { 8 } else { 1 << 16 };
/// How many runs are merged at once.
const FAN_IN: usize = if cfg!(test) { 3 } else { 256 };
/// How many entries a cursor reads at once.
const BLOCK_ENTRIES: u64 = if cfg!(test) { 5 } else { 256 };

/// A reading or a label. Its channel says which, and what the value means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Entry {
    pub user: u32,
    pub channel: u32,
    pub time: i64,
    pub value: f64,
}

impl Entry {
    fn key(&self) -> (u32, i64) {
        (self.user, self.time)
    }

    fn to_words(self) -> [[u8; 8]; 3] {
        let ids = u64::from(self.user) << 32 | u64::from(self.channel);
        [ids.to_ne_bytes(), self.time.to_ne_bytes(), self.value.to_ne_bytes()]
    }

    fn from_words([ids, time, value]: [[u8; 8]; 3]) -> Self {
        let ids = u64::from_ne_bytes(ids);
        let (time, value) = (i64::from_ne_bytes(time), f64::from_ne_bytes(value));
        Self { user: (ids >> 32) as u32, channel: ids as u32, time, value }
    }
}

/// A temporary file being written, and the sorted runs in it.
struct Runs {
    file: BufWriter<File>,
    runs: Vec<Range<u64>>,
    last: Option<(u32, i64)>,
}

impl Runs {
    fn new() -> io::Result<Self> {
        Ok(Self {
            file: BufWriter::with_capacity(1 << 16, tempfile::tempfile()?),
            runs: Vec::new(),
            last: None,
        })
    }

    /// A run goes on for as long as entries come in order, so sorted input needs no merge.
    fn append(&mut self, entry: Entry) -> io::Result<()> {
        match self.runs.last_mut() {
            Some(run) if self.last <= Some(entry.key()) => run.end += 1,
            run => {
                let start = run.map_or(0, |run| run.end);
                self.runs.push(start..start + 1);
            }
        }
        self.last = Some(entry.key());
        self.file.write_all(entry.to_words().as_flattened())
    }

    fn finish(self) -> io::Result<(Store, Vec<Range<u64>>)> {
        Ok((Store(Mutex::new(self.file.into_inner()?)), self.runs))
    }
}

pub(super) struct Sorter {
    pending: Vec<Entry>,
    written: Runs,
}

impl Sorter {
    pub fn new() -> io::Result<Self> {
        Ok(Self { pending: Vec::with_capacity(RUN_ENTRIES), written: Runs::new()? })
    }

    pub fn push(&mut self, entry: Entry) -> io::Result<()> {
        self.pending.push(entry);
        if self.pending.len() == RUN_ENTRIES { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        self.pending.sort_by_key(Entry::key);
        self.pending.drain(..).try_for_each(|entry| self.written.append(entry))
    }

    pub fn finish(mut self) -> io::Result<Store> {
        self.spill()?;
        drop(self.pending);
        let (mut store, mut runs) = self.written.finish()?;
        while runs.len() > 1 {
            let mut merged = Runs::new()?;
            runs.chunks(FAN_IN).try_for_each(|group| merge(&store, group, &mut merged))?;
            (store, runs) = merged.finish()?;
        }
        Ok(store)
    }
}

fn merge(store: &Store, runs: &[Range<u64>], merged: &mut Runs) -> io::Result<()> {
    let mut heads = Vec::new();
    for run in runs {
        let mut cursor = Cursor::new(run.clone());
        heads.extend(cursor.next(store)?.map(|entry| (entry, cursor)));
    }
    let mut queue: BinaryHeap<_> =
        heads.iter().enumerate().map(|(run, (head, _))| Reverse((head.key(), run))).collect();
    while let Some(mut least) = queue.peek_mut() {
        let Reverse((_, run)) = *least;
        let (head, cursor) = &mut heads[run];
        merged.append(*head)?;
        match cursor.next(store)? {
            Some(next) => (*head, *least) = (next, Reverse((next.key(), run))),
            None => drop(PeekMut::pop(least)),
        }
    }
    Ok(())
}

/// Entries in a temporary file, which goes when this does.
pub(super) struct Store(Mutex<File>);

/// Reads a range of a [`Store`], a block at a time.
pub(super) struct Cursor {
    unread: Range<u64>,
    block: Vec<[[u8; 8]; 3]>,
    next: usize,
}

impl Cursor {
    pub fn new(entries: Range<u64>) -> Self {
        Self { unread: entries, block: Vec::new(), next: 0 }
    }

    pub fn next(&mut self, store: &Store) -> io::Result<Option<Entry>> {
        if self.next == self.block.len() && !self.unread.is_empty() {
            self.refill(store).inspect_err(|_| *self = Self::new(0..0))?;
        }
        Ok(self.block.get(self.next).map(|words| Entry::from_words(*words)).inspect(|_| self.next += 1))
    }

    fn refill(&mut self, store: &Store) -> io::Result<()> {
        let count = BLOCK_ENTRIES.min(self.unread.end - self.unread.start);
        self.block.resize(count as usize, Default::default());
        let mut file = store.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.unread.start * ENTRY_BYTES as u64))?;
        file.read_exact(self.block.as_flattened_mut().as_flattened_mut())?;
        self.unread.start += count;
        self.next = 0;
        Ok(())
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
        fn it_agrees_with_a_stable_sort_in_memory(keys in prop::collection::vec((0..4u32, 0..20i64), 0..200)) {
            let entry = |(channel, (user, time))| Entry { user, channel, time, value: f64::from(channel) / 3.0 };
            let mut entries: Vec<_> = (0..).zip(keys).map(entry).collect();
            let mut sorter = Sorter::new()?;
            entries.iter().try_for_each(|entry| sorter.push(*entry))?;
            let store = sorter.finish()?;
            let mut cursor = Cursor::new(0..entries.len() as u64);
            let sorted: Vec<_> = std::iter::from_fn(|| cursor.next(&store).unwrap()).collect();
            entries.sort_by_key(Entry::key);
            prop_assert_eq!(sorted, entries);
        }
    }
}
