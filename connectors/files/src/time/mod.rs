//! Times as files spell them.

mod clock;
mod cursor;
mod span;
mod spelling;

use adaparl_schemas::TIME_RANGE;
pub use clock::Clock;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
pub(crate) use span::{Mark, Span};
use spelling::Stamp;

use crate::DateOrder;

/// Why a text is no time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum TimeError {
    #[error("expected a date and a time such as 2026-01-05T06:58:12Z or 2026-01-05 06:58, or Unix time")]
    Spelling,
    #[error("there is no such date or time of day")]
    Impossible,
    #[error("the year is not from 1970 to 2999")]
    Year,
    #[error("it may be day first or month first; set input.date_order to day_first or month_first")]
    DateOrder,
    #[error("its day and month are not in the order of input.date_order, or of the file's other dates")]
    OtherOrder,
    #[error("the number is not Unix time; in a spreadsheet, format the column as a date and time")]
    Number,
    #[error("a zone's abbreviation has several meanings; write an offset, or drop it and set time_zone")]
    Abbreviation,
}

/// One time on its own, in Unix milliseconds. `zone` is that of a time with no offset.
///
/// Of a local time that comes twice as the clocks go back, this gives the first. For a whole file,
/// [`Clock`] does better.
pub fn parse_time(text: &str, zone: &TimeZone, order: DateOrder) -> Result<i64, TimeError> {
    let [first, _] = instants(spelling::parse(text.trim(), order)?, zone);
    within_range(first)
}

/// The earlier and the later instant that a stamp can mean. They differ only as the clocks go back.
fn instants(stamp: Stamp, zone: &TimeZone) -> [i64; 2] {
    match stamp {
        Stamp::Instant(time) => [time; 2],
        Stamp::Local(local) => match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => {
                [unix_millis(local, offset); 2]
            }
            AmbiguousOffset::Fold { before, after } => {
                [before, after].map(|offset| unix_millis(local, offset))
            }
        },
    }
}

fn unix_millis(local: DateTime, offset: Offset) -> i64 {
    // Only the very ends of the calendar fail, and they are out of range anyway.
    offset.to_timestamp(local).map_or(i64::MIN, |time| time.as_millisecond())
}

fn within_range(time: i64) -> Result<i64, TimeError> {
    if TIME_RANGE.contains(&time) { Ok(time) } else { Err(TimeError::Year) }
}
