//! Records that lie in topics today must open in every later release.
//!
//! fastavro wrote the fixtures, so they owe nothing to our encoder. Never rewrite one: add a folder.

use std::fmt::Debug;

use adaparl_schemas::*;

const USER: SmolStr = SmolStr::new_static("flat-4");
const STEP: i64 = 4_909_990;
const TIME: i64 = 1_767_596_400_123;

/// A client may still read with the schema of version 1, so what we write must also start with these bytes.
#[track_caller]
fn opens<R: Record + PartialEq + Debug>(name: &str, record: R) {
    let stored =
        std::fs::read(format!("{}/tests/fixtures/format-1/{name}.avro", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert_eq!(R::decode(&stored).as_ref(), Ok(&record), "{name}");
    // A decision's state has since become a union.
    assert!(
        name == "decision" || record.encode()[HEADER_BYTES..].starts_with(&stored[HEADER_BYTES..]),
        "{name}"
    );
}

fn settings() -> Box<Settings> {
    Box::new(Settings {
        policy: Some("shield".into()),
        zeta: Some(0.25),
        lambda_percent: Some(70.0),
        p: Some(0.125),
        budget_bits: Some(0.5),
        stand_in: Some(vec!["away".into(), "sleeping".into()]),
        time_zone: Some("Europe/Zurich".into()),
        keys: Default::default(),
    })
}

#[test]
fn each_kind_of_sensor_event_opens() {
    let reading = |sensor: &str, role, value| Event::Reading(Reading { sensor: sensor.into(), role, value });
    for (kind, body) in [
        ("switch", reading("küche", None, Value::Switch(true))),
        ("number", reading("hall", Some(Role::Temperature), Value::Number(20.5))),
        ("name", reading("watch", Some(Role::Activity), Value::Name("away".into()))),
        ("tick", Event::Tick {}),
        ("label", Event::Label { state: Some("sleeping".into()) }),
        ("settings", Event::Settings(settings())),
        ("erase", Event::Erase {}),
        ("eeg", Event::Eeg(Eeg { rate_hz: 128.0, f3: vec![4289.25, -1.5], f4: vec![0.0, 7.0] })),
        (
            "eeg-features",
            Event::EegFeatures { windows: vec![EegWindow { dimension: 1.5, alpha_power: 20.0 }] },
        ),
        ("questionnaire", Event::Questionnaire { answers: [0, 1, 2, 3].repeat(4) }),
        ("quiz", Event::Quiz { score: 70.0 }),
        ("mark", Event::Mark { boundary: Boundary::LectureEnd }),
    ] {
        opens(&format!("sensor-event-{kind}"), SensorEvent { user: USER, time: TIME, body });
    }
}

#[test]
fn each_kind_of_observation_opens() {
    let feedback = Feedback {
        basis: Basis::Overridden,
        reward: Some(-1.0),
        pmv: Some(0.75),
        room_celsius: Some(20.5),
        outdoor_celsius: Some(-3.0),
        energy_kwh: Some(0.125),
        warmth: Warmth { sleeping: -0.5, working: 0.25, relaxed: 1.0 },
        quiz_score: Some(70.0),
    };
    for (kind, body) in [
        (
            "estimate",
            Observed::Estimate(Estimate {
                is_in_bed: None,
                state: Some(3),
                label: Some("away".into()),
                feedback,
                device: None,
            }),
        ),
        ("settings", Observed::Settings(settings())),
        ("erase", Observed::Erase {}),
    ] {
        opens(&format!("observation-{kind}"), Observation { user: USER, time: TIME, body });
    }
}

#[test]
fn the_other_topics_records_open() {
    opens("action", Action { user: USER, step: STEP, time: TIME, action: 68.0 });
    opens("control", Control { user: USER, step: STEP, time: TIME, value: 67.5 });
    let decision = Decision {
        user: USER,
        step: STEP,
        time: TIME,
        action: 68.0,
        state: Some("relaxed".into()),
        label: Some("away".into()),
        reward: Some(-1.0),
        mi_bits: Some(0.375),
        lambda_bits: Some(0.5),
        measures: Measures([Some(0.75), Some(0.125), Some(70.0)]),
        modelled: true,
        ..Decision::default()
    };
    opens("decision", decision);
    let letter = DeadLetter {
        topic: "adaparl.sensor-events".into(),
        partition: 2,
        offset: 70,
        reason: "not Avro".into(),
        key: Some(USER.as_bytes().to_vec()),
        value: Some(vec![0xFF, 0]),
    };
    opens("dead-letter", letter);
}
