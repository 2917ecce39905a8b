//! JSON Lines with the keys of an event CSV.

use std::fmt::{self, Write};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::event_table::{LABEL, SENSOR, USER, VALUE};
use super::{FileFormat, Reader, Sink, TextRow};
use crate::text::{Lines, TimeColumn};
use crate::{Error, Problem};

const KEYS: [&[&str]; 5] = [TimeColumn::NAMES, USER, SENSOR, VALUE, LABEL];

pub(super) fn is_json(head: &[String]) -> bool {
    let mut marks = head
        .iter()
        .filter(|line| !is_blank(line))
        .flat_map(|line| line.split_whitespace())
        .flat_map(str::chars);
    matches!([marks.next(), marks.next()], [Some('{'), _] | [Some('['), Some('{' | '[' | ']')])
}

/// Whether the line is empty, or a comment.
fn is_blank(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with('#') || line.starts_with("//")
}

pub(super) struct JsonLines(pub Lines);

impl Reader for JsonLines {
    fn format(&self) -> FileFormat {
        FileFormat::JsonLines
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        let lines = &mut self.0;
        let mut fields = Fields::default();
        while lines.advance()? {
            let text = lines.text()?.trim_start_matches('\u{feff}');
            if is_blank(text) {
                continue;
            }
            let mut json = serde_json::Deserializer::from_str(text);
            json.deserialize_map(&mut fields).and_then(|()| json.end()).map_err(|error| {
                lines.refuse(Problem::Json(error.to_string().replace(" at line 1 column ", " at column ")))
            })?;
            let [time, user, sensor, value, label] = fields.texts.each_ref().map(|text| text.trim());
            sink(&TextRow { line: lines.number(), time, user, sensor, value, label, ..TextRow::default() })?;
        }
        Ok(())
    }
}

/// One object's fields as text, in the order of [`KEYS`]. The buffers serve line after line.
#[derive(Default)]
struct Fields {
    key: String,
    texts: [String; 5],
}

impl<'de> Visitor<'de> for &mut Fields {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        self.texts.iter_mut().for_each(String::clear);
        // For each field, the most usual of its names seen so far.
        let mut ranks = [None; 5];
        while object.next_key_seed(AsText(&mut self.key))?.is_some() {
            let rank_among =
                |names: &[&str]| names.iter().position(|name| name.eq_ignore_ascii_case(self.key.trim()));
            match KEYS.iter().enumerate().find_map(|(field, names)| Some((field, rank_among(names)?))) {
                Some((field, rank)) if ranks[field] == Some(rank) => {
                    return Err(de::Error::duplicate_field(KEYS[field][rank]));
                }
                Some((field, rank)) if ranks[field].is_none_or(|best| rank < best) => {
                    ranks[field] = Some(rank);
                    object.next_value_seed(AsText(&mut self.texts[field]))?;
                }
                _ => drop(object.next_value::<IgnoredAny>()?),
            }
        }
        ranks[0].map(drop).ok_or_else(|| de::Error::missing_field("time"))
    }
}

/// Takes a string, a number, a boolean or null as the text that a CSV cell would hold.
struct AsText<'a>(&'a mut String);

impl AsText<'_> {
    fn write<E: de::Error>(self, value: impl fmt::Display) -> Result<(), E> {
        write!(self.0, "{value}").map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for AsText<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        self.0.clear();
        json.deserialize_any(self)
    }
}

impl Visitor<'_> for AsText<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string, a number, a boolean or null")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.0.push_str(text);
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.write(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }
}
