//! The spellings of a time, as tables of `strtime` formats. A space in a format is any white space, or none.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;

use super::stamp::{Stamp, with_zone};
use crate::{DateOrder, TimeError};

const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d %b %y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d-%B-%Y",
    "%d/%b/%Y",
    "%d/%b/%y",
    "%d. %B %Y",
    "%d. %b %Y",
    "%d %B, %Y",
    "%d %b, %Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%b. %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%b-%d-%Y",
];

/// Day first, and month first. `26-01-05` is not among them, since it may as well begin with its year.
const YEAR_LAST: &[[&str; 2]] = &[
    ["%d/%m/%Y", "%m/%d/%Y"],
    ["%d/%m/%y", "%m/%d/%y"],
    ["%d.%m.%Y", "%m.%d.%Y"],
    ["%d.%m.%y", "%m.%d.%y"],
    ["%d-%m-%Y", "%m-%d-%Y"],
];

const CLOCKS: &[&str] = &[
    "%H:%M:%S%.f",
    "%H:%M",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%H.%M.%S%.f",
    "%H.%M",
    "%I.%M %p",
    "%H%M%S%.f",
    "%H%M",
];

const WEEKDAYS: &[&str] = &["%A", "%a"];

/// Prose and typography, which no format has a place for.
const RESPELLINGS: &[(&str, &str)] = &[
    ("\u{202f}", " "),
    ("\u{a0}", " "),
    ("\u{2212}", "-"),
    (" at ", " "),
    ("a.m.", "am"),
    ("p.m.", "pm"),
    ("A.M.", "am"),
    ("P.M.", "pm"),
    ("Sept ", "Sep "),
    ("1st", "1"),
    ("2nd", "2"),
    ("3rd", "3"),
    ("th,", ","),
    ("th ", " "),
];

/// `2026-01-05T07:30:00.250Z` and its kin. Nearly every program writes these, and jiff's own parser reads them several
/// times faster than a format does. `None` leaves the text to the formats, which also say what is wrong with it.
fn iso_8601(text: &str) -> Option<Stamp> {
    const SECONDS_END: usize = "2026-01-05T07:30:00".len();
    let (start, rest) = text.as_bytes().split_at_checked(SECONDS_END)?;
    if (start[4], start[7], start[13], start[16]) != (b'-', b'-', b':', b':') {
        return None;
    }
    let fraction = rest.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    let (local, zone) = text.split_at_checked(SECONDS_END + fraction)?;
    with_zone(local.parse().ok()?, zone).ok()
}

/// The formats of one file. They are chosen at its first time, and again only where a time does not fit them.
#[derive(Default)]
pub(super) struct Format {
    pub order: DateOrder,
    date: Option<&'static str>,
    clock: Option<&'static str>,
}

impl Format {
    pub fn new(order: DateOrder) -> Self {
        Self { order, ..Self::default() }
    }

    pub fn parse(&mut self, text: &str) -> Result<Stamp, TimeError> {
        if let Some(stamp) = iso_8601(text) {
            return Ok(stamp);
        }
        match self.parse_exactly(text) {
            Err(TimeError::Spelling) => {
                let mut plain =
                    RESPELLINGS.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
                if let Some(comma) = plain.rfind(',').filter(|&comma| plain[..comma].contains(':')) {
                    plain.replace_range(comma..=comma, ".");
                }
                self.parse_exactly(&plain)
            }
            stamp => stamp,
        }
    }

    fn parse_exactly(&mut self, text: &str) -> Result<Stamp, TimeError> {
        let (date, rest) = self.date(without_weekday(text))?;
        // Spreadsheets leave midnight out.
        if rest.is_empty() {
            return Ok(Stamp::Local(date.to_datetime(Time::midnight())));
        }
        let rest = rest.trim_start_matches([' ', 'T', 't', ',', '_']);
        let mut outcome = Err(TimeError::Spelling);
        for format in self.clock.into_iter().chain(CLOCKS.iter().copied()) {
            let Some((fields, zone)) = prefix(format, rest) else { continue };
            let Ok(time) = fields.to_time() else { continue };
            outcome = with_zone(DateTime::from_parts(date, time), zone);
            if outcome.is_ok() {
                self.clock = Some(format);
                break;
            }
        }
        outcome
    }

    fn date<'a>(&mut self, text: &'a str) -> Result<(Date, &'a str), TimeError> {
        if let Some(date) = self.date.and_then(|format| date(format, text)) {
            return date;
        }
        let format = match YearLast::starting(text) {
            None => DATES
                .iter()
                .copied()
                .find(|format| date(format, text).is_some())
                .ok_or(TimeError::Spelling)?,
            Some(YearLast(formats @ [day_first, month_first])) => {
                match (self.order, formats.map(|format| date(format, text))) {
                    (DateOrder::DayFirst, [Some(_), _]) => day_first,
                    (DateOrder::MonthFirst, [_, Some(_)]) => month_first,
                    (DateOrder::Auto, [Some(one), Some(other)])
                        if one != other && !day_first.contains('.') =>
                    {
                        return Err(TimeError::DateOrder);
                    }
                    (DateOrder::Auto, [Some(date), _] | [_, Some(date)]) => return date,
                    _ => return Err(TimeError::OtherOrder),
                }
            }
        };
        self.date = Some(format);
        date(format, text).unwrap_or(Err(TimeError::Spelling))
    }
}

/// The layout of a date in digits that ends with its year, and so does not say which number is the day.
#[derive(Clone, Copy)]
pub(super) struct YearLast([&'static str; 2]);

impl YearLast {
    pub fn starting(text: &str) -> Option<Self> {
        let text = without_weekday(text);
        if text.bytes().take(3).all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        YEAR_LAST
            .iter()
            .find(|formats| formats.iter().any(|format| date(format, text).is_some()))
            .copied()
            .map(Self)
    }

    /// The order that a date of this layout, anywhere in `text`, proves.
    pub fn evident_order(self, text: &str) -> Option<DateOrder> {
        let separator = char::from(self.0[0].as_bytes()[2]);
        let words = text.split(|c: char| !c.is_ascii_digit() && c != separator);
        words.filter(|word| word.matches(separator).count() == 2).find_map(|word| {
            match self.0.map(|format| date(format, word).is_some()) {
                [true, false] => Some(DateOrder::DayFirst),
                [false, true] => Some(DateOrder::MonthFirst),
                _ => None,
            }
        })
    }
}

fn without_weekday(text: &str) -> &str {
    let named = WEEKDAYS.iter().filter(|_| text.starts_with(char::is_alphabetic));
    let rest = named.filter_map(|format| prefix(format, text)).map(|(_, rest)| rest).next();
    rest.map_or(text, |rest| rest.trim_start_matches([',', '.', ' ']))
}

/// The date that `text` starts with, if it has this format, and what follows.
fn date<'a>(format: &str, text: &'a str) -> Option<Result<(Date, &'a str), TimeError>> {
    // `%Y` takes two digits too.
    let (fields, rest) = prefix(format, text).filter(|(fields, _)| fields.year() >= Some(100))?;
    Some(fields.to_date().map(|date| (date, rest)).map_err(|_| TimeError::Impossible))
}

/// The fields at the start of `text`, unless the format ends in the middle of a number.
fn prefix<'a>(format: &str, text: &'a str) -> Option<(BrokenDownTime, &'a str)> {
    let (fields, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    let rest = text.get(length..).filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))?;
    // With nothing between the fields, only their width tells them apart.
    let is_compact = format.starts_with("%Y%") || format.starts_with("%H%");
    let digits = || text.bytes().take_while(u8::is_ascii_digit).count();
    (!is_compact
        || digits()
            == 2 * format.matches(['Y', 'm', 'd', 'H', 'M', 'S']).count()
                + 2 * usize::from(format.contains('Y')))
    .then_some((fields, rest))
}
