//! One member of the group `import`, under one revision of the settings.

use std::sync::Arc;
use std::time::{Duration, Instant};

use adaparl_kafka::codec::Framer;
use adaparl_kafka::producing::{Producer, json, keyed};
use adaparl_kafka::{
    Cluster, Error, KafkaConfig, Member, Outgoing, Scanner, Topic, Transactions, client, headers, offsets,
};
use adaparl_runtime::status::{Metric, Status};
use adaparl_schemas::{Record, SensorEvent, partition_of};
use rdkafka::TopicPartitionList;
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::KafkaResult;

use super::bookmarks::{self, Bookmark, Bookmarks};
use super::merge::{Merge, Taken};
use super::{Done, GROUP, Import, homes, order, readings};
use crate::dead_letters::DeadLetters;
use crate::erasure::Ledger;
use crate::worker::bookmark::offset_note;

const RETRY_INTERVAL: Duration = Duration::from_millis(500);

/// After this many refusals with no good record between them, `import` is not ready.
const REFUSALS_IN_A_ROW: usize = 20;

/// How long readings wait for settings that an open transaction of the vendor's holds back.
const LONGEST_WAIT_FOR_SETTINGS: Duration = Duration::from_secs(2);

type Generation = Arc<ConsumerGroupMetadata>;

pub(super) struct Importer<'a> {
    import: &'a Import,
    partition_count: i32,
    framer: Framer,
    dead_letters: DeadLetters,
    refusals_in_a_row: &'a mut usize,
    transactions: Transactions,
    member: Member,
    /// Dropped after any failure, and so opened again at the bookmarks.
    sources: Option<Sources>,
    status: &'a Status,
}

struct Sources {
    readings: Option<Merge<readings::Parsed>>,
    /// With those who had been erased when it was opened. `infer` knows of later ones.
    homes: Option<(Merge<homes::Parsed>, Ledger)>,
}

/// What one transaction takes of one topic.
#[derive(Default)]
struct Batch<'a> {
    /// Each with the [origin](bookmarks::origin) of its record.
    events: Vec<(&'a SensorEvent, String)>,
    letters: Vec<(&'a [u8], i64)>,
    outcomes: Vec<(&'a str, Option<Vec<u8>>)>,
}

impl<'a> Importer<'a> {
    pub fn join(
        import: &'a Import,
        refusals_in_a_row: &'a mut usize,
        status: &'a Arc<Status>,
    ) -> Result<Self, Error> {
        let (cluster, config, outputs) = (&import.cluster, &import.cluster.config, import.outputs());
        import.sources().into_iter().try_for_each(|topic| cluster.partitions(topic).map(drop))?;
        let settings = client::consumer(config, GROUP, &[("max.poll.interval.ms", "60000")]);
        Ok(Self {
            import,
            partition_count: cluster.check(&outputs)?,
            framer: Framer::new(config, Topic::SensorEvents, SensorEvent::format())?,
            dead_letters: DeadLetters::new(config, Arc::clone(status))?,
            refusals_in_a_row,
            transactions: Transactions::new(config, GROUP, &outputs)?,
            member: Member::join(cluster, &settings, Topic::Fleet, GROUP)?,
            sources: None,
            status,
        })
    }

    pub fn run(&mut self, goes_on: impl Fn() -> bool) -> Result<(), Error> {
        let (mut has_lease, mut generation) = (false, None);
        while goes_on() {
            self.member.poll(if has_lease { Duration::ZERO } else { Duration::from_millis(100) })?;
            for rebalance in self.member.rebalances(1) {
                self.sources.take_if(|_| !rebalance.lost.is_empty());
                has_lease = has_lease && rebalance.lost.is_empty() || !rebalance.gained.is_empty();
                generation = rebalance.generation.map(Arc::new);
            }
            match generation.as_ref().filter(|_| has_lease).map(|generation| self.turn(generation)) {
                Some(Err(Error::Kafka(error))) if !client::is_permanent(&error) => {
                    tracing::warn!("import could not commit, and will try again: {error}");
                    self.status.add(Metric::CommitFailures, 1);
                    std::thread::sleep(RETRY_INTERVAL);
                }
                outcome => outcome.unwrap_or(Ok(()))?,
            }
            let has_joined = generation.is_some() && self.member.has_its_share();
            let is_reading = self.sources.is_some() && *self.refusals_in_a_row < REFUSALS_IN_A_ROW;
            let readings = self.sources.as_ref().and_then(|sources| sources.readings.as_ref());
            self.status.report(
                readings.map(Merge::positions).unwrap_or_default(),
                has_joined && (is_reading || !has_lease),
            );
        }
        Ok(())
    }

    fn open(&self) -> Result<Sources, Error> {
        let Import { cluster, start, predecessor, .. } = self.import;
        let (config, scanner) = (&cluster.config, Scanner::new(Arc::clone(cluster), GROUP)?);
        let known = Bookmarks::read(&scanner)?;
        let predecessor = predecessor.as_ref().map(|prefix| {
            Scanner::new(
                Arc::new(Cluster::connect(&KafkaConfig { prefix: prefix.clone(), ..config.clone() })?),
                GROUP,
            )
        });
        let predecessor = predecessor.transpose()?;
        let mark = |topic, number| match known.get(config, topic, number) {
            Some(mark) => mark.checked(&scanner, topic, number),
            // Settings, and a partition that is added later, are read whole.
            None if *start == 0 || topic != Topic::Import || known.has_topic(config, topic) => {
                Ok(Bookmark { next_offset: cluster.span(topic, number)?.0, last: None })
            }
            None => {
                let by_time = scanner.offset_at(topic, number, *start)?;
                // Its group may be on another cluster, or closed to us.
                let theirs = predecessor.as_ref().and_then(|old| old.committed(topic, number).ok()?);
                let next_offset = theirs.map_or(by_time, |(offset, _)| offset.min(by_time));
                Bookmark { next_offset, last: None }.checked(&scanner, topic, number)
            }
        };
        let marks = |topic| {
            (0..cluster.partitions(topic)?).map(|number| mark(topic, number)).collect::<Result<_, _>>()
        };
        let mut sources = Sources { readings: None, homes: None };
        for topic in self.import.sources() {
            if topic == Topic::Import {
                sources.readings = Some(Merge::open(config, GROUP, topic, marks(topic)?)?);
            } else {
                sources.homes =
                    Some((Merge::open(config, GROUP, topic, marks(topic)?)?, Ledger::read(&scanner)?));
            }
        }
        Ok(sources)
    }

    fn turn(&mut self, generation: &Generation) -> Result<(), Error> {
        let sources = self.sources.take();
        // This settles our own last transaction, which the group's offsets would wait for.
        self.transactions.connect()?;
        let mut sources = sources.map_or_else(|| self.open(), Ok)?;
        let span = Duration::from_millis(self.import.cluster.config.commit_ms.max(10));
        let fetched =
            sources.readings.as_mut().map(|source| self.fetch_readings(source, span)).transpose()?;
        let (records, moved) = fetched.unwrap_or_default();
        if let Some((source, erased)) = &mut sources.homes {
            let span = if sources.readings.is_some() { Duration::from_millis(1) } else { span };
            self.import_homes((source, erased), span, !records.is_empty(), generation)?;
        }

        let (mut batch, mut events) = (Batch::default(), Vec::new());
        for record in &records {
            events.extend(record.events.iter().map(|event| (event, record.origin)));
            batch.letters.extend(record.letter.iter().map(|(letter, sent)| (&letter[..], *sent)));
        }
        let with_origin =
            |(event, (partition, offset))| (event, bookmarks::origin(Topic::Import, partition, offset));
        batch.events = order::by_time(events).into_iter().map(with_origin).collect();
        self.commit(&batch, (Topic::Import, &moved), generation)?;
        self.sources = Some(sources);
        self.dead_letters.check_rate()
    }

    fn fetch_readings(
        &mut self,
        source: &mut Merge<readings::Parsed>,
        span: Duration,
    ) -> Result<Taken<readings::Parsed>, Error> {
        source.fill(&self.import.cluster, span, |message| {
            self.status.add(Metric::Records, 1);
            let (events, refused) = readings::parse(message, &self.import.readings);
            match (events.is_empty(), &refused) {
                (true, Some(_)) => *self.refusals_in_a_row += 1,
                // A heartbeat between two refusals does not show that the mapping works.
                (true, None) if !self.import.readings.mapping.only.is_empty() => {}
                _ => {
                    *self.refusals_in_a_row = 0;
                    self.dead_letters.accept(message);
                }
            }
            let sent = message.timestamp().unwrap_or(i64::MAX);
            let letter = refused.map(|(refusal, part)| {
                (self.dead_letters.letter_of(message, part.as_deref().or(message.payload()), &refusal), sent)
            });
            readings::Parsed { events, origin: (message.partition(), message.offset()), letter }
        })?;
        source.take_ordered()
    }

    /// If `readings_wait`, it goes on to the topic's end, so that no reading overtakes its home's enrolment.
    fn import_homes(
        &mut self,
        (source, erased): (&mut Merge<homes::Parsed>, &Ledger),
        mut span: Duration,
        readings_wait: bool,
        generation: &Generation,
    ) -> Result<(), Error> {
        let (import, topic, started) = (self.import, Topic::ImportedSettings, Instant::now());
        let awaited = source.positions().into_keys().filter(|_| readings_wait);
        let ends = awaited
            .map(|number| Ok(import.cluster.span(topic, number)?.1))
            .collect::<Result<Vec<_>, Error>>()?;
        loop {
            source.fill(&import.cluster, span, |message| homes::parse(message, &import.edge, erased))?;
            let (records, moved) = source.take_ordered()?;
            fn with_origin(record: &homes::Parsed) -> Option<(&SensorEvent, String)> {
                let (event, outcome) = record.event.as_ref().zip(record.outcome.as_ref())?;
                Some((event, bookmarks::origin(Topic::ImportedSettings, outcome.partition, outcome.offset)))
            }
            let batch = Batch {
                events: records.iter().filter_map(with_origin).collect(),
                outcomes: records
                    .iter()
                    .map(|record| (record.key.as_str(), record.outcome.as_ref().map(json)))
                    .collect(),
                ..Batch::default()
            };
            self.commit(&batch, (topic, &moved), generation)?;
            self.status.add(Metric::Records, records.len());
            let outcomes = records.iter().filter_map(|record| record.outcome.as_ref());
            if let count @ 1.. = outcomes.filter(|it| it.outcome == Done::Refused).count() {
                tracing::warn!(count, "import has refused homes' settings: `adaparl home outcomes` says why");
            }
            if source.has_reached(&ends)
                || source.is_at_end() && started.elapsed() > LONGEST_WAIT_FOR_SETTINGS
            {
                return Ok(());
            }
            span = Duration::from_millis(50);
            self.member.poll(Duration::ZERO)?;
            self.status.report(self.status.positions(), true);
        }
    }

    fn commit(
        &mut self,
        batch: &Batch,
        (source, moved): (Topic, &[(i32, Bookmark)]),
        generation: &Generation,
    ) -> Result<(), Error> {
        if moved.is_empty() {
            return Ok(());
        }
        let (config, started, note) =
            (&self.import.cluster.config, Instant::now(), offset_note(self.import.revision));
        let mut list = TopicPartitionList::new();
        for (number, mark) in moved {
            offsets::add(&mut list, &config.topic(source), *number, mark.next_offset, &note)?;
        }
        let [events, letters, outcomes, changelog] =
            [Topic::SensorEvents, Topic::DeadLetters, Topic::Outcomes, Topic::ImportChangelog]
                .map(|topic| config.topic(topic));
        let write = |producer: &Producer| -> KafkaResult<()> {
            let (events, mut encoded) = (producer.to(&events)?, Vec::new());
            for (event, origin) in &batch.events {
                encoded.clear();
                event.encode_into(&mut encoded);
                let (key, value) = (event.user.as_bytes(), self.framer.frame(&encoded));
                let record = keyed(partition_of(key, self.partition_count), key, Some(&value));
                events.send(Outgoing { header: Some((headers::IMPORTED, origin.as_bytes())), ..record })?;
            }
            for (letter, sent) in &batch.letters {
                let sent = sent.to_string();
                let header = Some((headers::SENT, sent.as_bytes()));
                producer.to(&letters)?.send(Outgoing {
                    partition: Some(0),
                    value: Some(letter),
                    header,
                    ..Outgoing::default()
                })?;
            }
            for (home, outcome) in &batch.outcomes {
                producer.to(&outcomes)?.send(keyed(0, home.as_bytes(), outcome.as_deref()))?;
            }
            moved.iter().try_for_each(|(number, mark)| {
                let key = bookmarks::key(config, source, *number);
                producer.to(&changelog)?.send(keyed(0, key.as_bytes(), Some(&json(mark))))
            })
        };
        self.transactions.commit(write, list, (&self.member, generation))?;
        self.status.commits.add(started);
        Ok(())
    }
}
