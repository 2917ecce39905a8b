//! Home Assistant's `mqtt_statestream`: a bare state for each entity, and a topic for each attribute.

use adaparl_schemas::{Role, SmolStr};

use super::{Refusal, Sample, text};
use crate::config::Home;

/// What is subscribed to below the base topic.
pub(super) const FILTERS: [&str; 3] =
    ["+/+/state", "climate/+/current_temperature", "climate/+/current_humidity"];

pub(super) fn read(home: &Home, levels: &str, payload: &[u8]) -> Result<Option<Sample>, Refusal> {
    let sensor = match levels.splitn(4, '/').collect::<Vec<_>>()[..] {
        // The entities that the guard announces come back this way.
        [_, id, _] if id.starts_with("adaparl_") => return Ok(None),
        [domain, id, "state"] => SmolStr::from_iter([domain, ".", id]),
        ["climate", id, attribute] => SmolStr::from_iter(["climate.", id, ".", attribute]),
        _ => return Ok(None),
    };
    let Some(role) = role(home, &sensor).filter(|&role| role != Role::Ignore) else { return Ok(None) };
    // An attribute is JSON, and some integrations keep a number in a string.
    let value = home.value(role, text(payload)?.trim_matches('"'));
    Ok(Some(Sample { sensor, role, value, last_seen: None }))
}

fn role(home: &Home, sensor: &str) -> Option<Role> {
    let default = || home.is_default_thermometer(sensor).then_some(Role::Temperature);
    // A home has many thermometers, and only its owner knows which is in the thermostat's room.
    let guessed = || Role::guess(sensor).filter(|role| !matches!(role, Role::Temperature | Role::Humidity));
    default().or_else(|| home.mapped(sensor)).or_else(guessed)
}
