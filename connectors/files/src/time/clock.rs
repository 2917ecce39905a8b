//! The times of one file, where rows settle what a single time leaves open.

use jiff::tz::TimeZone;

use super::UserZone;
use super::digits::{self, Digits};
use super::format::{Format, YearLast};
use super::stamp::Stamp;
use crate::table::look_ahead;
use crate::text::Source;
use crate::{DateOrder, Error, Problem, Table, Tally, TimeError};

/// Loggers write rows a little out of order, which is not the clocks going back.
const JITTER_MILLIS: i64 = 60_000;

/// Reads a file's times, in the order of its rows.
///
/// Whether the day or the month comes first is settled by the whole file. A local time that comes twice,
/// as the clocks go back, is settled by the row before it.
pub struct Clock {
    source: Source,
    /// The config's `time_zone`.
    zone: Option<TimeZone>,
    format: Format,
    digits: Option<Digits>,
    order_is_settled: bool,
    jitter: i64,
    progress: Vec<Progress>,
    repeated: Option<Tally>,
}

/// Where one series of rows has got to.
#[derive(Clone, Copy, Default)]
struct Progress {
    previous: Option<i64>,
    newest_first: bool,
}

impl Clock {
    /// A reader for this table's times. `zone` is that of times with no offset.
    pub fn of(table: &Table, zone: TimeZone, order: DateOrder) -> Self {
        Self::new(table.source().clone(), Some(zone), order)
    }

    pub(crate) fn new(source: Source, zone: Option<TimeZone>, order: DateOrder) -> Self {
        let order_is_settled = order != DateOrder::Auto;
        Self {
            source,
            zone,
            format: Format::new(order),
            digits: None,
            order_is_settled,
            jitter: JITTER_MILLIS,
            progress: Vec::new(),
            repeated: None,
        }
    }

    /// For files with one row for each instant, where the same local time twice is the hour repeating.
    pub(crate) fn one_row_per_instant(self) -> Self {
        Self { jitter: -1, ..self }
    }

    /// The time on `line`, in Unix milliseconds. `series` numbers the users that share the file, from 0.
    pub fn read(&mut self, text: &str, line: u64, series: usize) -> Result<i64, Error> {
        self.read_for(&mut UserZone::default(), text, line, series)
    }

    /// As [`read`](Self::read), for a user who may have a zone of their own.
    pub(crate) fn read_for(
        &mut self,
        user: &mut UserZone,
        text: &str,
        line: u64,
        series: usize,
    ) -> Result<i64, Error> {
        if text.is_empty() {
            return Err(self.source.at(line).refuse(Problem::NoTime));
        }
        if !self.order_is_settled
            && let Some(layout) = YearLast::starting(text)
        {
            self.format.order =
                look_ahead(&self.source, line, |text| layout.evident_order(text))?.unwrap_or_default();
            self.order_is_settled = true;
        }
        self.instant(user, text, line, series)
            .map_err(|cause| self.source.at(line).refuse(Problem::Time { text: text.to_owned(), cause }))
    }

    /// A note on the times that only the order of rows could place.
    pub fn note(&self) -> Option<String> {
        let times = self.repeated.as_ref()?;
        Some(format!("Times in the hour that the clocks repeat, placed by the order of rows: {times}."))
    }

    fn stamp(&mut self, text: &str) -> Result<Stamp, TimeError> {
        if !digits::is_number(text) {
            return self.format.parse(text);
        }
        let digits = self.digits.map_or_else(|| Digits::of_first(text), Ok)?;
        self.digits.insert(digits).parse(text)
    }

    fn instant(
        &mut self,
        user: &mut UserZone,
        text: &str,
        line: u64,
        series: usize,
    ) -> Result<i64, TimeError> {
        let stamp = self.stamp(text)?;
        let [earlier, later] = stamp.instants(&match stamp {
            Stamp::Local(_) | Stamp::Abbreviated(..) => {
                user.of_local_times(self.zone.as_ref(), || self.source.at(line))
            }
            Stamp::Instant(_) | Stamp::Offset(..) => TimeZone::UTC,
        })?;
        if let Stamp::Offset(_, offset) = stamp {
            user.sight(earlier, offset);
        }
        if self.progress.len() <= series {
            self.progress.resize(series + 1, Progress::default());
        }
        let progress = &mut self.progress[series];
        let previous = progress.previous.unwrap_or(earlier - JITTER_MILLIS);
        let time = if earlier == later {
            progress.newest_first =
                earlier < previous - JITTER_MILLIS || progress.newest_first && earlier <= previous;
            earlier
        } else {
            Tally::note(&mut self.repeated, || self.source.at(line));
            let is_later = if progress.newest_first {
                later <= previous + self.jitter
            } else {
                (earlier..=later + self.jitter).contains(&(previous - self.jitter - 1))
            };
            if is_later { later } else { earlier }
        };
        progress.previous = Some(time);
        Ok(time)
    }
}
