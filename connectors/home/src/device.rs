//! How each kind of thermostat reports, and how it is written to.

use adaparl_edge::guard::{DeviceMode, DeviceStatus};
use adaparl_files::parse_number;
use serde_json::{Value as Json, json};

use crate::config::{Device, Dialect};
use crate::sense::{Message, read_object};

impl Device {
    /// The topic filters that bring its reports.
    pub fn filters(&self) -> Vec<String> {
        match self.dialect {
            Dialect::Zigbee2mqtt => vec![self.topic.clone()],
            _ => ["state", &self.set_point_key].map(|level| format!("{}/{level}", self.topic)).into(),
        }
    }

    /// What a message says of this thermostat.
    pub fn status(&self, message: Message) -> Option<DeviceStatus> {
        let (set_point, mode) = match (self.dialect, message.topic.strip_prefix(&self.topic)?) {
            (Dialect::Zigbee2mqtt, "") => {
                let mut object = read_object(message.payload).ok()?;
                let mut text = |key| match object.remove(key)? {
                    Json::String(text) => Some(text),
                    Json::Number(number) => Some(number.to_string()),
                    _ => None,
                };
                (text(self.set_point_key.as_str()), text("system_mode"))
            }
            (Dialect::Statestream, level) => {
                let text = str::from_utf8(message.payload).ok()?.trim_matches('"').to_owned();
                match level.strip_prefix('/')? {
                    "state" if matches!(&*text, "unavailable" | "unknown" | "") => return None,
                    "state" => (None, Some(text)),
                    attribute => ((attribute == self.set_point_key).then_some(text), None),
                }
            }
            _ => return None,
        };
        let mode = mode.map(|mode| match mode.as_str() {
            "off" => DeviceMode::Off,
            _ if self.heating_modes.contains(&mode) => DeviceMode::Heating,
            _ => DeviceMode::Other,
        });
        Some(DeviceStatus { set_point: set_point.and_then(|text| parse_number(&text)), mode })
    }

    /// The topic and payload that set it to `set_point`, in its own unit.
    pub fn command(&self, set_point: f64) -> (&str, String) {
        let payload = match self.dialect {
            Dialect::Zigbee2mqtt => json!({ &self.set_point_key: set_point }),
            _ => json!(set_point),
        };
        (&self.set_topic, payload.to_string())
    }

    /// The topic and payload that make it report, where its reports are not retained.
    pub fn query(&self) -> Option<(String, String)> {
        let query = || (format!("{}/get", self.topic), json!({ &self.set_point_key: "" }).to_string());
        (self.dialect == Dialect::Zigbee2mqtt).then(query)
    }
}
