//! A thermostat's modes, as a guard tells them.

use serde::{Deserialize, Serialize};

/// What a thermostat does with its set-point. A snapshot stores a variant's index, so a new one goes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceMode {
    /// It heats up to it.
    Heating,
    /// It cools down to it.
    Cooling,
    /// It heats up to one and cools down to another.
    Range,
    /// Nothing.
    Off,
    /// It dries, blows air or follows a programme of its own.
    Other,
    /// It heats without regard to it, as some valves do in the mode `heat`.
    Unregulated,
}

impl DeviceMode {
    const NAMES: [(Self, &str); 5] = [
        (Self::Heating, "heat"),
        (Self::Cooling, "cool"),
        (Self::Range, "range"),
        (Self::Off, "off"),
        (Self::Other, "other"),
    ];

    /// Its name in decisions.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(mode, _)| *mode == self).map_or("other", |(_, name)| name)
    }

    pub(super) fn named(word: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, name)| *name == word).map(|&(mode, _)| mode)
    }

    /// Reads what 0.2.0 stored in the sensor log, such as `shows heat 20.500`.
    pub(super) fn read_v2(value: &str) -> Option<(Self, Option<f64>)> {
        let mut words = value.strip_prefix("shows ")?.split(' ');
        Some((Self::named(words.next()?)?, words.next().and_then(|word| word.parse().ok())))
    }
}
