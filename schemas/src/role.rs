//! What a sensor is for, and how its name tells.

use std::ops::RangeInclusive;

use heck::ToSnakeCase;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::datum::choice;

/// What a sensor tells about its home. The order is that of the schema's enum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Pressure or motion on a bed.
    Bed,
    /// Activity in a bedroom.
    Bedroom,
    /// Pressure or motion on a chair or a sofa.
    Seat,
    /// Activity in a living room or a study.
    Living,
    /// Activity in a kitchen.
    Kitchen,
    /// Activity in a bathroom.
    Bathroom,
    /// A door to the outside, or motion beside it.
    Entrance,
    /// Activity elsewhere.
    Other,
    /// A phone or a tracker: on while its owner is at home.
    Presence,
    /// A wearable that reports the state itself, by name.
    Activity,
    /// The room's air, in Celsius.
    Temperature,
    /// The room's relative humidity, in percent.
    Humidity,
    /// Of no use.
    Ignore,
    /// The person's own thermal sensation, on the PMV scale.
    Comfort,
    /// 1 for "too warm", -1 for "too cold".
    Vote,
    /// A set-point that the person chose by hand, in Celsius.
    Manual,
    /// What the device does with our set-points from now on: `applied`, `overridden` or `shadow`.
    Control,
    /// Kilowatt-hours of heating and cooling since the last such reading.
    Energy,
    /// The air outside, in Celsius.
    Outdoor,
}
choice!(Role {
    0: Bed,
    1: Bedroom,
    2: Seat,
    3: Living,
    4: Kitchen,
    5: Bathroom,
    6: Entrance,
    7: Other,
    8: Presence,
    9: Activity,
    10: Temperature,
    11: Humidity,
    12: Ignore,
    13: Comfort,
    14: Vote,
    15: Manual,
    16: Control,
    17: Energy,
    18: Outdoor
});

impl Role {
    /// Whether its readings are on or off.
    pub fn is_switch(self) -> bool {
        self <= Self::Presence
    }

    /// The values that a measurement can take; `None` for a role that measures nothing.
    pub fn range(self) -> Option<RangeInclusive<f64>> {
        match self {
            Self::Temperature => Some(-20.0..=50.0),
            Self::Humidity => Some(0.0..=100.0),
            Self::Comfort => Some(-10.0..=10.0),
            Self::Vote => Some(-1.0..=1.0),
            Self::Manual => Some(4.0..=35.0),
            Self::Energy => Some(0.0..=1000.0),
            Self::Outdoor => Some(-70.0..=60.0),
            _ => None,
        }
    }

    /// The role that a name such as `BedroomABed` or `binary_sensor.hall_motion` suggests.
    pub fn guess(sensor: &str) -> Option<Self> {
        let name = sensor.to_snake_case();
        let words: Vec<&str> = name.split(|c: char| !c.is_alphabetic()).filter(|w| !w.is_empty()).collect();
        let has = |hint: &str| match hint.strip_suffix('*') {
            Some(stem) => words.iter().any(|word| word.starts_with(stem)),
            None if hint.contains('_') => name.contains(hint),
            None => words.contains(&hint),
        };
        let hinted = |hints: &str| hints.split(' ').any(has);
        let domain = sensor.split_once('.').filter(|(_, id)| !id.contains('.')).map(|(domain, _)| domain);
        let domain_is = |domains: &str| domains.split(' ').any(|known| Some(known) == domain);
        if domain_is("person device_tracker") {
            return Some(Self::Presence);
        }
        if domain_is(NOT_SENSOR_DOMAINS) {
            return Some(Self::Ignore);
        }
        let &(role, _) = HINTS.iter().find(|(_, hints)| hinted(hints))?;
        match role {
            Self::Temperature | Self::Humidity if hinted(NOT_AIR) => Some(Self::Ignore),
            Self::Temperature if hinted(OUTDOORS) => Some(Self::Outdoor),
            Self::Humidity if hinted(OUTDOORS) => Some(Self::Ignore),
            // In Home Assistant a `sensor` measures something, and a `binary_sensor` is on or off.
            _ if role.is_switch() && domain_is("sensor") && !hinted("motion occupancy door contact") => None,
            _ => Some(role),
        }
    }
}

/// Words in a name, most telling first: what is measured, then furniture, then rooms. `*` ends a stem.
const HINTS: &[(Role, &str)] = &[
    (
        Role::Ignore,
        "batt* voltage linkquality rssi signal illuminance lux brightness light_level tamper* firmware \
         update meter tariff energy setpoint set_point target calibration offset dew* smoke leak window* \
         charg* connectivity",
    ),
    (Role::Temperature, "temp temperature* thermometer"),
    (Role::Humidity, "humid*"),
    (Role::Activity, "wearable"),
    (Role::Presence, "tracker phone* iphone*"),
    (Role::Bedroom, "bed_room bedside bed_light bed_lamp"),
    (Role::Bed, "bed mattress"),
    (
        Role::Entrance,
        "entr* front_door frontdoor* outside_door main_door back_door backdoor* house_door exit porch foyer",
    ),
    (Role::Seat, "chair* armchair* sofa* couch* seat* recliner*"),
    (Role::Bathroom, "bath* toilet* shower* flush wc restroom* washroom* ensuite"),
    (
        Role::Kitchen,
        "kitchen* fridge refrigerator freezer stove oven hob microwave kettle toaster dishwasher pantry \
         cupboard* cups plates pans groceries washer laundry",
    ),
    (Role::Bedroom, "bedroom* wardrobe* nursery"),
    (Role::Living, "living* lounge* tv television dining* office study desk work_area den family_room"),
    (Role::Other, "hall* corridor stair* landing closet motion occupancy pir"),
    (Role::Activity, "activity"),
    (Role::Presence, "presence person"),
    (Role::Other, "door* contact cabinet* drawer* sink tap faucet"),
];

const OUTDOORS: &str = "outdoor* outside exterior garden balcony weather";
/// Temperatures of things, and of a sensor that may hang anywhere.
const NOT_AIR: &str = "external device cpu processor water boiler flow fridge refrigerator freezer oven color \
    colour soil";
/// Home Assistant's entities that carry a room's name and say nothing of who is in it.
const NOT_SENSOR_DOMAINS: &str = "automation button calendar camera climate cover event fan humidifier \
    input_number media_player number scene script select sun update vacuum water_heater weather zone";

/// The config's `[sensors]`: a name or a glob (`*`, `?`), and its role.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SensorMap(pub IndexMap<String, Role>);

impl SensorMap {
    /// The role that the map gives, whatever the letter case. Of several patterns the most literal wins.
    pub fn mapped(&self, sensor: &str) -> Option<Role> {
        let matching =
            self.0.iter().filter(|(glob, _)| WildMatch::new_case_insensitive(glob).matches(sensor));
        let literalness = |glob: &str| (glob == sensor, glob.matches(|c| c != '*' && c != '?').count());
        matching.rev().max_by_key(|(glob, _)| literalness(glob)).map(|(_, role)| *role)
    }

    /// The mapped role, else the guessed one, else [`Role::Ignore`].
    pub fn role(&self, sensor: &str) -> Role {
        self.mapped(sensor).or_else(|| Role::guess(sensor)).unwrap_or(Role::Ignore)
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_suggest_roles() {
        for (name, role) in [
            ("BedroomABed", Some(Role::Bed)),
            ("BedroomAArea", Some(Role::Bedroom)),
            ("BEDROOM", Some(Role::Bedroom)),
            ("bedroom_temperature", Some(Role::Temperature)),
            ("sensor.outdoor_temperature", Some(Role::Outdoor)),
            ("outside_humidity", Some(Role::Ignore)),
            ("sensor.fridge_temperature", Some(Role::Ignore)),
            ("climate.living_room", Some(Role::Ignore)),
            ("climate.living_room.current_temperature", Some(Role::Temperature)),
            ("sensor.kitchen_power", None),
            ("sensor.iphone_ssid", None),
            ("person.kitchen_porter", Some(Role::Presence)),
            ("binary_sensor.porch_person_occupancy", Some(Role::Entrance)),
            ("kitchen_activity", Some(Role::Kitchen)),
            ("activity", Some(Role::Activity)),
            ("kitchen_motion_battery", Some(Role::Ignore)),
            ("KitchenADiningChair", Some(Role::Seat)),
            ("MainEntryway", Some(Role::Entrance)),
            ("binary_sensor.living_room_presence", Some(Role::Living)),
            ("device_tracker.pixel", Some(Role::Presence)),
            ("couch2", Some(Role::Seat)),
            ("M08", None),
        ] {
            assert_eq!(Role::guess(name), role, "{name}");
        }
    }

    #[test]
    fn the_most_literal_pattern_wins_over_others_and_over_a_guess() {
        let entries = [("*", Role::Ignore), ("M*", Role::Other), ("m08", Role::Bed)];
        let map = SensorMap(entries.map(|(glob, role)| (glob.to_owned(), role)).into());
        assert_eq!(
            ["M08", "M09", "kitchen"].map(|name| map.role(name)),
            [Role::Bed, Role::Other, Role::Ignore]
        );
    }
}
