//! Reading one partition from its start to its true end.

use std::cell::Cell;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer};
use serde::{Deserialize, Serialize};

use crate::client::{self, REQUEST};
use crate::topics::Cluster;
use crate::{Error, Fetched, Inbox, Message, Topic, offsets};

/// A record's offset and timestamp. The offset alone comes again when its topic is made anew.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Its offset.
    pub offset: i64,
    /// Its timestamp, in Unix milliseconds.
    pub timestamp: Option<i64>,
}

impl Stamp {
    /// That of a record.
    pub fn of(message: &Message) -> Self {
        Self { offset: message.offset(), timestamp: message.timestamp() }
    }
}

/// Reads single partitions up to their end, in no group.
pub struct Scanner {
    /// The cluster that it reads from.
    pub cluster: Arc<Cluster>,
    inbox: Inbox,
}

impl Scanner {
    /// It reads the offsets of `group`, and never joins it.
    pub fn new(cluster: Arc<Cluster>, group: &str) -> Result<Self, Error> {
        Self::isolated(cluster, group, "read_committed")
    }

    /// One that also hands over the records of aborted and open transactions.
    pub fn uncommitted(cluster: Arc<Cluster>) -> Result<Self, Error> {
        Self::isolated(cluster, "reader", "read_uncommitted")
    }

    fn isolated(cluster: Arc<Cluster>, group: &str, level: &str) -> Result<Self, Error> {
        let defaults = [
            ("isolation.level", level),
            ("enable.partition.eof", "true"),
            ("auto.offset.reset", "earliest"),
            // Only an empty answer tells the end.
            ("fetch.wait.max.ms", "20"),
            // Decompressed, a fetch takes many times its size, and the allocator keeps what a restore has once needed.
            ("max.partition.fetch.bytes", "262144"),
            ("queued.max.messages.kbytes", "2048"),
            ("queued.min.messages", "10000"),
            ("fetch.queue.backoff.ms", "1"),
        ];
        Ok(Self { inbox: Inbox::new(&client::consumer(&cluster.config, group, &defaults))?, cluster })
    }

    /// Waits for any transaction that is about to move the offset.
    pub fn committed(&self, topic: Topic, partition: i32) -> Result<offsets::Committed, Error> {
        let list = offsets::list(&self.cluster.config.topic(topic), [partition]);
        Ok(offsets::committed(self.inbox.client(), list)?.remove(&partition).flatten())
    }

    /// Sets the group's offset, as an operator's tool does. The group must have no member.
    pub fn commit(&self, topic: Topic, partition: i32, offset: i64) -> Result<(), Error> {
        let mut list = offsets::list(&self.cluster.config.topic(topic), [partition]);
        list.set_all_offsets(Offset::Offset(offset))?;
        Ok(self.inbox.client().commit(&list, CommitMode::Sync)?)
    }

    /// The offset of the first record that is stamped `time` or later, or else the partition's end.
    pub fn offset_at(&self, topic: Topic, partition: i32, time: i64) -> Result<i64, Error> {
        let mut list = offsets::list(&self.cluster.config.topic(topic), [partition]);
        list.set_all_offsets(Offset::Offset(time.max(0)))?;
        let found = offsets::numbers(&self.inbox.client().offsets_for_times(list, REQUEST)?).next();
        Ok(match found {
            Some((_, offset)) => offset,
            None => self.cluster.span(topic, partition)?.1,
        })
    }

    /// The first committed record from `offset` on that `is_it`.
    pub fn find(
        &self,
        topic: Topic,
        partition: i32,
        offset: i64,
        mut is_it: impl FnMut(&Message) -> bool,
    ) -> Result<Option<Stamp>, Error> {
        let found = Cell::new(None);
        let each = |message: &Message| {
            found.set(is_it(message).then(|| Stamp::of(message)));
            Ok(())
        };
        self.scan_from(topic, partition, offset, || found.get().is_none(), each)?;
        self.rest().map(|()| found.get())
    }

    /// Hands over every record that was committed before the call, unless `is_wanted` turns false.
    pub fn scan(
        &self,
        topic: Topic,
        partition: i32,
        is_wanted: impl Fn() -> bool,
        each: impl FnMut(&Message) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.scan_from(topic, partition, 0, is_wanted, each)
    }

    /// Like [`scan`](Self::scan), but leaves out the records before `offset`.
    pub fn scan_from(
        &self,
        topic: Topic,
        partition: i32,
        offset: i64,
        is_wanted: impl Fn() -> bool,
        mut each: impl FnMut(&Message) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let name = self.cluster.config.topic(topic);
        // A dead writer's open transaction hides all that follows it, committed or not, until it times out.
        let (first, end) = self.cluster.span(topic, partition)?;
        if first.max(offset) >= end {
            return Ok(());
        }
        while is_wanted() && client::watermarks(self.inbox.client(), &name, partition)?.1 < end {
            sleep(Duration::from_millis(50));
        }
        self.inbox.assign(&name, [(partition, Offset::Offset(first.max(offset)))])?;
        // The end may be a marker, an aborted batch or a gap, so no record's offset can tell it.
        // A topic with many writers is never idle. A changelog has one, and must be read in whole transactions.
        let limit =
            if matches!(topic, Topic::InferChangelog | Topic::DecideChangelog | Topic::ImportChangelog) {
                i64::MAX
            } else {
                end
            };
        while is_wanted() {
            for entry in self.inbox.poll(Duration::from_millis(10)).entries() {
                match entry? {
                    Fetched::Record(message) if message.partition() != partition => {}
                    Fetched::Record(message) if message.offset() >= limit || !is_wanted() => return Ok(()),
                    Fetched::Record(message) => each(&message)?,
                    Fetched::End(ended) if ended == partition => return Ok(()),
                    Fetched::End(_) | Fetched::Failed(_) => {}
                }
            }
        }
        Ok(())
    }

    /// Stops fetching.
    pub fn rest(&self) -> Result<(), Error> {
        Ok(self.inbox.client().unassign()?)
    }
}
