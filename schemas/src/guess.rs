//! A sensor's role from what its source declares, and failing that from its name.

use std::cell::RefCell;
use std::collections::HashMap;

use heck::ToSnakeCase;

use crate::{MAX_NAME_BYTES, Role, SmolStr};

/// What gave a sensor its role.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Clue {
    #[error("its source declares what it measures")]
    Declared,
    #[error("its domain in Home Assistant")]
    Domain,
    #[error("`{0}` in its name")]
    Word(&'static str),
}

/// Words in a name, most telling first: what is measured, then furniture, then rooms. `*` stands for any letters.
const HINTS: &[(Role, &str)] = &[
    (
        Role::Ignore,
        "batt* voltage linkquality rssi signal illumin* luminance lux brightness light_level lightlevel \
         tamper* firmware update meter tariff energy setpoint set_point target calibration offset dew* smoke \
         leak window* fenster* charg* connectivity acceleration focus tracker_status attention problem kiosk running \
         people_away persons_away compressor forecast feels apparent",
    ),
    (Role::Temperature, "temp temperatur* *temperatur* *temperatuur* température thermometer"),
    (Role::Humidity, "humid*"),
    (Role::Activity, "wearable"),
    (Role::Presence, "tracker phone* iphone*"),
    (Role::Bedroom, "bed_room bedside bed_light bed_lamp"),
    (Role::Bed, "bed mattress bett"),
    (
        Role::Entrance,
        "entr* front_door frontdoor* outside_door main_door maindoor back_door backdoor* house_door side_door \
         garage_door porch_door exit foyer haustur* haustuer* haustür* wohnungstur* wohnungstuer* wohnungstür* eingang* \
         voordeur*",
    ),
    (Role::Seat, "chair* armchair* sofa* couch* seat* recliner*"),
    (Role::Bathroom, "bath* toilet* shower* flush wc restroom* washroom* ensuite bad badezimmer badkamer"),
    (
        Role::Kitchen,
        "kitchen* fridge refrigerator freezer stove oven hob cooktop microwave kettle toaster dishwasher pantry \
         cupboard* cups plates pans groceries washer laundry kuche kueche küche keuken cuisine",
    ),
    (Role::Bedroom, "bedroom* wardrobe* nursery schlafzimmer slaapkamer chambre"),
    (
        Role::Living,
        "living* lounge* tv television dining* office study desk work_area den family_room wohnzimmer \
         esszimmer woonkamer salon",
    ),
    (
        Role::Other,
        "hall* corridor stair* landing closet motion occupancy pir radar mmwave flur bewegung* beweging* \
         room",
    ),
    (Role::Activity, "activity"),
    (Role::Presence, "presence person persons people occupants headcount"),
    (Role::Other, "door* contact kontakt cabinet* drawer* sink tap faucet"),
];

const OUTDOORS: &str = "outdoor* outside exterior garden balcony patio yard backyard driveway porch weather \
    openweather* accuweather pirateweather dark_sky aussen* außen* draussen draußen garten* balkon* terrace terrasse* \
    deck frontyard buiten* tuin* exterieur* extérieur* dehors jardin* esterna esterno externa afuera utomhus* ute \
    met_no metoffice meteo* wetter* nws";
/// Short forms, which mean the open air only beside a temperature.
const OUTDOOR_AIR: &str = "out ext oat oa roof buienradar";
/// A sensor with one of these counts people.
const COUNTS: &str = "count people persons occupants occupancy headcount targets personen anzahl";
/// They see passers-by.
const CAMERAS: &str = "camera cam doorbell";
const CONTACTS: &str = "door contact kontakt opening";
/// They run while nobody is there, so only their doors tell of anyone.
const MACHINES: &str = "dishwasher washer dryer";
/// Temperatures of things, and of a sensor that may hang anywhere.
const NOT_AIR: &str = "external device cpu gpu core chip processor nas disk drive ssd router server water boiler \
    flow fridge refrigerator freezer oven color colour soil pool garage attic loft cellar crawlspace shed greenhouse \
    radiator_out radiator_in car sauna spa aquarium tank pipe supply return exhaust outlet inlet vorlauf* ruecklauf* rücklauf* kessel* *wasser*";
/// Home Assistant's entities that carry a room's name and say nothing of who is in it.
const NOT_SENSOR_DOMAINS: &str = "automation button calendar camera climate cover event fan humidifier \
    input_number media_player number scene script select sun update vacuum water_heater weather zone";

/// A guess costs several times as much as the rest of a reading, and a fleet's homes share most names.
const MAX_GUESSES: usize = 1 << 16;

thread_local! {
    static GUESSES: RefCell<HashMap<SmolStr, Option<(Role, Clue)>>> = RefCell::default();
}

struct Name<'a> {
    /// Home Assistant's, as in `binary_sensor.hall_motion`.
    domain: Option<&'a str>,
    snake_case: String,
}

impl<'a> Name<'a> {
    fn new(sensor: &'a str) -> Self {
        let domain = sensor.split_once('.').filter(|(_, id)| !id.contains('.')).map(|(domain, _)| domain);
        let own = sensor.strip_prefix("binary_sensor.").unwrap_or(sensor);
        Self { domain, snake_case: own.to_snake_case() }
    }

    fn domain_is(&self, domains: &str) -> bool {
        domains.split(' ').any(|known| Some(known) == self.domain)
    }

    fn words(&self) -> Words<'_> {
        let words = self.snake_case.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        Words { whole: &self.snake_case, each: words.collect() }
    }
}

struct Words<'a> {
    whole: &'a str,
    each: Vec<&'a str>,
}

impl Words<'_> {
    /// The first of the hints that it has.
    fn find(&self, hints: &'static str) -> Option<Clue> {
        let has = |hint: &&str| match hint.strip_suffix('*') {
            Some(stem) => match stem.strip_prefix('*') {
                Some(part) => self.whole.contains(part),
                None => self.each.iter().any(|word| word.starts_with(stem)),
            },
            None if hint.contains('_') => self.whole.contains(hint),
            None => self.each.contains(hint),
        };
        hints.split(' ').find(has).map(|hint| Clue::Word(hint.trim_matches('*')))
    }

    fn role(&self, among: impl Fn(Role) -> bool) -> Option<(Role, Clue)> {
        HINTS
            .iter()
            .filter(|(role, _)| among(*role))
            .find_map(|&(role, hints)| Some((role, self.find(hints)?)))
    }
}

impl Role {
    /// The role that a name such as `BedroomABed` or `binary_sensor.hall_motion` suggests.
    pub fn guess(sensor: &str) -> Option<Self> {
        Self::suggest(sensor, "").map(|(role, _)| role)
    }

    /// A sensor's likely role, and why. `class` is its `device_class` in Home Assistant, or is empty.
    pub fn suggest(sensor: &str, class: &str) -> Option<(Self, Clue)> {
        if !class.is_empty() || sensor.len() > MAX_NAME_BYTES {
            return Self::work_out(sensor, class);
        }
        GUESSES.with_borrow_mut(|guesses| {
            if let Some(&known) = guesses.get(sensor) {
                return known;
            }
            if guesses.len() >= MAX_GUESSES {
                guesses.clear();
            }
            *guesses.entry(sensor.into()).or_insert(Self::work_out(sensor, class))
        })
    }

    fn work_out(sensor: &str, class: &str) -> Option<(Self, Clue)> {
        let name = Name::new(sensor);
        let words = name.words();
        if name.domain_is("person device_tracker") || sensor == "zone.home" {
            return Some((Self::Presence, Clue::Domain));
        }
        if name.domain_is(NOT_SENSOR_DOMAINS) {
            return Some((Self::Ignore, Clue::Domain));
        }
        // A class says what is measured, and leaves it to the name to say where.
        let place =
            |otherwise| words.role(|role| role < Self::Presence).unwrap_or((otherwise, Clue::Declared));
        let found @ (role, _) = match class {
            "" => words.role(|_| true)?,
            // A set-point and a dew point are temperatures too.
            "temperature" => {
                words.role(|role| role == Self::Ignore).unwrap_or((Self::Temperature, Clue::Declared))
            }
            "humidity" => words.role(|role| role == Self::Ignore).unwrap_or((Self::Humidity, Clue::Declared)),
            "motion" | "occupancy" | "door" | "opening" | "vibration" => place(Self::Other),
            "garage_door" => (Self::Entrance, Clue::Declared),
            "presence" => place(Self::Presence),
            _ => (Self::Ignore, Clue::Declared),
        };
        let is_contact = matches!(class, "door" | "opening" | "garage_door")
            || words.find(CONTACTS).is_some() && words.find("motion occupancy").is_none();
        let ignored_for = match role {
            Self::Temperature | Self::Humidity if words.find(NOT_AIR).is_some() => words.find(NOT_AIR),
            Self::Temperature => {
                return words
                    .find(OUTDOORS)
                    .or(words.find(OUTDOOR_AIR))
                    .map(|clue| (Self::Outdoor, clue))
                    .or(Some(found));
            }
            Self::Humidity => words.find(OUTDOORS),
            // In Home Assistant a `sensor` measures something, and a `binary_sensor` is on or off.
            _ if role.is_switch() && name.domain_is("sensor") && class.is_empty() => {
                words.find("motion occupancy door contact people persons occupants headcount")?;
                words.find(CAMERAS).or(words.find(OUTDOORS).filter(|_| !is_contact))
            }
            Self::Presence if class.is_empty() => return Some(Self::tracker_or_radar(&name, &words, found)),
            Self::Ignore | Self::Activity | Self::Presence => None,
            // CASAS calls the motion beside its entrance `OutsideDoor`.
            _ if is_contact => words.find(CAMERAS).or(words.find("window* fenster*")),
            _ => [CAMERAS, OUTDOORS, MACHINES].into_iter().find_map(|hints| words.find(hints)),
        };
        match (ignored_for, role) {
            (Some(clue), _) => Some((Self::Ignore, clue)),
            (None, Self::Activity) if name.domain_is("binary_sensor") => Some((Self::Other, Clue::Domain)),
            (None, _) => Some(found),
        }
    }

    /// Whether a switch's `number` is a count of people, of whom there are some. Elsewhere such a number shows a wrong role.
    pub fn is_head_count(self, sensor: &str, number: f64) -> bool {
        let is_count = self.is_switch() && number.fract() == 0.0 && (1.0..=1000.0).contains(&number);
        is_count && (self == Self::Presence || Name::new(sensor).words().find(COUNTS).is_some())
    }

    /// A radar goes off when its room is empty, and a tracker when the home is. Taking a radar for a tracker
    /// would leave someone cold.
    fn tracker_or_radar(name: &Name, words: &Words, found: (Self, Clue)) -> (Self, Clue) {
        let says_home = words.find("home person tracker phone* iphone*").is_some();
        match words.find("sensor detect* zone fp ld") {
            _ if says_home => found,
            Some(clue) => (Self::Other, clue),
            None if name.domain_is("binary_sensor") => (Self::Other, Clue::Domain),
            None => found,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_suggest_roles() {
        for (role, names) in [
            (Some(Role::Bed), "BedroomABed"),
            (Some(Role::Bedroom), "BedroomAArea BEDROOM schlafzimmer_bewegung"),
            (Some(Role::Seat), "KitchenADiningChair couch2"),
            (Some(Role::Living), "binary_sensor.living_room_presence"),
            (Some(Role::Kitchen), "kitchen_activity fridge dishwasher_door"),
            (Some(Role::Entrance), "MainEntryway OutsideDoor haustur_kontakt Haustür front_door_motion"),
            (
                Some(Role::Other),
                "binary_sensor.activity_in_guest_room presence_sensor_fp2 binary_sensor.presence_1",
            ),
            (
                Some(Role::Presence),
                "person.kitchen_porter device_tracker.pixel phone_presence presence_home presence",
            ),
            (Some(Role::Activity), "activity"),
            (Some(Role::Temperature), "bedroom_temperature climate.living_room.current_temperature"),
            (
                Some(Role::Outdoor),
                "sensor.outdoor_temperature sensor.openweathermap_temperature outTemp temp_ext Aussentemperatur buitentemperatuur terrace_temp",
            ),
            (Some(Role::Living), "sensor.living_room_people_count"),
            (Some(Role::Presence), "zone.home people_home"),
            (Some(Role::Ignore), "garage_temperature Vorlauftemperatur"),
            (
                Some(Role::Ignore),
                "outside_humidity sensor.refrigerator_temperature sensor.nas_temperature sensor.core_0_temp \
                 climate.living_room kitchen_motion_battery binary_sensor.sams_iphone_focus driveway_motion \
                 binary_sensor.front_door_camera_motion binary_sensor.porch_person_occupancy dishwasher \
                 binary_sensor.motion_sensor_outside_garage_occupancy kitchen_kiosk_needs_attention \
                 car_tracker_status hall_lightlevel",
            ),
            (None, "sensor.kitchen_power sensor.iphone_ssid M08"),
        ] {
            names.split(' ').for_each(|name| assert_eq!(Role::guess(name), role, "{name}"));
        }
    }

    #[test]
    fn a_declared_class_goes_before_the_name() {
        for (name, class, role) in [
            ("binary_sensor.0x00158d", "motion", Role::Other),
            ("binary_sensor.sams_phone_shelf", "occupancy", Role::Other),
            ("binary_sensor.kitchen_window_side", "motion", Role::Kitchen),
            ("binary_sensor.kitchen_left", "window", Role::Ignore),
            ("binary_sensor.bedroom_contact", "battery", Role::Ignore),
            ("binary_sensor.sam", "presence", Role::Presence),
            ("sensor.wohnzimmer", "temperature", Role::Temperature),
            ("sensor.hall_target", "temperature", Role::Ignore),
            ("sensor.garden", "temperature", Role::Outdoor),
            ("sensor.living_temp_lux", "illuminance", Role::Ignore),
        ] {
            assert_eq!(Role::suggest(name, class).map(|(role, _)| role), Some(role), "{name}");
        }
        assert_eq!(Role::suggest("hall_motion", "").unwrap().1.to_string(), "`hall` in its name");
    }
}
