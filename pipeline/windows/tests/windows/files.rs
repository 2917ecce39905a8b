//! Files written one way and read back another.

use std::path::Path;

use adaparl_schemas::{Action, Decision};
use adaparl_windows::{Error, FolderWriter, Footer, Store, WindowFile, encode};

fn decisions(count: i64) -> Vec<Decision> {
    let decision = |step: i64| Decision {
        user: format!("home-{}", step / 5000).into(),
        step,
        time: step * 360_000 + 17,
        action: 60.5 + (step % 20) as f64,
        state: Some(["sleeping", "away"][step as usize % 2].into()),
        label: (step % 3 == 0).then(|| "relaxed".into()),
        reward: Some(-1.0),
        mi_bits: Some(step as f64 / 7.0),
        lambda_bits: (step % 2 == 0).then_some(0.8),
        measures: adaparl_schemas::Measures([
            (step % 2 == 0).then_some(-0.25),
            Some(0.125),
            (step % 5 == 0).then_some(80.0),
        ]),
        policy: Some("shield".into()),
        reason: (step % 7 == 0).then(|| "plan".into()),
        time_zone: (step % 6 == 0).then(|| "Europe/Berlin".into()),
        modelled: step % 4 == 0,
        device_set_point: (step % 2 == 1).then_some(20.5),
        device_mode: (step % 2 == 1).then(|| "heat".into()),
        room_celsius: (step % 3 == 1).then_some(19.25),
    };
    (0..count).map(decision).collect()
}

fn action(decision: &Decision) -> Action {
    Action { user: decision.user.clone(), step: decision.step, time: decision.time, action: decision.action }
}

fn store_in(folder: &Path) -> Store {
    Store::open(folder.to_str().unwrap()).unwrap()
}

#[test]
fn streamed_files_appear_only_when_whole_and_hold_every_row() {
    let folder = tempfile::tempdir().unwrap();
    let (store, rows) = (store_in(folder.path()), decisions(20_001));
    let mut writer = FolderWriter::create(folder.path(), "part-0").unwrap();
    for row in &rows {
        writer.push_action(&action(row)).unwrap();
        writer.push_decision(row).unwrap();
    }
    assert!(store.list("").unwrap().is_empty());
    writer.finish().unwrap();

    assert_eq!(store.list("").unwrap(), ["actions/part-0.parquet", "decisions/part-0.parquet"]);
    assert_eq!(store.read("decisions/part-0.parquet").unwrap().rows::<Decision>().unwrap(), rows);
    let actions: Vec<Action> = rows.iter().map(action).collect();
    assert_eq!(store.read("actions/part-0.parquet").unwrap().rows::<Action>().unwrap(), actions);
}

#[test]
fn an_abandoned_writer_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    drop(FolderWriter::create(folder.path(), "part-0").unwrap());
    assert_eq!(folder.path().join("actions").read_dir().unwrap().count(), 0);
}

#[test]
fn a_store_creates_once() {
    let folder = tempfile::tempdir().unwrap();
    let (store, name) = (store_in(folder.path()), "decisions/day=2026-01-05/0.parquet");
    let footer = Footer::from([("offsets".to_owned(), "3..9".to_owned())]);
    let file = |rows| encode(&decisions(rows), &footer).unwrap();

    store.create(name, file(3)).unwrap();
    assert!(matches!(store.create(name, file(4)), Err(Error::Exists(_))));
    assert_eq!(store.read(name).unwrap().row_count(), 3);
    assert_eq!(store.read(name).unwrap().footer()["offsets"], "3..9");
    assert!(matches!(store.read("other.parquet"), Err(Error::NotFound(_))));
}

#[test]
fn a_cut_file_and_the_wrong_data_set_are_named_errors() {
    let bytes = encode(&[action(&decisions(1)[0])], &Footer::new()).unwrap();
    let cut = WindowFile::from_bytes("cut.parquet", bytes.slice(..bytes.len() - 9)).err().unwrap();
    assert!(cut.to_string().starts_with("cut.parquet: not a whole Parquet file"), "{cut}");
    let wrong = WindowFile::from_bytes("a.parquet", bytes).unwrap().rows::<Decision>().unwrap_err();
    assert_eq!(wrong.to_string(), "a.parquet: it has no column `state`");
}

/// The fixture is the output of `adaparl run --set sim.users=1 --set sim.days=1`.
#[test]
fn format_1_still_opens() {
    let store = store_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"));
    let decisions: Vec<Decision> = store.read("decisions.parquet").unwrap().rows().unwrap();
    assert_eq!((decisions.len(), decisions[0].user.as_str()), (240, "H1"));
    let actions: Vec<Action> = store.read("actions.parquet").unwrap().rows().unwrap();
    assert_eq!(actions, decisions.iter().map(action).collect::<Vec<_>>());
}
