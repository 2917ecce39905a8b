//! Every record type follows its schema, and bytes that do not are refused.

use std::fmt::Debug;

use adaparl_schemas::*;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::writer::datum::GenericDatumWriter;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// apache-avro finds each field by its name in the schema, so it also checks the order of ours.
fn encode_as_apache_avro_does<R: Record + Serialize + PartialEq + Debug>(record: R) -> Vec<u8> {
    let (bytes, format) = (record.encode(), R::format());
    let mut theirs = format.header.to_vec();
    GenericDatumWriter::builder(format.schema).build().unwrap().write_ser(&mut theirs, &record).unwrap();
    assert_eq!(bytes, theirs, "{record:?}");
    assert_eq!(R::decode(&bytes), Ok(record));
    bytes
}

fn round_trip<R: Record + Serialize + DeserializeOwned + PartialEq + Debug>(record: R) {
    let bytes = encode_as_apache_avro_does(record);
    let reader = GenericDatumReader::builder(R::format().schema).build().unwrap();
    for place in HEADER_BYTES..bytes.len() {
        assert!(R::decode(&bytes[..place]).is_err(), "a record cut at byte {place} was read");
        // Every index of every union and enum is among these.
        for byte in (0..=40).chain([0x7F, 0x80, 0xFF]) {
            let mut changed = bytes.clone();
            changed[place] = byte;
            let mut rest = &changed[HEADER_BYTES..];
            let theirs = reader.read_deser::<R>(&mut rest).ok().filter(|_| rest.is_empty());
            assert_eq!(format!("{:?}", R::decode(&changed).ok()), format!("{theirs:?}"), "{changed:?}");
        }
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
        Event::Enrolment(Box::new(Enrolment { enrolled: Some(true), keys: Some(settings.keys.clone()) })),
        Event::Shown(adaparl_schemas::Shown { mode: "heat".into(), set_point: Some(20.5) }),
    ] {
        round_trip(SensorEvent { user: "flat-4".into(), time: 5, body });
    }
    let feedback = Feedback { reward: Some(-1.0), ..Feedback::default() };
    let estimate =
        Estimate { state: Some(3), label: Some("away".into()), feedback, device: None, is_in_bed: None };
    for body in [
        Observed::Estimate(estimate),
        Observed::Settings(settings),
        Observed::Erase {},
        Observed::Enrolment(Box::default()),
    ] {
        round_trip(Observation { user: "flat-4".into(), time: 5, body });
    }
    round_trip(action(68.0));
    round_trip(Control { user: "flat-4".into(), step: 1, time: 2, value: 68.0 });
    round_trip(Decision { reward: Some(0.1), ..Decision::default() });
    for step in [i64::MIN, -1, 63, 64, i64::MAX] {
        encode_as_apache_avro_does(Action { step, ..action(68.0) });
    }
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
fn no_two_fields_of_one_type_change_places() {
    let [a, b, c, d, e, f] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(Some);
    let (policy, time_zone) = (Some("shield".into()), Some("UTC".into()));
    let settings = Settings {
        policy,
        zeta: a,
        lambda_percent: b,
        p: c,
        budget_bits: d,
        stand_in: None,
        time_zone,
        keys: [("policy.wake".into(), "\"07:00\"".into())].into(),
    };
    let feedback = Feedback {
        basis: Basis::Overridden,
        reward: a,
        pmv: b,
        room_celsius: c,
        outdoor_celsius: d,
        energy_kwh: e,
        warmth: Warmth { sleeping: 1.0, working: 2.0, relaxed: 3.0 },
        quiz_score: f,
    };
    for body in [
        Observed::Settings(settings.into()),
        Observed::Estimate(Estimate { state: Some(1), label: None, feedback, device: None, is_in_bed: None }),
    ] {
        round_trip(Observation { user: "flat-4".into(), time: 5, body });
    }
    let Action { user, step, time, action } = action(68.0);
    let first = Decision { user, step, time, action, state: Some("away".into()), ..Decision::default() };
    round_trip(Decision {
        reward: a,
        mi_bits: b,
        lambda_bits: c,
        measures: Measures([d, e, f]),
        policy: Some("a".into()),
        reason: Some("b".into()),
        time_zone: Some("c".into()),
        ..first
    });
}

#[test]
fn an_array_may_come_in_blocks_with_or_without_their_sizes() {
    assert_eq!(Vec::<i32>::read(&mut &[3, 4, 2, 4, 2, 6, 0][..]), Some(vec![1, 2, 3]));
}

#[test]
fn a_number_or_a_count_that_is_too_large_is_refused() {
    let mut largest = Vec::new();
    i64::MAX.write(&mut largest);
    assert_eq!((i32::read(&mut &largest[..]), Vec::<i32>::read(&mut &largest[..])), (None, None));
    assert_eq!(String::read(&mut &largest[..]), None);
    largest[9] = 2;
    assert_eq!(i64::read(&mut &largest[..]), None);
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
