//! One JSON object with an event file's keys, under any names, as it comes from a topic.

use std::borrow::Cow;
use std::collections::BTreeMap;

use adaparl_schemas::{Event, MAX_NAME_BYTES, Reading, Role, SensorEvent, SensorMap};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{InputConfig, Unusable, parse_time, parse_value};

/// As a field's name, the record's key.
const KEY: &str = "@key";

/// What a producer calls each of an event file's keys. A dot leads into an object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "they are an event file's keys")]
pub struct FieldNames {
    pub time: String,
    pub user: String,
    pub sensor: String,
    pub value: String,
    pub label: String,
}

impl Default for FieldNames {
    fn default() -> Self {
        let [time, user, sensor, value, label] =
            ["time", "user", "sensor", "value", "label"].map(String::from);
        Self { time, user, sensor, value, label }
    }
}

impl FieldNames {
    /// Whom an object, or an array of them, is about. `key` is that of its record.
    pub fn users(&self, json: &Value, key: Option<&str>) -> Vec<String> {
        let objects = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice).iter();
        let user = |object| if self.user == KEY { key.map(Cow::from) } else { text_at(object, &self.user) };
        objects.filter_map(user).map(Cow::into_owned).collect()
    }
}

/// How to read such objects.
#[derive(Clone)]
pub struct JsonReadings {
    /// Where each key is.
    pub fields: FieldNames,
    /// The config's `[sensors]`.
    pub sensors: SensorMap,
    /// The config's `[labels]`.
    pub labels: BTreeMap<String, String>,
    /// The application's states.
    pub states: &'static [&'static str],
    /// The zone of times that carry no offset.
    pub zone: TimeZone,
    /// The order of dates, and the unit of temperatures.
    pub input: InputConfig,
}

impl JsonReadings {
    /// The events in an object or an array of them. A refusal says what to send, and quotes no value.
    ///
    /// `key` and `stamp` are those of the record, and `role` is one that its sensor is known to have.
    pub fn read(
        &self,
        json: &Value,
        (key, stamp): (Option<&str>, i64),
        role: Option<Role>,
    ) -> Result<Vec<SensorEvent>, String> {
        let mut events = Vec::new();
        for object in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
            let text = |name: &str| if name == KEY { key.map(Cow::from) } else { text_at(object, name) };
            let missing = |ours: &str, theirs: &str| {
                format!(
                    "the record has no field {theirs:?}: send one, or name another in kafka.import.fields.{ours}"
                )
            };
            let FieldNames { time, user, sensor, value, label } = &self.fields;
            let id = text(user).ok_or_else(|| missing("user", user))?;
            if id.len() > MAX_NAME_BYTES {
                return Err(format!("{user:?} must be 1 to {MAX_NAME_BYTES} bytes long"));
            }
            let wrong_time =
                |_| format!("{time:?} must be a time such as \"2026-01-05T06:58:12Z\", or Unix time");
            let dated = text(time).map(|text| parse_time(&text, &self.zone, self.input.date_order));
            let time = dated.transpose().map_err(wrong_time)?.unwrap_or(stamp);
            let reading = match (text(sensor), text(label)) {
                (None, None) => return Err(missing("sensor", sensor)),
                (Some(_), _) if field(object, value).is_none() => return Err(missing("value", value)),
                (Some(sensor), _) => self.reading(&sensor, &text(value).unwrap_or_default(), role)?,
                (None, Some(_)) => None,
            };
            let bodies = reading.into_iter().chain(text(label).map(|label| self.label(&label)));
            events.extend(bodies.map(|body| SensorEvent { user: id.as_ref().into(), time, body }));
        }
        Ok(events)
    }

    /// `None` for a gap, or a sensor that is ignored.
    fn reading(&self, sensor: &str, text: &str, role: Option<Role>) -> Result<Option<Event>, String> {
        let role = role.or_else(|| self.sensors.mapped(sensor)).or_else(|| Role::guess(sensor)).ok_or_else(|| {
            format!("the sensor {sensor:?} has no known role: give it one in [sensors], or the role \"ignore\"")
        })?;
        let wanted = match (parse_value(role, text, self.input.temperature_unit), role.range()) {
            (Ok(value), _) => {
                return Ok(Some(Event::Reading(Reading { sensor: sensor.into(), role: Some(role), value })));
            }
            (Err(Unusable::Missing | Unusable::Ignored), _) => return Ok(None),
            (_, Some(range)) => format!("a number from {} to {}", range.start(), range.end()),
            _ if role.is_switch() => r#"true or false, 1 or 0, "on" or "off""#.to_owned(),
            _ => format!("one of {}", self.states.join(", ")),
        };
        Err(format!(
            "{:?} must be {wanted}, for the sensor {sensor:?} with the role {role}",
            self.fields.value
        ))
    }

    fn label(&self, text: &str) -> Event {
        let mapped = self.labels.iter().find(|(label, _)| label.eq_ignore_ascii_case(text));
        let name = mapped.map_or(text, |(_, state)| state);
        let state = self.states.iter().find(|state| state.eq_ignore_ascii_case(name));
        Event::Label { state: state.map(|&state| state.into()) }
    }
}

fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.get(name).or_else(|| name.split('.').try_fold(object, |inner, part| inner.get(part)))
}

/// `None` if it is missing, null or empty.
fn text_at<'a>(object: &'a Value, name: &str) -> Option<Cow<'a, str>> {
    match field(object, name)? {
        Value::Null => None,
        Value::String(text) => Some(text.trim()).filter(|text| !text.is_empty()).map(Cow::from),
        other => Some(other.to_string().into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(json: Value) -> Result<Vec<SensorEvent>, String> {
        let fields = FieldNames { user: KEY.into(), value: "state.now".into(), ..FieldNames::default() };
        let (sensors, labels, input) = Default::default();
        let readings =
            JsonReadings { fields, sensors, labels, states: &["away"], zone: TimeZone::UTC, input };
        readings.read(&json, (Some("flat"), 7), None)
    }

    #[test]
    fn every_spelling_of_a_switch_is_the_same_reading() {
        let with =
            |value: Value| read(json!({ "time": 1_767_600_000, "sensor": "bed", "state": { "now": value } }));
        let expected = with(json!(true)).unwrap();
        assert_eq!((expected[0].user.as_str(), expected[0].time), ("flat", 1_767_600_000_000));
        assert!(
            [json!("on"), json!("ON"), json!(1), json!("1")]
                .map(with)
                .iter()
                .all(|read| *read == Ok(expected.clone()))
        );
        assert_eq!(with(Value::Null), Ok(Vec::new()));
        assert!(with(json!("maybe")).unwrap_err().contains("must be true or false"));
    }

    #[test]
    fn a_label_may_stand_alone_and_a_missing_field_names_its_setting() {
        let label =
            SensorEvent { user: "flat".into(), time: 7, body: Event::Label { state: Some("away".into()) } };
        assert_eq!(read(json!([{ "label": "Away" }])), Ok(vec![label]));
        assert!(read(json!({ "sensor": "bed" })).unwrap_err().ends_with("kafka.import.fields.value"));
        assert!(read(json!("bed")).unwrap_err().ends_with("kafka.import.fields.sensor"));
    }
}
