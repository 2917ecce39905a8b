//! What the exports of Nest, ecobee and Home Assistant hold, by their own names.

use crate::names::key;
use crate::{Row, Table, parse_number};

/// Seconds of an interval for which a Nest took the home to be empty.
pub(super) const NEST_AWAY: &[&str] = &["auto_away_time", "manual_away_time"];

/// What a `climate` entity sends, the main one first. Its state is its mode.
pub(super) const CLIMATE: &[&str] = &[
    "temperature",
    "target_temp_low",
    "target_temp_high",
    "state",
    "hvac_action",
    "current_temperature",
    "preset_mode",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vendor {
    Nest,
    Ecobee,
    HomeAssistant,
    /// A copy of our own decisions, whose other columns are private.
    Adaparl,
    Other,
}

/// Each vendor, and the names that its header has together.
const MARKS: &[(Vendor, &[&str])] = &[
    (Vendor::Nest, &["interval_start", "heating_target"]),
    (Vendor::Ecobee, &["system_setting", "program_mode"]),
    (Vendor::Adaparl, &["step", "mi_bits", "lambda_bits"]),
    (Vendor::HomeAssistant, &["entity_id", "state"]),
];

impl Vendor {
    pub fn of(table: &Table) -> Self {
        let has = |name: &&str| table.header().iter().any(|own| key(own) == *name);
        let found = MARKS.iter().find(|(_, names)| names.iter().all(has)).map(|(vendor, _)| *vendor);
        found
            .filter(|&vendor| vendor != Self::HomeAssistant || !has(&"action") && !has(&"value"))
            .unwrap_or(Self::Other)
    }

    pub fn is_mark(name: &str) -> bool {
        MARKS.iter().any(|(_, names)| names.contains(&name))
    }

    /// The columns that its cloud is sent, the main one first.
    pub fn actions(self) -> &'static [&'static str] {
        match self {
            Self::Nest => {
                &["heating_target", "cooling_target", "indoor_temp", "heating_time", "cooling_time"]
            }
            Self::Ecobee => &[
                "heat_set_temp_f",
                "heat_set_temp_c",
                "cool_set_temp_f",
                "cool_set_temp_c",
                "system_setting",
                "current_temp_f",
                "current_temp_c",
                "heat_stage_1_sec",
                "cool_stage_1_sec",
                "fan_sec",
            ],
            _ => &["action"],
        }
    }

    /// The names of the time that go before the usual ones.
    pub fn times(self) -> &'static [&'static str] {
        // An entity's `last_changed` stands still while only its attributes change.
        if self == Self::HomeAssistant { &["last_updated"] } else { &[] }
    }

    pub fn states(self) -> &'static [&'static str] {
        if self == Self::Nest { &["state", "away"] } else { &["state", "label"] }
    }
}

/// A Nest's state, from its columns of [`NEST_AWAY`].
pub(super) fn nest_state(row: &Row<'_>, away: &[usize]) -> &'static str {
    let seconds = away.iter().filter_map(|&column| parse_number(row.get(column))).reduce(f64::max);
    seconds.map_or("", |seconds| if seconds > 0.0 { "away" } else { "home" })
}
