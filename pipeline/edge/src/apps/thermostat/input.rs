//! A reading, checked against its sensor's role.

use adaparl_schemas::{Basis, Reading, Role, SensorMap, Shown, SmolStr, Value};

use super::{DeviceMode, State};
use crate::error::check_name;
use crate::{BadRecord, Shape};

pub(crate) struct Input {
    pub(super) sensor: SmolStr,
    pub(super) role: Role,
    pub(super) signal: Signal,
}

#[derive(Clone, Copy)]
pub(super) enum Signal {
    Switch(bool),
    Number(f64),
    State(State),
    Control(Basis),
    Shown(DeviceMode, Option<f32>),
}

impl Signal {
    fn shown(mode: DeviceMode, celsius: Option<f64>) -> Self {
        Self::Shown(mode, celsius.filter(|celsius| celsius.abs() < 200.0).map(|celsius| celsius as f32))
    }
}

impl Input {
    pub(super) fn shown(Shown { mode, set_point }: Shown) -> Result<Self, BadRecord> {
        let mode = DeviceMode::named(&mode)
            .ok_or_else(|| BadRecord::field("mode", "heat, cool, range, off or other"))?;
        Ok(Self {
            sensor: SmolStr::new_static("adaparl.device"),
            role: Role::Control,
            signal: Signal::shown(mode, set_point),
        })
    }

    pub(super) fn check(
        reading: Reading,
        sensors: &SensorMap,
        shape: &Shape,
    ) -> Result<Option<Self>, BadRecord> {
        let Reading { sensor, role, value } = reading;
        check_name("sensor", &sensor)?;
        let role = sensors.resolve(&sensor, role);
        let role = role.ok_or_else(|| BadRecord::NoRole(sensor.clone()))?;
        let signal = match (role, value) {
            (Role::Ignore | Role::Reward, _) => return Ok(None),
            (Role::Activity, Value::Name(name)) => {
                shape.state(&name).map(|index| Signal::State(State::at(index)))
            }
            (Role::Control, Value::Name(name)) => match name.as_str() {
                "applied" => Some(Signal::Control(Basis::Measured)),
                "shadow" => Some(Signal::Control(Basis::Modelled)),
                "overridden" => Some(Signal::Control(Basis::Overridden)),
                other => DeviceMode::read_v2(other).map(|(mode, celsius)| Signal::shown(mode, celsius)),
            },
            (_, Value::Switch(on)) if role.is_switch() => Some(Signal::Switch(on)),
            (_, Value::Number(number @ (0.0 | 1.0))) if role.is_switch() => {
                Some(Signal::Switch(number == 1.0))
            }
            (_, Value::Number(number)) if role.is_head_count(&sensor, number) => Some(Signal::Switch(true)),
            (_, Value::Number(number)) => {
                role.range().filter(|range| range.contains(&number)).map(|_| Signal::Number(number))
            }
            _ => None,
        };
        let signal = signal.ok_or_else(|| BadRecord::field("value", expected(role)))?;
        Ok(Some(Self { sensor, role, signal }))
    }
}

fn expected(role: Role) -> String {
    match (role, role.range()) {
        (Role::Activity, _) => "the name of a state, for an activity sensor".to_owned(),
        (Role::Control, _) => "applied, overridden or shadow, for a control".to_owned(),
        (_, Some(range)) => {
            format!("a number from {} to {}, for the role {role}: no string", range.start(), range.end())
        }
        _ => "the boolean true or false, or the number 1 or 0, for a switch: no string".to_owned(),
    }
}
