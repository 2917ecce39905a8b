//! An archive in a temporary folder, with rows whose right value is known.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use adaparl_schemas::{Action, Decision, partition_of};
use adaparl_windows::{Archive, Partition, Position, Row, Selection, Store, Stream, WindowFile};
use tempfile::TempDir;

pub const DAY: i64 = 86_400_000;

/// 2026-01-05.
pub const START: i64 = 20_458 * DAY;

pub const USERS: [&str; 4] = ["ann", "bob", "cyd", "dee"];

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

pub fn decision(user: &str, time: i64) -> Decision {
    static ANY: LazyLock<Decision> =
        LazyLock::new(|| WindowFile::open(&fixture("decisions.parquet")).unwrap().rows().unwrap().remove(0));
    Decision {
        user: user.into(),
        step: time / 360_000,
        time,
        action: (time / 360_000 % 20) as f64,
        ..ANY.clone()
    }
}

pub fn action(row: &Decision) -> Action {
    Action { user: row.user.clone(), step: row.step, time: row.time, action: row.action }
}

pub fn days(from: i64, to: i64) -> Selection {
    Selection { from: Some(START + from * DAY), to: Some(START + to * DAY), users: Vec::new() }
}

/// Appends rows at the stream's next offsets.
pub fn append<R: Row>(stream: &mut Stream<R>, rows: Vec<R>) {
    let start = stream.position().next_offset;
    let end = start + rows.len() as i64;
    stream
        .append(
            &Vec::from_iter((start..).zip(rows)),
            Position { next_offset: end, rows_end: end, last_timestamp: None },
        )
        .unwrap();
}

pub struct Rig {
    folder: TempDir,
    pub archive: Archive,
}

impl Rig {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { archive: Archive::of_run(folder.path()).unwrap(), folder }
    }

    pub fn copy_of(name: &str) -> Self {
        let (rig, from) = (Self::new(), Store::open(fixture(name).to_str().unwrap()).unwrap());
        for name in from.list("").unwrap() {
            rig.store().create(&name, from.get(&name).unwrap()).unwrap();
        }
        rig
    }

    /// Two partitions, whose users have a row at midnight and at noon, each in an append of its own.
    pub fn fleet(days: i64) -> Self {
        let rig = Self::new();
        for number in 0..2 {
            let (mut actions, mut decisions) = (rig.stream(number), rig.stream(number));
            let users = USERS.iter().filter(|user| partition_of(user.as_bytes(), 2) == number);
            assert!(users.clone().count() > 0);
            for half_day in 0..2 * days {
                let rows: Vec<_> =
                    users.clone().map(|user| decision(user, START + half_day * DAY / 2)).collect();
                append(&mut actions, rows.iter().map(action).collect());
                append(&mut decisions, rows);
            }
        }
        rig
    }

    pub fn stream<R: Row>(&self, number: i32) -> Stream<R> {
        self.archive.partition("fleet", Partition { number, count: 2 }).unwrap()
    }

    fn store(&self) -> Store {
        Store::open(self.folder.path().to_str().unwrap()).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("windows").join(name)
    }

    /// The Parquet files under a folder of `windows/`, sorted.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        self.store().within("windows").list(folder).unwrap().iter().map(|name| self.path(name)).collect()
    }

    /// A data set as DuckDB would find it, by user and time.
    pub fn plain<R: Row>(&self) -> Vec<R> {
        let files = self.files(R::DATA_SET);
        let mut rows: Vec<R> =
            files.iter().flat_map(|path| WindowFile::open(path).unwrap().rows().unwrap()).collect();
        rows.sort_by(|a, b| a.key().cmp(&b.key()));
        rows
    }

    pub fn holes(&self, selection: &Selection) -> Vec<String> {
        self.archive.check(selection).unwrap().unwrap().holes.iter().map(ToString::to_string).collect()
    }

    #[track_caller]
    pub fn assert_whole(&self) {
        assert_eq!(self.holes(&Selection::default()), [""; 0]);
    }

    #[track_caller]
    pub fn assert_hole(&self, selection: &Selection, words: &str) {
        let holes = self.holes(selection);
        assert!(holes.iter().any(|hole| hole.contains(words)), "{holes:?}");
    }
}

/// Cuts a file short, and gives what it held.
pub fn truncate(path: &Path) -> Vec<u8> {
    let bytes = fs::read(path).unwrap();
    fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    bytes
}
