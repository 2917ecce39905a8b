//! The guard's settings, as they are written in a home's `thermostat` table. [`Rules`](super::Rules) checks them.

use serde::{Deserialize, Serialize};

use crate::apps::thermostat::Season;

/// Whether the thermostat is written to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Set-points are only proposed.
    #[default]
    Shadow,
    /// They reach the device.
    Apply,
}

/// A home's `thermostat` table. Temperatures are in the device's unit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardConfig {
    /// Whether the thermostat is written to.
    pub mode: Mode,
    /// Its friendly name in zigbee2mqtt.
    pub device: Option<String>,
    /// Further valves there, which get the same set-points.
    pub devices: Vec<String>,
    /// The key of their set-point: by default as zigbee2mqtt describes each.
    pub set_point_key: Option<String>,
    /// Or its entity in Home Assistant, such as `climate.hall`.
    pub entity: Option<String>,
    /// Further entities.
    pub entities: Vec<String>,
    /// The windows that turn valves down while they are open.
    pub windows: Vec<WindowConfig>,
    /// The longest that an open window does so.
    pub window_minutes: f64,
    /// `cooling` enables cooling, as `thermostat.season` does.
    pub season: Option<Season>,
    /// What is written while a device cools, and as a range's high end.
    pub cooling: CoolingConfig,
    /// What the device calls the modes in which it heats to its set-point.
    pub heating_modes: Vec<String>,
    /// The lowest set-point: by default 12 °C or 54 °F.
    pub min: Option<f64>,
    /// The highest: by default 27 °C or 80 °F.
    pub max: Option<f64>,
    /// The device's resolution: by default 0.5 °C or 1 °F.
    pub step: Option<f64>,
    /// The set-point while the room's sensor or the cloud is silent: by default 19 °C or 66 °F.
    pub fallback: Option<f64>,
    /// A room below this raises an alert: by default 10 °C or 50 °F, or 2 °C below `min` if that is lower.
    pub cold: Option<f64>,
    /// The least time from one write to the next.
    pub dwell_minutes: f64,
    /// How long a manual change or a vote stands. With 0 it stands until it is resumed.
    pub hold_minutes: f64,
    /// How long the room's thermometer may be silent.
    pub sensor_timeout_minutes: f64,
    /// How long the cloud may be silent. Three steps are always allowed.
    pub control_timeout_minutes: f64,
    /// By how many degrees the set-point is lowered while everyone is away.
    pub setback: Option<f64>,
    /// How long they must have been away for that.
    pub setback_after_minutes: f64,
    /// The lowest set-point while someone is at home and up.
    pub boost: Option<f64>,
}

/// A window's contact, by its name in zigbee2mqtt or Home Assistant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "must be a contact's name, or { contact = NAME, valves = [NAME] }"
)]
pub enum WindowConfig {
    /// In the first thermostat's room.
    Beside(String),
    /// In the room of the valves that it names.
    Of {
        /// The contact.
        contact: String,
        /// Some of the home's devices or entities.
        valves: Vec<String>,
    },
}

/// A home's `thermostat.cooling` table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CoolingConfig {
    /// Whether a device that cools is written to: by default only if the controls are planned for cooling.
    pub enabled: Option<bool>,
    /// The lowest set-point: by default 22 °C or 72 °F.
    pub min: Option<f64>,
    /// The highest: by default 30 °C or 86 °F.
    pub max: Option<f64>,
    /// The set-point while the room's sensor or the cloud is silent: by default 26 °C or 78 °F.
    pub fallback: Option<f64>,
    /// In a range, the least by which it lies above the heating set-point: by default 2 °C or 4 °F.
    pub gap: Option<f64>,
}

impl Default for GuardConfig {
    fn default() -> Self {
        Self {
            mode: Mode::Shadow,
            device: None,
            devices: Vec::new(),
            set_point_key: None,
            entity: None,
            entities: Vec::new(),
            windows: Vec::new(),
            window_minutes: 60.0,
            season: None,
            cooling: CoolingConfig::default(),
            heating_modes: vec!["heat".to_owned(), "emergency_heating".to_owned()],
            min: None,
            max: None,
            step: None,
            fallback: None,
            cold: None,
            dwell_minutes: 30.0,
            hold_minutes: 120.0,
            // Many thermometers speak only of changes. zigbee2mqtt too gives a battery device 25 hours.
            sensor_timeout_minutes: 25.0 * 60.0,
            control_timeout_minutes: 60.0,
            setback: None,
            setback_after_minutes: 60.0,
            boost: None,
        }
    }
}
