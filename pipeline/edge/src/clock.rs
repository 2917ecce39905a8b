//! When a user's steps fall due, and what their wall clock shows.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub(crate) const SECOND: i64 = 1000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
/// In milliseconds, as every time is.
pub const DAY: i64 = 24 * HOUR;

/// The number of the week that holds `time`. A week starts on Monday at 12:00 UTC, whatever anyone's zone, so that no
/// change of zone can open one again.
pub(crate) fn week_of(time: i64) -> i64 {
    // Day 0 was a Thursday.
    (time - 4 * DAY - 12 * HOUR).div_euclid(7 * DAY)
}

/// One user's steps, in Unix milliseconds.
///
/// A hash of the id spreads users over the step, so that a fleet does not fall due together. The
/// hash has no key: the cloud may as well know it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cadence {
    length: i64,
    offset: i64,
}

impl Cadence {
    /// The cadence of `user`, for steps of `length` milliseconds.
    pub fn new(user: &str, length: i64) -> Self {
        let [a, b, c, d, e, f, ..] = *blake3::hash(user.as_bytes()).as_bytes();
        Self { length, offset: i64::from_le_bytes([a, b, c, d, e, f, 0, 0]) % length }
    }

    /// When `step` is due.
    pub fn due(self, step: i64) -> i64 {
        step * self.length + self.offset
    }

    /// The latest step that is due by `time`.
    pub fn latest_step(self, time: i64) -> i64 {
        (time - self.offset).div_euclid(self.length)
    }

    /// The first step that is due at `time` or after it.
    pub fn first_step(self, time: i64) -> i64 {
        self.latest_step(time - 1) + 1
    }
}

/// An instant as a user's wall clock shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LocalTime(i64);

impl LocalTime {
    /// What the clocks of `zone` show at `time`, which lies in [`adaparl_schemas::TIME_RANGE`].
    pub fn new(time: i64, zone: &TimeZone) -> Self {
        let instant = Timestamp::from_millisecond(time).unwrap_or_default();
        Self(time + i64::from(zone.to_offset(instant).seconds()) * SECOND)
    }

    /// Days since 1 January 1970.
    pub fn day(self) -> i64 {
        self.0.div_euclid(DAY)
    }

    /// Hours since midnight, from 0 up to 24.
    pub fn hour(self) -> f64 {
        self.0.rem_euclid(DAY) as f64 / HOUR as f64
    }

    /// The time on the clock, to the minute.
    pub(crate) fn time_of_day(self) -> TimeOfDay {
        TimeOfDay { minutes: (self.0.rem_euclid(DAY) / MINUTE) as u16 }
    }

    /// Whether it is a Saturday or a Sunday.
    pub fn is_weekend(self) -> bool {
        // Day 0 was a Thursday.
        matches!(self.day().rem_euclid(7), 2 | 3)
    }

    /// The time `span` milliseconds before.
    pub(crate) fn before(self, span: i64) -> Self {
        Self(self.0 - span)
    }
}

/// A time on the wall clock, written as `07:00`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeOfDay {
    minutes: u16,
}

impl TimeOfDay {
    pub(crate) const fn at(hour: u16) -> Self {
        Self { minutes: hour * 60 }
    }

    /// Hours since midnight.
    pub(crate) fn hour(self) -> f64 {
        f64::from(self.minutes) / 60.0
    }

    /// Minutes since midnight.
    pub(crate) fn minutes(self) -> i64 {
        self.minutes.into()
    }

    /// The minutes until the clock next shows `later`.
    pub(crate) fn minutes_until(self, later: Self) -> i64 {
        (later.minutes() - self.minutes()).rem_euclid(DAY / MINUTE)
    }

    /// The time this many hours later, or earlier, around the clock.
    pub(crate) fn after(self, hours: f64) -> Self {
        Self { minutes: (self.minutes() + (hours * 60.0).round() as i64).rem_euclid(DAY / MINUTE) as u16 }
    }
}

impl TryFrom<String> for TimeOfDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let spelt = if text == "24:00" { "00:00" } else { text.trim() };
        let formats = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I %p"];
        let time = formats.iter().find_map(|format| jiff::civil::Time::strptime(format, spelt).ok());
        let time = time
            .ok_or_else(|| format!("must be a time of day such as \"07:00\" or \"23:30\", not {text:?}"))?;
        Ok(Self { minutes: time.hour() as u16 * 60 + time.minute() as u16 })
    }
}

impl From<TimeOfDay> for String {
    fn from(time: TimeOfDay) -> Self {
        time.to_string()
    }
}

impl std::fmt::Display for TimeOfDay {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:02}:{:02}", self.minutes / 60, self.minutes % 60)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time_zone;

    #[test]
    fn a_step_is_due_within_its_own_span() {
        let cadence = Cadence::new("flat-4", 6 * MINUTE);
        let due = cadence.due(1000);
        assert_eq!(due / (6 * MINUTE), 1000);
        assert_eq!([due - 1, due].map(|time| cadence.latest_step(time)), [999, 1000]);
        assert_eq!([due, due + 1].map(|time| cadence.first_step(time)), [1000, 1001]);
    }

    #[test]
    fn users_are_spread_over_the_step() {
        let mut per_minute = [0; 6];
        for user in 0..6000 {
            per_minute[(Cadence::new(&format!("H{user}"), 6 * MINUTE).due(0) / MINUTE) as usize] += 1;
        }
        assert!(per_minute.iter().all(|count| (900..1100).contains(count)), "{per_minute:?}");
    }

    #[test]
    fn a_time_of_day_is_read_as_people_write_it() {
        let read = |text: &str| TimeOfDay::try_from(text.to_owned()).map(String::from).ok();
        for (text, time) in [
            ("7:05", "07:05"),
            ("23:30:00", "23:30"),
            ("24:00", "00:00"),
            ("11:30 pm", "23:30"),
            ("7am", "07:00"),
        ] {
            assert_eq!(read(text).as_deref(), Some(time));
        }
        assert_eq!(["25:00", "7", "07:60", ""].map(read), [const { None }; 4]);
    }

    #[test]
    fn local_time_follows_the_zone() {
        let friday_night = "2026-07-03T22:30:00Z".parse::<Timestamp>().unwrap().as_millisecond();
        let in_berlin = LocalTime::new(friday_night, &time_zone("Europe/Berlin").unwrap());
        assert_eq!((in_berlin.hour(), in_berlin.is_weekend()), (0.5, true));
        assert!(!LocalTime::new(friday_night, &TimeZone::UTC).is_weekend());
    }
}
