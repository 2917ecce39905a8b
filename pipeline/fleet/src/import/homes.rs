//! A vendor's compacted topic of homes: each record enrols, changes or removes one, and gets an outcome.

use std::collections::BTreeMap;
use std::sync::Arc;

use adaparl_edge::{Edge, Personal, texts_of};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Message, Scanner, Topic};
use adaparl_schemas::{BENCH_MARK, Enrolment, Event, MAX_NAME_BYTES, SensorEvent, TIME_RANGE};
use adaparl_settings::Keys;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dead_letters::check_size;
use crate::erasure::Ledger;

/// What became of a home's latest record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Where the record lies.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
    /// Its timestamp.
    pub time: Timestamp,
    /// What was done.
    pub outcome: Done,
    /// Why it was refused.
    pub reason: Option<String>,
}

/// What was done with a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Done {
    /// The home gets steps, with these settings.
    Enrolled,
    /// It gets no more steps.
    Removed,
    /// Nothing: the home stays as it was.
    Refused,
}

/// A record, as it goes on.
pub(super) struct Parsed {
    /// The home's id or, for a record with none that can be used, its place.
    pub key: String,
    pub event: Option<SensorEvent>,
    /// `None` for a home that has been erased since, whose id must be kept nowhere.
    pub outcome: Option<Outcome>,
}

pub(super) fn parse(message: &Message, edge: &Edge, erased: &Ledger) -> Parsed {
    let (partition, offset) = (message.partition(), message.offset());
    let time = message.timestamp().filter(|time| TIME_RANGE.contains(time)).unwrap_or_default();
    let is_usable = |id: &&str| {
        (1..=MAX_NAME_BYTES).contains(&id.len())
            && !id.starts_with(['\0', '~'])
            && !id.starts_with(BENCH_MARK)
    };
    let id = message.key().and_then(|key| str::from_utf8(key).ok()).filter(is_usable);
    let key = id.map_or_else(|| format!("~{partition}:{offset}"), str::to_owned);
    if erased.covers(&key, time) {
        return Parsed { key, event: None, outcome: None };
    }
    let read = match id {
        Some(_) => enrolment(message, edge),
        None => Err(format!("its key must be the home's id: 1 to {MAX_NAME_BYTES} bytes of UTF-8")),
    };
    let outcome = match &read {
        Ok(Enrolment { enrolled: Some(true), .. }) => Done::Enrolled,
        Ok(_) => Done::Removed,
        Err(_) => Done::Refused,
    };
    let outcome = Outcome {
        partition,
        offset,
        time: Timestamp::from_millisecond(time).unwrap_or_default(),
        outcome,
        reason: read.as_ref().err().cloned(),
    };
    let event = read.ok().map(|found| SensorEvent {
        user: key.as_str().into(),
        time,
        body: Event::Enrolment(Box::new(found)),
    });
    Parsed { key, event, outcome: Some(outcome) }
}

fn enrolment(message: &Message, edge: &Edge) -> Result<Enrolment, String> {
    let Some(value) = check_size(message).map_err(|refusal| refusal.reason)? else {
        return Ok(Enrolment { enrolled: Some(false), keys: None });
    };
    let json = serde_json::from_slice(value).ok().filter(Value::is_object);
    let json =
        json.ok_or("its value must be a JSON object, such as {} or {\"time_zone\": \"Asia/Tokyo\"}")?;
    let enrolment = Enrolment { enrolled: Some(true), keys: Some(texts_of(&Keys::of(&json))) };
    let event = Event::Enrolment(Box::new(enrolment.clone()));
    edge.changed_as_asked(&Personal::default(), &event).map(|_| enrolment).map_err(|bad| bad.to_string())
}

/// The outcome of each home's latest record.
pub fn outcomes(config: &KafkaConfig) -> Result<BTreeMap<String, Outcome>, Error> {
    let (scanner, mut latest) =
        (Scanner::new(Arc::new(Cluster::connect(config)?), "reader")?, BTreeMap::new());
    if scanner.cluster.partitions_if_any(Topic::Outcomes)?.is_some() {
        let each = |message: &Message| {
            let key = String::from_utf8_lossy(message.key().unwrap_or_default()).into_owned();
            match message.payload().and_then(|json| serde_json::from_slice(json).ok()) {
                Some(outcome) => latest.insert(key, outcome),
                None => latest.remove(&key),
            };
            Ok(())
        };
        scanner.scan(Topic::Outcomes, 0, || true, each)?;
    }
    let erased = Ledger::read(&scanner)?;
    latest.retain(|home, outcome: &mut Outcome| !erased.covers(home, outcome.time.as_millisecond()));
    Ok(latest)
}
