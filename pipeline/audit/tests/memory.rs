//! A merge's memory. It is a program of its own, so that no other test adds to the peak that it reads.
#![cfg(target_os = "linux")]

use std::fs::{self, File};

use adaparl_audit::{GateRule, Options, UserScore, audit};
use adaparl_windows::{Column, Error, write_table};

const SHARDS: usize = 40;
const USERS_A_SHARD: usize = 100;

/// The most memory that this process has had so far.
fn peak_kilobytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse().unwrap()
}

/// Four weeks of hours in four states, which the actions show.
fn log() -> String {
    let line = |hour: usize| {
        let state = (hour / 5 + hour / 37) % 4;
        format!("{},{},s{state}\n", 1_700_000_000 + 3600 * hour, 18 + state)
    };
    format!("time,action,state\n{}", String::from_iter((0..28 * 24).map(line)))
}

#[test]
fn a_merge_takes_under_five_kilobytes_a_user() {
    let folder = tempfile::tempdir().unwrap();
    let log_path = folder.path().join("log.csv");
    fs::write(&log_path, log()).unwrap();
    let report = audit(&[log_path], &Options::default(), &|_| ()).unwrap();
    let score = report.scores().unwrap().remove(0);
    let details =
        |user: &String| serde_json::to_string(&UserScore { user: user.clone(), ..score.clone() }).ok();
    assert!(details(&score.user).unwrap().len() > 10_000, "so small a score would fit in memory whole");

    let shards = Vec::from_iter((0..SHARDS).map(|shard| folder.path().join(shard.to_string())));
    for (number, shard) in shards.iter().enumerate() {
        fs::create_dir(shard).unwrap();
        fs::write(shard.join("report.json"), serde_json::to_vec(&report).unwrap()).unwrap();
        let users = Vec::from_iter((0..USERS_A_SHARD).map(|user| format!("{number}-{user}")));
        write_table(File::create(shard.join("scores.parquet")).unwrap(), &users, |users| {
            Ok::<_, Error>(vec![("details", Column::Text(users.iter().map(details).collect()))])
        })
        .unwrap();
    }

    let before = peak_kilobytes();
    let options = Options { max_advantage: Some(0.2), gate: GateRule::Fleet, ..Options::default() };
    let merged = audit(&shards, &options, &|_| ()).unwrap();
    let used = peak_kilobytes() - before;
    assert_eq!(merged.gate().unwrap().users.len(), SHARDS * USERS_A_SHARD);
    assert!(used < 5 * SHARDS * USERS_A_SHARD, "the merge took {used} KB");
}
