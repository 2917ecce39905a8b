//! What Home Assistant shows of a home: one device, with its entities.

use adaparl_edge::apps::thermostat::Season;
use adaparl_edge::preferences::Preference;
use adaparl_schemas::Unit;
use serde_json::{Value, json};

use crate::config::Home;
use crate::sense::VOTE;

/// The last level of the topic that ends a hold.
pub(super) const RESUME: &str = "resume";
/// That which takes the time of return from a holiday.
pub(super) const HOLIDAY: &str = "holiday";
/// That of the retained [`Summary`](super::summary::Summary).
pub(super) const STATUS: &str = "status";
/// That of the retained preferences. Each is set on a level below it.
pub(super) const SETTINGS: &str = "settings";
/// That on which a suggestion is accepted or dismissed.
pub(super) const SUGGESTION: &str = "suggestion";

/// Its component, id, name and further keys.
type Entity = (&'static str, &'static str, &'static str, [Value; 2]);

fn entities(home: &Home) -> Vec<Entity> {
    let status = home.own_topic(STATUS);
    let shows =
        |template: &str| json!({ "state_topic": status, "value_template": format!("{{{{ {template} }}}}") });
    let sends = |level, payload| {
        [json!({ "command_topic": home.own_topic(level), "payload_press": payload }), json!({ "qos": 1 })]
    };
    let degrees = |unit| if unit == Unit::F { "°F" } else { "°C" };
    let temperature = json!({
        "device_class": "temperature", "unit_of_measurement": degrees(home.rules.unit()), "state_class": "measurement",
    });
    let bits = json!({ "unit_of_measurement": "bit", "state_class": "measurement", "suggested_display_precision": 2 });
    let holiday = json!({
        "command_topic": home.own_topic(HOLIDAY), "qos": 1, "pattern": "^([Oo]ff|[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2})?)$",
    });
    // The blueprint reads it while the guard is offline, so it is always available.
    let fallback = json!({
        "availability_topic": null, "entity_category": "diagnostic", "json_attributes_topic": status,
        "json_attributes_template": "{{ {'turned_down': value_json.turned_down} | tojson }}",
    });
    let problem = json!({ "device_class": "problem", "json_attributes_topic": status });
    let mut entities = vec![
        ("sensor", "status", "Status", [shows("value_json.text"), json!({})]),
        ("sensor", "absences_hidden", "Absences hidden", [shows("value_json.absences_hidden"), json!({})]),
        ("sensor", "set_point", "Proposed set-point", [shows("value_json.set_point"), temperature]),
        ("sensor", "leakage", "Leakage", [shows("value_json.leakage_bits"), bits]),
        ("sensor", "guard", "Guard", [shows("value_json.guard"), json!({})]),
        (
            "sensor",
            SUGGESTION,
            "Suggestion",
            [shows("value_json.suggestion or 'Nothing to suggest'"), json!({})],
        ),
        ("binary_sensor", "problem", "Problem", [shows("'ON' if value_json.alert else 'OFF'"), problem]),
        ("sensor", "fallback", "Fallback", [shows("value_json.fallback"), fallback]),
        (
            "text",
            HOLIDAY,
            "Holiday until",
            [shows("(value_json.holiday or 'off')[:16] | replace('T', ' ')"), holiday],
        ),
        ("button", "too_warm", "Too warm", sends(VOTE, "too_warm")),
        ("button", "too_cold", "Too cold", sends(VOTE, "too_cold")),
        ("button", RESUME, "Resume", sends(RESUME, RESUME)),
        ("button", "accept", "Accept suggestion", sends(SUGGESTION, "accept")),
        ("button", "dismiss", "Dismiss suggestion", sends(SUGGESTION, "dismiss")),
    ];

    let (unit, actions) = (home.edge().config().thermostat.unit, &home.edge().shape().actions);
    let warmth = json!({
        "device_class": "temperature", "unit_of_measurement": degrees(unit), "mode": "box",
        "min": actions.first(), "max": actions.last(), "step": if unit == Unit::F { 1.0 } else { 0.5 },
    });
    let within = |min: f64, max: f64| {
        let mut looks = warmth.clone();
        (looks["min"], looks["max"]) =
            (unit.from_celsius(min).round().into(), unit.from_celsius(max).round().into());
        looks
    };
    let is_shown = |preference: &Preference| {
        let is_for_cooling = matches!(preference, Preference::CoolingAwake | Preference::CoolingAsleep);
        !is_for_cooling || home.rules.cools(Season::Heating)
    };
    let time = json!({ "pattern": "^([01]?[0-9]|2[0-3]):[0-5][0-9]$" });
    entities.extend(Preference::ALL.into_iter().filter(is_shown).map(|preference| {
        let (component, name, looks) = match preference {
            Preference::Wake => ("text", "Wake", time.clone()),
            Preference::Bed => ("text", "Bed", time.clone()),
            Preference::WeekendWake => ("text", "Weekend wake", time.clone()),
            Preference::WeekendBed => ("text", "Weekend bed", time.clone()),
            Preference::Awake => ("number", "Awake", warmth.clone()),
            Preference::Asleep => ("number", "Asleep", warmth.clone()),
            Preference::CoolingAwake => ("number", "Cooling awake", within(18.0, 32.0)),
            Preference::CoolingAsleep => ("number", "Cooling asleep", within(18.0, 32.0)),
            Preference::HolidayFloor => ("number", "Holiday floor", within(8.0, 20.0)),
            Preference::Thrift => ("number", "Thrift", json!({ "min": 0, "max": 1, "step": 0.05 })),
        };
        let wiring = json!({
            "state_topic": home.own_topic(SETTINGS),
            "value_template": format!("{{{{ value_json.{} }}}}", preference.name()),
            "command_topic": home.own_topic(&format!("{SETTINGS}/{}", preference.name())),
            "entity_category": "config",
            "qos": 1,
        });
        (component, preference.name(), name, [wiring, looks])
    }));
    entities
}

/// Each entity's discovery topic and payload.
pub(super) fn announcements(home: &Home, presence_topic: &str) -> Vec<(String, String)> {
    let (Some(prefix), node) = (&home.discovery, format!("adaparl_{}", home.name)) else { return Vec::new() };
    let announce = |(component, id, name, own): Entity| {
        let common = json!({
            "name": name,
            "unique_id": format!("{node}_{id}"),
            "availability_topic": presence_topic,
            "device": { "identifiers": [node], "name": format!("adaparl {}", home.name) },
            "origin": { "name": "adaparl", "sw_version": env!("CARGO_PKG_VERSION") },
        });
        let keys = [&common].into_iter().chain(&own).filter_map(Value::as_object).flatten();
        let mut payload = serde_json::Map::from_iter(keys.map(|(key, value)| (key.clone(), value.clone())));
        payload.retain(|_, value| !value.is_null());
        (format!("{prefix}/{component}/{node}/{id}/config"), Value::from(payload).to_string())
    };
    entities(home).into_iter().map(announce).collect()
}

/// All that the broker retains for a home.
pub(super) fn retained_topics(home: &Home) -> Vec<String> {
    let own = [Some(STATUS), home.discovery.as_ref().map(|_| SETTINGS)]
        .into_iter()
        .flatten()
        .map(|level| home.own_topic(level));
    own.chain(announcements(home, "").into_iter().map(|(topic, _)| topic)).collect()
}
