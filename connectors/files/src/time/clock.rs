//! The times of one file, where rows settle what a single time leaves open.

use jiff::tz::TimeZone;

use super::spelling::{self, YearLast};
use super::{TimeError, instants, within_range};
use crate::text::Source;
use crate::{DateOrder, Error, Problem, Tally};

/// Loggers write rows a little out of order, which is not the clocks going back.
const JITTER_MILLIS: i64 = 60_000;

/// Reads a file's times, in the order of its rows.
///
/// Whether the day or the month comes first is settled by the whole file. A local time that comes twice,
/// as the clocks go back, is settled by the row before it.
pub struct Clock {
    source: Source,
    zone: TimeZone,
    order: DateOrder,
    order_is_settled: bool,
    jitter: i64,
    courses: Vec<Course>,
    repeated: Option<Tally>,
}

/// Where one series of rows has got to.
#[derive(Clone, Copy, Default)]
struct Course {
    previous: Option<i64>,
    newest_first: bool,
}

impl Clock {
    pub(crate) fn new(source: Source, zone: TimeZone, order: DateOrder) -> Self {
        let order_is_settled = order != DateOrder::Auto;
        Self {
            source,
            zone,
            order,
            order_is_settled,
            jitter: JITTER_MILLIS,
            courses: Vec::new(),
            repeated: None,
        }
    }

    /// For files with one row for each instant, where the same local time twice is the hour repeating.
    pub(crate) fn one_row_per_instant(self) -> Self {
        Self { jitter: -1, ..self }
    }

    /// The time on `line`, in Unix milliseconds. `series` numbers the users that share the file, from 0.
    pub fn read(&mut self, text: &str, line: u64, series: usize) -> Result<i64, Error> {
        if text.is_empty() {
            return Err(self.source.at(line).refuse(Problem::NoTime));
        }
        if !self.order_is_settled
            && !text.bytes().take(3).all(|byte| byte.is_ascii_digit())
            && let Some(date) = YearLast::starting(text)
        {
            self.order = self.first_evident_order(date, line)?;
            self.order_is_settled = true;
        }
        self.instant(text, line, series)
            .map_err(|cause| self.source.at(line).refuse(Problem::Time { text: text.to_owned(), cause }))
    }

    /// A note on the times that only the order of rows could place.
    pub fn note(&self) -> Option<String> {
        let times = self.repeated.as_ref()?;
        Some(format!("Times in the hour that the clocks repeat, placed by the order of rows: {times}."))
    }

    fn instant(&mut self, text: &str, line: u64, series: usize) -> Result<i64, TimeError> {
        let [earlier, later] = instants(spelling::parse(text, self.order)?, &self.zone);
        within_range(earlier)?;
        if self.courses.len() <= series {
            self.courses.resize(series + 1, Course::default());
        }
        let course = &mut self.courses[series];
        let previous = course.previous.unwrap_or(earlier - JITTER_MILLIS);
        let time = if earlier == later {
            course.newest_first =
                earlier < previous - JITTER_MILLIS || course.newest_first && earlier <= previous;
            earlier
        } else {
            Tally::note(&mut self.repeated, || self.source.at(line));
            let is_later = if course.newest_first {
                later <= previous + self.jitter
            } else {
                (earlier..=later + self.jitter).contains(&(previous - self.jitter - 1))
            };
            if is_later { later } else { earlier }
        };
        course.previous = Some(time);
        within_range(time)
    }

    /// Looks ahead, from `line`, for a date of the same layout with a day above 12.
    fn first_evident_order(&self, like: YearLast, line: u64) -> Result<DateOrder, Error> {
        let mut lines = self.source.lines()?;
        while lines.advance()? {
            if lines.number() < line {
                continue;
            }
            let words = lines.text()?.split(|c: char| !c.is_ascii_digit() && c != like.layout.0);
            let mut dates = words.filter_map(YearLast::starting).filter(|date| date.layout == like.layout);
            if let Some(order) = dates.find_map(YearLast::evident_order) {
                return Ok(order);
            }
        }
        Ok(DateOrder::Auto)
    }
}
