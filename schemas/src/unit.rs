//! Degrees Celsius and Fahrenheit.

use serde::{Deserialize, Serialize};

/// The unit of a temperature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// Fahrenheit.
    #[default]
    #[serde(alias = "f")]
    F,
    /// Celsius.
    #[serde(alias = "c")]
    C,
}

impl Unit {
    /// One of its degrees is this many times smaller than a kelvin.
    pub const fn degrees_per_kelvin(self) -> f64 {
        match self {
            Self::F => 1.8,
            Self::C => 1.0,
        }
    }

    const fn freezing_point(self) -> f64 {
        match self {
            Self::F => 32.0,
            Self::C => 0.0,
        }
    }

    /// A temperature in this unit, in Celsius.
    pub const fn to_celsius(self, degrees: f64) -> f64 {
        (degrees - self.freezing_point()) / self.degrees_per_kelvin()
    }

    /// A temperature in Celsius, in this unit.
    pub const fn from_celsius(self, celsius: f64) -> f64 {
        celsius * self.degrees_per_kelvin() + self.freezing_point()
    }
}
