//! Every record type follows its schema, and bytes that do not are refused.

use std::fmt::Debug;

use adaparl_schemas::*;

fn round_trip<R: Record + PartialEq + Debug>(record: R) {
    let bytes = record.encode();
    assert_eq!(R::decode(&bytes), Ok(record));
    for end in 0..bytes.len() {
        assert!(R::decode(&bytes[..end]).is_err(), "a record cut at byte {end} was read");
    }
}

fn action(action: f64) -> Action {
    Action { user: "flat-4".into(), step: 4_909_990, time: 1_767_596_400_123, action }
}

#[test]
fn every_record_survives_a_round_trip() {
    let settings =
        Box::new(Settings { p: Some(0.2), stand_in: Some(vec!["away".into()]), ..Settings::default() });
    let reading = |role, value| Event::Reading(Reading { sensor: "hall".into(), role, value });
    for body in [
        reading(None, Value::Switch(true)),
        reading(Some(Role::Energy), Value::Number(1.0)),
        reading(Some(Role::Activity), Value::Name("away".into())),
        Event::Tick {},
        Event::Label { state: None },
        Event::Settings(settings.clone()),
        Event::Erase {},
        Event::Eeg(Eeg { rate_hz: 128.0, f3: vec![4289.23, -1.5], f4: vec![0.0, 7.0] }),
        Event::EegFeatures { windows: vec![EegWindow { dimension: 1.5, alpha_power: 20.0 }] },
        Event::Questionnaire { answers: vec![1; 16] },
        Event::Quiz { score: 70.0 },
        Event::Mark { boundary: Boundary::LectureEnd },
    ] {
        round_trip(SensorEvent { user: "flat-4".into(), time: 5, body });
    }
    let feedback = Feedback { reward: Some(-1.0), ..Feedback::default() };
    let estimate = Estimate { state: 3, label: Some("away".into()), feedback };
    for body in [Observed::Estimate(estimate), Observed::Settings(settings), Observed::Erase {}] {
        round_trip(Observation { user: "flat-4".into(), time: 5, body });
    }
    round_trip(action(68.0));
    round_trip(Control { user: "flat-4".into(), step: 1, time: 2, value: 68.0 });
    round_trip(Decision { pmv: Some(0.1), ..Decision::default() });
    round_trip(Snapshot {
        version: 1,
        app: "a".into(),
        states: 4,
        actions: 21,
        step_seconds: 360,
        body: vec![7],
    });
    let (topic, reason) = ("t".to_owned(), "r".to_owned());
    round_trip(DeadLetter { topic, partition: 0, offset: 9, reason, key: None, value: Some(vec![1]) });
}

#[test]
fn an_actions_size_does_not_depend_on_its_value() {
    assert_eq!(action(1.0).encode().len(), action(79.5).encode().len());
}

#[test]
fn the_fingerprint_is_the_one_that_fastavro_computes() {
    assert_eq!(Action::format().header, *b"\xc3\x01\x1d\xa4\x82\x36\xe7\x94\x8a\x5d");
}

#[test]
fn foreign_bytes_are_refused_by_cause() {
    let mut bytes = action(68.0).encode();
    assert!(matches!(Decision::decode(&bytes), Err(DecodeError::UnknownSchema(_))));
    assert_eq!(Action::decode(b"{\"action\": 68}"), Err(DecodeError::NotFramed));
    bytes.push(0);
    assert_eq!(Action::decode(&bytes), Err(DecodeError::TrailingBytes(1)));
}
