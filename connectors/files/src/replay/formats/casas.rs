//! CASAS logs: a date, a time, one or two names for the sensor, a value and perhaps an activity.
//!
//! The activity stands on every line, or only where it begins and ends.

use super::{FileFormat, Reader, Sink, TextRow};
use crate::names::key;
use crate::text::Lines;
use crate::value::switch;
use crate::{Error, parse_number};

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// What stands between words besides spaces and tabs.
    separator: Option<char>,
    has_two_names: bool,
    /// How many lines of title stand above the first event.
    title_lines: u64,
}

impl Layout {
    /// The layout of a file that starts with these lines, if it is a CASAS log.
    pub fn of(head: &[String]) -> Option<Self> {
        let (title_lines, separator) =
            (0..).zip(head).find_map(|(above, line)| Some((above, event_separator(line)?)))?;
        let lines_with_value_at = |position| {
            let is_value = |word: &str| switch(word).is_some() || parse_number(word).is_some();
            head.iter().filter(|line| words(line, separator).nth(position).is_some_and(is_value)).count()
        };
        let has_two_names = lines_with_value_at(4) > lines_with_value_at(3);
        // With commas, two names are more likely a user and a sensor that have lost their header.
        (separator.is_none() || !has_two_names).then_some(Self { separator, has_two_names, title_lines })
    }
}

/// The separator of a line that looks like an event.
fn event_separator(line: &str) -> Option<Option<char>> {
    let is_digits_and = |word: Option<&str>, marks: &[char]| {
        word.is_some_and(|word| {
            word.contains(marks) && word.chars().all(|c| c.is_ascii_digit() || marks.contains(&c))
        })
    };
    let separator = line.chars().find(|c| [',', ';'].contains(c));
    let mut words = words(line, separator);
    let starts_with_time =
        is_digits_and(words.next(), &['-', '/', '.']) && is_digits_and(words.next(), &[':', '.']);
    (starts_with_time && words.nth(1).is_some()).then_some(separator)
}

fn words(line: &str, separator: Option<char>) -> impl Iterator<Item = &str> {
    let separates = move |c: char| c.is_whitespace() || matches!(c, '"' | '\0') || Some(c) == separator;
    line.split(separates).filter(|word| !word.is_empty())
}

/// The label from this line on: `Cook`, `Cook begin`, `Cook end` or `Cook="end"`.
fn label(annotation: &str) -> &str {
    let Some((activity, edge)) = annotation.rsplit_once([' ', '=']) else { return annotation };
    let activity = activity.trim_end_matches('=');
    if edge.eq_ignore_ascii_case("begin") {
        activity
    } else if !edge.eq_ignore_ascii_case("end") {
        annotation
    } else if key(activity).replace('_', "") == "leavehome" {
        // Leaving ends at the door, and the absence goes on.
        activity
    } else {
        "unknown"
    }
}

fn join<'a>(joined: &mut String, words: impl Iterator<Item = &'a str>) {
    joined.clear();
    joined.extend(words.flat_map(|word| [" ", word]).skip(1));
}

pub(super) struct Casas(pub Lines, pub Layout);

impl Reader for Casas {
    fn format(&self) -> FileFormat {
        FileFormat::Casas
    }

    fn remark(&self) -> Option<String> {
        let above = self.1.title_lines;
        (above > 0).then(|| {
            format!("Lines passed over above the first event of {}: {above}.", self.0.source().whole())
        })
    }

    fn read(&mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        let Self(lines, Layout { separator, has_two_names, title_lines }) = self;
        let [mut time, mut sensor, mut annotation] = [const { String::new() }; 3];
        while lines.advance()? {
            if lines.number() <= *title_lines {
                continue;
            }
            let mut words = words(lines.text()?, *separator);
            join(&mut time, words.by_ref().take(2));
            join(&mut sensor, words.by_ref().take(1 + usize::from(*has_two_names)));
            let value = words.next().unwrap_or_default();
            join(&mut annotation, words);
            if !time.is_empty() {
                sink(&TextRow {
                    line: lines.number(),
                    time: &time,
                    sensor: &sensor,
                    has_two_names: *has_two_names,
                    value,
                    label: label(&annotation),
                    ..TextRow::default()
                })?;
            }
        }
        Ok(())
    }
}
