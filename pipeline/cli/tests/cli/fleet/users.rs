//! `adaparl user`.

use adaparl_schemas::{Action, Decision};

use super::broker;
use super::rig::Rig;

/// Two homes' readings on one day, which span four steps. The steps between days are left out.
fn send_day(rig: &Rig, day: &str) -> String {
    let row = |user, time| format!("{day}T{time}Z,{user},kitchen_motion,on\n");
    let rows: String =
        ["ann", "bob"].iter().flat_map(|user| [row(user, "08:00:00"), row(user, "08:23:59.999")]).collect();
    rig.sandbox.write("day.csv", format!("time,user,sensor,value\n{rows}"));
    rig.run("send day.csv --set input.max_gap_days=1")
}

fn rows_of(rig: &Rig, user: &str) -> [usize; 2] {
    let (actions, decisions): (Vec<Action>, Vec<Decision>) = (rig.rows("archive"), rig.rows("archive"));
    [
        actions.iter().filter(|row| row.user == user).count(),
        decisions.iter().filter(|row| row.user == user).count(),
    ]
}

#[test]
fn settings_change_one_user_while_the_fleet_runs() {
    let rig = Rig::new(broker::shared(), "");
    let _worker = rig.start("serve --out archive --policy adaparl");
    send_day(&rig, "2026-01-05");
    rig.wait_for_archive(8);
    assert!(rig.exits(2, "user set ann").contains("nothing to set"));
    assert!(rig.exits(2, "user set ann --set policy.zeta=7").contains("policy.zeta"));
    assert!(rig.run("user set ann --policy none --set policy.zeta=0.25").contains("has the new settings"));
    let shown = rig.run("user show ann");
    assert!(
        shown.contains("policy: \"none\" (the user's own)") && shown.contains("zeta: 0.25 (the"),
        "{shown}"
    );
    assert!(!rig.run("user show bob").contains("own"));

    send_day(&rig, "2026-01-07");
    rig.wait_for_archive(16);
    let decisions: Vec<Decision> = rig.rows("archive");
    let has_bound: Vec<bool> = decisions.chunks(4).map(|day| day[3].lambda_bits.is_some()).collect();
    assert_eq!(has_bound, [true, false, true, true]);
    let export: serde_json::Value = serde_json::from_str(&rig.run("user export ann --out archive")).unwrap();
    assert_eq!(export["decisions"].as_array().unwrap().len(), 8);
    assert_eq!(export["decide"]["last_step"], decisions[7].step);
}

#[test]
fn an_erased_user_stays_erased_and_can_start_anew() {
    let rig = Rig::new(broker::shared(), "--set kafka.partitions=1");
    let worker = rig.start("serve --out archive");
    send_day(&rig, "2026-01-05");
    rig.wait_for_archive(8);
    worker.stop();

    // Now some of the rows are in files, and some wait in memory.
    let worker = rig.start("serve --out archive --set archive.flush_seconds=3600");
    send_day(&rig, "2026-01-07");
    broker::read::<Action>(&rig.config, 16);
    ["archive-actions is ready", "archive-decisions is ready"]
        .iter()
        .for_each(|words| worker.wait_for(words));
    assert!(rig.run("user erase ann").contains("gone from the archive"));
    assert_eq!(rows_of(&rig, "ann"), [0, 0]);
    worker.stop();
    assert_eq!([rows_of(&rig, "ann"), rows_of(&rig, "bob")], [[0, 0], [8, 8]]);
    rig.exits(2, "user show ann");

    // A new archive reads the old rows from Kafka again, and only a later reading starts a user anew.
    std::fs::remove_dir_all(rig.sandbox.path("archive")).unwrap();
    let worker = rig.start("serve --out archive");
    assert!(send_day(&rig, "2026-01-05").contains("4 steps from before their user was erased"));
    send_day(&rig, "2126-01-05");
    rig.wait_for_archive(16);
    worker.stop();
    assert_eq!([rows_of(&rig, "ann"), rows_of(&rig, "bob")], [[4, 4], [12, 12]]);

    assert!(rig.run("user erase bob --out archive").contains("24 rows were removed"));
    assert_eq!([rows_of(&rig, "ann"), rows_of(&rig, "bob")], [[4, 4], [0, 0]]);
}
