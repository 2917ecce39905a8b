//! One layer of settings, and how layers are stacked, compared and read.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::scope::{DISPLACES, WHOLE_TABLES};

/// The most characters of a value that a message shows.
const SHOWN_CHARACTERS: usize = 80;

/// Dotted keys with their values, such as `policy.wake = "06:30"`. No value is null.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Keys(Map<String, Value>);

/// A key whose value is not the same in two sets of settings. `None` is no value.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    /// The dotted key.
    pub key: String,
    /// Its value in the first.
    pub before: Option<Value>,
    /// Its value in the second.
    pub after: Option<Value>,
}

/// A value that is not of its key's type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {cause}")]
pub struct Unreadable {
    /// The dotted key.
    pub key: String,
    /// What is wrong with its value.
    pub cause: String,
}

/// Calls `each` with every dotted key under `table`, and its value, which may be null.
fn walk(table: &str, value: Value, each: &mut impl FnMut(String, Value)) {
    match value {
        Value::Object(inner) if !WHOLE_TABLES.contains(&table) => {
            for (name, value) in inner {
                walk(&if table.is_empty() { name } else { format!("{table}.{name}") }, value, each);
            }
        }
        value => each(table.to_owned(), value),
    }
}

/// Takes from nested settings the keys that `defaults` lack. A table that is empty by default takes any key.
pub fn retain_known(settings: &mut Value, defaults: &Value) {
    if let Some((table, known)) =
        settings.as_object_mut().zip(defaults.as_object().filter(|known| !known.is_empty()))
    {
        table.retain(|key, _| known.contains_key(key));
        table.iter_mut().for_each(|(key, value)| retain_known(value, &defaults[key]));
    }
}

fn json(settings: &impl Serialize) -> Value {
    serde_json::to_value(settings).expect("settings are JSON")
}

/// `1` is `1.0`, and the order of a table counts, since the first glob that matches a sensor gives its role.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.keys().eq(other.keys())
                && one.values().zip(other.values()).all(|(one, other)| is_same(one, other))
        }
        _ => one == other,
    }
}

impl Keys {
    /// The keys of settings that are nested as in TOML.
    pub fn of(settings: &impl Serialize) -> Self {
        let mut keys = Self::default();
        walk("", json(settings), &mut |key, value| keys.set(&key, value));
        keys
    }

    /// Their names, with those that have no value.
    pub fn names_of(settings: &impl Serialize) -> Vec<String> {
        let mut names = Vec::new();
        walk("", json(settings), &mut |key, _| names.push(key));
        names
    }

    /// A key's value.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// Whether `key` has this value.
    pub fn has(&self, key: &str, value: &Value) -> bool {
        self.get(key).is_some_and(|own| is_same(own, value))
    }

    /// Gives a key a value. Null takes it away.
    pub fn set(&mut self, key: &str, value: Value) {
        if value.is_null() {
            self.0.shift_remove(key);
        } else {
            self.0.insert(key.to_owned(), value);
        }
    }

    /// Each key and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Whether there is no key.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of the keys that are wanted.
    pub fn only(mut self, is_wanted: impl Fn(&str) -> bool) -> Self {
        self.0.retain(|key, _| is_wanted(key));
        self
    }

    /// These keys with a layer above them.
    pub fn under(mut self, upper: &Self) -> Self {
        for (_, displaced) in DISPLACES.iter().filter(|(key, _)| upper.0.contains_key(*key)) {
            self.0.retain(|key, _| !displaced.contains(&key.as_str()));
        }
        self.0.extend(upper.0.clone());
        self
    }

    /// Where `after` differs from them.
    pub fn differences(&self, after: &Self) -> Vec<Difference> {
        let changed = self.iter().filter(|(key, value)| !after.has(key, value));
        let added = after.iter().filter(|(key, _)| self.get(key).is_none());
        let difference = |(key, _): (&str, _)| Difference {
            key: key.to_owned(),
            before: self.get(key).cloned(),
            after: after.get(key).cloned(),
        };
        changed.chain(added).map(difference).collect()
    }

    /// The same settings, nested as in TOML.
    pub fn nested(&self) -> Value {
        let mut nested = Value::Object(Map::new());
        for (key, value) in self.iter() {
            let place = key.split('.').fold(&mut nested, |table, name| {
                if !table.is_object() {
                    *table = Value::Object(Map::new());
                }
                &mut table[name]
            });
            *place = value.clone();
        }
        nested
    }

    /// Reads the keys in `table`, or with `""` the top-level ones, that `T` has.
    ///
    /// Any other key is passed over, so stored settings outlive a key that a release adds or retires.
    pub fn read<T: Default + Serialize + DeserializeOwned>(&self, table: &str) -> Result<T, Unreadable> {
        let (mut own, start) = (Self::default(), if table.is_empty() { 0 } else { table.len() + 1 });
        walk(table, json(&T::default()), &mut |key, _| {
            if let Some(value) = self.get(&key) {
                own.set(&key[start..], value.clone());
            }
        });
        serde_path_to_error::deserialize(own.nested()).map_err(|error| Unreadable {
            key: format!("{table}.{}", error.path()).trim_start_matches('.').to_owned(),
            cause: error.inner().to_string(),
        })
    }
}

impl PartialEq for Keys {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.iter().all(|(key, value)| other.has(key, value))
    }
}

impl<K: AsRef<str>> FromIterator<(K, Value)> for Keys {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let mut keys = Self::default();
        entries.into_iter().for_each(|(key, value)| keys.set(key.as_ref(), value));
        keys
    }
}

impl Difference {
    /// The values before and after, each short enough for a message.
    pub fn shown(&self) -> [String; 2] {
        [&self.before, &self.after].map(|value| match value {
            None => "not set".to_owned(),
            Some(Value::Object(table)) if json(table).to_string().len() > SHOWN_CHARACTERS => {
                let digest = blake3::hash(json(table).to_string().as_bytes()).to_hex();
                format!("a table of {} entries (digest {})", table.len(), &digest[..8])
            }
            Some(value) => value.to_string(),
        })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = self.shown();
        write!(out, "{}: {before} -> {after}", self.key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Policy {
        zeta: f64,
        name: Option<String>,
    }

    #[test]
    fn a_key_of_another_release_is_passed_over_and_a_wrong_value_is_named() {
        let keys = Keys::of(&json!({ "policy": { "name": "none", "newer": { "key": 1 } }, "app": "lamp" }));
        assert_eq!(keys.read("policy"), Ok(Policy { zeta: 0.0, name: Some("none".into()) }));
        let wrong = Keys::of(&json!({ "policy": { "zeta": "much" } }));
        assert_eq!(wrong.read::<Policy>("policy").unwrap_err().key, "policy.zeta");
    }

    #[test]
    fn a_table_of_sensors_is_one_value_whose_order_counts() {
        let [one, other] = [json!({ "a.*": "bed", "*": "seat" }), json!({ "*": "seat", "a.*": "bed" })]
            .map(|sensors| Keys::of(&json!({ "sensors": sensors, "seed": 1 })));
        assert_eq!(one.nested()["sensors"]["a.*"], "bed");
        let other = other.under(&Keys::from_iter([("seed", json!(1.0))]));
        assert_eq!(Vec::from_iter(one.differences(&other).into_iter().map(|found| found.key)), ["sensors"]);
    }

    #[test]
    fn a_temperature_displaces_the_ranges_below_it_and_not_those_beside_it() {
        let range = || Keys::from_iter([("thermostat.comfort.sleeping", json!([17, 19]))]);
        let asleep = Keys::from_iter([("thermostat.heating.asleep", json!(16))]);
        assert_eq!(range().under(&asleep), asleep);
        assert_eq!(range().under(&asleep.under(&range())).iter().count(), 2);
    }
}
