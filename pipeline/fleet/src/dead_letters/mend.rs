//! Listing dead letters, and sending them again once they or the config are mended.

use std::sync::Arc;

use adaparl_files::{JsonReadings, Mapping, Outcome, TemperatureUnit, parse_message};
use adaparl_kafka::codec::{Decoder, Framer};
use adaparl_kafka::producing::PlainProducer;
use adaparl_kafka::{Cluster, Error, KafkaConfig, Scanner, Topic, Writer, headers};
use adaparl_schemas::{DeadLetter, Event, Reading, Record, SensorEvent, Value as Measured};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::erasure::Ledger;

/// Its offset says how far the letters have been replayed.
const GROUP: &str = "dead-letters";

/// A dead letter, as a person reads and mends it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    /// Where the refused record lay, as `TOPIC/PARTITION/OFFSET`.
    pub id: String,
    /// When it was set aside.
    pub time: Timestamp,
    /// Why.
    pub reason: String,
    /// Its key.
    pub key: Option<String>,
    /// Imported JSON as it came, a reading as an event file's row, or any other event. Null if it is none of them.
    pub record: Value,
}

/// What became of the letters.
#[derive(Debug, Default)]
pub struct Replayed {
    /// How many were sent again.
    pub sent: usize,
    /// The ids of those that still cannot be read, each with the reason. They stay dead letters.
    pub refused: Vec<(String, String)>,
}

/// The dead letters that have not been replayed.
pub struct Letters {
    scanner: Scanner,
    waiting: Vec<(Letter, Original)>,
    end: i64,
}

/// What it takes to write a letter again.
struct Original {
    bytes: Vec<u8>,
    /// An erasure from this time on hides it.
    sent: i64,
}

impl Original {
    fn write(&self, producer: &PlainProducer, bytes: &[u8]) -> Result<(), Error> {
        Ok(producer.send_with_header(
            (Topic::DeadLetters, 0),
            None,
            bytes,
            (headers::SENT, &self.sent.to_string()),
        )?)
    }
}

impl Letters {
    /// Reads them. Those of a user who has been erased since are left out.
    pub fn read(config: &KafkaConfig) -> Result<Self, Error> {
        let scanner = Scanner::new(Arc::new(Cluster::connect(config)?), GROUP)?;
        scanner.cluster.partitions(Topic::DeadLetters)?;
        let start = scanner.committed(Topic::DeadLetters, 0)?.map_or(0, |(offset, _)| offset);
        let [mut letters, mut events] =
            [Decoder::new(config, DeadLetter::format())?, Decoder::new(config, SensorEvent::format())?];
        let (erased, mapping) = (Ledger::read(&scanner)?, config.import.mapping());
        let (mut waiting, mut end) = (Vec::new(), start);
        scanner.scan_from(
            Topic::DeadLetters,
            0,
            start,
            || true,
            |message| {
                end = message.offset() + 1;
                let Ok(DeadLetter { topic, partition, offset, reason, key, value }) =
                    letters.decode(message.payload())
                else {
                    return Ok(());
                };
                let event = (topic == config.topic(Topic::SensorEvents))
                    .then(|| events.decode(value.as_deref()).ok());
                let letter = Letter {
                    id: format!("{topic}/{partition}/{offset}"),
                    time: message
                        .timestamp()
                        .and_then(|time| Timestamp::from_millisecond(time).ok())
                        .unwrap_or_default(),
                    reason,
                    key: key.map(|key| String::from_utf8_lossy(&key).into_owned()),
                    record: match event.flatten() {
                        Some(event) => as_json(event),
                        None => parse_message(&value.unwrap_or_default()).unwrap_or_default(),
                    },
                };
                // A restored fleet imports old records again.
                let sent =
                    message.header(headers::SENT).and_then(|text| str::from_utf8(text).ok()?.parse().ok());
                let sent = sent.unwrap_or(i64::MAX).min(letter.time.as_millisecond());
                let is_erased = |user: &str| erased.covers(user, sent);
                let named = mapping.users(&letter.record, letter.key.as_deref());
                if named.iter().map(String::as_str).chain(letter.key.as_deref()).any(is_erased) {
                    return Ok(());
                }
                waiting
                    .push((letter, Original { bytes: message.payload().unwrap_or_default().to_vec(), sent }));
                Ok(())
            },
        )?;
        scanner.rest()?;
        Ok(Self { scanner, waiting, end })
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Letter> {
        self.waiting.iter().map(|(letter, _)| letter)
    }

    /// Makes them the dead letters of another fleet.
    pub(crate) fn move_to(self, heirs: &KafkaConfig) -> Result<(), Error> {
        let config = &self.scanner.cluster.config;
        let mut decoder = Decoder::new(config, DeadLetter::format())?;
        let (producer, framer) =
            (PlainProducer::new(heirs)?, Framer::new(heirs, Topic::DeadLetters, DeadLetter::format())?);
        for (_, original) in &self.waiting {
            let Ok(mut letter) = decoder.decode::<DeadLetter>(Some(&original.bytes)) else { continue };
            if letter.topic == config.topic(Topic::SensorEvents) {
                letter.topic = heirs.topic(Topic::SensorEvents);
            }
            original.write(&producer, &framer.frame(&letter.encode()))?;
        }
        producer.flush()?;
        self.scanner.commit(Topic::DeadLetters, 0, self.end)
    }

    /// Sends each letter for which `mended` gives a record. The others stay.
    pub fn replay(
        self,
        theirs: &JsonReadings,
        mended: impl Fn(&Letter) -> Option<Value>,
    ) -> Result<Replayed, Error> {
        let config = &self.scanner.cluster.config;
        let mut ours = JsonReadings { mapping: Mapping::default(), ..theirs.clone() };
        ours.decoder.unit = TemperatureUnit::Celsius;
        // A letter goes whole or not at all, so that no part of it counts twice.
        let whole = |Outcome { events, refusals, .. }| refusals.into_iter().next().map_or(Ok(events), Err);
        let (writer, producer) =
            (Writer::connect(config)?.with_header(headers::CORRECTED), PlainProducer::new(config)?);
        let (imported, mut outcome, mut kept) =
            (format!("{}/", config.topic(Topic::Import)), Replayed::default(), Vec::new());
        for (letter, original) in &self.waiting {
            let origin = (letter.key.as_deref(), letter.time.as_millisecond());
            let events = mended(letter).map(|record| match record {
                Value::Null => {
                    Err("its value is neither JSON nor a sensor event: give it a record".to_owned())
                }
                record if letter.id.starts_with(&imported) => whole(theirs.read(&record, origin)),
                record if record.get("body").is_some() => serde_json::from_value(record)
                    .map(|event| vec![event])
                    .map_err(|_| "it is no sensor event".to_owned()),
                record => whole(ours.read(&record, origin)),
            });
            match events {
                Some(Ok(events)) => {
                    events.iter().try_for_each(|event| writer.send(event))?;
                    outcome.sent += 1;
                }
                refused => {
                    outcome
                        .refused
                        .extend(refused.and_then(Result::err).map(|reason| (letter.id.clone(), reason)));
                    kept.push(original);
                }
            }
        }
        writer.flush()?;
        if outcome.sent > 0 {
            // An offset cannot skip, so those that stay are written behind it again.
            kept.iter().try_for_each(|original| original.write(&producer, &original.bytes))?;
            producer.flush()?;
            self.scanner.commit(Topic::DeadLetters, 0, self.end)?;
        }
        Ok(outcome)
    }
}

fn as_json(event: SensorEvent) -> Value {
    let Event::Reading(Reading { sensor, role, value }) = &event.body else { return json!(event) };
    let value = match value {
        Measured::Switch(on) => json!(on),
        Measured::Number(number) => json!(number),
        Measured::Name(name) => json!(name),
    };
    let time = Timestamp::from_millisecond(event.time).map_or(json!(event.time), |time| json!(time));
    json!({ "time": time, "user": event.user, "sensor": sensor, "role": role, "value": value })
}
