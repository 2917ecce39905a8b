//! How each kind of thermostat and window reports, and how a thermostat is written to.

mod bridge;

use adaparl_edge::guard::{DeviceMode, DeviceStatus, Preset, SetPoints};
use adaparl_files::parse_number;
use serde_json::{Value as Json, json};

use self::bridge::WINDOW_KEYS;
pub use self::bridge::{BRIDGE_DEVICES, Keys};
use crate::config::{Device, Dialect, Home, Window};
use crate::sense::{Message, read_object};

/// The attributes of a climate entity that the guard follows, after its state.
const ATTRIBUTES: [&str; 6] =
    ["state", "temperature", "target_temp_low", "target_temp_high", "preset_mode", "current_temperature"];

/// What valves say of a window that is open, in any letter case.
const OPEN: [&str; 6] = ["true", "on", "yes", "open", "opened", "external_open"];

/// The blueprint for Home Assistant has these words too.
fn preset(word: &str) -> Preset {
    match word.to_lowercase().as_str() {
        "away" | "away_indefinitely" => Preset::Away,
        "eco" => Preset::Eco,
        "holiday" | "vacation" => Preset::Holiday,
        "boost" => Preset::Boost,
        "frost" | "frost_protection" | "antifrost" => Preset::Frost,
        _ => Preset::Ordinary,
    }
}

impl Device {
    /// The topic filters that bring its reports.
    pub fn filters(&self) -> Vec<String> {
        match self.dialect {
            Dialect::Zigbee2mqtt => vec![self.topic.to_string()],
            _ => ATTRIBUTES.map(|level| format!("{}/{level}", self.topic)).into(),
        }
    }

    /// Whether it is an entity of Home Assistant.
    pub fn is_entity(&self) -> bool {
        self.dialect == Dialect::Statestream
    }

    fn mode(&self, keys: &Keys, word: &str) -> DeviceMode {
        match word {
            "off" => DeviceMode::Off,
            "heat" if keys.regulates_in_auto => DeviceMode::Unregulated,
            "auto" if keys.regulates_in_auto => DeviceMode::Heating,
            _ if self.heating_modes.iter().any(|mode| mode == word) && word != "heat_cool" => {
                DeviceMode::Heating
            }
            "cool" => DeviceMode::Cooling,
            "heat_cool" if self.is_entity() => DeviceMode::Range,
            _ => DeviceMode::Other,
        }
    }

    fn key<'a>(&'a self, keys: &'a Keys, is_cooling: bool) -> &'a str {
        if is_cooling { &keys.cooling } else { self.set_point_key.as_ref().unwrap_or(&keys.heating) }
    }

    /// What a message says of this thermostat.
    pub fn status(&self, keys: &Keys, message: Message) -> Option<DeviceStatus> {
        let mut status = DeviceStatus::default();
        match (self.dialect, message.topic.strip_prefix(&*self.topic)?) {
            (Dialect::Zigbee2mqtt, "") => {
                let object = read_object(message.payload).ok()?;
                let text = |key: &str| match object.get(key)? {
                    Json::String(text) => Some(text.clone()),
                    plain @ (Json::Number(_) | Json::Bool(_)) => Some(plain.to_string()),
                    _ => None,
                };
                status.mode = text(&keys.mode).map(|word| self.mode(keys, &word));
                let key = self.key(keys, status.mode == Some(DeviceMode::Cooling));
                status.set_point = text(key).and_then(|text| parse_number(&text));
                status.room = text(&keys.room).and_then(|text| parse_number(&text));
                status.preset = text("preset").map(|word| preset(&word));
                let window = keys.window.as_deref().into_iter().chain(WINDOW_KEYS).find_map(text);
                status.has_open_window =
                    window.map(|word| OPEN.iter().any(|open| open.eq_ignore_ascii_case(&word)));
            }
            (Dialect::Statestream, level) => {
                let text = str::from_utf8(message.payload).ok()?.trim_matches('"');
                match (level.strip_prefix('/')?, text) {
                    ("state", "unknown" | "") => return None,
                    ("state", "unavailable") => status.is_unavailable = true,
                    ("state", word) => status.mode = Some(self.mode(keys, word)),
                    ("temperature", _) => status.set_point = parse_number(text),
                    ("target_temp_low", _) => status.low = parse_number(text),
                    ("target_temp_high", _) => status.high = parse_number(text),
                    ("preset_mode", word) => status.preset = Some(preset(word)),
                    ("current_temperature", _) => status.room = parse_number(text),
                    _ => return None,
                }
            }
            _ => return None,
        }
        Some(status)
    }

    /// The topics and payloads that give it a set-point, or a range, in its own unit.
    pub fn commands(
        &self,
        home: &Home,
        keys: &Keys,
        is_cooling: bool,
        SetPoints { main: low, high }: SetPoints,
    ) -> Vec<(String, String)> {
        if !self.is_entity() {
            return vec![(
                format!("{}/set", self.topic),
                json!({ self.key(keys, is_cooling): low }).to_string(),
            )];
        }
        // Statestream only speaks, so an automation carries the set-point from here.
        let command = match high {
            Some(high) => json!({ "entity_id": self.name, "target_temp_low": low, "target_temp_high": high }),
            None => json!({ "entity_id": self.name, "temperature": low }),
        };
        let mut commands = vec![(home.own_topic("command"), command.to_string())];
        if high.is_none() && home.devices.first() == Some(self) {
            commands.push((home.own_topic("set"), json!(low).to_string()));
        }
        commands
    }

    /// The topic and payload that make it report, where its reports are not retained.
    pub fn query(&self, keys: &Keys) -> Option<(String, String)> {
        (!self.is_entity())
            .then(|| (format!("{}/get", self.topic), json!({ self.key(keys, false): "" }).to_string()))
    }
}

impl Window {
    /// Whether it is open, if the message tells.
    pub fn is_open(&self, message: Message) -> Option<bool> {
        match self.dialect {
            _ if message.topic != self.topic => None,
            // A contact is made when the window is shut.
            Dialect::Zigbee2mqtt => {
                read_object(message.payload).ok()?.get("contact")?.as_bool().map(|made| !made)
            }
            // One that has become unavailable must not keep the heating off.
            _ => Some(message.payload == b"on"),
        }
    }
}
