//! Loss and damage are named.

use std::fs;

use adaparl_schemas::Action;
use adaparl_windows::{Selection, WindowFile};

use crate::rig::{DAY, Rig, START, action, append, days, decision};

#[test]
fn a_deleted_file_is_a_hole_in_its_own_day_only() {
    let rig = Rig::fleet(4);
    rig.assert_whole();
    let file = &rig.files("actions/fleet/0001")[3];
    fs::remove_file(file).unwrap();
    rig.assert_hole(
        &Selection::default(),
        &format!("{}: it is missing (2026-01-06T12:00:00Z", file.display()),
    );
    assert_eq!([rig.holes(&days(0, 1)), rig.holes(&days(2, 4))], [[""; 0]; 2]);
}

#[test]
fn a_partition_that_is_gone_with_its_manifests_is_a_hole() {
    let rig = Rig::fleet(1);
    for folder in ["actions", "decisions", "_manifest/actions", "_manifest/decisions"] {
        fs::remove_dir_all(rig.path(folder).join("fleet/0001")).unwrap();
    }
    rig.assert_hole(&Selection::default(), "actions/fleet/0001: it is missing");
}

#[test]
fn an_end_long_before_the_one_asked_for_is_a_hole() {
    let rig = Rig::fleet(2);
    assert_eq!(rig.holes(&days(0, 2)), [""; 0]);
    rig.assert_hole(&days(0, 16), "it ends before --to (2026-01-06T12:00:00Z to 2026-01-21T00:00:00Z)");
    append(&mut rig.stream(0), vec![action(&decision("ann", START + 5 * DAY))]);
    rig.assert_hole(&Selection::default(), "decisions/fleet/0000: it ends before the other data set");
}

#[test]
fn a_gap_in_the_topic_is_a_hole_until_the_next_row() {
    let rig = Rig::fleet(1);
    let mut stream = rig.stream::<Action>(0);
    stream.skip_to(100, "retention took them".to_owned()).unwrap();
    rig.assert_hole(&Selection::default(), "retention took them (from 2026-01-05T12:00:00Z on)");
    append(&mut stream, vec![action(&decision("ann", START + DAY + 1))]);
    rig.assert_hole(
        &Selection::default(),
        "retention took them (2026-01-05T12:00:00Z to 2026-01-06T00:00:00Z)",
    );
    assert_eq!(rig.holes(&Selection { from: Some(START + DAY + 2), ..Selection::default() }), [""; 0]);
}

#[test]
fn no_flipped_bit_changes_a_row() {
    let rig = Rig::new();
    rig.archive.append(&Vec::from_iter((0..20).map(|step| decision("ann", START + step * 360_000)))).unwrap();
    let (path, rows) = (&rig.files("actions")[0], rig.plain::<Action>());
    let bytes = fs::read(path).unwrap();
    let footer =
        bytes.len() - 8 - u32::from_le_bytes(bytes[bytes.len() - 8..][..4].try_into().unwrap()) as usize;
    for place in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[place] ^= 1 << (place % 8);
        fs::write(path, &flipped).unwrap();
        let snapshot = rig.archive.snapshot(&Selection::default()).unwrap().unwrap();
        for found in snapshot.files("actions") {
            assert_eq!(found.unwrap().1.rows::<Action>().unwrap(), rows, "byte {place}");
        }
        assert_eq!(snapshot.holes().len(), 1, "byte {place}");
        // A file that is read apart from its manifest has a checksum of its pages.
        assert!(place >= footer || WindowFile::open(path).unwrap().rows::<Action>().is_err(), "byte {place}");
    }
}

#[test]
fn a_lost_or_damaged_manifest_is_rebuilt_and_stays_a_hole() {
    let rig = Rig::fleet(2);
    let (rows, position) = (rig.plain::<Action>(), rig.stream::<Action>(1).position());
    fs::remove_dir_all(rig.path("_manifest/actions/fleet/0000")).unwrap();
    let damaged =
        fs::read_dir(rig.path("_manifest/actions/fleet/0001")).unwrap().next().unwrap().unwrap().path();
    fs::write(
        &damaged,
        fs::read_to_string(&damaged).unwrap().replacen("\"next_offset\":", "\"next_offset\":1", 1),
    )
    .unwrap();
    for _ in 0..2 {
        rig.assert_hole(&Selection::default(), "0000: its manifest was lost or damaged");
        rig.assert_hole(&Selection::default(), "0001: its manifest was lost or damaged");
        rig.archive.compact(None).unwrap();
    }
    assert_eq!((rig.plain::<Action>(), rig.stream::<Action>(1).position()), (rows, position));
}

#[test]
fn a_file_that_no_manifest_lists_is_named_and_never_deleted() {
    let rig = Rig::fleet(1);
    let copy = rig.path("decisions/fleet/0000/copy.parquet");
    fs::copy(&rig.files("decisions")[0], &copy).unwrap();
    rig.archive.compact(None).unwrap();
    rig.assert_hole(&Selection::default(), "copy.parquet: no manifest lists it");
    assert!(rig.archive.erase(&crate::rig::USERS).unwrap().unverified[0].contains("copy.parquet"));
    assert!(copy.exists());
}
