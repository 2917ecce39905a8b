//! Rows are gone when we say so.

use std::fs;

use adaparl_schemas::{Action, Decision, partition_of};
use adaparl_windows::{Erased, Maintenance, Selection};

use crate::rig::{DAY, Rig, START, USERS, append, decision, truncate};

#[test]
fn an_erasure_rewrites_one_file_for_each_day_and_data_set() {
    let rig = Rig::fleet(5);
    rig.archive.compact(None).unwrap();
    let (before, mut rows) = (rig.files(""), rig.plain::<Decision>());
    assert_eq!(rig.archive.rows_of::<Decision>("ann").unwrap().rows, rows[..10]);
    assert_eq!(rig.archive.erase(&["ann"]).unwrap(), Erased { rows: 20, unverified: Vec::new() });
    assert_eq!(before.iter().filter(|file| !file.exists()).count(), 2 * 5);
    rows.retain(|row| row.user != "ann");
    assert_eq!(rig.plain::<Decision>(), rows);
    assert!(rig.plain::<Action>().iter().all(|row| row.user != "ann"));
    rig.assert_whole();
}

#[test]
fn many_erasures_share_one_pass() {
    let rig = Rig::new();
    let mut stream = rig.stream(0);
    for day in 0..3 {
        append(&mut stream, USERS.map(|user| decision(user, START + day * DAY)).into());
    }
    stream.erase([(adaparl_windows::user_hash("ann"), 12)]).unwrap();
    stream.erase([(adaparl_windows::user_hash("bob"), 12), (adaparl_windows::user_hash("cyd"), 12)]).unwrap();
    let steps =
        std::iter::from_fn(|| stream.maintain(&Maintenance::default()).unwrap().then_some(())).count();
    assert_eq!((steps, rig.plain::<Decision>().len()), (3, 3));
}

#[test]
fn an_erasure_is_remembered_for_rows_still_to_come_and_spares_a_new_life() {
    let rig = Rig::new();
    rig.stream::<Decision>(0).erase([(adaparl_windows::user_hash("ann"), 2)]).unwrap();
    let (mut stream, rows) = (rig.stream(0), [0, 1, 2, 3].map(|step| decision("ann", START + step)));
    append(&mut stream, rows.to_vec());
    stream.erase([(adaparl_windows::user_hash("ann"), 2)]).unwrap();
    rig.archive.compact(None).unwrap();
    assert_eq!(rig.plain::<Decision>(), rows[2..]);
}

#[test]
fn a_damaged_file_is_owed_its_erasure_until_it_is_restored() {
    let rig = Rig::fleet(2);
    let file = &rig.files(&format!("decisions/fleet/{:04}", partition_of(b"ann", 2)))[1];
    let backup = truncate(file);
    let erased = rig.archive.erase(&["ann"]).unwrap();
    assert!(
        erased.rows == 7
            && erased.unverified.len() == 1
            && erased.unverified[0].contains(file.to_str().unwrap())
    );
    assert_eq!(rig.archive.rows_of::<Decision>("ann").unwrap().unverified.len(), 1);

    fs::remove_file(file).unwrap();
    assert_eq!(rig.archive.erase(&["ann"]).unwrap(), Erased::default());
    fs::write(file, backup).unwrap();
    rig.archive.compact(None).unwrap();
    assert!(rig.plain::<Decision>().iter().all(|row| row.user != "ann"));
    rig.assert_whole();
}

#[test]
fn an_erasure_removes_what_a_crash_left_of_a_file() {
    let rig = Rig::new();
    rig.archive.append(&[decision("ann", START)]).unwrap();
    let left = ["2026-01-05.parquet#1", ".tmp123.partial"].map(|name| rig.path("decisions").join(name));
    for path in &left {
        fs::copy(&rig.files("decisions")[0], path).unwrap();
    }
    assert_eq!(rig.archive.erase(&["ann"]).unwrap(), Erased { rows: 2, unverified: Vec::new() });
    assert_eq!(fs::read_dir(rig.path("decisions")).unwrap().count(), 0);
}

#[test]
fn a_reader_follows_an_erasure() {
    let rig = Rig::new();
    rig.archive.append(&["ann", "bob"].map(|user| decision(user, START))).unwrap();
    let snapshot = rig.archive.snapshot(&Selection::default()).unwrap().unwrap();
    rig.archive.erase(&["ann"]).unwrap();
    assert_eq!(snapshot.check().unwrap().holes, []);
}

#[test]
fn erasures_succeed_beside_a_busy_archiver() {
    let rig = Rig::fleet(2);
    let is_done = std::sync::atomic::AtomicBool::new(false);
    let archiver = || {
        let mut stream = rig.stream::<Decision>(0);
        for step in (0..).take_while(|_| !is_done.load(std::sync::atomic::Ordering::Relaxed)) {
            let next_offset = stream.position().next_offset + 1;
            let rows = [(next_offset - 1, decision("eve", START + step * 360_000))];
            let position =
                adaparl_windows::Position { next_offset, rows_end: next_offset, last_timestamp: None };
            match stream.persist(|stream| stream.append(&rows, position)) {
                Err(adaparl_windows::Error::Conflict(_)) => stream = rig.stream(0),
                outcome => outcome.unwrap(),
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    };
    let outcomes = std::thread::scope(|scope| {
        scope.spawn(archiver);
        let outcomes = Vec::from_iter((0..40).map(|_| rig.archive.erase(&crate::rig::USERS)));
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        outcomes
    });
    for outcome in outcomes {
        assert_eq!(outcome.unwrap().unverified, [""; 0]);
    }
    rig.assert_whole();
}
