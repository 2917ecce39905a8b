//! The body of an HTTP request: one JSON object, an array of them, or JSON Lines.

use std::fmt;

use adaparl_files::{DateOrder, Spoken, parse_time};
use adaparl_schemas::{Role, SensorEvent, SensorMap, SmolStr};
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use super::{Message, Refusal, Sensed};
use crate::config::Home;

/// The most readings in one request.
pub const MAX_READINGS: usize = 5000;

/// Why none of a body was taken.
#[derive(Debug, thiserror::Error)]
pub enum BadBody {
    /// It is not JSON, or not readings. The message may quote it, so it is for the sender alone.
    #[error(
        "expected readings such as {{\"sensor\":\"hall_motion\",\"value\":\"on\"}}, or in a custom application {{\"state\":NAME}}: {0}"
    )]
    Malformed(#[from] serde_json::Error),
    /// One of its objects lacks this.
    #[error("each reading needs {0}")]
    Lacks(&'static str),
    /// It holds nothing.
    #[error("the body holds no reading")]
    Empty,
    /// It holds too many readings, or one that names another home.
    #[error(transparent)]
    Refused(Refusal),
}

/// What a body came to.
#[derive(Debug, Default)]
pub struct Posted {
    /// Its readings, in order of time.
    pub events: Vec<SensorEvent>,
    /// Those that could not be used, each with its place in the body, from 1.
    pub refused: Vec<(usize, Refusal)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a sensor and a value")]
struct Line {
    #[serde(default)]
    sensor: Scalar,
    #[serde(default, deserialize_with = "present")]
    value: Option<Scalar>,
    #[serde(default)]
    unit: Scalar,
    #[serde(default)]
    role: Scalar,
    /// A custom application has these two in place of a sensor and its value.
    #[serde(default)]
    state: Scalar,
    #[serde(default)]
    reward: Scalar,
    #[serde(default)]
    time: Scalar,
    #[serde(default)]
    user: Scalar,
    /// Taken so that an event file's readings can be posted. A live home has no labels.
    #[serde(default, rename = "label")]
    _label: Scalar,
}

/// Tells a field that is null, and so a gap, from one that is missing.
fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Scalar>, D::Error> {
    Scalar::deserialize(field).map(Some)
}

/// Any JSON value but an array or an object, as text. Nothing nests, so no body can be deep.
#[derive(Default)]
struct Scalar(SmolStr);

/// Reads the readings that were posted for `home`. One with no time is dated `now`.
pub fn read_posted(home: &Home, body: &[u8], now: i64) -> Result<Posted, BadBody> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let lines: Vec<Line> = if body.trim_ascii_start().starts_with(b"[") {
        serde_json::from_slice(body)?
    } else {
        serde_json::Deserializer::from_slice(body).into_iter().collect::<Result<_, _>>()?
    };
    match lines.len() {
        0 => return Err(BadBody::Empty),
        1..=MAX_READINGS => {}
        _ => return Err(BadBody::Refused(Refusal::TooLarge)),
    }
    if lines.iter().any(|line| !line.user.0.is_empty() && line.user.0 != home.name) {
        return Err(BadBody::Refused(Refusal::OtherHome));
    }
    if let Some(lacking) = lines.iter().find_map(|line| line.lacks(home)) {
        return Err(BadBody::Lacks(lacking));
    }
    let mut posted = Posted::default();
    for (place, line) in (1..).zip(&lines) {
        for spoken in line.spoken(home) {
            match line.read(home, spoken, now) {
                Ok(event) => posted.events.extend(event),
                Err(cause) => posted.refused.push((place, cause)),
            }
        }
    }
    // `infer` takes a reading older than its sensor's last for a redelivery.
    posted.events.sort_by_key(|event| event.time);
    Ok(posted)
}

/// The same body as an MQTT message. A retained one is of no known time.
pub(super) fn sense(home: &Home, message: Message, now: i64) -> Sensed {
    let refused = |cause| (SmolStr::new_static(super::READINGS), cause);
    match (!message.retained).then(|| read_posted(home, message.payload, now)) {
        Some(Ok(posted)) => {
            let refused = posted.refused.into_iter().map(|(_, cause)| refused(cause)).collect();
            Sensed { events: posted.events, refused, ..Sensed::default() }
        }
        Some(Err(_)) => Sensed { refused: vec![refused(Refusal::Malformed)], ..Sensed::default() },
        None => Sensed::default(),
    }
}

impl Line {
    fn lacks(&self, home: &Home) -> Option<&'static str> {
        match (home.is_custom(), self.spoken(home).next()) {
            (_, Some(_)) => None,
            (true, None) => Some("a `state`, a `reward` or both"),
            (false, None) => {
                Some("a `sensor` and a `value`, as in {\"sensor\":\"hall_motion\",\"value\":\"on\"}")
            }
        }
    }

    fn spoken(&self, home: &Home) -> impl Iterator<Item = Spoken<'_>> {
        let own = self.value.as_ref().map(|value| Spoken {
            sensor: &self.sensor.0,
            attribute: "",
            value: &value.0,
            role: &self.role.0,
            unit: &self.unit.0,
        });
        let custom = [(SensorMap::REWARD, &self.reward), (SensorMap::STATE, &self.state)].map(
            |(sensor, Scalar(value))| {
                (home.is_custom() && !value.is_empty()).then_some(Spoken {
                    sensor,
                    value,
                    ..Spoken::default()
                })
            },
        );
        custom.into_iter().chain([own]).flatten()
    }

    fn read(&self, home: &Home, spoken: Spoken, now: i64) -> Result<Option<SensorEvent>, Refusal> {
        let mapped = home.mapped(spoken.sensor);
        if mapped.or_else(|| Role::guess(spoken.sensor).filter(|_| spoken.role.is_empty()))
            == Some(Role::Ignore)
        {
            return Ok(None);
        }
        let reading = home.decode(spoken, mapped, home.unit())?;
        let time = match self.time.0.as_str() {
            "" => now,
            text => parse_time(text, &home.zone, DateOrder::Auto).map_err(|_| Refusal::Time)?,
        };
        Ok(Some(home.event(time, reading)))
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for Scalar {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("text, a number, true, false or null")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self(text.into()))
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Self, E> {
        self.visit_str(&flag.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self, E> {
        self.visit_str(&format!("{number:?}"))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(self)
    }
}
