//! The inputs of the guard's state machine: events, and the situation in which time passes.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::apps::thermostat::{DeviceMode, State};

/// Something that has happened.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum GuardEvent {
    /// The guard was restored from what it stored.
    Restarted,
    /// What it stored could not be read, so it starts afresh.
    StateLost,
    /// Its connection to the broker has ended.
    Disconnected,
    /// The room's thermometer gave this, in Celsius.
    Room(f64),
    /// Someone finds it too cold, or too warm.
    Vote {
        /// Whether it is "too cold".
        is_for_warmer: bool,
        /// The vote's own time, by which a redelivery is known.
        time: i64,
    },
    /// The learner has decided a step.
    Decided {
        /// When the step was due.
        due: i64,
        /// In the unit of actions.
        action: f64,
        /// What the person was doing, if that is known.
        state: Option<State>,
    },
    /// The cloud has answered a step.
    Control {
        /// When the step was due.
        due: i64,
        /// In the unit of actions.
        value: f64,
    },
    /// The thermostat spoke.
    Reported(DeviceStatus),
    /// Home Assistant has stopped, or has started. What it shows after that is nobody's choice.
    Hub {
        /// Whether it has started.
        is_online: bool,
    },
    /// Someone wants the programme back.
    Resume,
    /// The household has changed a setting, so the next control does not wait for the dwell.
    SettingsChanged,
}

/// What a thermostat said of itself. A message may leave out any part. Temperatures are in its own unit.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct DeviceStatus {
    /// Its one set-point.
    pub set_point: Option<f64>,
    /// The low end of its range.
    pub low: Option<f64>,
    /// The high end of its range.
    pub high: Option<f64>,
    /// What its own thermometer measures.
    pub room: Option<f64>,
    /// Its mode.
    pub mode: Option<DeviceMode>,
    /// Its preset.
    pub preset: Option<Preset>,
    /// Whether it has found a window open by itself.
    pub has_open_window: Option<bool>,
    /// Home Assistant cannot reach it.
    pub is_unavailable: bool,
}

/// A device's presets. In all but the first it keeps a temperature of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "devices call them so")]
pub enum Preset {
    /// None, or one that is only someone's choice of set-point.
    #[default]
    Ordinary,
    Away,
    Eco,
    Holiday,
    Boost,
    Frost,
}

/// How things stand around a guard, as time passes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Situation {
    /// What the household's settings say of this moment.
    pub plan: Plan,
    /// Whether the device can be reached. If it cannot, nothing is written.
    pub is_reachable: bool,
    /// Whether the contact of any of this valve's windows says that it is open.
    pub is_window_open: bool,
    /// Whether a phone or a tracker says that someone is at home.
    pub is_someone_home: bool,
    /// Nobody will guard the home after this. So a window pause or a set-back is undone, and nothing else is written.
    pub is_stopping: bool,
}

impl Situation {
    /// A device that can be reached, with no window open and nobody known to be at home.
    pub fn under(plan: Plan) -> Self {
        Self { plan, is_reachable: true, is_window_open: false, is_someone_home: false, is_stopping: false }
    }
}
