//! Times that are one number: Unix time, or a date with nothing between its fields.

use jiff::civil::DateTime;

use super::stamp::Stamp;
use crate::{TimeError, parse_number};

/// What the numbers of one file are.
#[derive(Clone, Copy)]
pub(super) enum Digits {
    Unix,
    /// `20260105`, and then perhaps the hour, minute and second.
    Compact,
}

pub(super) fn is_number(text: &str) -> bool {
    text.bytes().filter(|byte| !byte.is_ascii_digit()).count() <= 1 && parse_number(text).is_some()
}

impl Digits {
    /// As a file's first time shows. As Unix time, a compact date would lie in the 1970s or after 2032.
    pub fn of_first(text: &str) -> Result<Self, TimeError> {
        let is_far = text.len() == 12 || text.len() == 10 && text > "2100000000";
        match compact(text) {
            Some(_) => Ok(Self::Compact),
            None if is_far && compact(&format!("20{text}")).is_some() => Err(TimeError::ShortYear),
            None => Ok(Self::Unix),
        }
    }

    /// For a time on its own, which is compact only if it cannot be today's Unix time.
    pub fn of_only(text: &str) -> Self {
        if text.len() != 10 && compact(text).is_some() { Self::Compact } else { Self::Unix }
    }

    pub fn parse(self, text: &str) -> Result<Stamp, TimeError> {
        match self {
            Self::Compact => compact(text).map(Stamp::Local).ok_or(TimeError::Impossible),
            Self::Unix => unix_millis(text).map(Stamp::Instant).ok_or(TimeError::Number),
        }
    }
}

fn compact(text: &str) -> Option<DateTime> {
    // A table of floats writes a whole number with `.0`.
    let text = text.strip_suffix(".0").unwrap_or(text);
    let whole = [8, 10, 12, 14].contains(&text.len()).then(|| format!("{text:0<14}"))?;
    DateTime::strptime("%Y%m%d%H%M%S", whole).ok().filter(|time| (1990..2100).contains(&time.year()))
}

/// From seconds, or thousandths, millionths or billionths of them, told apart by the number of digits.
fn unix_millis(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let millis = fraction.bytes().zip([100, 10, 1]).map(|(digit, worth)| i64::from(digit - b'0') * worth);
    let number = i64::try_from(whole.parse::<u64>().ok()?).ok()?;
    match whole.len() {
        9 | 10 => Some(number * 1000 + millis.sum::<i64>()),
        12 | 13 => Some(number),
        15 | 16 => Some(number / 1000),
        18 | 19 => Some(number / 1_000_000),
        _ => None,
    }
}
