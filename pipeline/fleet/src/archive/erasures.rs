//! The erasures that Kafka has, by the partition whose rows they are about.

use std::collections::{BTreeMap, BTreeSet};

use adaparl_kafka::{Error, Message, Scanner, Stamp, Topic};
use adaparl_windows::user_hash;

use crate::erasure::{Ends, Erasure, Note};

#[derive(Default)]
pub struct Erasures {
    /// For each partition, users' hashes and the offsets before which their rows must go.
    by_partition: BTreeMap<i32, BTreeSet<(String, Ends)>>,
    /// How far each partition of `decide`'s changelog has been read.
    recalled: BTreeMap<i32, i64>,
    pub last: Option<Stamp>,
}

impl Erasures {
    /// Reads a partition's erasures from `decide`'s changelog, which still has those that their own topic has lost.
    pub fn recall(&mut self, scanner: &Scanner, partition: i32) -> Result<(), Error> {
        let (_, end) = scanner.cluster.span(Topic::DecideChangelog, partition)?;
        let (read, known) =
            (self.recalled.entry(partition).or_default(), self.by_partition.entry(partition).or_default());
        if *read != end {
            let each = |message: &Message| {
                if let Some((hash, Some(Note::Done { ends, .. }))) = Note::read(message) {
                    known.insert((hash, ends));
                }
                Ok(())
            };
            scanner.scan_from(Topic::DecideChangelog, partition, *read, || true, each)?;
            scanner.rest()?;
            *read = end;
        }
        Ok(())
    }

    /// Reads every erasure that was written before the call, even one whose transaction is still open.
    pub fn catch_up(&mut self, scanner: &Scanner) -> Result<(), Error> {
        let (first, end) = scanner.cluster.span(Topic::Erasures, 0)?;
        if first == end {
            return Ok(());
        }
        // If the last one is not where it was, the topic has been made anew, and all of it is new.
        let (known, mut seen) = (self.last.filter(|last| (first..end).contains(&last.offset)), None);
        scanner.scan_from(
            Topic::Erasures,
            0,
            known.map_or(first, |last| last.offset),
            || true,
            |message| {
                seen.get_or_insert(Stamp::of(message));
                self.add(message)
            },
        )?;
        if known.is_some() && seen != known {
            self.last = None;
            scanner.scan(Topic::Erasures, 0, || true, |message| self.add(message))?;
        }
        scanner.rest()
    }

    fn add(&mut self, message: &Message) -> Result<(), Error> {
        if let Some(Erasure { user, partition, ends, .. }) = Erasure::read(message) {
            self.by_partition.entry(partition).or_default().insert((user_hash(&user), ends));
        }
        self.last = Some(Stamp::of(message));
        Ok(())
    }

    pub fn of(&self, partition: i32) -> impl Iterator<Item = (String, Ends)> {
        self.by_partition.get(&partition).into_iter().flatten().cloned()
    }
}
