//! What a guard asks for, and what it tells the learner.

use adaparl_schemas::{Basis, Reading, Role, Value};
use serde::Serialize;

/// Who has the thermostat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GuardState {
    /// Its owner: nothing is written.
    Shadow,
    /// Nobody: it is switched off, and is left so.
    Off,
    /// Its owner, since a heating set-point might do harm: the [`Alert`] says why.
    Standby,
    /// Whoever changed it by hand.
    Held,
    /// The fallback set-point, because of an [`Alert`].
    Fallback,
    /// The controls.
    Active,
}

/// What its owner should look into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Alert {
    #[error("the thermostat's mode is not heating, so it is left alone")]
    NotHeating,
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
}

/// What to do now.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GuardOutput {
    /// A set-point to write, in the device's unit.
    pub write: Option<f64>,
    /// What to tell the learner that its rewards rest on from now on, as a [`basis_reading`].
    pub basis: Option<Basis>,
    /// Who has the thermostat.
    pub state: GuardState,
    /// What is wrong.
    pub alert: Option<Alert>,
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
