//! Times as files spell them.

mod clock;
mod digits;
mod format;
mod span;
mod stamp;
mod zone;

pub use clock::Clock;
use digits::Digits;
use format::Format;
use jiff::tz::TimeZone;
pub(crate) use span::{Mark, Span};
pub(crate) use zone::UserZone;

use crate::{DateOrder, TimeError};

/// One time on its own, in Unix milliseconds. `zone` is that of a time with no offset.
///
/// Of a local time that comes twice as the clocks go back, this gives the first. For a whole file,
/// [`Clock`] does better.
pub fn parse_time(text: &str, zone: &TimeZone, order: DateOrder) -> Result<i64, TimeError> {
    let text = text.trim();
    let stamp = if digits::is_number(text) {
        Digits::of_only(text).parse(text)
    } else {
        Format::new(order).parse(text)
    };
    stamp?.instants(zone).map(|[first, _]| first)
}
