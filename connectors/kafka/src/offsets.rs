//! Lists of partitions, and a group's offsets in them.

use std::collections::BTreeMap;

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use crate::client::REQUEST;

/// A group's offset in one partition, and the note that was committed with it.
pub type Committed = Option<(i64, String)>;

/// Some partitions of a topic, with no offsets yet.
pub fn list(topic: &str, partitions: impl IntoIterator<Item = i32>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for partition in partitions {
        list.add_partition(topic, partition);
    }
    list
}

/// Adds an offset to commit, with a note that is stored beside it.
pub fn add(
    list: &mut TopicPartitionList,
    topic: &str,
    partition: i32,
    offset: i64,
    note: &str,
) -> KafkaResult<()> {
    let mut entry = list.add_partition(topic, partition);
    entry.set_metadata(note);
    entry.set_offset(Offset::Offset(offset))
}

/// Each partition of the list that has an offset, with that offset.
pub fn numbers(list: &TopicPartitionList) -> impl Iterator<Item = (i32, i64)> {
    list.elements().into_iter().filter_map(|entry| Some((entry.partition(), number(entry.offset())?)))
}

fn number(offset: Offset) -> Option<i64> {
    offset.to_raw().filter(|number| *number >= 0)
}

/// Waits for any transaction that is about to move one of the offsets.
pub fn committed(
    consumer: &BaseConsumer<impl ConsumerContext>,
    list: TopicPartitionList,
) -> KafkaResult<BTreeMap<i32, Committed>> {
    let mut offsets = BTreeMap::new();
    if list.count() > 0 {
        for entry in consumer.committed_offsets(list, REQUEST)?.elements() {
            entry.error()?;
            offsets.insert(
                entry.partition(),
                number(entry.offset()).map(|offset| (offset, entry.metadata().to_owned())),
            );
        }
    }
    Ok(offsets)
}
