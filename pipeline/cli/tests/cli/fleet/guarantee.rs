//! On Kafka too, no reading reaches `schedule`, and none reaches `routine` within its delay.

use adaparl_schemas::{Action, Record};

use super::broker;
use super::rig::Rig;

const DAYS: usize = 10;
const STEPS_A_DAY: usize = 24;

/// The actions of one home, with a step an hour, whose readings at each hour `say` gives. The worker is
/// replaced half-way.
fn actions(policy: &str, say: fn(usize) -> &'static [&'static str]) -> Vec<Vec<u8>> {
    let roles = "--set sensors.dial=manual --set sensors.button=vote --set sensors.roof=outdoor --set input.temperature_unit=C";
    let rig = Rig::new(
        broker::shared(),
        &format!("--set kafka.partitions=1 --set thermostat.step_seconds=3600 {roles} {policy}"),
    );
    for half in 0..2 {
        let hours = half * DAYS * 12..(half + 1) * DAYS * 12;
        let time = |hour: usize| format!("2026-01-{:02}T{:02}", 5 + hour / 24, hour % 24);
        let rows = hours
            .clone()
            .flat_map(|hour| say(hour % 24).iter().map(move |row| format!("{}:00:00Z,{row}\n", time(hour))));
        // Both lives have the same first and last moment.
        let [first, last] =
            [format!("{}:00:00Z", time(hours.start)), format!("{}:59:59.999Z", time(hours.end - 1))];
        let rows: String = rows.collect();
        rig.sandbox
            .write("flat.csv", format!("time,sensor,value\n{first},humidity,50\n{rows}{last},humidity,50\n"));
        let worker = rig.start("serve --stage infer,decide");
        rig.run("send flat.csv");
        broker::read::<Action>(&rig.config, hours.end);
        worker.stop();
    }
    broker::read::<Action>(&rig.config, DAYS * STEPS_A_DAY).iter().map(Record::encode).collect()
}

fn early(hour: usize) -> &'static [&'static str] {
    match hour {
        0 | 21 => &["activity,sleeping"],
        5 => &["activity,relaxed", "room_temperature,17", "button,-1"],
        _ => &[],
    }
}

fn late(hour: usize) -> &'static [&'static str] {
    match hour {
        0 | 20 => &["activity,relaxed", "dial,16", "roof,-20"],
        5 => &["activity,sleeping", "button,1"],
        12 => &["activity,away"],
        _ => &[],
    }
}

#[test]
fn two_lives_get_the_same_actions_from_schedule_and_within_the_delay_from_routine() {
    assert!(actions("--policy schedule", early) == actions("--policy schedule", late));
    let [early, late] = [early, late]
        .map(|life| actions("--policy routine --set policy.delay_days=1 --set policy.epsilon=10", life));
    // A week ends at noon on the first day.
    let hidden = STEPS_A_DAY + 12;
    assert!(early[..hidden] == late[..hidden] && early[hidden..] != late[hidden..]);
}
