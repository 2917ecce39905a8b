//! JSON objects as rows: one on each line, or in arrays. The keys of inner objects are joined with dots.

use std::borrow::Cow;
use std::fmt;
use std::io::{BufReader, Read};

use csv::StringRecord;
use foldhash::HashMap;
use jiff::civil::DateTime;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::header::Header;
use super::{Records, Storage};
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};
use crate::text::{Source, Text};
use crate::{Error, Problem};

/// An object that lies deeper is one cell of text.
const MAX_DEPTH: usize = 4;

pub(super) fn is_json(head: &[String]) -> bool {
    let lines =
        head.iter().map(|line| line.trim()).filter(|line| !is_comment(line.as_bytes()) && *line != "null");
    let mut marks = lines.flat_map(str::split_whitespace).flat_map(str::chars);
    matches!(
        [marks.next(), marks.next(), marks.next()],
        [Some('{'), ..] | [Some('['), Some('{' | '[' | ']'), _] | [Some('"'), Some('{'), Some('"' | '\\')]
    )
}

fn is_comment(text: &[u8]) -> bool {
    [&b"#"[..], b"//", b"```"].iter().any(|mark| text.starts_with(mark))
}

pub(super) fn open(source: &Source) -> Result<(Header, Box<dyn Records>), Error> {
    if let Some(problem) = whole_table(&source.head()?) {
        return Err(source.whole().refuse(problem));
    }
    // Writers leave out the keys of nulls, so only the whole file shows the columns.
    let mut survey = Objects::new(source, Cells::default())?;
    while survey.advance()?.is_some() {}
    // Kafka Connect wraps each row as the payload beside its schema.
    let is_wrapped = ["schema", "schema.type"].iter().any(|name| survey.cells.columns.contains_key(*name));
    let unwrapped =
        |name: &String| name.strip_prefix("payload.").filter(|_| is_wrapped).unwrap_or(name).to_owned();
    let names = Vec::from_iter(survey.cells.names.iter().map(unwrapped));
    let has = |name: &str| names.iter().any(|own| own == name);
    if ["topic", "partition", "offset"].into_iter().all(has) && (has("payload") || has("key") && has("value"))
    {
        return Err(source.whole().refuse(Problem::KafkaDump));
    }
    Ok((Header::new(Storage::Json, names), Box::new(Objects::new(source, survey.cells)?)))
}

/// Why a file is refused that holds its whole table in one object.
fn whole_table(head: &[String]) -> Option<Problem> {
    let marks = head.iter().flat_map(|line| line.chars()).filter(|mark| !mark.is_whitespace());
    let start = String::from_iter(marks.take(400));
    let has_bare_rows = start.strip_prefix("[[").is_some_and(|row| !row.starts_with(['{', ']']));
    let (first, rest) =
        if has_bare_rows { ("columns", "[") } else { start.strip_prefix("{\"")?.split_once("\":")? };
    let is_index = |key: &str| key.starts_with(|first: char| first.is_ascii_digit());
    let is_pandas = match first {
        "columns" => rest.starts_with('['),
        "schema" => rest.starts_with("{\"fields\":[{\"name\""),
        _ => rest.strip_prefix("{\"").is_some_and(|inner| is_index(first) || is_index(inner)),
    };
    match () {
        () if is_pandas => Some(Problem::NotATable {
            kind: "JSON that pandas has written by columns, by its index, split, as values or as a table",
            advice: r#"Write it with `reset_index().to_json(PATH, orient="records", lines=True, date_format="iso")`, or as CSV"#,
        }),
        () if rest.starts_with("[{") && head.iter().filter(|line| line.starts_with('{')).count() == 1 => {
            Some(Problem::RowsInAnArray(first.to_owned()))
        }
        () => None,
    }
}

/// A time that Jackson has written as `[2026, 1, 5, 6, 58]`, perhaps with seconds and nanoseconds.
fn jacksons_time(json: &str) -> Option<DateTime> {
    let mut parts: Vec<i32> =
        serde_json::from_str(json).ok().filter(|parts: &Vec<_>| (5..=7).contains(&parts.len()))?;
    parts.resize(7, 0);
    let small = |place: usize| i8::try_from(parts[place]).ok();
    let year = i16::try_from(parts[0]).ok().filter(|year| (1970..3000).contains(year))?;
    DateTime::new(year, small(1)?, small(2)?, small(3)?, small(4)?, small(5)?, parts[6]).ok()
}

struct Objects {
    source: Source,
    text: BufReader<Text>,
    /// From `next` on, it holds a whole object, unless that is past the limit.
    buffer: Vec<u8>,
    next: usize,
    is_exhausted: bool,
    line: u64,
    cells: Cells,
}

impl Objects {
    fn new(source: &Source, cells: Cells) -> Result<Self, Error> {
        let (source, text) = (source.clone(), source.text()?);
        Ok(Self { source, text, buffer: Vec::new(), next: 0, is_exhausted: false, line: 1, cells })
    }

    /// Reads the next object into `cells`, and gives its line.
    fn advance(&mut self) -> Result<Option<u64>, Error> {
        loop {
            if !self.is_exhausted && self.buffer.len() - self.next <= MAX_LINE_BYTES {
                self.buffer.drain(..std::mem::take(&mut self.next));
                let read = self.text.by_ref().take(4 * MAX_LINE_BYTES as u64).read_to_end(&mut self.buffer);
                self.is_exhausted = read.map_err(|cause| self.source.failed(cause))? == 0;
            }
            let (rest, line) = (&self.buffer[self.next..], self.line);
            let rest = &rest[..rest.len().min(MAX_LINE_BYTES + 1)];
            let refuse = |problem| self.source.at(line).refuse(problem);
            let to_line_end = || memchr::memchr(b'\n', rest).ok_or_else(|| refuse(Problem::LongLine));
            let (length, is_row) = match rest {
                [] => return Ok(None),
                [b' ' | b'\t' | b'\n' | b',' | b'[' | b']', ..] => (1, false),
                [0xef, 0xbb, 0xbf, ..] => (3, false),
                _ if is_comment(rest) => (to_line_end()?, false),
                // A tombstone of a compacted topic.
                [b'n', b'u', b'l', b'l', ..] => (4, false),
                // A string converter has encoded the object once more.
                [b'"', b'{', b'\\', ..] => {
                    let mut strings = serde_json::Deserializer::from_slice(rest).into_iter::<String>();
                    let text = strings
                        .next()
                        .transpose()
                        .map_err(|cause| refuse(Problem::Json(cause.to_string())))?;
                    self.cells.read(text.unwrap_or_default().as_bytes()).map_err(refuse)?;
                    (strings.byte_offset(), true)
                }
                // Nest puts each object in a CSV cell.
                [b'"', ..] => {
                    let text = String::from_utf8_lossy(&rest[..to_line_end()?]);
                    self.cells
                        .read(text.trim().trim_matches('"').replace("\"\"", "\"").as_bytes())
                        .map_err(refuse)?;
                    (to_line_end()?, true)
                }
                _ => (self.cells.read(rest).map_err(refuse)?, true),
            };
            self.line += memchr::memchr_iter(b'\n', &rest[..length]).count() as u64;
            self.next += length;
            if is_row {
                return Ok(Some(line));
            }
        }
    }
}

impl Records for Objects {
    fn next(&mut self, record: &mut StringRecord) -> Result<Option<u64>, Error> {
        let line = self.advance()?;
        record.clear();
        record.extend(self.cells.texts.iter().map(|(_, text)| text));
        Ok(line)
    }
}

/// One object's values, as the text that CSV cells would hold.
#[derive(Default)]
struct Cells {
    names: Vec<String>,
    /// By the name in lower case.
    columns: HashMap<String, usize>,
    /// Whether the object has the key, and its text.
    texts: Vec<(bool, String)>,
    path: String,
    depth: usize,
}

impl Cells {
    /// Reads the object that `json` starts with, and gives its length.
    fn read(&mut self, json: &[u8]) -> Result<usize, Problem> {
        for (is_given, text) in &mut self.texts {
            *is_given = false;
            text.clear();
        }
        let mut reader = serde_json::Deserializer::from_slice(json);
        match reader.deserialize_map(&mut *self) {
            Ok(()) => Ok(reader.into_iter::<()>().byte_offset()),
            Err(error) if error.is_eof() && json.len() > MAX_LINE_BYTES => Err(Problem::LongLine),
            Err(error) => Err(Problem::Json(error.to_string().replace(" at line 1 column ", " at column "))),
        }
    }

    fn take(&mut self, value: &str) -> serde_json::Result<()> {
        if value.starts_with('{') && self.depth < MAX_DEPTH {
            self.path.push('.');
            self.depth += 1;
            serde_json::Deserializer::from_str(value).deserialize_map(&mut *self)?;
            self.depth -= 1;
            return Ok(());
        }
        let name = if self.path.contains(char::is_uppercase) {
            self.path.to_lowercase().into()
        } else {
            Cow::from(&self.path)
        };
        let column = self.columns.get(&*name).copied().unwrap_or(self.names.len());
        if column == MAX_COLUMNS {
            return Err(de::Error::custom(Problem::WideRow));
        } else if column == self.names.len() {
            self.columns.insert(name.into_owned(), column);
            self.names.push(self.path.clone());
            self.texts.push(Default::default());
        }
        let (is_given, text) = &mut self.texts[column];
        if std::mem::replace(is_given, true) {
            return Err(de::Error::custom(format_args!("duplicate key {:?}", self.path)));
        }
        match value.strip_prefix('"').and_then(|value| value.strip_suffix('"')) {
            Some(escaped) if escaped.contains('\\') => *text = serde_json::from_str(value)?,
            Some(plain) => text.push_str(plain),
            None if value == "null" => {}
            None if value.starts_with('[') => {
                *text = jacksons_time(value).map_or(value.to_owned(), |time| time.to_string())
            }
            None => text.push_str(value),
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Cells {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let prefix = self.path.len();
        while let Some((name, value)) = object.next_entry::<adaparl_schemas::SmolStr, &RawValue>()? {
            self.path.push_str(name.trim());
            self.take(value.get()).map_err(de::Error::custom)?;
            self.path.truncate(prefix);
        }
        Ok(())
    }
}
