//! Ticks, wrong clocks, bad records, settings and rewards.

use adaparl_edge::{BadRecord, EdgeConfig, Outbox, Stage};
use adaparl_schemas::{
    Estimate, Event, Feedback, Observation, Observed, Reading, Record, Role, Settings, Value,
};

use crate::home::{Home, STEP, at, reading};

fn home() -> Home {
    Home::new(&EdgeConfig::default())
}

fn with_role(role: Role, value: Value) -> Event {
    Event::Reading(Reading { sensor: role.to_string().into(), role: Some(role), value })
}

fn kept(home: &mut Home) -> String {
    format!("{:?}", [Stage::Infer, Stage::Decide].map(|stage| home.pipeline.task(stage).export("flat")))
}

#[test]
fn a_silent_home_gets_one_action_per_step() {
    let mut home = home();
    home.play("00:00 kitchen");
    home.wait_until(at("24:01"));
    assert_eq!(home.released.len(), 240);
    assert!(home.released.windows(2).all(|pair| pair[1].action.time - pair[0].action.time == STEP));
}

#[test]
fn different_lives_give_the_same_order_and_times() {
    let [calm, busy] = [1, 7].map(|stride| {
        let mut home = home();
        for minute in 0..120 {
            let time = at(&format!("00:{minute}"));
            for user in
                (0..30).map(|user| user * stride % 30).filter(|user| minute == 0 || user % 7 < stride / 2)
            {
                home.submit(&format!("u{user}"), time, reading("kitchen", Value::Switch(true))).unwrap();
            }
            home.wait_until(time + 60_000);
        }
        home.released.into_iter().map(|step| (step.action.user, step.action.time)).collect::<Vec<_>>()
    });
    assert!(calm.len() > 500);
    assert_eq!(calm, busy);
}

#[test]
fn after_an_outage_only_the_current_step_is_decided_and_nothing_is_settled() {
    let mut home = home();
    home.play("00:00 kitchen");
    assert!(home.decision("00:30").reward.is_some());
    let before = home.released.len();
    for _ in 0..2 {
        home.submit("", at("05:00"), Event::Tick {}).unwrap();
    }
    let [after] = &home.released[before..] else { panic!("not one step") };
    assert!(after.action.time > at("04:54") && after.decision.reward.is_none());
    assert!(home.pipeline.task(Stage::Infer).counts().skipped_steps > 40);
}

#[test]
fn a_wrong_clock_neither_moves_time_nor_silences_its_sensor() {
    for error in [-400, -2, 2, 400].map(|days: i64| days * 86_400_000) {
        let mut home = home();
        home.play("10:00 kitchen, 10:30 sofa");
        home.wait_until(at("11:00"));
        home.submit("flat", at("11:00") + error, reading("kitchen", Value::Switch(true))).unwrap();
        assert_eq!(home.decision("11:01").state.as_deref(), Some("working"));
        home.play("11:30 sofa, 12:00 kitchen");
        assert_eq!(home.decision("12:01").state.as_deref(), Some("working"));
        assert_eq!(home.pipeline.task(Stage::Infer).counts().late_readings, u64::from(error < 0));
    }
}

#[test]
fn a_redelivery_changes_nothing() {
    let mut home = home();
    home.play("10:00 kitchen on, 10:01 kitchen off, 10:02 sofa on");
    home.wait_until(at("10:30"));
    let before = kept(&mut home);
    home.play("10:00 kitchen on, 10:01 kitchen off, 10:02 sofa on");
    assert_eq!(kept(&mut home), before);
}

#[test]
fn a_bad_record_is_refused_before_it_touches_state() {
    let mut home = home();
    home.play("00:00 kitchen");
    home.wait_until(at("01:00"));
    let before = kept(&mut home);
    let settings = |settings| Event::Settings(Box::new(settings));
    for (time, body, reason) in [
        (at("01:00"), with_role(Role::Temperature, Value::Number(f64::NAN)), "a number from -20 to 50"),
        (at("01:00"), with_role(Role::Temperature, Value::Number(70.0)), "a number from -20 to 50"),
        (at("01:00"), with_role(Role::Bed, Value::Name("unavailable".into())), "the boolean true or false"),
        (at("01:00"), settings(Settings { zeta: Some(7.0), ..Settings::default() }), "policy.zeta"),
        (
            at("01:00"),
            settings(Settings { time_zone: Some("Mars".into()), ..Settings::default() }),
            "time_zone",
        ),
        (i64::MAX, Event::Tick {}, "time must be"),
    ] {
        let refusal = home.submit("flat", time, body).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
    let observed = |state, reward| {
        let feedback = Feedback { reward: Some(reward), ..Feedback::default() };
        let body = Observed::Estimate(Estimate {
            state: Some(state),
            label: None,
            feedback,
            device: None,
            is_in_bed: None,
        });
        Observation { user: "flat".into(), time: at("02:00"), body }.encode()
    };
    let (decide, out) = (home.pipeline.task(Stage::Decide), &mut Outbox::default());
    assert!(decide.process(b"flat", &observed(0, f64::NAN), out).is_err());
    assert!(decide.process(b"flat", &observed(4, 1.0), out).is_err());
    assert_eq!(decide.process(b"other", &observed(0, 1.0), out), Err(BadRecord::WrongKey));
    assert_eq!((kept(&mut home), out.iter().len()), (before, 0));
}

#[test]
fn one_persons_settings_take_effect_at_the_next_step_and_erasure_ends_their_steps() {
    let mut home = home();
    home.play("00:00 kitchen");
    assert!(home.decision("01:00").lambda_bits.is_some());
    let shield = Settings { policy: Some("shield".into()), budget_bits: Some(0.0), ..Settings::default() };
    home.submit("flat", at("01:07"), Event::Settings(Box::new(shield))).unwrap();
    home.released.clear();
    home.play("05:00 sofa, 09:00 front_door");
    assert!(home.released.iter().all(|step| step.action.action == home.released[0].action.action));

    home.submit("flat", at("09:00"), Event::Erase {}).unwrap();
    home.released.clear();
    home.wait_until(at("12:00"));
    assert_eq!((home.released.len(), kept(&mut home).as_str()), (0, "[None, None]"));
}

#[test]
fn the_reward_rests_on_what_the_device_does() {
    let mut home = home();
    home.play("10:00 sofa off, 10:01 sofa on, 10:02 room_temperature 12");
    assert!(home.decision("10:20").modelled);
    let mut after = |control: Option<&str>| {
        let last = home.released.last().unwrap().action.time;
        if let Some(control) = control {
            home.submit("flat", last + 1000, with_role(Role::Control, Value::Name(control.into()))).unwrap();
        }
        home.submit("flat", last + STEP, Event::Tick {}).unwrap();
        let decision = &home.released.last().unwrap().decision;
        (decision.modelled, decision.reward)
    };
    assert_eq!(after(Some("applied")), (false, Some(-1.0)));
    assert!(after(None).0, "a guard that says nothing applies nothing");
    assert_eq!([after(Some("overridden")), after(None)], [(false, None); 2]);
}

#[test]
fn a_steady_thermometer_counts_while_the_guard_applies_our_set_points() {
    let mut home = home();
    home.play("10:00 activity relaxed, 10:02 room_temperature 22");
    home.wait_until(at("60:00"));
    let last = home.released.last().unwrap().action.time;
    home.submit("flat", last + 1000, with_role(Role::Control, Value::Name("applied".into()))).unwrap();
    home.submit("flat", last + STEP, Event::Tick {}).unwrap();
    let decision = &home.released.last().unwrap().decision;
    assert_eq!((decision.modelled, decision.reward), (false, Some(1.0)));
}
