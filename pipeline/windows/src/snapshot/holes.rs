//! Rows that a tree should hold, and does not.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use adaparl_schemas::{Action, Decision, partition_of};

use super::Listed;
use crate::layout::{self, DAY_MS, shown};
use crate::manifest::Entry;
use crate::{Partition, Row, Selection, Store};

/// A stream may end this long before it is expected to: rows wait for their file, and a replay ends at any hour.
const SLACK_MS: i64 = DAY_MS;

const LEAVE_OUT: &str = "leave that time out with --from or --to";

/// Rows that are lost, or that nothing vouches for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hole {
    /// The file or folder, and what is wrong with it.
    pub what: String,
    /// The time from which rows may be missing, if there is a bound.
    pub from: Option<i64>,
    /// The time up to which they may be.
    pub to: Option<i64>,
    /// How many they are, or 0 if that is not known.
    pub rows: u64,
    /// What can be done.
    pub remedy: String,
}

impl Hole {
    fn new(what: String, from: Option<i64>, to: Option<i64>, remedy: &str) -> Self {
        Self { what, from, to, rows: 0, remedy: remedy.to_owned() }
    }

    pub(super) fn of_file(what: String, entry: &Entry) -> Self {
        let remedy = format!("restore the file from a backup, or {LEAVE_OUT}");
        Self { what, from: entry.first_time, to: entry.last_time, rows: entry.rows, remedy }
    }
}

impl fmt::Display for Hole {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.from.map(shown), self.to.map(shown)) {
            (Some(from), Some(to)) => write!(out, "{} ({from} to {to})", self.what),
            (Some(from), None) => write!(out, "{} (from {from} on)", self.what),
            (None, Some(to)) => write!(out, "{} (up to {to})", self.what),
            (None, None) => write!(out, "{}", self.what),
        }
    }
}

/// The holes in a selection that show without reading a file.
pub(super) fn known(
    windows: &Store,
    streams: &BTreeMap<String, Listed>,
    selection: &Selection,
) -> BTreeSet<Hole> {
    let mut holes = absent_streams(windows, streams, selection);
    for (stream, Listed { manifest, strangers, .. }) in streams {
        if !selection.wants_any(|user| manifest.may_hold(user)) {
            continue;
        }
        let place = windows.place(stream);
        let gaps = manifest.gaps.iter();
        holes.extend(
            gaps.map(|gap| Hole::new(format!("{place}: {}", gap.cause), gap.from, gap.to, LEAVE_OUT)),
        );
        holes.extend(strangers.iter().map(|name| {
            let what = format!("{place}/{name}: no manifest lists it, so it was not read");
            Hole::new(what, None, None, "move it out of the archive")
        }));
        if let Some((from, kept)) = selection.from.zip(manifest.kept_from).filter(|(from, kept)| from < kept)
        {
            holes.insert(Hole::new(
                format!("{place}: retention has removed its older rows"),
                Some(from),
                Some(kept),
                LEAVE_OUT,
            ));
        }

        // Where a file's times are not known, the stream may end anywhere.
        let is_dated = manifest
            .files
            .iter()
            .all(|entry| entry.last_time.is_some() || entry.rows == 0 && entry.blake3.is_some());
        let twin = streams.get(&twin_of(stream)).and_then(|twin| twin.manifest.last_time);
        let expected = selection.to.filter(|_| manifest.last_time.is_some()).or(twin);
        if is_dated
            && expected.is_some_and(|expected| manifest.last_time < Some(expected.saturating_sub(SLACK_MS)))
        {
            let before = if expected == selection.to { "--to" } else { "the other data set" };
            let remedy = "let the archiver catch up, or give an earlier --to";
            holes.insert(Hole::new(
                format!("{place}: it ends before {before}"),
                manifest.last_time,
                expected,
                remedy,
            ));
        }
    }
    holes.retain(|hole| selection.overlaps(hole.from, hole.to));
    holes
}

/// The stream of the same users in the other data set.
fn twin_of(stream: &str) -> String {
    let own = layout::data_set_of(stream);
    stream.replacen(own, if own == Action::DATA_SET { Decision::DATA_SET } else { Action::DATA_SET }, 1)
}

/// Streams that other streams imply, of which there is neither a file nor a manifest.
fn absent_streams(
    windows: &Store,
    streams: &BTreeMap<String, Listed>,
    selection: &Selection,
) -> BTreeSet<Hole> {
    let (mut expected, mut fleets) = (BTreeSet::new(), BTreeSet::new());
    for (stream, Listed { manifest, .. }) in streams {
        if let Some((Partition { count, .. }, (fleet, _))) = manifest.partition.zip(stream.rsplit_once('/')) {
            fleets.insert((fleet, count));
        } else if manifest.files.iter().any(|entry| layout::offset_of(&entry.name).is_some())
            || manifest.serial > 0 && !manifest.files.is_empty()
        {
            expected.insert(twin_of(stream));
        }
    }
    for (fleet, count) in fleets {
        let is_wanted =
            |number: &i32| selection.wants_any(|user| partition_of(user.as_bytes(), count) == *number);
        for stream in (0..count).filter(is_wanted).map(|number| format!("{fleet}/{number:04}")) {
            expected.extend([twin_of(&stream), stream]);
        }
    }
    let absent = expected.into_iter().filter(|stream| !streams.contains_key(stream));
    let remedy = "restore the folder and its manifest from a backup, or let the archiver reach it";
    absent
        .map(|stream| Hole::new(format!("{}: it is missing", windows.place(&stream)), None, None, remedy))
        .collect()
}
