//! `import`: JSON readings from a topic that is not ours, into the sensor topic, exactly once.
//!
//! One member of its group reads every partition, since a home's readings may lie in any of them. The others
//! stand by: the group shares out the one partition of the fleet's record, which serves as the lease.

pub mod bookmarks;
mod merge;
mod order;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use adaparl_edge::BadSetting;
use adaparl_files::{JsonReadings, parse_time};
use adaparl_runtime::Refusal;
use adaparl_runtime::status::{Metric, Status};
use adaparl_schemas::{Record, SensorEvent, partition_of};
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord};
use rdkafka::{Message, TopicPartitionList};

use self::bookmarks::{Bookmark, Bookmarks};
use self::merge::{Merge, Parsed};
use crate::client::{self, Logged};
use crate::codec::Framer;
use crate::dead_letters::{DeadLetters, check_size};
use crate::member::Member;
use crate::producing::{json, send};
use crate::restart::keep_running;
use crate::scan::Scanner;
use crate::topics::Cluster;
use crate::transaction::Transactions;
use crate::worker::bookmark::OFFSET_NOTE;
use crate::{Error, FleetRecord, KafkaConfig, Topic, headers, offsets};

pub const GROUP: &str = "import";
/// As a timestamp, later than any record.
const LATEST: i64 = adaparl_schemas::TIME_RANGE.end;
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// After this many refusals with no good record between them, `import` is not ready.
const REFUSALS_IN_A_ROW: usize = 20;

/// The stage `import`, before it starts.
pub struct Import {
    readings: JsonReadings,
    /// The timestamp to start from, in a topic that the fleet has never read.
    start: i64,
    /// The prefix of a predecessor whose `import` may not have come as far as `start`.
    predecessor: Option<String>,
    /// Whether the process runs no other stage, so that a failure may end it.
    is_alone: bool,
}

struct Importer<'a> {
    import: &'a Import,
    cluster: Arc<Cluster>,
    partition_count: i32,
    framer: Framer,
    dead_letters: DeadLetters,
    refusals_in_a_row: &'a mut usize,
    transactions: Transactions,
    member: Member,
    /// Dropped after any failure, and so opened again at the bookmarks.
    source: Option<Merge>,
    status: &'a Status,
}

impl Import {
    /// Checks the settings. A topic that the fleet has never read must exist, since its name may be mistyped.
    pub fn new(config: &KafkaConfig, readings: JsonReadings, is_alone: bool) -> Result<Self, Error> {
        let cluster = Arc::new(Cluster::connect(config)?);
        let restored = FleetRecord::read_from(&cluster)?.and_then(|record| record.import_from);
        let restored = restored.filter(|_| config.import.start.is_none());
        let start = match config.import.start.as_deref().map(str::trim) {
            None => restored.as_ref().map_or(0, |from| from.time.as_millisecond()),
            Some(word) if word.eq_ignore_ascii_case("earliest") => 0,
            Some(word) if word.eq_ignore_ascii_case("latest") => LATEST,
            Some(time) => {
                parse_time(time, &readings.zone, readings.input.date_order).map_err(|cause| BadSetting {
                    key: "kafka.import.start",
                    problem: format!("must be earliest, latest or a time: {cause}"),
                })?
            }
        };
        cluster.add_if_missing(Topic::ImportChangelog)?;
        if let Err(missing) = cluster.partitions(Topic::Import)
            && !Bookmarks::read(&Scanner::new(cluster, GROUP)?)?.has_topic(&config.topic(Topic::Import))
        {
            return Err(missing);
        }
        Ok(Self { readings, start, predecessor: restored.and_then(|from| from.prefix), is_alone })
    }

    /// Imports until `stop` is set.
    pub(crate) fn run(
        &self,
        config: &KafkaConfig,
        status: &Arc<Status>,
        stop: &AtomicBool,
    ) -> Result<(), Error> {
        let mut refusals_in_a_row = 0;
        keep_running(
            status,
            stop,
            |_| self.is_alone,
            || {
                let cluster = Arc::new(Cluster::connect(config)?);
                cluster.partitions(Topic::Import)?;
                let settings = client::consumer(config, GROUP, &[("max.poll.interval.ms", "60000")]);
                let outputs = [Topic::SensorEvents, Topic::DeadLetters, Topic::ImportChangelog];
                let mut importer = Importer {
                    import: self,
                    partition_count: cluster.check(&outputs)?,
                    framer: Framer::new(config, Topic::SensorEvents, SensorEvent::format())?,
                    dead_letters: DeadLetters::new(config, Arc::clone(status))?,
                    refusals_in_a_row: &mut refusals_in_a_row,
                    transactions: Transactions::new(config, GROUP, &outputs)?,
                    member: Member::join(&cluster, &settings, Topic::Fleet, GROUP)?,
                    source: None,
                    cluster,
                    status,
                };
                importer.run(stop)
            },
        )
    }
}

impl Importer<'_> {
    fn run(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        let (mut has_lease, mut generation) = (false, None);
        while !stop.load(Relaxed) {
            self.member.poll(if has_lease { Duration::ZERO } else { Duration::from_millis(100) })?;
            for rebalance in self.member.rebalances(1) {
                self.source.take_if(|_| !rebalance.lost.is_empty());
                has_lease = has_lease && rebalance.lost.is_empty() || !rebalance.gained.is_empty();
                generation = rebalance.generation.map(Arc::new);
            }
            match generation.as_ref().filter(|_| has_lease).map(|generation| self.turn(generation)) {
                Some(Err(Error::Kafka(error))) if !client::is_permanent(&error) => {
                    tracing::warn!("import could not commit, and will try again: {error}");
                    self.status.add(Metric::CommitFailures, 1);
                    self.source = None;
                    std::thread::sleep(RETRY_INTERVAL);
                }
                outcome => outcome.unwrap_or(Ok(()))?,
            }
            let has_joined = generation.is_some() && self.member.has_its_share();
            let is_reading = self.source.is_some() && *self.refusals_in_a_row < REFUSALS_IN_A_ROW;
            let positions = self.source.as_ref().map(Merge::positions).unwrap_or_default();
            self.status.report(positions, has_joined && (is_reading || !has_lease));
        }
        Ok(())
    }

    fn open(&self) -> Result<Merge, Error> {
        let (config, scanner) = (&self.cluster.config, Scanner::new(Arc::clone(&self.cluster), GROUP)?);
        let (topic, known) = (config.topic(Topic::Import), Bookmarks::read(&scanner)?);
        // A partition that is added later is read whole.
        let start = if known.has_topic(&topic) { 0 } else { self.import.start };
        let predecessor = self.import.predecessor.as_ref().map(|prefix| {
            let cluster = Cluster::connect(&KafkaConfig { prefix: prefix.clone(), ..config.clone() })?;
            Scanner::new(Arc::new(cluster), GROUP)
        });
        let predecessor = predecessor.transpose()?;
        let mark = |number| match known.by_key.get(&bookmarks::key(&topic, number)) {
            Some(mark) => mark.checked(&scanner, number),
            None if start == 0 => {
                Ok(Bookmark { next_offset: self.cluster.span(Topic::Import, number)?.0, last: None })
            }
            None => {
                let by_time = scanner.offset_at(Topic::Import, number, start)?;
                // Its group may be on another cluster, or closed to us.
                let theirs =
                    predecessor.as_ref().and_then(|old| old.committed(Topic::Import, number).ok()?);
                Bookmark {
                    next_offset: theirs.map_or(by_time, |(offset, _)| offset.min(by_time)),
                    last: None,
                }
                .checked(&scanner, number)
            }
        };
        let marks = (0..self.cluster.partitions(Topic::Import)?).map(mark).collect::<Result<_, _>>()?;
        Merge::open(config, GROUP, marks)
    }

    fn turn(&mut self, generation: &Arc<ConsumerGroupMetadata>) -> Result<(), Error> {
        // This settles our own last transaction, which the group's offsets would wait for.
        self.transactions.connect()?;
        let mut source = self.source.take().map_or_else(|| self.open(), Ok)?;
        let config = &self.cluster.config;
        source.fill(&self.cluster, Duration::from_millis(config.commit_ms.max(10)), |message| {
            self.status.add(Metric::Records, 1);
            match parse(message, &self.import.readings) {
                Ok(events) => {
                    *self.refusals_in_a_row = 0;
                    self.dead_letters.accept(message);
                    Parsed::Events(events, (message.partition(), message.offset()))
                }
                Err(refusal) => {
                    *self.refusals_in_a_row += 1;
                    Parsed::Refused(
                        self.dead_letters.letter(message, &refusal),
                        message.timestamp().to_millis().unwrap_or(i64::MAX),
                    )
                }
            }
        })?;
        let (records, moved) = source.take_ordered()?;
        self.source = Some(source);
        if moved.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        self.commit(&records, &moved, generation)?;
        self.status.commits.add(started);
        self.dead_letters.check_rate()
    }

    fn commit(
        &mut self,
        records: &[Parsed],
        moved: &[(i32, Bookmark)],
        generation: &Arc<ConsumerGroupMetadata>,
    ) -> Result<(), Error> {
        let [imported, sensor_topic, letters_topic, changelog] =
            [Topic::Import, Topic::SensorEvents, Topic::DeadLetters, Topic::ImportChangelog]
                .map(|topic| self.cluster.config.topic(topic));
        let mut list = TopicPartitionList::new();
        for (number, mark) in moved {
            offsets::add(&mut list, &imported, *number, mark.next_offset, OFFSET_NOTE)?;
        }
        let (mut events, mut letters) = (Vec::new(), Vec::new());
        for record in records {
            match record {
                Parsed::Events(own, origin) => events.extend(own.iter().map(|event| (event, *origin))),
                Parsed::Refused(letter, sent) => letters.push((letter, sent.to_string())),
            }
        }
        let events = order::by_time(events);
        let write = |producer: &BaseProducer<Logged>| {
            for &(event, (partition, offset)) in &events {
                let (key, value, mut buffer) = (event.user.as_bytes(), event.encode(), Vec::new());
                let record =
                    BaseRecord::to(&sensor_topic).partition(partition_of(key, self.partition_count)).key(key);
                let record = record.payload(self.framer.frame(&value, &mut buffer));
                send(
                    producer,
                    record.headers(headers::one(headers::IMPORTED, &bookmarks::origin(partition, offset))),
                )?;
            }
            for (letter, sent) in &letters {
                let record = BaseRecord::to(&letters_topic).partition(0).payload(&letter[..]);
                send(producer, record.headers(headers::one(headers::SENT, sent)))?;
            }
            moved.iter().try_for_each(|(number, mark)| {
                let key = bookmarks::key(&imported, *number);
                send(
                    producer,
                    BaseRecord::to(&changelog).partition(0).key(key.as_bytes()).payload(&json(mark)),
                )
            })
        };
        Ok(self.transactions.commit(write, list, (&self.member, generation))?)
    }
}

fn parse(message: &BorrowedMessage, readings: &JsonReadings) -> Result<Vec<SensorEvent>, Refusal> {
    // A tombstone says nothing of a sensor.
    let Some(value) = check_size(message)? else { return Ok(Vec::new()) };
    let json = serde_json::from_slice(value).map_err(|error| {
        Refusal::new(format!(
            "the value must be one JSON object, or an array of them: it breaks off at column {}",
            error.column()
        ))
    })?;
    let key = message.key().and_then(|key| str::from_utf8(key).ok());
    readings
        .read(&json, (key, message.timestamp().to_millis().unwrap_or_default()), None)
        .map_err(Refusal::new)
}
