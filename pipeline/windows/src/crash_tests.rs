//! A writer dies, or is overtaken by another, before each of its writes and deletions in turn.

use std::cell::RefCell;
use std::path::Path;

use adaparl_schemas::{Action, SmolStr};

use crate::layout::DAY_MS;
use crate::{Archive, Error, Maintenance, Partition, Position, Row, Selection, Store};

type Interruption = Box<dyn FnOnce() -> Result<(), Error>>;

thread_local! {
    static DUE: RefCell<Option<(usize, Interruption)>> = const { RefCell::new(None) };
}

pub fn before_write() -> Result<(), Error> {
    match DUE.take() {
        Some((0, interruption)) => return interruption(),
        due => DUE.set(due.map(|(left, interruption)| (left - 1, interruption))),
    }
    Ok(())
}

/// Two users' rows of two days, in the order of their offsets.
fn topic() -> Vec<Action> {
    let row = |offset: i64| {
        let (user, step) = (["ann", "bob"][offset as usize % 2].into(), offset / 2);
        Action { user, step, time: step * DAY_MS / 3, action: 70.0 }
    };
    (0..12).map(row).collect()
}

/// What an archiver does, from wherever the stream is. Ann is erased before offset 8.
fn archive(folder: &Path) -> Result<(), Error> {
    let mut stream = Archive::of_run(folder)?.partition("fleet", Partition { number: 0, count: 1 })?;
    for end in [4, 8, 10, 12] {
        let start = stream.position().next_offset;
        stream.erase((end > 8).then(|| (crate::user_hash("ann"), 8)))?;
        if start < end {
            let rows = (0..).zip(topic()).filter(|(offset, _)| (start..end).contains(offset));
            stream.append(
                &Vec::from_iter(rows),
                Position { next_offset: end, rows_end: end, last_timestamp: None },
            )?;
        }
    }
    while stream.maintain(&Maintenance::default())? {}
    Ok(())
}

fn keys(rows: impl Iterator<Item = Action>) -> Vec<(SmolStr, i64)> {
    let mut keys: Vec<_> = rows.map(|row| (row.user, row.step)).collect();
    keys.sort();
    keys
}

fn through_manifests(folder: &Path) -> Vec<(SmolStr, i64)> {
    let Some(snapshot) = Archive::of_run(folder).unwrap().snapshot(&Selection::default()).unwrap() else {
        return Vec::new();
    };
    let rows = keys(snapshot.files(Action::DATA_SET).flat_map(|found| found.unwrap().1.rows().unwrap()));
    assert_eq!(snapshot.holes().iter().find(|hole| hole.what.contains("/actions/")), None);
    rows
}

/// Interrupts at every write in turn, and then lets a new writer finish.
fn interrupt_everywhere(interruption: fn(&Path) -> Result<(), Error>) {
    let expected = keys(topic().into_iter().filter(|row| row.user == "bob" || row.step >= 4));
    for writes in 0.. {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().to_owned();
        DUE.set(Some((writes, Box::new(move || interruption(&path)))));
        archive(folder.path()).ok();
        if DUE.take().is_some() {
            return assert!(writes > 20, "only {writes} writes");
        }
        let bobs: Vec<_> =
            through_manifests(folder.path()).into_iter().filter(|(user, _)| user == "bob").collect();
        assert!(
            bobs.iter().map(|(_, step)| *step).eq(0..bobs.len() as i64),
            "after {writes} writes: {bobs:?}"
        );

        archive(folder.path()).unwrap();
        assert_eq!(through_manifests(folder.path()), expected, "after {writes} writes");
        let store = Store::open(folder.path().to_str().unwrap()).unwrap();
        let files = store.list("").unwrap();
        assert_eq!(keys(files.iter().flat_map(|name| store.read(name).unwrap().rows().unwrap())), expected);
        assert_eq!(files.len(), 2, "after {writes} writes");
    }
}

#[test]
fn a_kill_in_an_append_an_erasure_or_a_merge_loses_and_repeats_no_row() {
    interrupt_everywhere(|folder| Err(Error::io(folder)(std::io::Error::other("killed"))));
}

#[test]
fn a_frozen_writer_that_wakes_undoes_nothing() {
    interrupt_everywhere(|folder| {
        archive(folder).unwrap();
        Ok(())
    });
}
