//! The config's `[input]` table.

use std::num::NonZeroU32;

use adaparl_schemas::Unit;
use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer, Serialize};

/// How to read what a file leaves open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InputConfig {
    /// The order in dates such as `01/02/2026`.
    pub date_order: DateOrder,
    /// The unit of temperatures that carry none.
    pub temperature_unit: TemperatureUnit,
    /// The longest silence of one user. A longer one is taken for a mistyped date, and refused.
    pub max_gap_days: NonZeroU32,
    /// The longest that a value stands in an audited log of changes.
    pub max_hold_days: NonZeroU32,
    /// A file is refused when more of its readings than this are unusable.
    #[serde(deserialize_with = "percent")]
    pub max_unusable_percent: u8,
}

impl Default for InputConfig {
    fn default() -> Self {
        Self {
            date_order: DateOrder::Auto,
            temperature_unit: TemperatureUnit::Auto,
            max_gap_days: const { NonZeroU32::new(180).unwrap() },
            max_hold_days: const { NonZeroU32::new(35).unwrap() },
            max_unusable_percent: 50,
        }
    }
}

fn percent<'de, D: Deserializer<'de>>(config: D) -> Result<u8, D::Error> {
    match u8::deserialize(config)? {
        percent @ 0..=100 => Ok(percent),
        more => Err(Error::invalid_value(Unexpected::Unsigned(more.into()), &"a percentage from 0 to 100")),
    }
}

/// Which comes first in a date that ends with its year.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// As a day above 12 shows. Without one, only dotted dates are read, day first.
    #[default]
    Auto,
    /// `31/01/2026`
    #[serde(alias = "day-first", alias = "dmy")]
    DayFirst,
    /// `01/31/2026`
    #[serde(alias = "month-first", alias = "mdy")]
    MonthFirst,
}

/// The unit of a temperature that is written without one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TemperatureUnit {
    /// As each sensor's values in a file show. A value on its own is taken as Celsius.
    #[default]
    #[serde(rename = "auto")]
    Auto,
    /// Degrees Celsius.
    #[serde(rename = "C", alias = "c", alias = "celsius")]
    Celsius,
    /// Degrees Fahrenheit.
    #[serde(rename = "F", alias = "f", alias = "fahrenheit")]
    Fahrenheit,
}

impl TemperatureUnit {
    pub(crate) fn to_celsius(self, degrees: f64) -> f64 {
        match self {
            // Rounded, so that 69.8 °F is the same reading as 21 °C.
            Self::Fahrenheit => (Unit::F.to_celsius(degrees) * 1e6).round() / 1e6,
            Self::Celsius | Self::Auto => degrees,
        }
    }
}
