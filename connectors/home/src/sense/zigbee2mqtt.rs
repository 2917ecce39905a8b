//! zigbee2mqtt: one JSON object for each device, under its friendly name.

use adaparl_files::{DateOrder, parse_time};
use adaparl_schemas::{Role, SmolStr, Unit, Value};
use jiff::tz::TimeZone;
use serde_json::{Map, Value as Json};

use super::{Refusal, Sample};
use crate::config::{Home, is_local_temperature};

/// The keys by which a device tells that someone is there.
const SWITCHES: [&str; 4] = ["occupancy", "presence", "contact", "vibration"];

pub(super) fn read(home: &Home, device: &str, payload: &[u8]) -> Result<Vec<Sample>, Refusal> {
    // With `output: attribute_and_json`, each key also comes bare on a topic of its own.
    if !is_device(device) || !payload.trim_ascii_start().starts_with(b"{") {
        return Ok(Vec::new());
    }
    let object = read_object(payload)?;
    let last_seen = object
        .get("last_seen")
        .and_then(|time| parse_time(&text(time), &TimeZone::UTC, DateOrder::Auto).ok());
    // Of a thermostat for several rooms, the guard sets the first, unless `set_point_key` names another.
    let chosen = home.devices.first().and_then(|first| first.set_point_key.as_ref()?.split_once("_setpoint"));
    let thermometer = |key: &&String| is_local_temperature(key);
    let is_chosen =
        |key: &&String| chosen.is_some_and(|(_, endpoint)| **key == format!("local_temperature{endpoint}"));
    let own = object.keys().filter(thermometer).min_by_key(|key| (!is_chosen(key), *key));
    let sample = |(key, json): (&String, &Json)| {
        let sensor = SmolStr::from_iter([device, ".", key]);
        if is_local_temperature(key) && Some(key) != own && !home.names(&sensor) {
            return None;
        }
        let role = role(home, device, key, &sensor).filter(|&role| role != Role::Ignore)?;
        let value = home.value(role, &text(json), Unit::C).map(|value| match value {
            // A contact is made when the door is shut.
            Value::Switch(made) if key == "contact" => Value::Switch(!made),
            value => value,
        });
        Some(Sample { sensor, role, value, last_seen })
    };
    Ok(object.iter().filter_map(sample).collect())
}

pub(crate) fn read_object(payload: &[u8]) -> Result<Map<String, Json>, Refusal> {
    serde_json::from_slice(payload).map_err(|_| Refusal::Malformed)
}

/// A name may hold `/`, so a device's topic is known by what it is not.
fn is_device(levels: &str) -> bool {
    let is_command = levels.split('/').skip(1).any(|level| matches!(level, "set" | "get"));
    !(is_command || levels.starts_with("bridge/") || levels.ends_with("/availability"))
}

fn text(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

/// A role given to a device goes to the keys that suit it. One given to `device.key` goes to that key.
fn role(home: &Home, device: &str, key: &str, sensor: &str) -> Option<Role> {
    let (of_key, of_device) = (home.mapped(sensor), home.mapped(device));
    // A glob such as `hall*` matches both and is meant for the device, as `*` is for all that is not named.
    if home.names(sensor) || (of_key.is_some_and(|role| role != Role::Ignore) && of_key != of_device) {
        return of_key;
    }
    match (key, of_device) {
        (_, Some(role @ (Role::Temperature | Role::Outdoor)))
            if key == "temperature" || is_local_temperature(key) =>
        {
            Some(role)
        }
        ("humidity", Some(Role::Temperature | Role::Humidity)) => Some(Role::Humidity),
        _ if home.is_default_thermometer(sensor) => Some(Role::Temperature),
        _ if !SWITCHES.contains(&key) => None,
        (_, Some(role)) if role.is_switch() || role == Role::Ignore => Some(role),
        // The key declares what is measured. A radar's `presence` is of its room, and not of the home.
        ("contact", _) => Role::suggest(device, "opening").map(|(role, _)| role),
        _ => Role::suggest(device, "occupancy").map(|(role, _)| role),
    }
}
