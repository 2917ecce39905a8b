//! A temporary folder of a teacher's files.

use std::path::PathBuf;

use adaparl_files::{DateOrder, Error};
use adaparl_lectures::{Lecture, Lectures, Options};
use adaparl_schemas::SYMPTOMS;
use jiff::tz::TimeZone;
use tempfile::TempDir;

pub struct Folder {
    root: TempDir,
    paths: Vec<PathBuf>,
    pub options: Options,
}

impl Folder {
    /// For baselines and stages of 4 s.
    pub fn new() -> Self {
        let options = Options {
            channels: ["F3", "F4"].map(String::from),
            rate_hz: None,
            baseline_seconds: 4,
            stage_seconds: 4,
            time_zone: TimeZone::UTC,
            date_order: DateOrder::Auto,
            states: &["s1", "s8"],
            labels: [("Fine".into(), "s8".into())].into(),
        };
        Self { root: TempDir::new().unwrap(), paths: Vec::new(), options }
    }

    /// One recording, with a questionnaire for all its stages.
    pub fn of(recording: impl AsRef<[u8]>) -> Self {
        Self::new().with("anna.eeg", recording).with("answers.csv", sheet("", &[""]))
    }

    pub fn with(mut self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        self.paths.push(path);
        self
    }

    pub fn open(&self) -> Result<Lectures, Error> {
        Lectures::open(&self.paths, self.options.clone())
    }

    pub fn lecture(&self) -> Lecture {
        self.open().unwrap().students[0].lectures[0].clone()
    }

    #[track_caller]
    pub fn notes(&self, expected: &str) {
        let notes = self.open().unwrap().notes.join("\n");
        assert!(notes.contains(expected), "{notes}");
    }

    #[track_caller]
    pub fn refuses(&self, expected: &str) {
        let error = self.open().err().expect("the files were taken");
        assert!(error.is_bad_input() && error.to_string().contains(expected), "{error}");
    }
}

/// A sheet with the 16 symptoms, all at 1, after the given columns and cells.
pub fn sheet(columns: &str, rows: &[&str]) -> String {
    let rows = rows.iter().map(|row| format!("{row}{}\n", ["1"; 16].join(",")));
    format!("{columns}{}\n{}", SYMPTOMS.join(","), rows.collect::<String>())
}

/// A table of 128 rows a second, with the time that `time` spells for each row's seconds.
pub fn eeg_table(seconds: u32, time: impl Fn(f64) -> String) -> String {
    let rows = (0..128 * seconds).map(|row| format!("{},{row}.5,-{row}\n", time(f64::from(row) / 128.0)));
    format!("Time,F3,F4\n{}", rows.collect::<String>())
}
