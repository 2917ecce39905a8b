//! The outputs of the guard's state machine: what to write, what to alert about, and what to tell the learner.

use adaparl_schemas::{Basis, Event, Reading, Role, Shown, Value};

use super::{GuardState, SetPoints};
use crate::apps::thermostat::DeviceMode;

/// What its owner should look into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Alert {
    #[error("the room is cold")]
    Cold,
    #[error(
        "the thermostat's mode is not heating, so it is left alone: choose the mode in which it keeps its set-point, \
         and name that in heating_modes"
    )]
    NotHeating,
    #[error("in the mode heat this valve heats without regulating, so it is left alone: set it to auto")]
    Unregulated,
    #[error("the thermostat cools, so it is left alone: to have it set, give thermostat.cooling.enabled")]
    Cooling,
    #[error("the thermostat is unavailable")]
    Unavailable,
    #[error("the thermostat has not yet said whether it heats or cools, so it is left alone")]
    ModeUnknown,
    #[error("the thermostat's set-point is implausible, so it is left alone: check the home's unit")]
    ImplausibleDevice,
    #[error("implausible controls are refused: check that every process has the same thermostat.unit")]
    ImplausibleControl,
    #[error("the room's thermometer is silent")]
    SensorSilent,
    #[error("no controls are coming")]
    ControlsSilent,
    #[error("the thermostat does not confirm its set-points")]
    DeviceSilent,
    #[error("the room has stayed far below its set-point for hours: check the heating")]
    NotWarming,
    #[error(
        "a window is still said to be open, and no longer pauses the thermostat: shut it, or check its sensor"
    )]
    WindowOpen,
    #[error("the thermostat has been in a preset for over a day, and is left so")]
    LongPreset,
    #[error("a holiday that ends in over a year is ignored")]
    EndlessHoliday,
    #[error(
        "the guard's stored state was unreadable, so any hold is forgotten: press Resume to end this alert"
    )]
    StateLost,
}

impl Alert {
    /// Whether it tells what the household does, and so must stay out of logs.
    pub fn is_private(self) -> bool {
        matches!(self, Self::WindowOpen | Self::LongPreset | Self::EndlessHoliday)
    }
}

/// What to do now, and how things stand.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct GuardOutput {
    /// What to write, in the device's unit.
    pub write: Option<SetPoints>,
    /// A set-point that someone chose by hand, in Celsius, and whether it is warmer than the one before.
    pub turned: Option<(f64, bool)>,
    /// What the device shows, in Celsius, if the learner has yet to be told: see [`shown_event`].
    pub shown: Option<(DeviceMode, Option<f64>)>,
    /// What to tell the learner that its rewards rest on from now on, as a [`basis_reading`].
    pub basis: Option<Basis>,
    /// The guard's state, which says what decides the set-point.
    pub state: GuardState,
    /// The reason for [`GuardState::Standby`] or [`GuardState::Fallback`].
    pub cause: Option<Alert>,
    /// The most urgent alert, if anything is wrong.
    pub alert: Option<Alert>,
    /// Whether votes bound the set-point, and until when if they end by themselves.
    pub votes: Option<Option<i64>>,
    /// What the device was last told or, if later, last showed. In its unit.
    pub told: Option<SetPoints>,
    /// What the controls ask for, as the device would take it. In its unit.
    pub proposed: Option<f64>,
}

/// The reading that tells `infer` what the device does with the actions.
pub fn basis_reading(basis: Basis) -> Reading {
    let word = match basis {
        Basis::Measured => "applied",
        Basis::Modelled => "shadow",
        Basis::Overridden => "overridden",
    };
    Reading { sensor: "adaparl.control".into(), role: Some(Role::Control), value: Value::Name(word.into()) }
}

/// The reading that tells `infer` of a set-point that someone chose by hand.
pub fn manual_reading(celsius: f64) -> Reading {
    Reading { sensor: "adaparl.manual".into(), role: Some(Role::Manual), value: Value::Number(celsius) }
}

/// The event that tells `infer` what the device shows, for the archive.
pub fn shown_event((mode, celsius): (DeviceMode, Option<f64>)) -> Event {
    Event::Shown(Shown { mode: mode.name().into(), set_point: celsius })
}
