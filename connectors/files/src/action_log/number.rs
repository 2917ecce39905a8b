//! Numbers as dashboards and spreadsheets format them: `1,250`, `1.250,5`, `21.5 °C`.

use crate::parse_number;

/// Of two that end alike, the longer comes first.
const UNITS: &str =
    "°C °F ºC ºF degC degF Celsius Fahrenheit degrees ℃ ℉ ° C F % %RH kWh Wh kW W ppm sec min s €";
const MARKS: [char; 2] = [',', '.'];
/// These stand only between thousands.
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub(super) struct Number {
    /// With a lone comma or point taken as the decimal mark.
    pub value: f64,
    /// The index of that mark, if it may as well stand between thousands.
    pub doubt: Option<u8>,
    pub unit: &'static str,
}

/// What a column's numbers show of the comma and the point.
#[derive(Default)]
pub(super) struct Notation {
    is_decimal: [bool; 2],
    is_grouping: [bool; 2],
    /// Whether a number in doubt has the mark. Between commas or in JSON, a point is seldom in doubt.
    is_doubted: [bool; 2],
    has_bare_hundreds: bool,
    has_bare_thousands: bool,
}

impl Notation {
    /// The number in `text`, if there is one. `is_european` says that its file has semicolons between cells.
    pub fn read(&mut self, text: &str, is_european: bool) -> Option<Number> {
        let with_unit =
            |unit| Some((text.strip_suffix(unit)?.trim_end_matches([' ', '\u{a0}', '\u{202f}', '°']), unit));
        let is_bare = text.ends_with(|c: char| c.is_ascii_digit());
        let (text, unit) =
            if is_bare { None } else { UNITS.split(' ').find_map(with_unit) }.unwrap_or((text, ""));
        let text = text.trim_start_matches(['$', '€', '£']);
        let mark = |at: usize| usize::from(text.as_bytes()[at] == b'.');
        let last = text.rfind(MARKS);
        if let Some(value) = parse_number(text) {
            let doubt = last.filter(|&at| is_grouped(text, &[MARKS[mark(at)]])).map(mark);
            match (last, doubt) {
                (_, Some(mark)) => self.is_doubted[mark] |= mark == 0 || is_european,
                (Some(at), None) => self.is_decimal[mark(at)] = true,
                _ if value.abs() >= 1000.0 => self.has_bare_thousands = true,
                _ => self.has_bare_hundreds |= value.abs() >= 100.0,
            }
            // Adding 0 makes -0 the same number as 0.
            return Some(Number { value: value + 0.0, doubt: doubt.map(|mark| mark as u8), unit });
        }
        let decimal = last.filter(|&at| !text[..at].contains(MARKS[mark(at)]));
        let (whole, fraction) = text.split_at(decimal.unwrap_or(text.len()));
        let grouping = whole.find(MARKS).map(mark);
        if !is_grouped(whole, &grouping.map_or(SPACES, |mark| [MARKS[mark]; 5])) {
            return None;
        }
        let value = parse_number(&(whole.replace(MARKS, "").replace(SPACES, "") + fraction))?;
        grouping.into_iter().for_each(|mark| self.is_grouping[mark] = true);
        decimal.into_iter().for_each(|at| self.is_decimal[mark(at)] = true);
        Some(Number { value, doubt: None, unit })
    }

    /// Whether a doubtful mark stands between thousands: as other numbers prove, or else as 950 beside 1,250 suggests.
    pub fn groups(&self, mark: usize) -> bool {
        self.proof(mark).unwrap_or(self.is_doubted[mark] && self.has_bare_hundreds)
    }

    fn proof(&self, mark: usize) -> Option<bool> {
        if self.is_decimal[mark] || self.has_bare_thousands {
            return Some(false);
        }
        (self.is_grouping[mark] || self.is_doubted[mark] && self.is_decimal[1 - mark]).then_some(true)
    }

    /// An example of a number that nothing proved, and what it is read as.
    pub fn guess(&self) -> Option<(&'static str, &'static str)> {
        let mark = (0..2).find(|&mark| self.is_doubted[mark] && self.proof(mark).is_none())?;
        Some((["1,250", "1.250"][mark], if self.groups(mark) { "1250" } else { "1.25" }))
    }
}

/// Whether `text` is digits in threes, with marks between them.
fn is_grouped(text: &str, marks: &[char]) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_start_matches(['-', '+', '\u{2212}']).split_once(marks).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.split(marks).all(|group| group.len() == 3 && is_digits(group))
    })
}
