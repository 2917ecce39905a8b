//! Home Assistant's `mqtt_statestream`: a bare state for each entity, and a topic for each attribute.

use adaparl_schemas::{Role, SmolStr};

use super::{Memory, Refusal, Sample, text};
use crate::config::Home;

/// What is subscribed to below the base topic.
pub(super) const FILTERS: [&str; 4] = [
    "binary_sensor/+/device_class",
    "+/+/state",
    "climate/+/current_temperature",
    "climate/+/current_humidity",
];

pub(super) fn read(
    home: &Home,
    levels: &str,
    payload: &[u8],
    memory: &mut Memory,
) -> Result<Option<Sample>, Refusal> {
    let sensor = match levels.splitn(4, '/').collect::<Vec<_>>()[..] {
        // The entities that the guard announces come back this way.
        [_, id, _] if id.starts_with("adaparl_") => return Ok(None),
        [domain, id, "state"] => SmolStr::from_iter([domain, ".", id]),
        ["binary_sensor", id, "device_class"] => {
            let class = text(payload)?.trim_matches('"');
            memory.declare(SmolStr::from_iter(["binary_sensor.", id]), class);
            return Ok(None);
        }
        ["climate", id, attribute] => SmolStr::from_iter(["climate.", id, ".", attribute]),
        _ => return Ok(None),
    };
    let Some(role) = role(home, &sensor, memory.class(&sensor)).filter(|&role| role != Role::Ignore) else {
        return Ok(None);
    };
    // An attribute is JSON, and some integrations keep a number in a string.
    let value = home.value(role, text(payload)?.trim_matches('"'), home.unit());
    Ok(Some(Sample { sensor, role, value, last_seen: None }))
}

fn role(home: &Home, sensor: &str, class: &str) -> Option<Role> {
    let default = || home.is_default_thermometer(sensor).then_some(Role::Temperature);
    // A home has many thermometers, and only its owner knows which is in the thermostat's room.
    let guessed = || {
        Role::suggest(sensor, class)
            .map(|(role, _)| role)
            .filter(|role| !matches!(role, Role::Temperature | Role::Humidity))
    };
    default().or_else(|| home.mapped(sensor)).or_else(guessed)
}
