//! From what a message says of one sensor to a reading. HTTP, MQTT and `import` all go through here.

use adaparl_schemas::{MAX_NAME_BYTES, Reading, Role, Unit};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::{Error, StrDeserializer};

use crate::value::{degrees, is_temperature, written_unit};
use crate::{TemperatureUnit, Unusable, parse_reading};

/// In Fahrenheit no room is this cold, and in Celsius none is warmer.
const WARMEST_IN_CELSIUS: f64 = 39.0;

/// Attributes that hold what their device is for. Any other, such as `online`, takes no role from the device's name.
const MAIN_ATTRIBUTES: &[&str] =
    &["value", "state", "status", "occupied", "detected", "open", "opened", "pressure", "vibration"];

/// What a message says of one sensor. What it leaves out is empty.
#[derive(Debug, Clone, Copy, Default)]
#[expect(missing_docs, reason = "they are the message's fields")]
pub struct Spoken<'a> {
    pub sensor: &'a str,
    /// The last part of `sensor`, if it is one of several values of a device.
    pub attribute: &'a str,
    pub value: &'a str,
    /// One of our roles, or a `device_class` of Home Assistant.
    pub role: &'a str,
    pub unit: &'a str,
}

/// Why that is no reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BadReading {
    /// The sensor's name is empty or too long.
    Name,
    /// Nothing gives the sensor a role.
    NoRole,
    /// A temperature's unit is neither Celsius nor Fahrenheit.
    Unit,
    /// The value does not suit the role.
    Value(Role, Unusable),
}

/// What is known of a sender.
#[derive(Debug, Clone, Copy)]
pub struct Decoder {
    /// The application's states.
    pub states: &'static [&'static str],
    /// Whether it takes only states and rewards.
    pub is_custom: bool,
    /// The unit of a temperature that names none.
    pub unit: TemperatureUnit,
    /// `thermostat.unit`, for when that is `Auto` and the value does not show it.
    pub usual_unit: Unit,
}

impl From<Unit> for TemperatureUnit {
    fn from(unit: Unit) -> Self {
        if unit == Unit::F { Self::Fahrenheit } else { Self::Celsius }
    }
}

impl Decoder {
    /// The reading. `mapped` is the role that the config gives the sensor.
    pub fn decode(&self, spoken: Spoken, mapped: Option<Role>) -> Result<Reading, BadReading> {
        if !(1..=MAX_NAME_BYTES).contains(&spoken.sensor.len()) {
            return Err(BadReading::Name);
        }
        let role = self.role(spoken, mapped).ok_or(BadReading::NoRole)?;
        let value = parse_reading(
            (spoken.sensor, role),
            spoken.value,
            self.unit(spoken, role)?,
            self.states,
            self.is_custom,
        );
        let value = value.map_err(|cause| BadReading::Value(role, cause))?;
        Ok(Reading { sensor: spoken.sensor.into(), role: Some(role), value })
    }

    /// A sender's own word goes before the config's, as in the sensor log, except that the config can ignore a sensor.
    fn role(&self, Spoken { sensor, attribute, role, .. }: Spoken, mapped: Option<Role>) -> Option<Role> {
        let is_main =
            attribute.is_empty() || MAIN_ATTRIBUTES.iter().any(|main| main.eq_ignore_ascii_case(attribute));
        // The device's role is not that of its battery or its thermometer.
        let word = match (!is_main).then(|| Role::guess(attribute)) {
            Some(None) => return mapped.filter(|&role| self.takes(role)),
            Some(Some(own)) if !own.is_switch() => String::new(),
            _ => role.to_lowercase(),
        };
        let named: StrDeserializer<Error> = word.as_str().into_deserializer();
        let given = (!word.is_empty() && mapped != Some(Role::Ignore))
            .then(|| Role::deserialize(named).ok())
            .flatten();
        let guessed = || match sensor {
            "vote" => Some(Role::Vote),
            _ => Role::suggest(sensor, &word).map(|(role, _)| role),
        };
        given.or(mapped).or_else(guessed).filter(|&role| self.takes(role))
    }

    fn takes(&self, role: Role) -> bool {
        !self.is_custom || role.is_for_custom()
    }

    fn unit(&self, spoken: Spoken, role: Role) -> Result<TemperatureUnit, BadReading> {
        let looks_like_celsius =
            || degrees(spoken.value).is_some_and(|(number, _)| number < WARMEST_IN_CELSIUS);
        match (self.unit, spoken.unit) {
            _ if !is_temperature(role) => Ok(self.unit),
            (TemperatureUnit::Auto, "") if role != Role::Outdoor && looks_like_celsius() => {
                Ok(TemperatureUnit::Celsius)
            }
            (TemperatureUnit::Auto, "") => Ok(self.usual_unit.into()),
            (unit, "") => Ok(unit),
            (_, written) => written_unit(written).ok_or(BadReading::Unit),
        }
    }
}
