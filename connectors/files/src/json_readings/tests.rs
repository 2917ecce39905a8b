use adaparl_schemas::{Unit, Value as Measured};
use serde_json::json;

use super::*;
use crate::TemperatureUnit;

fn readings(mapping: Value, is_custom: bool) -> JsonReadings {
    let decoder =
        Decoder { states: &["away", "None"], is_custom, unit: TemperatureUnit::Auto, usual_unit: Unit::F };
    let sensors = serde_json::from_value::<SensorMap>(
        json!({"roof": "outdoor", "room": "temperature", "battery": "ignore"}),
    )
    .unwrap();
    let (mapping, labels, date_order) =
        (serde_json::from_value(mapping).unwrap(), BTreeMap::new(), DateOrder::Auto);
    JsonReadings { mapping, decoder, sensors: sensors.with_custom(), labels, zone: TimeZone::UTC, date_order }
}

fn read(mapping: Value, json: Value) -> Outcome {
    readings(mapping, false).read(&json, (Some("flat"), 7))
}

fn values(outcome: &Outcome) -> Vec<(&str, Measured)> {
    fn value(event: &SensorEvent) -> Option<(&str, Measured)> {
        if let Event::Reading(reading) = &event.body {
            Some((reading.sensor.as_str(), reading.value.clone()))
        } else {
            None
        }
    }
    outcome.events.iter().filter_map(value).collect()
}

#[test]
fn every_spelling_of_a_switch_is_the_same_reading() {
    let with = |value: Value| {
        let message = json!({ "time": 1_767_600_000, "sensor": "bed", "state": { "now": value } });
        read(json!({"fields": {"user": "@key", "value": "state.now"}}), message)
    };
    let expected = with(json!(true));
    assert_eq!((expected.events[0].user.as_str(), expected.events[0].time), ("flat", 1_767_600_000_000));
    assert!([json!("on"), json!("ON"), json!(1), json!("1")].map(with).iter().all(|read| *read == expected));
    assert_eq!(with(Value::Null), Outcome { passed_over: 1, ..Outcome::default() });
    assert!(with(json!("maybe")).refusals[0].contains("must be true or false"));
}

#[test]
fn a_label_may_stand_alone_and_a_missing_field_names_its_setting() {
    let read = |json| read(json!({"fields": {"user": "@key"}}), json);
    let label =
        SensorEvent { user: "flat".into(), time: 7, body: Event::Label { state: Some("away".into()) } };
    assert_eq!(read(json!([{ "label": "Away" }])).events, [label]);
    assert!(read(json!({ "sensor": "bed" })).refusals[0].ends_with("kafka.import.fields.value"));
    assert!(read(json!("bed")).refusals[0].ends_with("kafka.import.fields.sensor"));
}

#[test]
fn a_bad_element_is_refused_alone_and_what_is_left_of_its_message_reads_as_that_alone() {
    let mapping = json!({"each": "body.items", "only": {"meta": {"kind": ["report", "alarm"]}}, "fields": {"user": "home"}});
    let items = json!([
        {"sensor": "bed", "value": "on"}, {"sensor": "node_7", "value": 1, "home": "next-door"},
        {"sensor": "hall_motion", "value": {"occupancy": true, "battery": 97, "bed": "maybe"}},
    ]);
    let message = json!({"home": "flat", "meta": {"kind": "report"}, "body": {"items": items}});
    let first = read(mapping.clone(), message.clone());
    assert_eq!(
        values(&first),
        [("bed", Measured::Switch(true)), ("hall_motion.occupancy", Measured::Switch(true))]
    );
    assert_eq!((first.refusals.len(), first.passed_over), (2, 1));

    let again = read(mapping.clone(), first.refused.clone().unwrap());
    assert_eq!(again, Outcome { events: Vec::new(), passed_over: 0, ..first });
    assert!(readings(mapping.clone(), false).mapping.users(&message, None).contains(&"next-door".to_owned()));
    assert_eq!(
        read(mapping.clone(), json!({"meta": {"kind": "heartbeat"}})),
        Outcome { passed_over: 1, ..Outcome::default() }
    );
    assert!(read(mapping, json!({"meta": {"kind": "alarm"}})).refusals[0].contains("kafka.import.each"));
}

#[test]
fn an_object_is_several_sensors() {
    let message = json!({"user": "flat", "data": {"bed": true, "room": {"value": 70, "unit": "F"}}});
    let outcome = read(json!({"each": "data"}), message);
    assert_eq!(values(&outcome), [("bed", Measured::Switch(true)), ("room", Measured::Number(21.111111))]);
}

#[test]
fn a_unit_and_a_role_are_taken_from_the_message_or_else_from_the_fleet() {
    for (mut message, expected) in [
        (json!({"sensor": "roof", "value": 41}), Some(5.0)),
        (json!({"sensor": "roof", "value": 41, "unit": "°C"}), Some(41.0)),
        (json!({"sensor": "room", "value": 68}), Some(20.0)),
        (json!({"sensor": "room", "value": 20}), Some(20.0)),
        (json!({"sensor": "room", "value": 32, "unit": "F"}), Some(0.0)),
        (json!({"sensor": "room", "value": 293, "unit": "K"}), None),
        (json!({"sensor": "node_7", "value": 50, "role": "Outdoor"}), Some(10.0)),
        (json!({"sensor": "vote", "value": "too_cold"}), Some(-1.0)),
    ] {
        message["user"] = json!("flat");
        let outcome = read(json!({}), message.clone());
        assert_eq!(
            values(&outcome).pop().map(|(_, value)| value),
            expected.map(Measured::Number),
            "{message}"
        );
        assert_eq!(outcome.refusals.len(), usize::from(expected.is_none()));
    }
}

#[test]
fn a_custom_message_has_a_state_and_a_reward_and_each_is_refused_alone() {
    let read = |json| readings(json!({}), true).read(&json, (None, 7));
    let both = read(json!({"user": "u", "state": "none", "reward": 0.5}));
    assert_eq!(values(&both), [("reward", Measured::Number(0.5)), ("state", Measured::Name("None".into()))]);
    let wrong = read(json!({"user": "u", "state": "dancing", "reward": 1}));
    assert_eq!(wrong.refusals, [r#""state" must be one of away, None"#]);
    assert_eq!(
        (wrong.events.len(), wrong.refused),
        (1, Some(json!({"user": "u", "state": "dancing", "reward": null})))
    );
    assert_eq!(
        read(json!({"user": "u", "reward": 7})).refusals,
        [r#""reward" must be a number from -1 to 1"#]
    );
}

#[test]
fn confluents_framing_is_taken_off() {
    assert_eq!(parse_message(b"\0\0\0\0\x07{\"a\":1}").unwrap(), json!({"a": 1}));
}

#[test]
fn a_devices_other_values_take_no_role_from_it() {
    let all = json!({"occupancy": false, "online": true, "led": 1, "battery_low": true, "temperature": 20});
    for role in ["", "motion"] {
        let outcome =
            read(json!({}), json!({"user": "flat", "sensor": "kitchen_motion", "role": role, "value": all}));
        let taken = [
            ("kitchen_motion.occupancy", Measured::Switch(false)),
            ("kitchen_motion.temperature", Measured::Number(20.0)),
        ];
        assert_eq!((values(&outcome), outcome.refusals.len(), outcome.passed_over), (taken.into(), 2, 1));
    }
}

#[test]
fn one_element_needs_no_array() {
    let one = json!({"sensor": "bed", "value": "on"});
    let [bare, listed] = [one.clone(), json!([one])]
        .map(|items| read(json!({"each": "items"}), json!({"user": "flat", "items": items})));
    assert!(bare == listed && bare.events.len() == 1);
}

#[test]
fn a_custom_state_may_be_ended_or_have_a_vendors_name() {
    let how = JsonReadings { labels: [("Out".into(), "away".into())].into(), ..readings(json!({}), true) };
    let outcome =
        how.read(&json!([{"user": "a", "state": "Unknown"}, {"user": "a", "state": "out"}]), (None, 7));
    assert_eq!(values(&outcome), ["unknown", "away"].map(|name| ("state", Measured::Name(name.into()))));
}
