//! What the user set, merged from files, variables and flags, with the place that each key came from.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use adaparl_settings::retain_known;
use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use toml::de::{DeTable, DeValue};

use super::keys;
use crate::exit::bad_input;

/// Room for some hundred thousand homes.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Default)]
pub struct Document {
    values: Value,
    /// By dotted key.
    places: BTreeMap<String, String>,
    /// The path and the text of each value that is text only if its key takes text.
    untyped: BTreeMap<String, (Vec<String>, String)>,
}

impl Document {
    pub fn read(&mut self, path: &Path) -> Result<()> {
        let file = File::open(path).map_err(|error| bad_input(format!("{}: {error}", path.display())))?;
        self.read_from(file, path.display())
    }

    pub fn read_from(&mut self, source: impl Read, name: impl Display) -> Result<()> {
        let text = io::read_to_string(DecodeReaderBytes::new(source).take(MAX_BYTES as u64 + 1))
            .map_err(|error| bad_input(format!("{name}: {error}")))?;
        if text.len() > MAX_BYTES {
            return Err(bad_input(format!("{name}: a config may be at most {} MiB", MAX_BYTES >> 20)));
        }
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let place = |offset| format!("{name}, line {}", line_ends.partition_point(|&end| end < offset) + 1);
        // The parser's own report quotes the line, which may hold a password.
        let table = DeTable::parse(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            bad_input(format!("{}: not TOML: {}", place(offset), error.message()))
        })?;
        self.merge(&[], table.get_ref(), &place);
        Ok(())
    }

    fn merge(&mut self, parents: &[&str], table: &DeTable, place: &impl Fn(usize) -> String) {
        for (key, value) in table {
            let path = [parents, &[key.get_ref()]].concat();
            match value.get_ref() {
                // An empty table counts as a key, but takes nothing from the one beneath it.
                DeValue::Table(inner) if !inner.is_empty() || self.has_table(&path) => {
                    self.merge(&path, inner, place)
                }
                value => self.set(&path, to_json(value), &place(key.span().start)),
            }
        }
    }

    fn has_table(&self, path: &[&str]) -> bool {
        path.iter().fold(&self.values, |table, key| &table[key]).is_object()
    }

    /// Takes a `--set KEY=VALUE`, whose value is TOML or a bare word.
    pub fn assign(&mut self, assignment: &str) -> Result<()> {
        let no_value = || bad_input(format!("--set {assignment}: expected KEY=VALUE, as in policy.zeta=0.8"));
        let (key, text) = assignment.split_once('=').ok_or_else(no_value)?;
        self.set(&keys::split(key.trim()), toml_or_word(text), "--set");
        Ok(())
    }

    /// Takes a variable's value. It stays the very text, be it `007` or `1e3`, unless its key takes no text.
    pub fn set_untyped(&mut self, path: &[String], text: &str, place: &str) {
        self.set(path, text.into(), place);
        self.untyped.insert(path.join("."), (path.to_vec(), text.to_owned()));
    }

    pub fn set(&mut self, path: &[impl Borrow<str>], value: Value, place: &str) {
        let slot = path.iter().fold(&mut self.values, |table, key| {
            if !table.is_object() {
                *table = json!({});
            }
            &mut table[key.borrow()]
        });
        *slot = value;
        self.untyped.remove(&path.join("."));
        self.places.insert(path.join("."), place.to_owned());
    }

    /// Gives a key a value that counts as a default.
    pub fn set_default(&mut self, path: &[String], value: Value) {
        self.set(path, value, "");
        self.places.remove(&path.join("."));
    }

    pub fn remove(&mut self, key: &str) {
        let (table, name) = key
            .rsplit_once('.')
            .map_or((String::new(), key), |(table, name)| (format!("/{}", table.replace('.', "/")), name));
        self.values.pointer_mut(&table).and_then(Value::as_object_mut).map(|table| table.shift_remove(name));
        self.places.remove(key);
    }

    /// Whether the dotted key has a value, also as part of a table that was set whole.
    pub fn has_value(&self, key: &str) -> bool {
        !key.split('.').fold(&self.values, |table, name| &table[name]).is_null()
    }

    /// Takes away the keys that `known` lacks. In the table `each`, every entry has the keys of `known_in_each`.
    pub fn forget_unknown(&mut self, known: &Value, (each, known_in_each): (&str, &Value)) {
        retain_known(&mut self.values, known);
        let entries = self.values.get_mut(each).and_then(Value::as_object_mut).into_iter().flatten();
        entries.for_each(|(_, entry)| retain_known(entry, known_in_each));
    }

    pub fn has(&self, key: &str) -> bool {
        self.places.contains_key(key)
    }

    pub fn is_from_a_flag(&self, key: &str) -> bool {
        let tables = key.match_indices('.').map(|(end, _)| &key[..end]);
        let place = self.places.get(key).or_else(|| tables.rev().find_map(|table| self.places.get(table)));
        self.has_value(key) && place.is_some_and(|place| place.starts_with("--"))
    }

    pub fn check_keys(&self, known: &Value) -> Result<()> {
        self.check_table("", &self.values, known)
    }

    /// For a table of tables that the user names.
    pub fn check_keys_of_each(&self, table: &str, known: &Value) -> Result<()> {
        let mut entries = self.values[table].as_object().into_iter().flatten();
        entries.try_for_each(|(name, given)| self.check_table(&format!("{table}.{name}."), given, known))
    }

    fn check_table(&self, prefix: &str, given: &Value, known: &Value) -> Result<()> {
        let Some(key) = keys::first_unknown(given, known) else { return Ok(()) };
        let nearest = keys::nearest(&key, known).unwrap_or_default();
        let key = format!("{prefix}{key}");
        Err(self.refuse(&key, format!("unknown key {key}: did you mean {prefix}{nearest}?")))
    }

    /// Reads the top-level keys that `T` has.
    pub fn part<T: Default + Serialize + DeserializeOwned>(&mut self) -> Result<T> {
        let known = serde_json::to_value(T::default())?;
        let own = self.values.as_object().into_iter().flatten().filter(|(key, _)| known.get(key).is_some());
        let own: Map<String, Value> = own.map(|(key, value)| (key.clone(), value.clone())).collect();
        let error = match serde_path_to_error::deserialize(own) {
            Ok(part) => return Ok(part),
            Err(error) => error,
        };
        let key = error.path().to_string();
        let Some((path, text)) = self.untyped.remove(&key) else { return Err(self.refuse(&key, &error)) };
        match toml_or_word(&text) {
            // The text may be a secret under the wrong name.
            Value::String(_) => Err(self.refuse(&key, error.to_string().replace(&format!(" {text:?}"), ""))),
            value => {
                self.set(&path, value, &self.places[&key].clone());
                self.part()
            }
        }
    }

    /// An error that starts with the place where `key`, or a key above or below it, was set.
    pub fn refuse(&self, key: &str, problem: impl Display) -> anyhow::Error {
        let related = |(set, _): &(&String, &String)| key.starts_with(set.as_str()) || set.starts_with(key);
        // Of several keys in a refused table, the problem names the one at fault.
        let problem = problem.to_string();
        let is_named = |set: &str| set.get(key.len() + 1..).is_some_and(|inner| problem.contains(inner));
        let nearest = || self.places.iter().filter(related).min_by_key(|(set, _)| !is_named(set));
        let place = self.places.get(key).or_else(|| nearest().map(|(_, place)| place));
        bad_input(format!("{}: {problem}", place.map_or("the config", String::as_str)))
    }
}

fn toml_or_word(text: &str) -> Value {
    DeValue::parse(text.trim()).map_or_else(|_| text.trim().into(), |value| to_json(value.get_ref()))
}

/// Dates, and numbers that JSON lacks, become text, which their key then reads or refuses.
fn to_json(value: &DeValue) -> Value {
    let text = |value: &dyn Display| Value::from(value.to_string());
    match value {
        DeValue::String(string) => text(string),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(date) => text(date),
        DeValue::Integer(digits) => {
            let number = i128::from_str_radix(digits.as_str(), digits.radix()).ok();
            number.and_then(serde_json::Number::from_i128).map_or_else(|| text(digits), Value::from)
        }
        DeValue::Float(digits) => {
            let number = digits.as_str().parse().ok().and_then(serde_json::Number::from_f64);
            number.map_or_else(|| text(digits), Value::from)
        }
        DeValue::Array(items) => items.iter().map(|item| to_json(item.get_ref())).collect(),
        DeValue::Table(table) => {
            table.iter().map(|(key, item)| (key.get_ref().clone(), to_json(item.get_ref()))).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::FleetConfig;

    #[test]
    fn a_password_that_looks_like_toml_stays_the_very_text() {
        for password in ["007", "1e3", "0x10", "1_000", "true", "'quoted'", " spaced ", "[1]"] {
            let mut document = Document::default();
            document.set_untyped(&keys::split("kafka.client.sasl.password"), password, "a variable");
            document.set_untyped(&keys::split("kafka.partitions"), "1_000", "another");
            let kafka = document.part::<FleetConfig>().unwrap().kafka;
            assert_eq!((&kafka.client["sasl.password"], kafka.partitions), (&password.into(), 1000));
        }
    }
}
