//! A time as it was written, and the instants that it can mean.

use adaparl_schemas::{SmolStr, TIME_RANGE};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::TimeError;

const OFFSETS: &[&str] = &["%z", "%:::z"];

pub(super) enum Stamp {
    /// In UTC or Unix time, which says nothing of anyone's clock.
    Instant(i64),
    Offset(DateTime, Offset),
    Local(DateTime),
    /// With a name such as `EST`.
    Abbreviated(DateTime, SmolStr),
}

/// `local` in the zone that `text`, which followed it, gives.
pub(super) fn with_zone(local: DateTime, text: &str) -> Result<Stamp, TimeError> {
    let text = text.trim_start();
    let after_utc = ["Z", "z", "UTC", "GMT", "utc", "gmt"].iter().find_map(|name| text.strip_prefix(name));
    let is_name = |text: &str| {
        (2..=5).contains(&text.len())
            && text.bytes().all(|b| b.is_ascii_uppercase())
            && !["AM", "PM"].contains(&text)
    };
    // A zone's name after an offset adds nothing.
    let is_end = |rest: &str| rest.is_empty() || rest.starts_with(['[', '(']) || is_name(rest);
    if text.is_empty() {
        Ok(Stamp::Local(local))
    } else if after_utc.is_some_and(|rest| is_end(rest.trim_start())) {
        Ok(Stamp::Instant(unix_millis(local, Offset::UTC)))
    } else if is_name(text) {
        Ok(Stamp::Abbreviated(local, text.into()))
    } else if text.contains('/') && text.starts_with(char::is_alphabetic) {
        let zoned = TimeZone::get(text).and_then(|zone| zone.to_zoned_datetime(local));
        zoned.map(|zoned| Stamp::Offset(zoned.datetime(), zoned.offset())).map_err(|_| TimeError::Spelling)
    } else {
        let text = after_utc.unwrap_or(text).trim_start();
        let formats =
            if text.as_bytes().get(3) == Some(&b':') || text.len() == 3 { &OFFSETS[1..] } else { OFFSETS };
        let offset = formats.iter().find_map(|format| {
            let (fields, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
            fields.offset().filter(|_| is_end(text[length..].trim_start()))
        });
        let hours = || {
            Offset::from_hours(text.parse().ok().filter(|_| text.len() == 2 && text.starts_with(['+', '-']))?)
                .ok()
        };
        offset.or_else(hours).map(|offset| Stamp::Offset(local, offset)).ok_or(TimeError::Spelling)
    }
}

impl Stamp {
    /// The earlier and the later instant that it can mean. They differ only as the clocks of `zone` go back.
    pub fn instants(&self, zone: &TimeZone) -> Result<[i64; 2], TimeError> {
        let in_zone = |local: DateTime| match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => {
                [unix_millis(local, offset); 2]
            }
            AmbiguousOffset::Fold { before, after } => {
                [before, after].map(|offset| unix_millis(local, offset))
            }
        };
        let instants = match self {
            Self::Instant(time) => [*time; 2],
            Self::Offset(local, offset) => [unix_millis(*local, *offset); 2],
            Self::Local(local) => in_zone(*local),
            Self::Abbreviated(local, name) => {
                let has_name = |&time: &i64| {
                    Timestamp::from_millisecond(time)
                        .is_ok_and(|time| zone.to_offset_info(time).abbreviation() == name)
                };
                [in_zone(*local).into_iter().find(has_name).ok_or(TimeError::Abbreviation)?; 2]
            }
        };
        instants.iter().all(|time| TIME_RANGE.contains(time)).then_some(instants).ok_or(TimeError::Year)
    }
}

fn unix_millis(local: DateTime, offset: Offset) -> i64 {
    // Only the very ends of the calendar fail, and they are out of range anyway.
    offset.to_timestamp(local).map_or(i64::MIN, |time| time.as_millisecond())
}
