//! The fine structure of numbers: single digits, remainders and the last bits, which any view of their size hides.

use crate::log::Act;
use crate::series::ActionSeries;

/// Fewer distinct actions are quickly learnt one by one.
const MIN_LEVELS: usize = 9;
const MAX_DECIMALS: i32 = 9;
/// Between them, these hold the remainders by every number up to 10.
const MODULI: [u8; 8] = [2, 3, 4, 5, 7, 8, 9, 10];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Digit {
    /// How many decimals the number has.
    Decimals,
    LastBits,
    /// One digit, by its place counted from the last.
    Place(u8),
    /// The remainder of the number, counted in the smallest unit that the signal uses.
    Remainder(u8),
    /// The remainder of the number's difference from the last row, in that smallest unit.
    StepRemainder(u8),
}

impl Digit {
    /// Whether it is one of the few that are worth windows and a search for delays.
    pub fn is_last(self) -> bool {
        matches!(self, Self::Decimals | Self::Remainder(2 | 3 | 10))
    }
}

pub(super) struct Digits<'a> {
    signal: &'a ActionSeries,
    /// For each level that is a number: itself, its decimals, and it as a whole number.
    levels: Vec<(f64, i32, i64)>,
    most_decimals: i32,
    unit: i64,
}

impl<'a> Digits<'a> {
    pub fn of(signal: &'a ActionSeries) -> Option<Self> {
        let number = |level: &Act| {
            if let Act::Number(number) = *level { Some((number, decimals(number), 0)) } else { None }
        };
        let mut levels = Vec::from_iter(signal.levels.iter().map_while(number));
        if levels.len() < MIN_LEVELS {
            return None;
        }
        let most_decimals = levels.iter().map(|level| level.1).max()?;
        let scale = 10f64.powi(most_decimals);
        levels.iter_mut().for_each(|level| level.2 = (level.0.abs() * scale).round() as i64);
        let unit = levels.iter().fold(0, |unit, level| gcd(level.2, unit)).max(1);
        Some(Self { signal, levels, most_decimals, unit })
    }

    pub fn all(&self) -> impl Iterator<Item = Digit> + use<> {
        let places = (0..=self.most_decimals as u8).map(Digit::Place);
        let remainders = MODULI.map(Digit::Remainder).into_iter().chain([2, 3, 10].map(Digit::StepRemainder));
        [Digit::Decimals, Digit::LastBits].into_iter().chain(places).chain(remainders)
    }

    /// Names and silence all get the value 10.
    pub fn view(&self, digit: Digit) -> Vec<f32> {
        let of_level = |&(number, decimals, whole): &(f64, i32, i64)| match digit {
            Digit::Decimals => decimals as u8,
            Digit::LastBits => number.to_bits() as u8 & 7,
            Digit::Place(place) => (whole / 10i64.pow(place.into()) % 10) as u8,
            Digit::Remainder(modulus) | Digit::StepRemainder(modulus) => {
                (whole / self.unit % i64::from(modulus)) as u8
            }
        };
        let codes = Vec::from_iter(self.levels.iter().map(of_level));
        let code = |row: usize| codes.get(self.signal.level[row] as usize).copied().unwrap_or(10);
        let of_row = |row: usize| match digit {
            Digit::StepRemainder(modulus) => {
                (code(row) + 10 * modulus - code(row.saturating_sub(1))) % modulus
            }
            _ => code(row),
        };
        (0..self.signal.rows()).map(|row| of_row(row).into()).collect()
    }
}

/// How many decimals a number was written with, even if it has passed through a 32-bit float since.
fn decimals(number: f64) -> i32 {
    let is_narrow = f64::from(number as f32) == number;
    let tolerance = number.abs() * if is_narrow { f64::from(f32::EPSILON) } else { 1e-14 };
    let fits = |scale: f64| ((number * scale).round() / scale - number).abs() <= tolerance;
    (0..MAX_DECIMALS).find(|&decimals| fits(10f64.powi(decimals))).unwrap_or(MAX_DECIMALS)
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
