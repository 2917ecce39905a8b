//! `send` and `serve` give the rows of `run`.

use adaparl_schemas::{Action, Control, Decision};

use super::broker;
use super::rig::Rig;
use super::tally::Tally;
use crate::sandbox::real_data;

/// Waits for the archive, and compares it with `run` of the same input.
#[track_caller]
fn assert_as_run(rig: &Rig, input: &str) {
    rig.run(&format!("run {input} --no-audit --out run"));
    let (actions, decisions): (Vec<Action>, Vec<Decision>) = (rig.rows("run"), rig.rows("run"));
    rig.wait_for_archive(actions.len());
    assert_eq!(Tally::of(&rig.rows("archive"), &actions, |row| row.step), Tally::default());
    assert_eq!(Tally::of(&rig.rows("archive"), &decisions, |row| row.step), Tally::default());
    println!("{} actions and as many decisions are those of `run`", actions.len());
}

/// `ADAPARL_HOMES=1000` makes it a fleet.
#[test]
fn simulated_homes_get_the_rows_of_run() {
    let homes = std::env::var("ADAPARL_HOMES").unwrap_or("10".to_owned());
    let rig =
        Rig::new(broker::shared(), &format!("--policy adaparl --set sim.users={homes} --set sim.days=2"));
    let _worker = rig.start("serve --out archive");
    rig.run("send");
    assert_as_run(&rig, "");
}

#[test]
fn a_real_home_gets_the_rows_of_run() {
    let Some(home) = real_data("homes/kasteren-a.csv") else { return };
    let rig = Rig::new(
        broker::shared(),
        &format!("--policy adaparl --config {}", home.with_extension("toml").display()),
    );
    rig.run(&format!("send {}", home.display()));
    let _workers = ["infer", "decide", "archive"]
        .map(|stage| rig.start(&format!("serve --stage {stage} --out archive")));
    assert_as_run(&rig, home.to_str().unwrap());
}

#[test]
fn homes_that_obey_the_cloud_feel_its_limits() {
    let rig = Rig::new(
        broker::shared(),
        "--policy adaparl --set sim.users=1 --set sim.days=1 --set kafka.commit_ms=0",
    );
    let _worker = rig.start("serve --out archive");
    let cloud = rig.start("cloud --set cloud.max=64");
    let _sender = rig.start("send --through-cloud");
    let controls: Vec<Control> = broker::read(&rig.config, 30);
    rig.wait_for_archive(30);
    cloud.stop();
    let decisions: Vec<Decision> = rig.rows("archive");
    assert!(
        controls
            .iter()
            .zip(&decisions)
            .all(|(control, row)| (control.step, control.value) == (row.step, row.action.min(64.0)))
    );

    // The night is colder than it would have been.
    rig.run("run --no-audit --out run");
    let comfort = |rows: &[Decision]| {
        rows[..30].iter().filter_map(|row| row.measures[adaparl_schemas::Measure::Pmv]).sum::<f64>()
    };
    assert!(comfort(&decisions) < comfort(&rig.rows::<Decision>("run")));
}

#[test]
fn a_window_that_was_open_at_a_kill_is_completed() {
    let rig = Rig::new(broker::shared(), "--policy adaparl --set sim.users=3 --set sim.days=1");
    let worker = rig.start("serve --out archive --set archive.flush_seconds=3600");
    worker.wait_for("archive-actions is ready");
    rig.run("send --speed 50000");
    broker::read::<Action>(&rig.config, 720);
    drop(worker);
    assert_eq!(rig.archived(), 0);
    let _archiver = rig.start("serve --stage archive --out archive");
    assert_as_run(&rig, "");
}
