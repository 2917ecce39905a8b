//! Appends, merges, pruning and retention.

use std::time::Duration;

use adaparl_schemas::{Action, Decision};
use adaparl_windows::{Maintenance, Retention, Selection};

use crate::rig::{DAY, Rig, START, action, append, days, decision, truncate};

#[test]
fn a_batch_that_is_given_again_is_not_repeated() {
    let rig = Rig::new();
    let rows = Vec::from_iter((0..10).map(|step| decision("ann", START + step * DAY / 4)));
    rig.archive.append(&rows[..6]).unwrap();
    rig.archive.compact(None).unwrap();
    rig.archive.append(&rows[2..]).unwrap();
    rig.archive.append(&rows).unwrap();
    assert_eq!(rig.plain::<Action>(), Vec::from_iter(rows.iter().map(action)));
    assert_eq!(rig.plain::<Decision>(), rows);
    rig.assert_whole();
}

#[test]
fn a_closed_day_becomes_one_file_and_reads_skip_the_others() {
    let rig = Rig::fleet(4);
    let rows = rig.plain::<Decision>();
    let quiet = Maintenance { quiet: Duration::from_secs(600), ..Maintenance::default() };
    assert!(!rig.stream::<Decision>(0).maintain(&quiet).unwrap());
    rig.archive.compact(None).unwrap();
    assert_eq!((rig.files("").len(), rig.plain::<Decision>()), (2 * 2 * 4, rows));
    rig.assert_whole();

    let files = |selection| rig.archive.snapshot(&selection).unwrap().unwrap().files("decisions").count();
    assert_eq!(files(days(1, 2)), 2);
    assert_eq!(files(Selection { users: vec!["ann".into()], ..days(1, 4) }), 3);
}

#[test]
fn a_day_that_is_being_written_keeps_few_files() {
    let (rig, quiet) =
        (Rig::new(), Maintenance { quiet: Duration::from_secs(600), ..Maintenance::default() });
    let mut stream = rig.stream(0);
    for step in 0..40 {
        append(&mut stream, vec![decision("ann", START + step)]);
        stream.maintain(&quiet).unwrap();
        assert!(rig.files("").len() < 16);
    }
    assert_eq!(rig.plain::<Decision>().len(), 40);
}

#[test]
fn a_reader_keeps_its_rows_while_their_files_are_merged() {
    let rig = Rig::fleet(3);
    let snapshot = rig.archive.snapshot(&Selection::default()).unwrap().unwrap();
    rig.archive.compact(None).unwrap();
    let checked = snapshot.check().unwrap();
    assert_eq!((checked.rows, checked.files, checked.holes), (2 * 4 * 6, 2 * 2 * 6, Vec::new()));
}

#[test]
fn a_damaged_file_holds_up_no_other() {
    let rig = Rig::fleet(2);
    let damaged = &rig.files("actions")[0];
    truncate(damaged);
    rig.archive.compact(None).unwrap();
    assert_eq!(rig.files("").len(), 2 * 2 * 2 + 1);
    rig.assert_hole(&Selection::default(), &format!("{}: it is damaged", damaged.display()));
}

#[test]
fn retention_takes_old_decisions_and_leaves_the_actions() {
    let (rig, now) = (Rig::new(), jiff::Timestamp::now().as_millisecond());
    let rows = [9, 8, 2, 0].map(|age| decision("ann", now - age * DAY));
    rig.archive.append(&rows).unwrap();
    let span = Duration::from_millis(7 * DAY as u64);
    rig.archive.compact(Some(Retention { span, counts_from_archiving: true })).unwrap();
    assert_eq!(rig.plain::<Decision>(), rows, "history that was archived today");
    rig.archive.compact(Some(Retention { span, counts_from_archiving: false })).unwrap();
    assert_eq!((rig.plain::<Action>().len(), &rig.plain::<Decision>()[..]), (4, &rows[2..]));
    rig.assert_whole();
    rig.assert_hole(
        &Selection { from: Some(now - 9 * DAY), ..Selection::default() },
        "retention has removed",
    );
}
