//! The archive's place, and its troubles beside the other stages.

use std::fs;

use adaparl_schemas::Action;
use adaparl_windows::Store;

use super::broker;
use super::rig::{Rig, eventually};

fn one_day() -> Rig {
    let rig = Rig::new(broker::shared(), "--set sim.users=2 --set sim.days=1");
    rig.run("send");
    rig
}

#[test]
fn without_out_there_is_one_archive_from_any_folder() {
    let rig = one_day();
    let archive = format!("runs/archive-{}", rig.config.prefix);
    let rows = || rig.rows::<Action>(&archive).len();
    let worker = rig.start("serve");
    eventually("the first day", || rows() == 480);
    worker.stop();

    fs::create_dir(rig.sandbox.path("elsewhere")).unwrap();
    fs::copy(rig.sandbox.path("key"), rig.sandbox.path("elsewhere/key")).unwrap();
    let elsewhere = |arguments| {
        let mut command = rig.command(arguments);
        command.current_dir(rig.sandbox.path("elsewhere"));
        command
    };
    let worker = rig.spawn(&mut elsewhere("serve"));
    rig.run("send --set sim.start=2026-01-06");
    eventually("the second day", || rows() == 960);
    eventually("its decisions", || {
        let export = elsewhere("user export H1").output().unwrap().stdout;
        serde_json::from_slice::<serde_json::Value>(&export).unwrap()["decisions"].as_array().unwrap().len()
            == 480
    });
    worker.stop();
    assert!(!rig.sandbox.path("elsewhere/runs").exists());

    // The archive that the fleet has left holds the person's rows too.
    let worker = rig.start("serve --out archive");
    rig.wait_for_archive(960);
    let said = String::from_utf8(elsewhere("user erase H1").output().unwrap().stdout).unwrap();
    assert!(said.contains("960 rows were removed") && said.contains("are gone"), "{said}");
    assert_eq!([rows(), rig.archived()], [480, 480]);

    fs::rename(rig.sandbox.path("runs"), rig.sandbox.path("moved")).unwrap();
    let said = rig.run("user erase H2");
    assert!(said.contains("was not checked") && !said.contains("are gone"), "{said}");
    worker.stop();
}

#[test]
fn a_damaged_file_stops_nothing_and_an_erasure_names_it() {
    let rig = one_day();
    let worker = rig.start("serve --out archive");
    rig.wait_for_archive(480);
    worker.stop();
    rig.run("archive compact archive");
    assert!(rig.run("archive check archive").contains("is whole: 960 rows"));
    let store = Store::open(rig.sandbox.path("archive").to_str().unwrap()).unwrap();
    let damaged = store.list("windows/decisions").unwrap();
    damaged.iter().for_each(|name| rig.sandbox.write(&format!("archive/{name}"), "PAR1"));

    let worker = rig.start("serve --out archive");
    ["infer is ready", "decide is ready", "archive-decisions is ready"]
        .iter()
        .for_each(|words| worker.wait_for(words));
    let said = rig.exits(1, "user erase H1");
    assert!(
        said.contains("may remain") && said.contains(".parquet is damaged") && !said.contains("are gone"),
        "{said}"
    );
    // H1's second day is from before the erasure.
    rig.run("send --set sim.start=2026-01-06");
    rig.wait_for_archive(240);
    worker.stop();
    assert!(rig.exits(1, "archive check archive").contains(&damaged[0]));
    rig.run("archive check archive --from 2026-01-06");
}

#[test]
fn an_archive_that_cannot_be_written_stops_no_decision() {
    let rig = one_day();
    rig.sandbox.write("archive", "a file where the folder must be");
    let worker = rig.start("serve --out archive");
    broker::read::<Action>(&rig.config, 480);
    worker.wait_for("Deciding goes on");
    fs::remove_file(rig.sandbox.path("archive")).unwrap();
    rig.wait_for_archive(480);
    worker.stop();
}
