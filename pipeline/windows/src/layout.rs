//! The names of the files in a `windows/` tree.

use std::collections::BTreeMap;

use adaparl_schemas::{Action, Decision};
use jiff::Timestamp;

use crate::Row;
use crate::staged::{UNFINISHED, final_name};

pub const WINDOWS: &str = "windows";

/// Under it lies a folder for each stream. Spark and pandas skip a name that starts with `_`.
pub const MANIFESTS: &str = "_manifest";

pub const DAY_MS: i64 = 86_400_000;

/// The UTC day of a time, counted from 1970.
pub fn day_of(time: i64) -> i64 {
    time.div_euclid(DAY_MS)
}

/// A time as messages give it.
pub fn shown(time: i64) -> String {
    Timestamp::from_millisecond(time).map_or_else(|_| time.to_string(), |time| format!("{time:.0}"))
}

/// Names a file for one commit. The random part keeps rival writers of that commit apart.
fn tag(serial: u64) -> String {
    format!("{serial:08}-{:08x}", rand::random::<u32>())
}

/// The name of a new file of one day's rows.
pub fn new_name(day: i64, serial: u64) -> String {
    format!("{}_{}.parquet", shown(day * DAY_MS).split('T').next().unwrap_or_default(), tag(serial))
}

/// The name of a file that replaces `name` after an erasure.
pub fn rewritten_name(name: &str, serial: u64) -> String {
    format!("{}.{}.parquet", identity(name), tag(serial))
}

/// The part of a name that stays through erasures.
pub fn identity(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// The commit that a file, finished or not, was written for.
pub fn serial_of(name: &str) -> Option<u64> {
    let (serial, random) =
        final_name(name).strip_suffix(".parquet")?.rsplit_once(['.', '_'])?.1.split_once('-')?;
    (serial.len() >= 8 && random.len() == 8 && u32::from_str_radix(random, 16).is_ok())
        .then(|| serial.parse().ok())?
}

/// The Kafka offset that names a file of format 1.
pub fn offset_of(name: &str) -> Option<i64> {
    name.strip_suffix(".parquet").filter(|digits| digits.len() == 20)?.parse().ok()
}

/// Whether it is a part of a replay, which holds all the days of a few users and is never merged.
pub fn is_part(name: &str) -> bool {
    name.starts_with("part-")
}

pub fn is_data(name: &str) -> bool {
    name.ends_with(".parquet") && !name.starts_with('.')
}

/// Whether a write is under way, or was cut off. Format 1 staged its files as `NAME.parquet#1`.
pub fn is_unfinished(name: &str) -> bool {
    name.starts_with('.') && name.ends_with(UNFINISHED) || name.contains(".parquet#")
}

pub fn data_set_of(stream: &str) -> &str {
    stream.split('/').next().unwrap_or(stream)
}

pub fn is_of_actions(stream: &str) -> bool {
    data_set_of(stream) == Action::DATA_SET
}

/// The prefix of the fleet that wrote a stream. A run's streams have none.
pub fn prefix_of(stream: &str) -> Option<&str> {
    stream.split('/').nth(1)
}

/// Each stream that a tree's files or manifests belong to, with the names in its own folder.
pub fn streams(tree: &[String]) -> BTreeMap<String, Vec<String>> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for (folder, name) in tree.iter().filter_map(|path| path.rsplit_once('/')) {
        if let Some(stream) = folder.strip_prefix(MANIFESTS).and_then(|rest| rest.strip_prefix('/')) {
            streams.entry(stream.to_owned()).or_default();
        } else if !folder.contains("/.") && (is_data(name) || is_unfinished(name)) {
            streams.entry(folder.to_owned()).or_default().push(name.to_owned());
        }
    }
    streams.retain(|stream, _| [Action::DATA_SET, Decision::DATA_SET].contains(&data_set_of(stream)));
    streams
}
