//! What 0.1.0 wrote opens, compacts and goes on.
//!
//! `archive` is that of `serve` for three simulated homes and two days in two partitions; `live` is a live run's.

use std::fs;

use adaparl_schemas::{Action, Decision};
use adaparl_windows::Selection;

use crate::rig::{Rig, decision, truncate};

#[test]
fn a_released_archive_is_whole_and_compacts() {
    let rig = Rig::copy_of("archive");
    let (files, actions, decisions) = (rig.files("").len(), rig.plain::<Action>(), rig.plain::<Decision>());
    let before = rig.archive.check(&Selection::default()).unwrap().unwrap();
    assert_eq!((before.rows, before.unverified_files, before.holes), (2 * 3 * 480, files, Vec::new()));
    let last = adaparl_windows::WindowFile::open(rig.files("actions/fleet/0001").last().unwrap()).unwrap();

    rig.archive.compact(None).unwrap();
    let after = rig.archive.check(&Selection::default()).unwrap().unwrap();
    assert_eq!((after.files, after.unverified_files, after.holes), (2 * 2 * 2, 0, Vec::new()));
    assert!(files > after.files && rig.plain::<Action>() == actions && rig.plain::<Decision>() == decisions);
    let next_offset = rig.stream::<Action>(1).position().next_offset;
    assert!(last.footer()["adaparl.kafka"].contains(&format!("\"next_offset\":{next_offset},")));
}

#[test]
fn a_released_archive_shows_its_missing_and_damaged_files() {
    let rig = Rig::copy_of("archive");
    fs::remove_file(&rig.files("actions/fleet/0000")[1]).unwrap();
    fs::remove_dir_all(rig.path("decisions/fleet/0000")).unwrap();
    truncate(&rig.files("decisions/fleet/0001")[1]);
    for _ in 0..2 {
        for words in
            ["0000: the files of offsets", "decisions/fleet/0000: it is missing", "not a whole Parquet file"]
        {
            rig.assert_hole(&Selection::default(), words);
        }
        assert_eq!(rig.holes(&Selection::default()).len(), 3);
        rig.archive.compact(None).unwrap();
    }
}

#[test]
fn a_released_live_run_goes_on_and_can_be_erased_from() {
    let rig = Rig::copy_of("live");
    let mut rows = rig.plain::<Decision>();
    let last = rows.last().unwrap().clone();
    rows.push(decision(&last.user, last.time + 360_000));
    rig.archive.append(&rows).unwrap();
    while rig.archive.maintain(None).unwrap() {}
    assert_eq!((rig.plain::<Action>().len(), &rig.plain::<Decision>()), (rows.len(), &rows));
    rig.assert_whole();
    let own = rows.iter().filter(|row| row.user == last.user).count();
    assert_eq!(rig.archive.erase(&[&last.user]).unwrap().rows, 2 * own as u64);
    assert_eq!(rig.plain::<Decision>().len(), rows.len() - own);
}
