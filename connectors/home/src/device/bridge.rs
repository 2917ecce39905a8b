//! What zigbee2mqtt's list of devices says of a thermostat's keys. Half of all valves do not use the usual one.

use adaparl_schemas::SmolStr;
use serde::{Deserialize, Serialize};

/// Below its base topic, where zigbee2mqtt retains that list.
pub const BRIDGE_DEVICES: &str = "bridge/devices";

/// The keys in a device's messages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keys {
    pub(super) heating: SmolStr,
    pub(super) cooling: SmolStr,
    pub(super) mode: SmolStr,
    pub(super) room: SmolStr,
    /// The key by which it says that it has found a window open, if that is none of the usual ones.
    pub(super) window: Option<SmolStr>,
    /// Whether it keeps its set-point in the mode `auto`, and in `heat` opens fully.
    pub(super) regulates_in_auto: bool,
}

/// The keys by which most valves say that they have found a window open.
pub(super) const WINDOW_KEYS: [&str; 3] = ["window_open", "window", "window_open_internal"];

/// In `access`, the bit of what can be set.
const SETTABLE: u8 = 0b010;

#[derive(Deserialize)]
struct Listed {
    friendly_name: SmolStr,
    definition: Option<Definition>,
}

#[derive(Deserialize)]
struct Definition {
    #[serde(default)]
    exposes: Vec<Exposed>,
}

#[derive(Deserialize)]
struct Exposed {
    r#type: Option<SmolStr>,
    name: Option<SmolStr>,
    property: Option<SmolStr>,
    description: Option<String>,
    access: Option<u8>,
    #[serde(default)]
    features: Vec<Exposed>,
}

impl Exposed {
    fn is(&self, kind: &str) -> bool {
        self.r#type.as_deref() == Some(kind)
    }

    /// Whether it says that a window is open, and is no switch for the detection of that.
    fn tells_of_a_window(&self) -> bool {
        let is_named =
            self.name.as_ref().is_some_and(|name| name.contains("window") && !name.contains("detection"));
        is_named
            && (self.is("binary") || self.is("enum"))
            && self.access.is_some_and(|access| access & SETTABLE == 0)
    }
}

impl Keys {
    /// Those of Zigbee's thermostat cluster.
    pub const USUAL: Self = Self {
        heating: SmolStr::new_static("occupied_heating_setpoint"),
        cooling: SmolStr::new_static("occupied_cooling_setpoint"),
        mode: SmolStr::new_static("system_mode"),
        room: SmolStr::new_static("local_temperature"),
        window: None,
        regulates_in_auto: false,
    };

    /// Each thermostat in the list, by its friendly name.
    pub fn listed(payload: &[u8]) -> Vec<(SmolStr, Self)> {
        let of = |device: Listed| {
            let exposes = device.definition?.exposes;
            let climate = exposes.iter().find(|exposed| exposed.is("climate"))?;
            let named =
                |name: &str| climate.features.iter().find(|feature| feature.name.as_deref() == Some(name));
            let key = |names: &[&str], usual| {
                names.iter().find_map(|name| named(name)?.property.clone()).unwrap_or(usual)
            };
            let window = exposes
                .iter()
                .filter(|exposed| exposed.tells_of_a_window())
                .find_map(|exposed| exposed.property.clone());
            let modes = named("system_mode").and_then(|feature| feature.description.as_deref());
            let Self { heating, cooling, mode, room, .. } = Self::USUAL;
            let keys = Self {
                heating: key(&["occupied_heating_setpoint", "current_heating_setpoint"], heating),
                cooling: key(
                    &["occupied_cooling_setpoint", "current_cooling_setpoint", "current_heating_setpoint"],
                    cooling,
                ),
                mode: key(&["system_mode"], mode),
                room: key(&["local_temperature"], room),
                window: window.filter(|key| !WINDOW_KEYS.contains(&key.as_str())),
                // Only the description tells so, as it does of Tuya's TS0601_thermostat.
                regulates_in_auto: modes.is_some_and(|text| text.contains("does not regulate")),
            };
            Some((device.friendly_name, keys))
        };
        serde_json::from_slice::<Vec<Listed>>(payload)
            .unwrap_or_default()
            .into_iter()
            .filter_map(of)
            .collect()
    }
}
