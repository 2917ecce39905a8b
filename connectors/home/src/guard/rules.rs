//! What a guard enforces for one thermostat.

use std::ops::RangeInclusive;

use adaparl_edge::apps::thermostat::Unit;

use crate::config::Mode;

/// However short the step, a control may take this long to arrive.
const LEAST_LIFE: i64 = 10_000;

/// A home's `thermostat` table, checked. Set-points are in `unit`, and spans in milliseconds.
#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    pub(crate) mode: Mode,
    pub(crate) unit: Unit,
    pub(crate) limits: RangeInclusive<f64>,
    pub(crate) step: f64,
    pub(crate) fallback: f64,
    pub(crate) dwell: i64,
    pub(crate) hold: Option<i64>,
    pub(crate) sensor_timeout: i64,
    pub(crate) control_timeout: i64,
    pub(crate) step_length: i64,
}

impl Rules {
    /// A temperature in the device's unit.
    pub(crate) fn degrees(&self, celsius: f64) -> f64 {
        match self.unit {
            Unit::C => celsius,
            Unit::F => celsius * 1.8 + 32.0,
        }
    }

    /// The nearest set-point that the device can take within the limits, in its own unit.
    pub(crate) fn set_point(&self, celsius: f64) -> f64 {
        let steps = |degrees: f64| degrees / self.step;
        let lowest = (steps(*self.limits.start()) - 1e-6).ceil();
        let highest = (steps(*self.limits.end()) + 1e-6).floor();
        let nearest = steps(self.degrees(celsius)).round().clamp(lowest, highest);
        // So that steps of 0.1 give 19.9, and not 19.900000000000002.
        (nearest * self.step * 1000.0).round() / 1000.0
    }

    /// Whether two temperatures in Celsius are one set-point to the device.
    pub(crate) fn same(&self, one: f64, other: f64) -> bool {
        (self.degrees(one) - self.degrees(other)).abs() <= self.step / 2.0 + 1e-6
    }

    /// How long a control stands after its step was due: until the next is well overdue.
    pub(crate) fn control_life(&self) -> i64 {
        (self.step_length * 3 / 2).max(LEAST_LIFE)
    }
}
