//! Workers that keep time by the wall clock.

use std::time::Duration;

use adaparl_edge::Cadence;
use adaparl_kafka::{Reader, Start, Writer};
use adaparl_schemas::{Action, Event, Reading, SensorEvent, Value};
use jiff::Timestamp;

use super::broker;
use super::rig::{Rig, eventually};

const STEP: i64 = 360_000;
const YEAR: i64 = 365 * 86_400_000;

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

#[test]
fn silent_homes_get_their_actions_after_a_crash() {
    let rig = Rig::new(broker::shared(), "--set sim.users=3 --set sim.days=1");
    rig.run("send");
    let replaying = rig.start("serve --stage infer,decide");
    broker::read::<Action>(&rig.config, 720);
    drop(replaying);

    rig.run("config apply --set kafka.ticks=live --set time_zone=UTC");
    let (started, _live) =
        (now(), rig.start("serve --stage infer,decide --set kafka.ticks=live --set time_zone=UTC"));
    let actions: Vec<Action> = broker::read(&rig.config, 723);
    // The steps of the outage are skipped.
    assert_eq!(actions.iter().filter(|row| (started - STEP..=now()).contains(&row.time)).count(), 3);
    assert!(rig.exits(2, "send").contains("--set kafka.ticks=log"));
}

#[test]
fn a_step_comes_at_its_time_whatever_other_clocks_say() {
    let rig =
        Rig::new(broker::shared(), "--set kafka.ticks=live --set time_zone=UTC --set kafka.partitions=1");
    let worker = rig.start("serve --stage infer,decide");
    worker.wait_for("infer is ready");
    let writer = Writer::connect(&rig.config).unwrap();
    let send = |user: &str, time, body| writer.send(&SensorEvent { user: user.into(), time, body }).unwrap();
    let motion =
        || Event::Reading(Reading { sensor: "kitchen".into(), role: None, value: Value::Switch(true) });
    // With a home for every two seconds of the step, one is soon due.
    for home in 0..180 {
        send(&format!("home-{home}"), now(), motion());
    }
    send("fast-clock", now() + YEAR, motion());
    send("", now() + YEAR, Event::Tick {});
    writer.flush().unwrap();
    worker.wait_for("infer is refusing records");

    let (mut reader, mut actions) =
        (Reader::<Action>::alone(&rig.config, Start::Earliest).unwrap(), Vec::new());
    eventually("two actions", || {
        actions.extend(reader.poll(Duration::from_millis(100)).unwrap());
        actions.len() >= 2
    });
    for action in actions {
        assert_eq!(action.time, Cadence::new(&action.user, STEP).due(action.step));
        assert!((now() - STEP..=now()).contains(&action.time));
    }
}
