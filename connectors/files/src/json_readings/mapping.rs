//! Where a producer's messages keep their readings. A path is a field's name, and a dot leads into an object.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// As a field's name, the record's key.
const KEY: &str = "@key";

/// What a producer calls each of an event file's keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "they are an event file's keys")]
pub struct FieldNames {
    pub time: String,
    pub user: String,
    pub sensor: String,
    pub value: String,
    pub label: String,
    pub unit: String,
    pub role: String,
    /// For a custom application.
    pub state: String,
    /// For a custom application.
    pub reward: String,
}

impl Default for FieldNames {
    fn default() -> Self {
        let [time, user, sensor, value, label, unit, role, state, reward] =
            ["time", "user", "sensor", "value", "label", "unit", "role", "state", "reward"].map(String::from);
        Self { time, user, sensor, value, label, unit, role, state, reward }
    }
}

/// The keys of `[kafka.import]` that say how a message is read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mapping {
    /// The path of the readings in a message, if it is not one itself.
    pub each: Option<String>,
    /// Paths, each with the value that it must have, or a list of those that it may have.
    pub only: BTreeMap<String, Value>,
    /// Where each key is.
    pub fields: FieldNames,
}

/// One element of a message, which may be the message itself.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub own: &'a Value,
    pub message: &'a Value,
    /// That of its record.
    pub key: Option<&'a str>,
}

impl<'a> Element<'a> {
    /// A field is looked for in the element, and then in the message.
    pub fn field(&self, path: &str) -> Option<&'a Value> {
        match field(self.own, path) {
            None if !std::ptr::eq(self.own, self.message) => field(self.message, path),
            found => found,
        }
    }

    /// `None` if it is missing, null or empty.
    pub fn text(&self, path: &str) -> Option<Cow<'a, str>> {
        if path == KEY { self.key.map(Cow::from) } else { text(self.field(path)?) }
    }

    /// Whether the field at `path` is as `wanted`. TOML makes a path with dots a table within a table.
    fn has(&self, path: &str, wanted: &Value) -> bool {
        match wanted {
            Value::Object(inner) => {
                inner.iter().all(|(name, wanted)| self.has(&format!("{path}.{name}"), wanted))
            }
            Value::Array(any) => any.iter().any(|wanted| self.has(path, wanted)),
            _ => self.text(path) == text(wanted),
        }
    }
}

impl Mapping {
    /// Whether an object is a reading, and not a table of sensors and their values.
    pub(super) fn is_one_element(&self, object: &Value) -> bool {
        [&self.fields.sensor, &self.fields.value].iter().all(|path| field(object, path).is_some())
    }

    /// Whether `only` lets the element through.
    pub(super) fn wants(&self, element: Element) -> bool {
        self.only.iter().all(|(path, wanted)| element.has(path, wanted))
    }

    /// Whom a record's value is about. `key` is that of the record.
    pub fn users(&self, json: &Value, key: Option<&str>) -> Vec<String> {
        let mut users = Vec::new();
        for message in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
            let inner = self.each.as_deref().and_then(|path| field(message, path));
            let listed = inner.and_then(Value::as_array).into_iter().flatten();
            let named = inner.and_then(Value::as_object).into_iter().flat_map(|object| object.values());
            let elements = listed.chain(named).chain([message]).map(|own| Element { own, message, key });
            users.extend(elements.filter_map(|element| element.text(&self.fields.user)).map(Cow::into_owned));
        }
        users
    }
}

pub(super) fn field<'a>(object: &'a Value, path: &str) -> Option<&'a Value> {
    match member(object, path) {
        None if path.contains('.') => path.split('.').try_fold(object, member),
        found => found,
    }
}

/// Most messages have a handful of fields, and comparing their names is cheaper than hashing one.
fn member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    match object.as_object()? {
        few if few.len() <= 16 => few.iter().find(|(key, _)| *key == name).map(|(_, value)| value),
        many => many.get(name),
    }
}

/// A copy of `object` in which the field at `path`, if there is one, has another value.
pub(super) fn with_field(object: &Value, path: &str, value: Value) -> Value {
    let mut copy = object.clone();
    let place = match object.get(path) {
        Some(_) => copy.get_mut(path),
        None => path.split('.').try_fold(&mut copy, |inner, part| inner.get_mut(part)),
    };
    place.into_iter().zip([value]).for_each(|(place, value)| *place = value);
    copy
}

pub(super) fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim()).filter(|text| !text.is_empty()).map(Cow::from),
        other => Some(other.to_string().into()),
    }
}
