//! EnergyPlus weather files.

use std::path::Path;

use jiff::civil::{Date, date};

use crate::limits::MAX_MISSING_HOURS;
use crate::text::{Lines, Source};
use crate::{Error, Problem, parse_number};

const HOURS: usize = 365 * 24;
const COMMON_YEAR: i16 = 2001;
const LEAP_YEAR: i16 = 2000;
/// The format's code for a temperature that was not measured.
const MISSING: f64 = 99.9;

/// The outdoor air's temperature in Celsius for the 8,760 hours from 1 January 00:00, local standard time.
///
/// The file's hours run from 1 to 24 and name their end, so its last value is the first here. 29 February
/// is left out, and short runs of missing values are filled along a straight line. Long runs are refused
/// if they reach into the `days` from `first_day`.
pub fn read_epw(path: &Path, first_day: Date, days: u32) -> Result<Vec<f64>, Error> {
    let source = Source::open(path)?;
    let head = source.head()?;
    let (header_lines, separator) = header(&head).ok_or_else(|| source.whole().refuse(Problem::NotEpw))?;
    let mut hours = vec![None; HOURS];
    let mut lines = Lines::new(&source)?;
    while lines.advance()? {
        if lines.number() > header_lines
            && let Some((hour, celsius)) = record(lines.text()?, separator).map_err(|p| lines.refuse(p))?
        {
            hours[hour] = Some(celsius);
        }
    }
    let first = (first_day.day_of_year() as usize - 1) * 24;
    filled(&hours, |hour| (hour + 2 * HOURS - first) % HOURS < days as usize * 24)
        .map_err(|problem| source.whole().refuse(problem))
}

/// The header's length in lines, and the separator.
fn header(head: &[String]) -> Option<(u64, char)> {
    let separator_after = |line: &str, keyword: &str| {
        let rest = line.trim_start_matches(['"', ' ']).to_ascii_uppercase();
        rest.strip_prefix(keyword)?.chars().find(|c| [',', ';', '\t'].contains(c))
    };
    head.iter().find_map(|line| separator_after(line, "LOCATION"))?;
    (1..).zip(head).find_map(|(number, line)| Some((number, separator_after(line, "DATA PERIODS")?)))
}

/// A line's hour of the year and its temperature, if it has one to keep.
fn record(line: &str, separator: char) -> Result<Option<(usize, f64)>, Problem> {
    let fields: Vec<_> = line.split(separator).take(7).map(|field| field.trim().trim_matches('"')).collect();
    if fields.iter().all(|field| field.is_empty()) {
        return Ok(None);
    }
    let [_year, month, day, hour, _minute, _flags, dry_bulb] = fields[..] else {
        return Err(Problem::Field { field: "seven first fields of", text: line.to_owned() });
    };
    let unreadable = |field, text: &str| Problem::Field { field, text: text.to_owned() };
    let on = |year| Date::new(year, month.parse().ok()?, day.parse().ok()?).ok();
    on(LEAP_YEAR).ok_or_else(|| unreadable("month and day", &format!("{month}/{day}")))?;
    let ending = hour.parse::<usize>().ok().filter(|hour| (1..=24).contains(hour));
    let ending = ending.ok_or_else(|| unreadable("hour, from 1 to 24,", hour))?;
    let celsius = match parse_number(dry_bulb) {
        Some(celsius) if celsius.abs() <= 70.0 => Some(celsius),
        Some(code) if code >= MISSING => None,
        None if dry_bulb.is_empty() => None,
        _ => return Err(unreadable("dry-bulb temperature, from -70 to 70 °C,", dry_bulb)),
    };
    Ok(on(COMMON_YEAR).map(|day| ((day.day_of_year() as usize - 1) * 24 + ending) % HOURS).zip(celsius))
}

/// The year as a ring, with a straight line across each hole.
fn filled(hours: &[Option<f64>], is_needed: impl Fn(usize) -> bool) -> Result<Vec<f64>, Problem> {
    let known: Vec<_> =
        hours.iter().enumerate().filter_map(|(hour, celsius)| Some((hour, (*celsius)?))).collect();
    let &(first, first_celsius) = known.first().ok_or(Problem::NoRows)?;
    let following = known.iter().copied().skip(1).chain([(first + HOURS, first_celsius)]);
    let mut year = vec![0.0; HOURS];
    for (&(from, start), (to, end)) in known.iter().zip(following) {
        let missing = to - from - 1;
        // The midnight before a file's first hour is not in it.
        if missing > MAX_MISSING_HOURS && (from + 1..to - 1).any(&is_needed) {
            let day = date(COMMON_YEAR, 1, 1) + jiff::Span::new().hours(from as i64 + 1);
            return Err(Problem::MissingWeather { hours: missing, from: day.strftime("%-d %B").to_string() });
        }
        for hour in from..to {
            year[hour % HOURS] = start + (end - start) * (hour - from) as f64 / (to - from) as f64;
        }
    }
    Ok(year)
}
