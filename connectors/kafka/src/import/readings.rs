//! How a fleet's settings say that JSON readings are read, and one record of them.

use std::collections::BTreeMap;

use adaparl_edge::{BadSetting, Edge, SecretKey, time_zone};
use adaparl_files::{InputConfig, JsonReadings};
use adaparl_runtime::Refusal;
use adaparl_schemas::SensorEvent;
use adaparl_settings::Keys;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde::{Deserialize, Serialize};

use crate::dead_letters::check_size;

/// A record, as it goes on.
pub(super) enum Parsed {
    /// With their record's partition and offset.
    Events(Vec<SensorEvent>, (i32, i64)),
    /// Its dead letter, and its timestamp.
    Refused(Vec<u8>, i64),
}

/// How JSON readings are read under these settings.
pub fn json_readings(settings: &Keys) -> Result<JsonReadings, BadSetting> {
    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Recordings {
        labels: BTreeMap<String, String>,
        input: InputConfig,
    }
    let (edge, Recordings { labels, input }) =
        (Edge::new(&settings.read("")?, SecretKey::from_seed(0))?, settings.read("")?);
    Ok(JsonReadings {
        fields: settings.read("kafka.import.fields")?,
        sensors: edge.config().sensors.clone(),
        labels,
        states: edge.shape().states,
        zone: time_zone(&edge.config().time_zone)?,
        input,
    })
}

pub(super) fn parse(message: &BorrowedMessage, readings: &JsonReadings) -> Result<Vec<SensorEvent>, Refusal> {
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
