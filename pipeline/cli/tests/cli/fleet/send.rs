//! `adaparl send`, more than once.

use adaparl_schemas::Decision;

use super::broker;
use super::rig::Rig;

/// One home's readings on a day in January. The last lie after that day's last step.
fn write_day(rig: &Rig, day: u32) {
    let readings = [("07:00:00", "bed,off"), ("07:10:00", "kitchen_motion,on"), ("22:00:00", "bed,on")];
    let rows = readings.map(|(time, reading)| format!("2026-01-{day:02}T{time}Z,flat,{reading}\n"));
    rig.sandbox.write(&format!("{day}.csv"), format!("time,user,sensor,value\n{}", rows.concat()));
}

#[test]
fn files_sent_in_turn_give_the_rows_of_one_run_and_a_repeat_says_so() {
    let rig = Rig::new(broker::shared(), "--policy adaparl");
    (5..=7).for_each(|day| write_day(&rig, day));
    rig.run("run 5.csv 6.csv 7.csv --no-audit --out one-process");
    let expected: Vec<Decision> = rig.rows("one-process");

    // The fleet's place is found in its input before a worker has run, and in its snapshots after that.
    rig.run("send 5.csv");
    let again = rig.run("send 5.csv");
    assert!(again.contains("Skipped 150 steps") && again.contains("No step was sent"), "{again}");
    rig.run("send 6.csv");
    let _worker = rig.start("serve --out archive");
    rig.wait_for_archive(390);
    assert!(rig.run("send 6.csv 7.csv").contains("Sent 240 steps"));
    rig.wait_for_archive(expected.len());
    assert_eq!(rig.rows::<Decision>("archive"), expected);
}
