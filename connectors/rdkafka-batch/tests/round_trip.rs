//! Both wrappers against librdkafka's own mock cluster, which listens on loopback.

use std::time::{Duration, Instant};

use adaparl_rdkafka_batch::{BatchConsumer, BatchProducer, Outgoing};
use rdkafka::consumer::{Consumer, DefaultConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

const PATIENCE: Duration = Duration::from_secs(30);

type Cluster = MockCluster<'static, DefaultProducerContext>;
/// A record's key, value, timestamp and header `h`.
type Seen = (Option<Vec<u8>>, Option<Vec<u8>>, Option<i64>, Option<Vec<u8>>);

fn rig(
    queue_length: &str,
) -> (Cluster, BatchProducer<DefaultProducerContext>, BatchConsumer<DefaultConsumerContext>) {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("t", 2, 1).unwrap();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap_servers()).set("enable.idempotence", "true");
    config.set("queue.buffering.max.messages", queue_length).set("linger.ms", "0");
    let producer = BatchProducer::new(config.create().unwrap());
    config.set("group.id", "g").set("enable.partition.eof", "true").set("enable.auto.commit", "false");
    let consumer = BatchConsumer::new(config.set("fetch.wait.max.ms", "10").create().unwrap()).unwrap();
    (cluster, producer, consumer)
}

/// Reads a partition from `offset` to its end, and also gives the size of the largest batch.
fn read(consumer: &BatchConsumer<DefaultConsumerContext>, partition: i32, offset: i64) -> (Vec<Seen>, usize) {
    let mut list = TopicPartitionList::new();
    list.add_partition_offset("t", partition, Offset::Offset(offset)).unwrap();
    consumer.client().assign(&list).unwrap();
    let (mut seen, mut largest, started) = (Vec::new(), 0, Instant::now());
    while started.elapsed() < PATIENCE {
        let batch = consumer.poll(Duration::from_millis(5));
        largest = largest.max(batch.iter().count());
        for message in batch.iter() {
            let message = match message {
                Err(KafkaError::PartitionEOF(ended)) if ended == partition => return (seen, largest),
                other => other.unwrap(),
            };
            assert_eq!(
                (message.topic(), message.partition(), message.offset()),
                ("t", partition, offset + seen.len() as i64)
            );
            let [key, value, header] = [message.key(), message.payload(), message.header(c"h")]
                .map(|bytes| bytes.map(<[u8]>::to_vec));
            seen.push((key, value, message.timestamp(), header));
        }
    }
    panic!("the partition's end did not come");
}

#[test]
fn a_full_queue_and_new_assignments_lose_and_reorder_nothing() {
    let (_cluster, producer, consumer) = rig("700");
    let records = Vec::from_iter((0..2000u32).map(|number| (&b"key"[..], number.to_be_bytes())));
    for partition in 0..2 {
        let mut rest = &records[..];
        while !rest.is_empty() {
            rest = &rest[producer.topic("t").unwrap().try_send_all(partition, rest).unwrap()..];
            producer.client().flush(PATIENCE).unwrap();
        }
    }
    consumer.batch("t", 0).unwrap();
    // Partition 1 is left to the consumer's own queue.
    for (partition, offset) in [(0, 0), (0, 500), (1, 1900), (0, 1)] {
        let (seen, largest) = read(&consumer, partition, offset);
        let values = records[offset as usize..].iter().map(|(_, value)| value.to_vec());
        assert!(seen.into_iter().map(|(_, value, ..)| value.unwrap()).eq(values));
        assert_eq!(largest > 1, partition == 0);
    }
}

#[test]
fn empty_and_missing_parts_of_a_record_stay_apart() {
    let (_cluster, producer, consumer) = rig("100");
    let parts = [None, Some(&b""[..]), Some(b"text")];
    let mut sent = Vec::new();
    for (number, key) in (1..).zip(parts) {
        for (value, header) in parts.into_iter().zip(parts.into_iter().rev()) {
            let (timestamp, named) = (Some(number), header.map(|text| (c"h", text)));
            let record = Outgoing { partition: Some(0), key, value, timestamp, header: named };
            producer.topic("t").unwrap().try_send(record).unwrap();
            sent.push((
                key.map(<[u8]>::to_vec),
                value.map(<[u8]>::to_vec),
                timestamp,
                header.map(<[u8]>::to_vec),
            ));
        }
    }
    producer.client().flush(PATIENCE).unwrap();
    consumer.batch("t", 0).unwrap();
    assert_eq!(read(&consumer, 0, 0).0, sent);
}
