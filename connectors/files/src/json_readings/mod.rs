//! Readings in JSON, as they come from a topic: under any names, one to a message or many.

mod mapping;

use std::collections::BTreeMap;

use adaparl_schemas::{Event, MAX_NAME_BYTES, Role, SensorEvent, SensorMap, SmolStr};
use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use self::mapping::{Element, field, text, with_field};
pub use self::mapping::{FieldNames, Mapping};
use crate::decoder::{BadReading, Decoder, Spoken};
use crate::value::renamed;
use crate::{DateOrder, Unusable, parse_time};

/// The JSON in a record's value. Confluent's serializer puts a zero and a schema's id of four bytes before it.
pub fn parse_message(value: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(if let [0, _, _, _, _, json @ ..] = value { json } else { value })
}

/// How to read such messages.
#[derive(Clone)]
pub struct JsonReadings {
    /// Where the readings are.
    pub mapping: Mapping,
    /// How each is read.
    pub decoder: Decoder,
    /// The config's `[sensors]`.
    pub sensors: SensorMap,
    /// The config's `[labels]`.
    pub labels: BTreeMap<String, String>,
    /// The zone of times that carry no offset.
    pub zone: TimeZone,
    /// The order of dates.
    pub date_order: DateOrder,
}

/// What a record's value came to.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// Its readings and labels.
    pub events: Vec<SensorEvent>,
    /// Why each of its other parts was refused. A reason says what to send, and quotes no value.
    pub refusals: Vec<String>,
    /// The value with only those parts left in it, so that it can be mended and read again.
    pub refused: Option<Value>,
    /// How many parts were left out on purpose: by `only`, as gaps, or as ignored sensors.
    pub passed_over: usize,
}

/// The reading of one record. Each method gives what it has refused of its part.
struct Reader<'a> {
    how: &'a JsonReadings,
    key: Option<&'a str>,
    stamp: i64,
    outcome: Outcome,
}

/// Whose an element's readings are, and from when.
type Origin = (SmolStr, i64);

impl JsonReadings {
    /// Reads a message, or an array of them. `key` and `stamp` are those of the record.
    pub fn read(&self, json: &Value, (key, stamp): (Option<&str>, i64)) -> Outcome {
        // Most records hold one reading, and `import` keeps many of them waiting.
        let outcome = Outcome { events: Vec::with_capacity(1), ..Outcome::default() };
        let mut reader = Reader { how: self, key, stamp, outcome };
        let refused = match json {
            Value::Array(messages) => array(messages.iter().filter_map(|message| reader.message(message))),
            message => reader.message(message),
        };
        Outcome { refused, ..reader.outcome }
    }
}

fn array(refused: impl Iterator<Item = Value>) -> Option<Value> {
    Some(Vec::from_iter(refused)).filter(|parts| !parts.is_empty()).map(Value::Array)
}

fn object(refused: impl Iterator<Item = (String, Value)>) -> Option<Value> {
    Some(Map::from_iter(refused)).filter(|parts| !parts.is_empty()).map(Value::Object)
}

fn missing(ours: &str, theirs: &str) -> String {
    format!("the record has no field {theirs:?}: send one, or name another in kafka.import.fields.{ours}")
}

impl Reader<'_> {
    fn refuse(&mut self, part: &Value, reason: String) -> Option<Value> {
        self.outcome.refusals.push(reason);
        Some(part.clone())
    }

    fn pass_over(&mut self) -> Option<Value> {
        self.outcome.passed_over += 1;
        None
    }

    fn message(&mut self, message: &Value) -> Option<Value> {
        let whole = Element { own: message, message, key: self.key };
        let Some(path) = &self.how.mapping.each else { return self.element(whole, None) };
        let refused = match field(message, path) {
            Some(Value::Array(elements)) => {
                array(elements.iter().filter_map(|own| self.element(Element { own, ..whole }, None)))
            }
            // Some senders leave out the array around a single element.
            Some(own @ Value::Object(_)) if self.how.mapping.is_one_element(own) => {
                self.element(Element { own, ..whole }, None)
            }
            Some(Value::Object(named)) => object(named.iter().filter_map(|(name, own)| {
                Some((name.clone(), self.element(Element { own, ..whole }, Some(name))?))
            })),
            _ if !self.how.mapping.wants(whole) => self.pass_over(),
            _ => {
                let reason = format!(
                    "the record has no array {path:?}: name another in kafka.import.each, or pass such records over with kafka.import.only"
                );
                return self.refuse(message, reason);
            }
        };
        refused.map(|elements| with_field(message, path, elements))
    }

    /// `name` is the key under which the element stands, which is then its sensor's.
    fn element(&mut self, element: Element, name: Option<&str>) -> Option<Value> {
        let (how, own) = (self.how, element.own);
        if !how.mapping.wants(element) {
            return self.pass_over();
        }
        let origin = match self.origin(element) {
            Ok(origin) => origin,
            Err(reason) => return self.refuse(own, reason),
        };
        let names = &how.mapping.fields;
        if let Some(name) = name.filter(|_| !own.is_object()) {
            return self.reading(&origin, element, (name, None), own, name);
        }
        let (sensor, label) =
            (element.text(&names.sensor).or(name.map(Into::into)), element.text(&names.label));
        let refused = match (element.field(&names.value), &sensor) {
            (Some(Value::Object(values)), _) => {
                let refused = values.iter().filter_map(|(key, value)| {
                    let name = sensor.as_ref().map_or(key.clone(), |device| format!("{device}.{key}"));
                    Some((
                        key.clone(),
                        self.reading(&origin, element, (&name, Some(key)), value, &names.value)?,
                    ))
                });
                object(refused).map(|values| with_field(own, &names.value, values))
            }
            _ if how.decoder.is_custom && (sensor.is_none() || element.field(&names.state).is_some()) => {
                self.state_and_reward(&origin, element, label.is_some())
            }
            (Some(value), Some(sensor)) => {
                self.reading(&origin, element, (sensor, None), value, &names.value).map(|_| own.clone())
            }
            (None, Some(_)) => self.refuse(own, missing("value", &names.value)),
            (_, None) if label.is_some() => None,
            (_, None) => self.refuse(own, missing("sensor", &names.sensor)),
        };
        let Some(label) = label else { return refused };
        self.label(origin, &label);
        refused.map(|rest| with_field(&rest, &names.label, Value::Null))
    }

    fn state_and_reward(&mut self, origin: &Origin, element: Element, has_label: bool) -> Option<Value> {
        let FieldNames { state, reward, .. } = &self.how.mapping.fields;
        if !has_label && element.field(state).or(element.field(reward)).is_none() {
            return self.refuse(element.own, missing("state", state));
        }
        let (mut is_refused, mut taken) = (false, Vec::new());
        for (sensor, path) in [(SensorMap::REWARD, reward), (SensorMap::STATE, state)] {
            let Some(value) = element.field(path) else { continue };
            // The fields `role` and `unit` are not about these two.
            let bare = Element { own: &Value::Null, message: &Value::Null, key: None };
            match self.reading(origin, bare, (sensor, None), value, path) {
                Some(_) => is_refused = true,
                None => taken.push(path),
            }
        }
        is_refused.then(|| {
            taken.into_iter().fold(element.own.clone(), |rest, path| with_field(&rest, path, Value::Null))
        })
    }

    fn origin(&self, element: Element) -> Result<Origin, String> {
        let FieldNames { time, user, .. } = &self.how.mapping.fields;
        let id = element.text(user).ok_or_else(|| missing("user", user))?;
        if id.len() > MAX_NAME_BYTES {
            return Err(format!("{user:?} must be 1 to {MAX_NAME_BYTES} bytes long"));
        }
        let wrong_time =
            |_| format!("{time:?} must be a time such as \"2026-01-05T06:58:12Z\", or Unix time");
        let dated = element.text(time).map(|text| parse_time(&text, &self.how.zone, self.how.date_order));
        Ok((id.as_ref().into(), dated.transpose().map_err(wrong_time)?.unwrap_or(self.stamp)))
    }

    /// `key` is the last part of the sensor's name, if it is one of several values. `path` is where the value stands.
    fn reading(
        &mut self,
        (user, time): &Origin,
        element: Element,
        (sensor, key): (&str, Option<&str>),
        value: &Value,
        path: &str,
    ) -> Option<Value> {
        let (how, names) = (self.how, &self.how.mapping.fields);
        let [said, role, unit] = [text(value), element.text(&names.role), element.text(&names.unit)]
            .map(Option::unwrap_or_default);
        let mapped = how.sensors.mapped(sensor).or_else(|| how.sensors.mapped(key?));
        let attribute = key.filter(|&key| key != sensor).unwrap_or_default();
        let said = if how.decoder.is_custom { renamed(&how.labels, &said) } else { &said };
        let reason = match how
            .decoder
            .decode(Spoken { sensor, attribute, value: said, role: &role, unit: &unit }, mapped)
        {
            Ok(reading) => {
                self.outcome.events.push(SensorEvent {
                    user: user.clone(),
                    time: *time,
                    body: Event::Reading(reading),
                });
                return None;
            }
            Err(BadReading::Value(_, Unusable::Missing | Unusable::Ignored)) => return self.pass_over(),
            Err(BadReading::Name) => format!("a sensor's name must be 1 to {MAX_NAME_BYTES} bytes long"),
            Err(BadReading::NoRole) if how.decoder.is_custom => {
                format!(
                    "the sensor {sensor:?} is neither state nor reward: give it the role activity, reward or ignore in [sensors]"
                )
            }
            Err(BadReading::NoRole) => {
                format!(
                    "the sensor {sensor:?} has no known role: give it one in [sensors], or the role \"ignore\""
                )
            }
            Err(BadReading::Unit) => format!("{:?} must be C or F, for the sensor {sensor:?}", names.unit),
            Err(BadReading::Value(role, _)) if how.decoder.is_custom => {
                format!("{path:?} must be {}", self.wanted(role))
            }
            Err(BadReading::Value(role, _)) => {
                format!(
                    "{path:?} must be {}, for the sensor {sensor:?} with the role {role}",
                    self.wanted(role)
                )
            }
        };
        self.refuse(value, reason)
    }

    fn wanted(&self, role: Role) -> String {
        match role.range() {
            Some(range) if crate::value::is_temperature(role) => {
                format!("a number from {} to {} °C, in the right unit", range.start(), range.end())
            }
            Some(range) => format!("a number from {} to {}", range.start(), range.end()),
            None if role.is_switch() => r#"true or false, 1 or 0, "on" or "off""#.to_owned(),
            None => format!("one of {}", self.how.decoder.states.join(", ")),
        }
    }

    fn label(&mut self, (user, time): Origin, text: &str) {
        let name = renamed(&self.how.labels, text);
        let state = self.how.decoder.states.iter().find(|state| state.eq_ignore_ascii_case(name));
        self.outcome.events.push(SensorEvent {
            user,
            time,
            body: Event::Label { state: state.map(|&state| state.into()) },
        });
    }
}

#[cfg(test)]
mod tests;
