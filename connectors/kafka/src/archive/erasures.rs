//! The erasures that Kafka has, as they bear on one topic's rows.

use std::collections::{BTreeMap, BTreeSet};

use adaparl_schemas::SmolStr;
use rdkafka::message::BorrowedMessage;

use super::progress::Stamp;
use crate::erasure::Erasure;
use crate::scan::Scanner;
use crate::{Error, Topic};

pub struct Erasures {
    rows: Topic,
    /// For each partition, users and the offset before which their rows must go.
    by_partition: BTreeMap<i32, BTreeSet<(SmolStr, i64)>>,
    pub last: Option<Stamp>,
}

impl Erasures {
    pub fn new(rows: Topic) -> Self {
        Self { rows, by_partition: BTreeMap::new(), last: None }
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

    fn add(&mut self, message: &BorrowedMessage) -> Result<(), Error> {
        let erasure = Erasure::read(message)?;
        let end = erasure.end(self.rows);
        self.by_partition.entry(erasure.partition).or_default().insert((erasure.user, end));
        self.last = Some(Stamp::of(message));
        Ok(())
    }

    pub fn of(&self, partition: i32) -> impl Iterator<Item = (&str, i64)> {
        self.by_partition.get(&partition).into_iter().flatten().map(|(user, end)| (user.as_str(), *end))
    }
}
