//! Files on disk, and events as short lines of text.

use std::io::Write;
use std::path::PathBuf;

use adaparl_files::{ActionLog, Error, InputFiles, ReadOptions, Recording, ReplayOptions};
use adaparl_schemas::{Event, Value};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tempfile::TempDir;

pub fn options() -> ReplayOptions {
    ReplayOptions::new(&["sleeping", "away", "working", "relaxed"])
}

pub fn new_york() -> TimeZone {
    TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap()
}

pub fn millis(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_millisecond()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().to_owned()
    }
}

/// Opens `content` as the file `home.csv`.
pub fn open_with(content: impl AsRef<[u8]>, options: &ReplayOptions) -> Result<Recording, Error> {
    Recording::open(&[Folder::new().file("home.csv", content)], options)
}

#[track_caller]
pub fn open(content: impl AsRef<[u8]>) -> Recording {
    open_with(content, &options()).unwrap()
}

pub fn mapping(columns: &[(&str, &str)]) -> Vec<(String, String)> {
    columns.iter().map(|&(ours, theirs)| (ours.into(), theirs.into())).collect()
}

/// Opens logs whose local times are New York's.
pub fn open_logs(paths: &[PathBuf], columns: &[(&str, &str)]) -> Result<ActionLog, Error> {
    let options =
        ReadOptions { columns: mapping(columns), time_zone: Some(new_york()), ..ReadOptions::default() };
    ActionLog::open([InputFiles::of(paths)?, InputFiles::default()], &options, None, &mut |_| true)
}

/// Asserts that the input is blamed, in a message with all of `parts`.
#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, parts: &[&str]) {
    let Err(error) = result else { panic!("accepted, where {parts:?} was due") };
    let message = error.to_string();
    assert!(
        error.is_bad_input() && parts.iter().all(|part| message.contains(part)),
        "{message}\nlacks {parts:?}"
    );
}

#[track_caller]
pub fn assert_noted(notes: &[String], parts: &[&str]) {
    assert!(
        notes.iter().any(|note| parts.iter().all(|part| note.contains(part))),
        "{notes:#?}\nlack {parts:?}"
    );
}

/// What each event of a user says, as `bed:bed=off` or `label=away`.
pub fn bodies(recording: &Recording, user: usize) -> Vec<String> {
    let describe = |body| match body {
        Event::Reading(reading) => {
            let value = match reading.value {
                Value::Switch(on) => if on { "on" } else { "off" }.to_owned(),
                Value::Number(number) => number.to_string(),
                Value::Name(name) => name.into(),
            };
            format!("{}:{}={value}", reading.sensor, reading.role.unwrap())
        }
        Event::Label { state } => format!("label={}", state.as_deref().unwrap_or("unknown")),
        Event::Settings(settings) => format!("zone={}", settings.time_zone.unwrap()),
        other => panic!("a file gave {other:?}"),
    };
    recording.events(user).map(|event| describe(event.unwrap().body)).collect()
}

pub fn times(recording: &Recording, user: usize) -> Vec<i64> {
    recording.events(user).map(|event| event.unwrap().time).collect()
}

/// Every event of every user, as `flat-4 2026-01-05T06:58:12Z bed:bed=off`.
pub fn transcript(recording: &Recording) -> Vec<String> {
    let of_user = |user: usize| {
        let id = &recording.users()[user].id;
        let events = times(recording, user).into_iter().zip(bodies(recording, user));
        events.map(move |(time, body)| format!("{id} {} {body}", Timestamp::from_millisecond(time).unwrap()))
    };
    (0..recording.users().len()).flat_map(of_user).collect()
}

/// An event file whose rows are `sensor,value,label`, a minute apart.
pub fn minutes(rows: &[&str]) -> String {
    let rows = rows.iter().enumerate().map(|(minute, row)| format!("2026-01-05T07:{minute:02}:00Z,{row}\n"));
    format!("time,sensor,value,label\n{}", String::from_iter(rows))
}
