//! A fleet's archive or a run's folder: the one way to add rows to it, and to take them out.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use adaparl_schemas::{Action, Decision};
use bytes::Bytes;

use crate::layout::{self, WINDOWS};
use crate::manifest::Manifest;
use crate::stream::Writer;
use crate::{
    Checked, Erased, Error, Maintenance, Partition, Retention, Row, Selection, Snapshot, Store, Stream,
    user_hash,
};

/// Tells a fleet's archive from a folder of other results.
const MARKER: &str = "archive.json";

/// How often a call starts again when another process got in between.
const ATTEMPTS: usize = 50;

/// A folder, or `s3://bucket/prefix`, that holds a `windows/` tree. Any number of processes may use one at once.
#[derive(Clone)]
pub struct Archive {
    root: Store,
    windows: Store,
    spared: Vec<String>,
}

/// What [`Archive::rows_of`] found.
#[derive(Debug)]
pub struct UserRows<R> {
    /// The rows, by time.
    pub rows: Vec<R>,
    /// A sentence for each place where some may be missing.
    pub unverified: Vec<String>,
}

impl Archive {
    fn at(root: Store) -> Self {
        Self { windows: root.within(WINDOWS), root, spared: Vec::new() }
    }

    /// Opens an archive or a run's folder that exists, or its `windows/`.
    pub fn open(location: &str) -> Result<Self, Error> {
        let missing =
            || Error::WrongArchive(format!("{location} is not one: give the --out of `serve` or `run`"));
        let archive = Self::at(Store::open(location).map_err(|_| missing())?);
        if archive.has_marker()? || !archive.windows.list_all("")?.is_empty() {
            return Ok(archive);
        }
        let windows = archive.root.clone();
        if layout::streams(&windows.list_all("")?).is_empty() {
            Err(missing())
        } else {
            Ok(Self { windows, ..archive })
        }
    }

    /// Opens or starts the folder of a live run.
    pub fn of_run(folder: &Path) -> Result<Self, Error> {
        Store::open_or_create(&folder.to_string_lossy()).map(Self::at)
    }

    /// Opens or starts a fleet's archive, and checks that its store refuses to create a file twice.
    pub fn of_fleet(location: &str) -> Result<Self, Error> {
        let archive = Self::at(Store::open_or_create(location)?);
        // Asked twice, since another worker may start the archive in between.
        if !archive.has_marker()? && !archive.root.list("")?.is_empty() && !archive.has_marker()? {
            return Err(Error::WrongArchive(format!(
                "cannot go in {location}, which holds other results: give a new --out"
            )));
        }
        for _ in 0..2 {
            match archive.root.create(MARKER, Bytes::from_static(b"{\"version\":\"2\"}\n")) {
                Err(Error::Exists(_)) => return Ok(archive),
                outcome => outcome?,
            }
        }
        Err(Error::WrongArchive(format!(
            "needs conditional writes (If-None-Match), which {location} ignores"
        )))
    }

    /// Writes the manifests of a replay, whose parts are all in `windows`.
    pub fn record_run(windows: &Path) -> Result<(), Error> {
        let windows = Store::open_or_create(&windows.to_string_lossy())?;
        Stream::<Action>::open(&windows, Action::DATA_SET, None)?;
        Stream::<Decision>::open(&windows, Decision::DATA_SET, None).map(drop)
    }

    fn has_marker(&self) -> Result<bool, Error> {
        match self.root.get(MARKER) {
            Err(Error::NotFound(_)) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Leaves a file beside `windows/`, unless one of that name is there.
    pub fn keep(&self, name: &str, contents: String) -> Result<(), Error> {
        match self.root.create(name, contents.into()) {
            Err(Error::Exists(_)) => Ok(()),
            outcome => outcome,
        }
    }

    /// The writer of one partition of the fleet whose topics start with `prefix`.
    pub fn partition<R: Row>(&self, prefix: &str, partition: Partition) -> Result<Stream<R>, Error> {
        let name = format!("{}/{prefix}/{:04}", R::DATA_SET, partition.number);
        again(|| Stream::open(&self.windows, &name, Some(partition)))
    }

    /// Adds a live run's decisions, and their actions, durably. Rows that it has already are skipped,
    /// so a batch that a crash may have cut off can be given again.
    pub fn append(&self, decisions: &[Decision]) -> Result<(), Error> {
        fn add<R: Row>(windows: &Store, rows: &[R]) -> Result<(), Error> {
            again(|| Stream::open(windows, R::DATA_SET, None)?.append_new(rows.to_vec()))
        }
        if decisions.is_empty() {
            return Ok(());
        }
        add(&self.windows, decisions)?;
        add(&self.windows, &decisions.iter().map(Decision::action).collect::<Vec<_>>())
    }

    /// Does a short piece of each stream's erasure, retention or compaction, and says whether there was any.
    pub fn maintain(&self, keep_decisions: Option<Retention>) -> Result<bool, Error> {
        let maintenance = Maintenance { quiet: Duration::ZERO, keep_decisions };
        let mut any = false;
        for stream in self.streams()? {
            any |= again(|| self.writer(&stream)?.maintain(&maintenance))?;
        }
        Ok(any)
    }

    /// Does all of that work.
    pub fn compact(&self, keep_decisions: Option<Retention>) -> Result<(), Error> {
        let maintenance = Maintenance { quiet: Duration::ZERO, keep_decisions };
        self.streams()?.iter().try_for_each(|stream| again(|| self.writer(stream)?.compact(&maintenance)))
    }

    /// Removes the users' rows from the files that are there now, in one pass.
    pub fn erase(&self, users: &[&str]) -> Result<Erased, Error> {
        let hashes = Vec::from_iter(users.iter().map(|user| user_hash(user)));
        self.erase_where(&hashes, |manifest| users.iter().any(|user| manifest.may_hold(user)))
    }

    /// The same, for users who are known only by their [`user_hash`].
    pub fn erase_hashes(&self, hashes: &[String]) -> Result<Erased, Error> {
        self.erase_where(hashes, |_| !hashes.is_empty())
    }

    fn erase_where(&self, hashes: &[String], may_hold: impl Fn(&Manifest) -> bool) -> Result<Erased, Error> {
        let mut erased = Erased::default();
        for stream in self.streams()? {
            let is_spared =
                layout::prefix_of(&stream).is_some_and(|own| self.spared.iter().any(|it| it == own));
            if !is_spared && Manifest::load(&self.windows, &stream)?.1.as_ref().is_none_or(&may_hold) {
                let mut is_noted = false;
                again(|| self.writer(&stream)?.erase_now(hashes, &mut is_noted, &mut erased))?;
            }
        }
        Ok(erased)
    }

    /// The same archive, in which no erasure touches the rows of the fleets with these prefixes.
    pub fn sparing(self, prefixes: Vec<String>) -> Self {
        Self { spared: prefixes, ..self }
    }

    /// The prefixes of the fleets that have written to it.
    pub fn fleets(&self) -> Result<BTreeSet<String>, Error> {
        Ok(self.streams()?.iter().filter_map(|stream| layout::prefix_of(stream)).map(str::to_owned).collect())
    }

    /// One user's rows.
    pub fn rows_of<R: Row>(&self, user: &str) -> Result<UserRows<R>, Error> {
        again(|| {
            let (mut rows, selection) =
                (Vec::new(), Selection { users: vec![user.to_owned()], ..Selection::default() });
            let Some(snapshot) = self.snapshot(&selection)? else {
                return Ok(UserRows { rows, unverified: Vec::new() });
            };
            snapshot.each_batch::<R>(
                |batch| rows.extend(batch.into_iter().filter(|row| row.key().0 == user)),
                drop,
            )?;
            rows.sort_by_key(|row| row.key().1);
            Ok(UserRows { rows, unverified: snapshot.holes().iter().map(ToString::to_string).collect() })
        })
    }

    /// The files that may hold a selection's rows. `None` if nothing has been written yet.
    pub fn snapshot(&self, selection: &Selection) -> Result<Option<Snapshot>, Error> {
        Snapshot::take(&self.windows, selection)
    }

    /// Reads a selection's files, and holds them to the manifests. `None` if nothing has been written yet.
    pub fn check(&self, selection: &Selection) -> Result<Option<Checked>, Error> {
        again(|| self.snapshot(selection)?.as_ref().map(Snapshot::check).transpose())
    }

    fn streams(&self) -> Result<Vec<String>, Error> {
        Ok(layout::streams(&self.windows.list_all("")?).into_keys().collect())
    }

    fn writer(&self, stream: &str) -> Result<Box<dyn Writer>, Error> {
        Ok(if layout::is_of_actions(stream) {
            Box::new(Stream::<Action>::open(&self.windows, stream, None)?)
        } else {
            Box::new(Stream::<Decision>::open(&self.windows, stream, None)?)
        })
    }
}

/// Repeats a call that another process got in the way of.
fn again<T>(mut call: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    for _ in 1..ATTEMPTS {
        match call() {
            Err(Error::Conflict(_) | Error::Compacted(_)) => {
                std::thread::sleep(Duration::from_millis(rand::random_range(1..50)));
            }
            outcome => return outcome,
        }
    }
    call()
}
