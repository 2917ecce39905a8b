//! The grammar of a date and time.
//!
//! jiff's parsers each take one layout, and files come in hundreds of combinations of date, clock and
//! offset. So the fields are picked out here, and jiff checks them and does the arithmetic.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::cursor::Cursor;
use super::{TimeError, unix_millis};
use crate::{DateOrder, parse_number};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy)]
pub(super) enum Stamp {
    Instant(i64),
    Local(DateTime),
}

pub(super) fn parse(text: &str, order: DateOrder) -> Result<Stamp, TimeError> {
    let mut cursor = Cursor(text);
    let local = match cursor.rfc_3339() {
        Some(local) => local,
        None if text.bytes().filter(|byte| !byte.is_ascii_digit()).count() <= 1 && !text.contains('T') => {
            return unix_time(text);
        }
        None => cursor.date(order)?.to_datetime(cursor.time_of_day()?),
    };
    Ok(cursor.offset()?.map_or(Stamp::Local(local), |offset| Stamp::Instant(unix_millis(local, offset))))
}

/// Seconds, or thousandths, millionths or billionths of them, told apart by the number of digits.
fn unix_time(text: &str) -> Result<Stamp, TimeError> {
    parse_number(text).ok_or(TimeError::Spelling)?;
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = text[..digits].parse::<i64>().map_err(|_| TimeError::Number)?;
    Ok(Stamp::Instant(match digits {
        9 | 10 => whole * 1000 + i64::from(Cursor(&text[digits..]).millis()),
        12 | 13 => whole,
        15 | 16 => whole / 1000,
        18 | 19 => whole / 1_000_000,
        _ => return Err(TimeError::Number),
    }))
}

/// A date in digits that ends with its year, and so does not say which number is the day.
#[derive(Clone, Copy)]
pub(super) struct YearLast {
    numbers: [i32; 2],
    year: i32,
    /// The separator, and the number of digits in the year.
    pub layout: (char, usize),
}

impl YearLast {
    /// The one at the start of `text`.
    pub fn starting(text: &str) -> Option<Self> {
        let mut cursor = Cursor(text);
        cursor.weekday();
        cursor.year_last()
    }

    /// The order that this date proves.
    pub fn evident_order(self) -> Option<DateOrder> {
        match self.numbers {
            [13..=31, 1..=12] => Some(DateOrder::DayFirst),
            [1..=12, 13..=31] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    fn date(self, order: DateOrder) -> Result<Date, TimeError> {
        let [first, second] = self.numbers;
        match (order, self.evident_order()) {
            (DateOrder::DayFirst | DateOrder::MonthFirst, Some(evident)) if evident != order => {
                Err(TimeError::OtherOrder)
            }
            (DateOrder::MonthFirst, _) | (_, Some(DateOrder::MonthFirst)) => date(self.year, first, second),
            (DateOrder::Auto, None) if first != second && self.layout.0 != '.' => {
                date(self.year, second, first).and(Err(TimeError::DateOrder))
            }
            _ => date(self.year, second, first),
        }
    }
}

/// Fields have at most four digits, and a month or a day two, so the casts lose nothing.
fn date(year: i32, month: i32, day: i32) -> Result<Date, TimeError> {
    Date::new(year as i16, month as i8, day as i8).map_err(|_| TimeError::Impossible)
}

impl Cursor<'_> {
    /// The fast path: `2026-01-05T06:58:12`, and any fraction.
    fn rfc_3339(&mut self) -> Option<DateTime> {
        let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, b'T' | b' ', h0, h1, b':', n0, n1, b':', s0, s1] =
            self.0.as_bytes().first_chunk::<19>()?
        else {
            return None;
        };
        let pair = |tens: u8, units: u8| {
            (tens.is_ascii_digit() && units.is_ascii_digit())
                .then(|| ((tens - b'0') * 10 + (units - b'0')) as i8)
        };
        let year = i16::from(pair(y0, y1)?) * 100 + i16::from(pair(y2, y3)?);
        let (month, day) = (pair(m0, m1)?, pair(d0, d1)?);
        let (hour, minute, second) = (pair(h0, h1)?, pair(n0, n1)?, pair(s0, s1)?);
        let mut rest = Cursor(&self.0[19..]);
        let local = DateTime::new(year, month, day, hour, minute, second, rest.millis() * 1_000_000).ok()?;
        // Anything but an offset, such as "PM", takes the slow path.
        matches!(rest.0.as_bytes().first(), None | Some(b'Z' | b'+' | b'-')).then(|| {
            *self = rest;
            local
        })
    }

    fn date(&mut self, order: DateOrder) -> Result<Date, TimeError> {
        self.weekday();
        if let Some(open) = self.attempt(Self::year_last) {
            return open.date(order);
        }
        let layouts = [Self::year_first, Self::day_then_month_name, Self::month_name_then_day];
        let fields = layouts.into_iter().find_map(|layout| self.attempt(layout));
        let [year, month, day] = fields.ok_or(TimeError::Spelling)?;
        date(year, month, day)
    }

    fn year_first(&mut self) -> Option<[i32; 3]> {
        let year = self.digits(4, 4)?;
        let Some(separator) = self.one_of("-/.") else {
            return Some([year, self.digits(2, 2)?, self.digits(2, 2)?]);
        };
        let month = self.digits(1, 2)?;
        self.0 = self.0.strip_prefix(separator)?;
        Some([year, month, self.whole_number(1, 2)?])
    }

    fn year_last(&mut self) -> Option<YearLast> {
        let first = self.digits(1, 2)?;
        let separator = self.one_of("-/.")?;
        let second = self.digits(1, 2)?;
        self.0 = self.0.strip_prefix(separator)?;
        let (year, width) = self.year()?;
        // 26-01-05 may as well begin with its year.
        (separator != '-' || width == 4).then_some(YearLast {
            numbers: [first, second],
            year,
            layout: (separator, width),
        })
    }

    fn day_then_month_name(&mut self) -> Option<[i32; 3]> {
        let day = self.day()?;
        let month = self.name_among(&MONTHS)?;
        Some([self.year()?.0, month, day])
    }

    fn month_name_then_day(&mut self) -> Option<[i32; 3]> {
        let month = self.name_among(&MONTHS)?;
        let day = self.day()?;
        Some([self.year()?.0, month, day])
    }

    fn day(&mut self) -> Option<i32> {
        let day = self.whole_number(1, 2)?;
        self.word_among(&["st", "nd", "rd", "th"]);
        self.skip(",.-/");
        Some(day)
    }

    /// A year, and its number of digits.
    fn year(&mut self) -> Option<(i32, usize)> {
        match self.attempt(|cursor| cursor.whole_number(4, 4)) {
            Some(year) => Some((year, 4)),
            None => self.whole_number(2, 2).map(|year| (year + if year < 70 { 2000 } else { 1900 }, 2)),
        }
    }

    fn weekday(&mut self) {
        self.attempt(|cursor| cursor.name_among(&WEEKDAYS));
    }

    /// Midnight when there is none, as spreadsheets write it.
    fn time_of_day(&mut self) -> Result<Time, TimeError> {
        if self.0.is_empty() {
            return Ok(Time::midnight());
        }
        self.skip(",_");
        self.word_among(&["t", "at"]);
        self.skip("");
        let [hour, minute, second] = self.clock().ok_or(TimeError::Spelling)?;
        let millis = self.millis();
        self.skip("");
        let hour = match self.word_among(&["am", "a.m.", "pm", "p.m."]) {
            Some(_) if hour > 12 => return Err(TimeError::Impossible),
            Some(0 | 1) => hour % 12,
            Some(_) => hour % 12 + 12,
            None => hour,
        };
        let second = if second == 60 { 59 } else { second };
        Time::new(hour as i8, minute as i8, second as i8, millis * 1_000_000)
            .map_err(|_| TimeError::Impossible)
    }

    fn clock(&mut self) -> Option<[i32; 3]> {
        let hour = self.digits(1, 2)?;
        let Some(separator) = self.one_of(":.") else {
            return Some([hour, self.digits(2, 2)?, self.whole_number(2, 2)?]);
        };
        let minute = self.whole_number(2, 2)?;
        match self.0.strip_prefix(separator) {
            Some(rest) => {
                self.0 = rest;
                Some([hour, minute, self.whole_number(2, 2)?])
            }
            // A fraction here would be one of a minute.
            None => (!self.0.starts_with(['.', ','])).then_some([hour, minute, 0]),
        }
    }

    /// The whole milliseconds in a fraction of a second, if one follows.
    fn millis(&mut self) -> i32 {
        let Some(rest) = self.0.strip_prefix(['.', ',']) else { return 0 };
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits.bytes().zip([100, 10, 1]).map(|(digit, worth)| i32::from(digit - b'0') * worth).sum()
    }

    /// All that is left, as an offset from UTC.
    fn offset(&mut self) -> Result<Option<Offset>, TimeError> {
        match self.0 {
            "" => return Ok(None),
            "Z" => return Ok(Some(Offset::UTC)),
            _ => self.skip(""),
        }
        let named = self.word_among(&["z", "utc", "gmt"]).map(|_| Offset::UTC);
        let offset = self.attempt(Self::signed_offset).or(named);
        self.skip("");
        let is_name =
            |text: &str| (2..=5).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_uppercase());
        match offset {
            // A zone's name after an offset adds nothing.
            Some(_) if self.0.is_empty() || self.0.starts_with(['[', '(']) || is_name(self.0) => Ok(offset),
            None if is_name(self.0) => Err(TimeError::Abbreviation),
            _ => Err(TimeError::Spelling),
        }
    }

    fn signed_offset(&mut self) -> Option<Offset> {
        let sign = if self.one_of("+-\u{2212}")? == '+' { 1 } else { -1 };
        let hours = self.digits(1, 2).filter(|&hours| hours < 24)?;
        let minutes =
            if self.one_of(":").is_some() { self.digits(2, 2)? } else { self.digits(2, 2).unwrap_or(0) };
        Offset::from_seconds(sign * (hours * 60 + minutes) * 60).ok().filter(|_| minutes < 60)
    }
}
