//! Any bytes as a recording: refused as bad input, or events that are in order and valid.
#![no_main]

use adaparl_files::{Recording, ReplayOptions, UserSpan};
use adaparl_fuzz::{NEW_YORK, read_as_file};
use adaparl_schemas::{Event, MAX_NAME_BYTES, Reading, Role, SensorEvent, TIME_RANGE, Value};

const STATES: [&str; 4] = ["sleeping", "away", "working", "relaxed"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = ReplayOptions::new(&STATES);
    options.read.time_zone = Some(NEW_YORK.clone());
    let roles = [("M0*", Role::Other), ("dial", Role::Manual), ("guard", Role::Control)];
    options.sensors.0.extend(roles.map(|(glob, role)| (glob.to_owned(), role)));
    read_as_file(bytes, |path| {
        let recording = Recording::open(&[path.to_owned()], &options)?;
        assert!(recording.notes().iter().all(|note| !note.contains(char::is_control)));
        assert!(recording.users().is_sorted_by(|one, next| one.id < next.id));
        let mut readings = 0;
        for (index, user) in recording.users().iter().enumerate() {
            readings += check(user, &recording.events(index).collect::<Result<Vec<_>, _>>()?);
        }
        assert!(readings as u64 <= recording.facts().files[0].readings);
        Ok(())
    });
});

/// Gives the number of readings.
fn check(user: &UserSpan, events: &[SensorEvent]) -> usize {
    assert!(events.is_sorted_by_key(|event| event.time));
    let mut times = Vec::new();
    for event in events {
        assert!(event.user == user.id && TIME_RANGE.contains(&event.time));
        match &event.body {
            Event::Reading(reading) => {
                assert!(is_valid(reading), "{reading:?}");
                times.push(event.time);
            }
            Event::Label { state } => assert!(state.as_deref().is_none_or(|state| STATES.contains(&state))),
            Event::Settings(settings) => assert_eq!(settings.time_zone, user.time_zone),
            other => panic!("a file gave {other:?}"),
        }
    }
    assert_eq!((times.first(), times.last()), (Some(&user.first), Some(&user.last)));
    times.len()
}

fn is_valid(Reading { sensor, role, value }: &Reading) -> bool {
    let fits = |role: Role| match value {
        Value::Switch(_) => role.is_switch(),
        Value::Number(number) => role.range().is_some_and(|range| range.contains(number)),
        Value::Name(name) => {
            role == Role::Control || role == Role::Activity && STATES.contains(&name.as_str())
        }
    };
    (1..=MAX_NAME_BYTES).contains(&sensor.len()) && role.is_some_and(fits)
}
