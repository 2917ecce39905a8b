//! One person's own settings, and users that version 1 stored.

use adaparl_edge::{AppName, Edge, EdgeConfig, PolicyConfig, PolicyName, SecretKey};
use adaparl_schemas::{Event, Settings};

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
    own.thermostat.comfort.relaxed = Some([68.0, 72.0]);
    own.time_zone = "Asia/Tokyo".to_owned();

    let mut home = Home::new(&fleet);
    // A later change keeps the earlier ones.
    for first in [true, false] {
        let settings = own.personal_settings(|key| key.starts_with("policy") == first);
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
    let before = (0..7).map(|_| home.live(&life)).last().unwrap();
    home.send_now(keys(&[("thermostat.comfort.relaxed", "[66, 70]")])).unwrap();
    assert!(home.live(&life)[15] <= before[15] - 5.0);
}

#[test]
fn a_wrong_setting_is_refused_by_name_and_changes_nothing() {
    let mut home = Home::new(&config(PolicyConfig::named(PolicyName::Schedule)));
    home.live(&Day::new());
    let before = home.decide.export("flat");
    for (key, value, refusal) in [
        ("policy.wake", "\"25:00\"", "policy.wake: must be a time of day"),
        ("policy.wake", "07:00", "policy.wake must have a value in JSON"),
        ("policy.bed", "\"07:00\"", "policy.bed must differ"),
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
