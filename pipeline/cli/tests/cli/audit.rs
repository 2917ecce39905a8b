//! `adaparl audit`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use adaparl_schemas::{Action, Decision};
use adaparl_windows::{Footer, Row, Store, encode};
use serde_json::Value;

use crate::sandbox::{Sandbox, in_repository, real_data};

const HOUR: usize = 3600;
const MONDAY: usize = 1_767_571_200;

/// An hourly log of one user, who is away at scattered hours.
fn rows(user: &str, hours: usize, action: impl Fn(bool) -> &'static str) -> String {
    let row = |hour: usize| {
        let away = hour * hour % 101 < 40;
        format!("{},{user},{},{}\n", MONDAY + hour * HOUR, action(away), if away { "away" } else { "home" })
    };
    (0..hours).map(row).collect()
}

fn telling(away: bool) -> &'static str {
    if away { "eco" } else { "comfort" }
}

fn with_log(rows: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", format!("time,user,action,state\n{rows}"));
    sandbox
}

fn report(sandbox: &Sandbox, out: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(out).join("report.json")).unwrap()).unwrap()
}

fn scores(sandbox: &Sandbox, out: &str) -> Vec<u8> {
    fs::read(sandbox.path(out).join("scores.parquet")).unwrap()
}

#[test]
fn the_gate_fails_on_one_bad_user_and_passes_only_if_all_are_decided() {
    let (quiet, short) = (rows("quiet", 500, |_| "20.5"), rows("new", 5, telling));
    with_log(&quiet).exits(0, "audit log.csv --max-advantage 0.1");
    with_log(&(quiet.clone() + &short)).exits(4, "audit log.csv --max-advantage 0.1");
    let sandbox = with_log(&(quiet + &short + &rows("open", 500, telling)));
    sandbox.exits(3, "audit log.csv --max-advantage 0.1 --secret Away --out gated");
    assert_eq!(report(&sandbox, "gated")["worst_users"][0]["user"], "open");
    sandbox.run("audit log.csv");
    assert!(sandbox.exits(2, "audit log.csv --secret asleep").contains(r#"["away", "home"]"#));
    sandbox.exits(2, "audit log.csv --max-advantage 7");
}

#[test]
fn a_missing_column_is_named_and_nothing_is_written() {
    let sandbox = with_log("");
    sandbox.exits(2, "audit log.csv");
    sandbox.write("log.csv", "time,action\n2026-01-05T00:00:00Z,20\n");
    assert!(sandbox.exits(2, "audit log.csv --out none").contains("--column state=NAME"));
    assert!(!sandbox.path("none").exists());
}

#[test]
fn the_report_has_the_command_and_only_its_owner_can_read_it() {
    let sandbox = with_log(&rows("a", 240, telling));
    let command = "audit log.csv --from 2026-01-06 --to 2026-01-08";
    let printed = sandbox.exits(4, &format!("{command} --gate=fleet --max-advantage 0.2 --json --out part"));
    let report = report(&sandbox, "part");
    assert_eq!(report["command"], format!("adaparl {command} --max-advantage 0.2 --gate fleet"));
    assert_eq!(report["fleet"]["steps"], 48);
    assert!(printed.contains(&serde_json::to_string_pretty(&report).unwrap()));
    for name in ["report.html", "report.json", "scores.parquet"] {
        assert_eq!(fs::metadata(sandbox.path("part").join(name)).unwrap().mode() & 0o077, 0, "{name}");
    }
    assert!(sandbox.exits(2, "audit log.csv --from 2027-01-01").contains("--from"));
}

#[test]
fn all_shards_merge_into_the_report_of_the_whole_and_fewer_do_not() {
    let sandbox =
        with_log(&(0..7).map(|user| rows(&format!("u{user}"), 300 + user, telling)).collect::<String>());
    sandbox.run("audit log.csv --out whole");
    for shard in 1..=3 {
        sandbox.run(&format!("audit log.csv --shard {shard}/3 --out shards/{shard}"));
    }
    sandbox.exits(3, "audit shards/1 shards/2/scores.parquet shards/3 --max-advantage 0.5");
    sandbox.run("audit shards --out merged");
    assert_eq!(report(&sandbox, "merged"), report(&sandbox, "whole"));
    assert!(scores(&sandbox, "merged") == scores(&sandbox, "whole"));
    assert!(sandbox.exits(2, "audit shards/1 shards/2").contains("only 2 of the 3 shards"));
    assert!(sandbox.exits(2, "audit whole whole").contains("more than one"));
}

#[test]
fn a_run_is_audited_again_by_its_own_clock_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("run --set sim.days=9 --set time_zone=Asia/Tokyo --out run").contains("simulated"));
    assert!(
        sandbox
            .command("audit run --out again --policy shield")
            .env("RAYON_NUM_THREADS", "1")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(scores(&sandbox, "again") == scores(&sandbox, "run"));
    let again = report(&sandbox, "again");
    assert_eq!(again["provenance"]["config"]["policy"]["name"], "adaparl");
    assert_eq!(
        (&again["scope"]["time_zone"], &again["provenance"]["simulated"]),
        (&"Asia/Tokyo".into(), &true.into())
    );
}

fn archive<R: Row>(store: &Store, mut rows: Vec<R>, time: fn(&R) -> i64, held_back: usize) {
    rows.sort_by_key(time);
    for (file, rows) in rows[..rows.len() - held_back].chunks(1000).enumerate() {
        let name = format!("windows/{}/partition=0/{file}.parquet", R::DATA_SET);
        store.create(&name, encode(rows, &Footer::new()).unwrap()).unwrap();
    }
}

#[test]
fn a_growing_archive_is_scored_by_the_actions_that_the_cloud_saw() {
    let sandbox = Sandbox::new();
    sandbox.run("run --policy none --set sim.days=9 --no-audit --out run");
    let store = Store::open_or_create(sandbox.path("archive").to_str().unwrap()).unwrap();
    let flat = sandbox.rows("run", "actions").into_iter().map(|row| Action { action: 70.0, ..row });
    archive(&store, flat.collect(), |row| row.time, 0);
    archive::<Decision>(&store, sandbox.rows("run", "decisions"), |row| row.time, 30);

    sandbox.run("audit archive --max-advantage 0 --out out");
    let fleet = &report(&sandbox, "out")["fleet"];
    assert_eq!(
        (&fleet["steps"], &fleet["continuity"]["unmatched"]),
        (&(3 * 9 * 240 - 30).into(), &30.into())
    );
}

#[test]
fn the_summary_says_for_how_many_users_comfort_is_modelled() {
    let sandbox = Sandbox::new();
    sandbox.run("run --set sim.days=1 --no-audit --out run");
    let mut decisions: Vec<Decision> = sandbox.rows("run", "decisions");
    decisions[0].modelled = true;
    let store = Store::open_or_create(sandbox.path("archive").to_str().unwrap()).unwrap();
    archive::<Action>(&store, sandbox.rows("run", "actions"), |row| row.time, 0);
    archive(&store, decisions, |row| row.time, 0);
    assert!(sandbox.run("audit archive").contains("modelled, not measured, for 1 of 3 users."));
}

#[test]
fn a_real_thermostat_gives_absences_away() {
    let Some(nest) = real_data("thermostats/nest.csv") else { return };
    let sandbox = Sandbox::new();
    fs::copy(nest, sandbox.path("nest.csv")).unwrap();
    let columns = "--column time=interval_start --column action=heating_target --column state=away";
    sandbox.exits(3, &format!("audit nest.csv {columns} --max-advantage 0.2 --out whole"));
    sandbox.exits(3, &format!("audit nest.csv {columns} --max-advantage 0.9 --secret away"));
    assert_eq!(report(&sandbox, "whole")["findings"]["verdict"], "leaks");
}

/// The fixture is the audit of `adaparl run --set sim.users=1 --set sim.days=8`.
#[test]
fn results_in_format_1_still_merge() {
    let sandbox = Sandbox::new();
    let fixture = in_repository("pipeline/audit/tests/fixtures/format-1");
    assert!(sandbox.command("audit --out merged").arg(fixture).output().unwrap().status.success());
    let merged = report(&sandbox, "merged");
    assert_eq!((&merged["fleet"]["steps"], &merged["portraits"][0]["user"]), (&1920.into(), &"H1".into()));
}
