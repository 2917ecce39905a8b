//! One person's own settings, and users that version 1 stored.

use adaparl_edge::apps::thermostat::StateComfort;
use adaparl_edge::{
    AppName, Edge, EdgeConfig, Personal, PolicyConfig, PolicyName, SecretKey, change_of, texts_of,
};
use adaparl_schemas::{Enrolment, Event, Settings};
use adaparl_settings::{Keys, Scope};
use proptest::prelude::*;
use serde_json::json;

use crate::home::{Day, Home, config, day};

fn keys(keys: &[(&str, &str)]) -> Event {
    let keys = keys.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    Event::Settings(Box::new(Settings { keys, ..Settings::default() }))
}

#[test]
fn a_persons_settings_give_the_plan_that_a_fleet_with_them_has() {
    let fleet = config(PolicyConfig::named(PolicyName::Adaparl));
    let mut own = config(PolicyConfig { thrift: 0.7, ..PolicyConfig::named(PolicyName::Schedule) });
    own.policy.wake = "10:30".to_owned().try_into().unwrap();
    own.thermostat.comfort.relaxed = Some(StateComfort::Range([68.0, 72.0]));
    own.time_zone = "Asia/Tokyo".to_owned();

    let mut home = Home::new(&fleet);
    // A later change keeps the earlier ones.
    for first in [true, false] {
        let settings = change_of(
            &Keys::of(&own)
                .only(|key| Scope::of(key) == Scope::Personal && key.starts_with("policy") == first),
            [],
        )
        .unwrap();
        home.send_now(Event::Settings(Box::new(settings))).unwrap();
    }
    home.restart(&fleet);
    assert_eq!(home.live(&Day::new()), Home::new(&own).live(&Day::new()));
    let last = home.decisions.pop().unwrap();
    assert_eq!(
        [last.policy, last.reason, last.time_zone].map(Option::unwrap),
        ["schedule", "programme", "Asia/Tokyo"]
    );
}

#[test]
fn routine_plans_anew_when_settings_change() {
    let fleet = config(PolicyConfig { delay_days: 3, ..PolicyConfig::named(PolicyName::Routine) });
    let (mut home, life) = (Home::new(&fleet), day(&[(0, "sleeping"), (7, "relaxed")]));
    let before = (0..70).map(|_| home.live(&life)).last().unwrap();
    assert_eq!(home.decisions.last().unwrap().reason.as_deref(), Some("habit"));
    home.send_now(keys(&[("thermostat.comfort.relaxed", "[66, 70]")])).unwrap();
    assert!(home.live(&life)[15] <= before[15] - 5.0);
}

#[test]
fn a_wrong_setting_is_refused_by_name_and_changes_nothing() {
    let mut home = Home::new(&config(PolicyConfig::named(PolicyName::Schedule)));
    home.live(&Day::new());
    let before = home.decide.export("flat");
    for (key, value, refusal) in [
        ("policy.wake", "\"25:00\"", "policy.wake must be a time of day"),
        ("policy.wake", "07:00", "policy.wake must have a value in JSON"),
        ("thermostat.heating.awake", "21", "from 40 to 95 °F"),
        ("policy.delay_days", "0", "policy.delay_days must be from 1 to 365"),
        ("policy.zeta", "0.5", "belongs in the field `zeta`"),
        ("thermostat.comfort.relaxed", "[20, 24]", "from 40 to 95 °F"),
        ("thermostat.comfort.relaxed", "[74, 68]", "must be [low, high]"),
        ("thermostat.step_seconds", "60", "no key that a person can have"),
    ] {
        let error = home.send_now(keys(&[(key, value)])).unwrap_err().to_string();
        assert!(error.contains(refusal), "{error}");
    }
    assert_eq!(home.decide.export("flat"), before);
}

#[test]
fn the_classroom_refuses_a_policy_that_needs_a_house() {
    let config = EdgeConfig { app: AppName::Classroom, ..config(PolicyConfig::named(PolicyName::Schedule)) };
    let refusal = Edge::new(&config, SecretKey::from_seed(0)).err().unwrap();
    assert!(refusal.to_string().starts_with("policy.name cannot be schedule in the classroom"));
}

fn enrolment(enrolled: Option<bool>, keys: Option<serde_json::Value>) -> Event {
    Event::Enrolment(Box::new(Enrolment { enrolled, keys: keys.map(|keys| texts_of(&Keys::of(&keys))) }))
}

#[test]
fn a_home_with_no_sensor_gets_the_same_programme_and_learns_nothing() {
    for &name in PolicyName::ALL {
        let fleet = config(PolicyConfig::named(name));
        let mut home = Home::unheard(&fleet);
        home.send_now(enrolment(Some(true), None)).unwrap();
        let actions = home.live(&Day::new());
        assert!(
            home.decisions.iter().all(|row| (&row.state, row.reward, row.mi_bits) == (&None, None, None)),
            "{name}"
        );
        assert_eq!(home.decide.export("flat").unwrap()["learner"]["q"]["updates"], 0, "{name}");
        if name == PolicyName::Schedule {
            assert_eq!(actions, Home::new(&fleet).live(&Day::new()));
        }
        home.live(&day(&[(0, "sleeping")]));
        assert_eq!(home.decisions.pop().unwrap().state.as_deref(), Some("sleeping"), "{name}");
    }
}

#[test]
fn a_persons_keys_lie_above_their_homes_and_outlast_them() {
    let fleet = config(PolicyConfig::named(PolicyName::Schedule));
    let mut home = Home::unheard(&fleet);
    home.send_now(keys(&[("policy.wake", "\"09:00\"")])).unwrap();
    home.send_now(enrolment(Some(true), Some(json!({ "policy": { "wake": "05:00", "thrift": 0.1 } }))))
        .unwrap();
    home.send_now(enrolment(
        Some(true),
        Some(json!({ "time_zone": "Asia/Tokyo", "policy": { "wake": "06:00" } })),
    ))
    .unwrap();
    home.restart(&fleet);
    let mut same = EdgeConfig { time_zone: "Asia/Tokyo".into(), ..fleet };
    same.policy.wake = "09:00".to_owned().try_into().unwrap();
    assert_eq!(home.live(&Day::new()), Home::new(&same).live(&Day::new()));
}

#[test]
fn a_home_that_has_left_gets_no_step_and_keeps_its_state() {
    let mut home = Home::new(&config(PolicyConfig::named(PolicyName::Adaparl)));
    home.live(&day(&[(0, "sleeping")]));
    let (before, steps) = (home.decide.export("flat"), home.actions.len());
    home.send_now(enrolment(Some(false), None)).unwrap();
    home.live(&day(&[(0, "relaxed")]));
    assert_eq!((home.decide.export("flat"), home.actions.len()), (before, steps));
    home.send_now(enrolment(Some(true), None)).unwrap();
    home.live(&Day::new());
    assert_eq!(home.actions.len(), 2 * steps);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Of few times, so that they often meet.
    #[test]
    fn any_layers_of_times_resolve_and_the_persons_own_stand(hours in prop::array::uniform12(prop::option::of(6..9u8))) {
        let layer = |hours: &[Option<u8>]| {
            let keys = ["wake", "bed", "weekend_wake", "weekend_bed"].into_iter().zip(hours);
            Keys::from_iter(keys.map(|(key, hour)| (format!("policy.{key}"), json!(hour.map(|hour| format!("{hour:02}:00"))))))
        };
        let [fleet, home, own] = [0, 4, 8].map(|start| layer(&hours[start..]));
        let Ok(edge) = Edge::new(&fleet.read("").unwrap(), SecretKey::from_seed(0)) else { return Ok(()) };
        let own = own.under(&Keys::from_iter([("policy.name", json!("timer"))]));
        let personal = Personal { home: texts_of(&home), own: change_of(&own, []).unwrap() };
        let resolution = edge.resolve(None, &personal);
        prop_assert!(Edge::new(&resolution.config, SecretKey::from_seed(0)).is_ok());
        prop_assert_eq!(resolution.config.policy.name, Some(PolicyName::Timer));
        if resolution.left_out.is_empty() {
            let values = Keys::of(&resolution.config);
            prop_assert!(own.iter().all(|(key, value)| values.has(key, value)), "{:?}", resolution.moved);
        }
    }
}
