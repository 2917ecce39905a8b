//! What Home Assistant shows of a home: one device, with its entities.

use adaparl_edge::guard::GuardState;
use adaparl_schemas::Unit;
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Home;
use crate::sense::VOTE;

/// The last level of the topic that ends a hold.
pub(super) const RESUME: &str = "resume";
/// That of the retained [`Summary`].
pub(super) const STATUS: &str = "status";

/// How a home stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(super) struct Summary {
    /// The proposed set-point, in the device's unit.
    pub set_point: Option<f64>,
    /// The learner's own count of what its actions tell.
    pub leakage_bits: Option<f64>,
    pub guard: GuardState,
    pub alert: Option<String>,
}

/// Each entity's discovery topic and payload.
pub(super) fn announcements(home: &Home, presence_topic: &str) -> Vec<(String, String)> {
    let Some(prefix) = &home.config.discovery else { return Vec::new() };
    let (node, own) = (format!("adaparl_{}", home.name), &home.own_topic);
    let status = format!("{own}/{STATUS}");
    let shows =
        |template: &str| json!({ "state_topic": status, "value_template": format!("{{{{ {template} }}}}") });
    let sends = |level: &str, payload: &str| json!({ "command_topic": format!("{own}/{level}"), "payload_press": payload, "qos": 1 });
    let degrees = if home.rules.unit() == Unit::F { "°F" } else { "°C" };
    let entities = [
        (
            "sensor",
            "set_point",
            "Proposed set-point",
            shows("value_json.set_point"),
            json!({
                "device_class": "temperature", "unit_of_measurement": degrees, "state_class": "measurement",
            }),
        ),
        (
            "sensor",
            "leakage",
            "Leakage",
            shows("value_json.leakage_bits"),
            json!({
                "unit_of_measurement": "bit", "state_class": "measurement", "suggested_display_precision": 2,
            }),
        ),
        ("sensor", "guard", "Guard", shows("value_json.guard"), json!({})),
        (
            "binary_sensor",
            "problem",
            "Problem",
            shows("'ON' if value_json.alert else 'OFF'"),
            json!({
                "device_class": "problem", "json_attributes_topic": status,
            }),
        ),
        ("button", "too_warm", "Too warm", sends(VOTE, "too_warm"), json!({})),
        ("button", "too_cold", "Too cold", sends(VOTE, "too_cold"), json!({})),
        ("button", RESUME, "Resume", sends(RESUME, RESUME), json!({})),
    ];
    let announce = |(component, id, name, wiring, looks): (&str, &str, &str, Value, Value)| {
        let common = json!({
            "name": name,
            "unique_id": format!("{node}_{id}"),
            "availability_topic": presence_topic,
            "device": { "identifiers": [node], "name": format!("adaparl {}", home.name) },
            "origin": { "name": "adaparl", "sw_version": env!("CARGO_PKG_VERSION") },
        });
        let keys = [&common, &wiring, &looks].into_iter().filter_map(Value::as_object).flatten();
        let payload: Value = keys.map(|(key, value)| (key.as_str(), value.clone())).collect();
        (format!("{prefix}/{component}/{node}/{id}/config"), payload.to_string())
    };
    entities.map(announce).into()
}
