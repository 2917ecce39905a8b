//! Every partition of the imported topic, merged back into the order in which it was written.
//!
//! Under `kafka.ticks = "log"` the readings' own times move the steps, so one partition must not run ahead of
//! another. Live ticks come from the wall clock, and nothing waits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use adaparl_kafka::{
    Cluster, Error, Fetched, Inbox, KafkaConfig, Message, Stamp, Ticks, Topic, client, offsets,
};
use adaparl_runtime::status::Positions;
use rdkafka::Offset;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::bookmarks::Bookmark;

/// How long a record waits for an earlier one that its producer still holds, in a partition that seems to have ended.
const SETTLING: Duration = Duration::from_secs(1);
/// The records that may wait, over all partitions.
const MAX_WAITING: usize = 200_000;
/// This many records in a row may come from a fast clock. If more lie ahead of the next, that one's is slow.
const OUTLIERS: usize = 16;
const RECOUNT_INTERVAL: Duration = Duration::from_secs(2);

/// Records, and the bookmark of each partition that has moved.
pub type Taken<T> = (Vec<T>, Vec<(i32, Bookmark)>);

struct Waiting<T> {
    place: Stamp,
    /// The timestamp that it is merged by. These never fall within a partition.
    stamp: i64,
    arrived: Instant,
    parsed: T,
}

struct Queue<T> {
    waiting: VecDeque<Waiting<T>>,
    /// The offset after the last record that was fetched.
    fetched: i64,
    /// How far records have been handed on.
    mark: Bookmark,
    is_marked: bool,
    stamp: i64,
    is_at_end: bool,
    is_paused: bool,
}

impl<T> Queue<T> {
    fn at(mark: Bookmark) -> Self {
        Self {
            waiting: VecDeque::new(),
            fetched: mark.next_offset,
            mark,
            is_marked: false,
            stamp: 0,
            is_at_end: false,
            is_paused: false,
        }
    }

    /// The timestamp to merge the next record by. One from a fast clock must not hold up those behind it, so it is
    /// cut back to the present, and to that of a record which follows soon after.
    fn place(&mut self, timestamp: i64, now: i64) -> i64 {
        let own = timestamp.min(now);
        let ahead =
            self.waiting.iter().rev().take(OUTLIERS + 1).take_while(|record| record.stamp > own).count();
        if ahead <= OUTLIERS {
            self.waiting.iter_mut().rev().take(ahead).for_each(|record| record.stamp = own);
            self.stamp = own;
        }
        self.stamp
    }
}

pub struct Merge<T> {
    inbox: Inbox,
    source: Topic,
    topic: String,
    queues: Vec<Queue<T>>,
    keeps_order: bool,
    counted: Instant,
}

impl<T> Merge<T> {
    /// Starts at a bookmark for each partition.
    pub fn open(
        config: &KafkaConfig,
        group: &str,
        source: Topic,
        marks: Vec<Bookmark>,
    ) -> Result<Self, Error> {
        let own = [&client::SMALL_FETCHES[..], &[("enable.partition.eof", "true")]].concat();
        let settings = client::consumer(config, group, &own);
        let (inbox, topic) = (Inbox::new(&settings)?, config.topic(source));
        inbox.assign(&topic, (0..).zip(marks.iter().map(|mark| Offset::Offset(mark.next_offset))))?;
        let queues = marks.into_iter().map(Queue::at).collect();
        // A home's settings lie in one partition.
        let keeps_order = config.ticks == Ticks::Log && source == Topic::Import;
        Ok(Self { inbox, source, topic, queues, keeps_order, counted: Instant::now() })
    }

    fn room(&self) -> usize {
        (MAX_WAITING / self.queues.len()).max(1000)
    }

    /// Fetches for `span`. It fails, to be opened again, if the topic has grown or lost records.
    pub fn fill(
        &mut self,
        cluster: &Cluster,
        span: Duration,
        mut parse: impl FnMut(&Message) -> T,
    ) -> Result<(), Error> {
        if self.counted.elapsed() >= RECOUNT_INTERVAL {
            self.counted = Instant::now();
            if cluster.partitions(self.source)? as usize != self.queues.len() {
                return Err(KafkaError::MetadataFetch(Code::InvalidPartitions).into());
            }
        }
        let (started, room) = (Instant::now(), self.room());
        let now = (jiff::Timestamp::now() + span).as_millisecond();
        while started.elapsed() < span {
            let (poll, arrived) = (self.inbox.poll(Duration::from_millis(5)), Instant::now());
            for entry in poll.entries() {
                match entry? {
                    Fetched::Record(message) => {
                        let queue = &mut self.queues[message.partition() as usize];
                        if message.offset() < queue.fetched {
                            continue;
                        }
                        let place = Stamp::of(&message);
                        let stamp = queue.place(place.timestamp.unwrap_or_default(), now);
                        queue.fetched = place.offset + 1;
                        queue.is_at_end = false;
                        queue.waiting.push_back(Waiting { place, stamp, arrived, parsed: parse(&message) });
                        if queue.waiting.len() >= room && !queue.is_paused {
                            queue.is_paused = true;
                            self.inbox.client().pause(&offsets::list(&self.topic, [message.partition()]))?;
                        }
                    }
                    Fetched::End(number) => self.queues[number as usize].is_at_end = true,
                    Fetched::Failed(
                        error @ KafkaError::MessageConsumption(
                            Code::AutoOffsetReset | Code::UnknownTopicOrPartition | Code::UnknownPartition,
                        ),
                    ) => return Err(error.into()),
                    Fetched::Failed(_) => {}
                }
            }
        }
        Ok(())
    }

    /// The timestamp before which no record is still to come.
    fn watermark(&self) -> i64 {
        let now = Instant::now();
        let is_settled = |record: &Waiting<T>| now - record.arrived >= SETTLING;
        let of = |queue: &Queue<T>| match queue.waiting.get(queue.waiting.partition_point(is_settled)) {
            Some(fresh) => fresh.stamp,
            None if queue.is_at_end => i64::MAX,
            // A whole queue of one timestamp must not wait for itself.
            None if queue.is_paused
                && queue.waiting.front().is_some_and(|first| first.stamp == queue.stamp) =>
            {
                queue.stamp + 1
            }
            None => queue.stamp,
        };
        self.queues.iter().filter(|_| self.keeps_order).map(of).min().unwrap_or(i64::MAX)
    }

    /// The records that may go on.
    pub fn take_ordered(&mut self) -> Result<Taken<T>, Error> {
        let (watermark, room, mut records, mut moved) =
            (self.watermark(), self.room(), Vec::new(), Vec::new());
        // The position can lie past the last record, over transactions' markers.
        for (number, position) in offsets::numbers(&self.inbox.client().position()?) {
            self.queues[number as usize].fetched = self.queues[number as usize].fetched.max(position);
        }
        for (number, queue) in (0..).zip(&mut self.queues) {
            let ready = queue.waiting.partition_point(|record| record.stamp < watermark);
            let last = ready.checked_sub(1).map(|last| queue.waiting[last].place).or(queue.mark.last);
            records.extend(queue.waiting.drain(..ready));
            let next_offset = queue.waiting.front().map_or(queue.fetched, |record| record.place.offset);
            if !queue.is_marked || next_offset != queue.mark.next_offset {
                (queue.mark, queue.is_marked) = (Bookmark { next_offset, last }, true);
                moved.push((number, queue.mark));
            }
            if queue.waiting.len() < room && std::mem::take(&mut queue.is_paused) {
                self.inbox.client().resume(&offsets::list(&self.topic, [number]))?;
            }
        }
        records.sort_by_key(|record| record.stamp);
        Ok((records.into_iter().map(|record| record.parsed).collect(), moved))
    }

    /// Whether all that lay before these offsets has been handed on.
    pub fn has_reached(&self, ends: &[i64]) -> bool {
        self.queues.iter().zip(ends).all(|(queue, &end)| queue.mark.next_offset >= end)
    }

    /// Whether the broker last said that no partition has more to read.
    pub fn is_at_end(&self) -> bool {
        self.queues.iter().all(|queue| queue.is_at_end)
    }

    pub fn positions(&self) -> Positions {
        (0..).zip(&self.queues).map(|(number, queue)| (number, Some(queue.mark.next_offset))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged_by(timestamps: &[i64], now: i64) -> Vec<i64> {
        let mut queue = Queue::at(Bookmark::default());
        for &timestamp in timestamps {
            let (stamp, place) = (queue.place(timestamp, now), Stamp { offset: 0, timestamp: None });
            queue.waiting.push_back(Waiting { place, stamp, arrived: Instant::now(), parsed: () });
        }
        queue.waiting.iter().map(|record| record.stamp).collect()
    }

    #[test]
    fn a_wrong_timestamp_moves_no_other_record() {
        assert_eq!(merged_by(&[1, 2, 900, 901, 3, 4], 1000), [1, 2, 3, 3, 3, 4]);
        assert_eq!(merged_by(&[1, 900], 5), [1, 5]);
        let slow = Vec::from_iter((10..40).chain([1, 40]));
        assert_eq!(merged_by(&slow, 1000), Vec::from_iter((10..40).chain([39, 40])));
    }
}
