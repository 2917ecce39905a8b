//! How a fleet's settings say that JSON readings are read, and one record of them.

use std::collections::BTreeMap;

use adaparl_edge::{AppName, BadSetting, Edge, EdgeConfig, SecretKey, time_zone};
use adaparl_files::{Decoder, InputConfig, JsonReadings, Outcome, parse_message};
use adaparl_kafka::{ImportConfig, Message};
use adaparl_runtime::Refusal;
use adaparl_schemas::SensorEvent;
use adaparl_settings::Keys;
use serde::{Deserialize, Serialize};

use crate::dead_letters::check_size;

/// A record, as it goes on.
pub(super) struct Parsed {
    pub events: Vec<SensorEvent>,
    /// Its partition and offset.
    pub origin: (i32, i64),
    /// The dead letter of what was refused of it, and its timestamp.
    pub letter: Option<(Vec<u8>, i64)>,
}

/// How JSON readings are read under these settings.
pub fn json_readings(settings: &Keys) -> Result<JsonReadings, BadSetting> {
    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Recordings {
        labels: BTreeMap<String, String>,
        input: InputConfig,
    }
    // Reading needs no policy, and a custom application's default may be unable to run.
    let config = EdgeConfig { policy: Default::default(), canary: Default::default(), ..settings.read("")? };
    let (edge, Recordings { labels, input }) =
        (Edge::new(&config, SecretKey::from_seed(0))?, settings.read("")?);
    let is_custom = config.app == AppName::Custom;
    Ok(JsonReadings {
        mapping: settings.read::<ImportConfig>("kafka.import")?.mapping(),
        decoder: Decoder {
            states: edge.shape().states,
            is_custom,
            unit: input.temperature_unit,
            usual_unit: config.thermostat.unit,
        },
        zone: time_zone(&config.time_zone)?,
        sensors: if is_custom { config.sensors.with_custom() } else { config.sensors },
        labels,
        date_order: input.date_order,
    })
}

/// The first of the reasons for which parts of a record were refused.
fn reason(refusals: &[String]) -> Option<String> {
    let (first, others) = refusals.split_first()?;
    Some(if others.is_empty() {
        first.clone()
    } else {
        format!("{first}. Further parts that were refused: {}", others.len())
    })
}

/// Why some of a record was refused, with that part if it is not the whole.
type Refused = (Refusal, Option<Vec<u8>>);

pub(super) fn parse(message: &Message, readings: &JsonReadings) -> (Vec<SensorEvent>, Option<Refused>) {
    let unreadable = |error: serde_json::Error| {
        Refusal::new(format!(
            "the value must be one JSON object, or an array of them: it breaks off at column {}",
            error.column()
        ))
    };
    let json = match check_size(message)
        .and_then(|value| value.map(parse_message).transpose().map_err(unreadable))
    {
        Ok(Some(json)) => json,
        // A tombstone says nothing of a sensor.
        Ok(None) => return (Vec::new(), None),
        Err(refusal) => return (Vec::new(), Some((refusal, None))),
    };
    let key = message.key().and_then(|key| str::from_utf8(key).ok());
    let Outcome { events, refusals, refused, .. } =
        readings.read(&json, (key, message.timestamp().unwrap_or_default()));
    // A mapping that reads a part of each record is no reason to stop.
    let refusal = reason(&refusals).map(|reason| Refusal { reason, is_harmless: !events.is_empty() });
    let part = refused.filter(|part| *part != json).map(|part| part.to_string().into_bytes());
    (events, refusal.map(|refusal| (refusal, part)))
}
