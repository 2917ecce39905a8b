//! One log, written in every shape that the audit reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parquet::arrow::ArrowWriter;

pub const STEP_SECONDS: i64 = 3600;

/// One user's instant. A set-point may be blank.
#[derive(Clone, Copy)]
pub struct Step {
    pub user: &'static str,
    pub time: i64,
    pub set_point: &'static str,
    pub mode: &'static str,
    pub state: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Storage {
    Csv,
    Json,
    Parquet,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Truth {
    Inline,
    OwnRows,
    Changes,
    Intervals,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Files {
    One,
    ByWeek,
    ByUser,
    Partitioned,
}

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub storage: Storage,
    pub only_changes: bool,
    pub is_long: bool,
    pub truth: Truth,
    pub files: Files,
}

/// A step, and the cells after its time and user.
type Row = (Step, Vec<String>);

impl Shape {
    pub const PLAIN: Self = Self {
        storage: Storage::Csv,
        only_changes: false,
        is_long: false,
        truth: Truth::Inline,
        files: Files::One,
    };

    /// Writes the log under `folder`, and gives its path and that of its truth, if that is apart.
    pub fn write(self, steps: &[Step], folder: &Path) -> (PathBuf, Option<PathBuf>) {
        let is_inline = self.truth == Truth::Inline;
        let state = |step: &Step| if is_inline { step.state } else { "" };
        let rows = |cells: &dyn Fn(&Step) -> [&'static str; 3], only_changes| -> Vec<Row> {
            let kept = if only_changes { changes(steps, cells) } else { steps.to_vec() };
            kept.into_iter().map(|step| (step, cells(&step).map(str::to_owned).into())).collect()
        };
        let (header, mut log) = if self.is_long {
            let set_points = rows(&|step| ["a_set_point", step.set_point, state(step)], self.only_changes);
            let modes = rows(&|step| ["mode", step.mode, state(step)], self.only_changes);
            (["metric", "value", "state"], [set_points, modes].concat())
        } else {
            (
                ["a_set_point", "mode", "state"],
                rows(&|step| [step.set_point, step.mode, state(step)], self.only_changes),
            )
        };
        let mut truth = rows(&|step| ["", "", step.state], true);
        let truth_header: &[_] = match self.truth {
            Truth::Inline => &[],
            Truth::OwnRows if self.is_long => {
                log.extend(rows(&|step| ["state", step.state, ""], true));
                &[]
            }
            Truth::OwnRows => {
                log.append(&mut truth);
                &[]
            }
            Truth::Changes => &["note", "remark", "state"],
            Truth::Intervals => {
                for at in 0..truth.len() {
                    let next = truth.get(at + 1).filter(|(next, _)| next.user == truth[at].0.user);
                    truth[at].1[1] =
                        text(next.map_or(truth[at].0.time + STEP_SECONDS, |(next, _)| next.time));
                }
                &["note", "end", "state"]
            }
        };
        let header =
            &header[..if is_inline || self.truth == Truth::OwnRows && !self.is_long { 3 } else { 2 }];
        let name = |step: &Step| match self.files {
            Files::One => "log".to_owned(),
            Files::ByWeek => format!("part-{}", step.time / 604_800),
            Files::ByUser => step.user.to_owned(),
            Files::Partitioned => format!("user={}/week={}/part-0", step.user, step.time / 604_800),
        };
        log.sort_by_cached_key(|(step, _)| name(step));
        for rows in log.chunk_by(|(one, _), (other, _)| name(one) == name(other)) {
            let has_user = matches!(self.files, Files::One | Files::ByWeek);
            self.write_table(&folder.join("log").join(name(&rows[0].0)), header, rows, has_user);
        }
        let truth_path = (!truth_header.is_empty()).then(|| folder.join("truth"));
        truth_path.iter().for_each(|path| self.write_table(path, truth_header, &truth, true));
        (folder.join("log"), truth_path)
    }

    fn write_table(self, path: &Path, header: &[&str], rows: &[Row], has_user: bool) {
        let column = |cell: &dyn Fn(&Row) -> String| Vec::from_iter(rows.iter().map(cell));
        let mut columns = vec![("time", column(&|(step, _)| text(step.time)))];
        columns.extend(has_user.then(|| ("user", column(&|(step, _)| step.user.into()))));
        columns.extend(
            header.iter().enumerate().map(|(at, name)| (*name, column(&|(_, cells)| cells[at].clone()))),
        );
        let cells = |row: usize| columns.iter().map(move |(name, cells)| (*name, cells[row].as_str()));
        let bytes = match self.storage {
            Storage::Csv => {
                let lines = (0..rows.len())
                    .map(|row| Vec::from_iter(cells(row).map(|(_, cell)| cell)).join(",") + "\n");
                (Vec::from_iter(cells(0).map(|(name, _)| name)).join(",") + "\n" + &String::from_iter(lines))
                    .into_bytes()
            }
            Storage::Json => {
                let object = |row| {
                    serde_json::Value::from_iter(
                        cells(row).map(|(name, cell)| (name, (!cell.is_empty()).then_some(cell))),
                    )
                };
                String::from_iter((0..rows.len()).map(|row| format!("{}\n", object(row)))).into_bytes()
            }
            Storage::Parquet => {
                let array = |cells: &[String]| Arc::new(StringArray::from_iter_values(cells)) as ArrayRef;
                let batch =
                    RecordBatch::try_from_iter(columns.iter().map(|(name, cells)| (name, array(cells))))
                        .unwrap();
                let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
                writer.write(&batch).unwrap();
                writer.into_inner().unwrap()
            }
        };
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
}

/// Each user's first and last step, and those at which `cells` change.
fn changes(steps: &[Step], cells: &dyn Fn(&Step) -> [&'static str; 3]) -> Vec<Step> {
    let of_user = |steps: &[Step]| {
        let is_kept = |&at: &usize| at % (steps.len() - 1) == 0 || cells(&steps[at]) != cells(&steps[at - 1]);
        Vec::from_iter((0..steps.len()).filter(is_kept).map(|at| steps[at]))
    };
    steps.chunk_by(|one, other| one.user == other.user).flat_map(of_user).collect()
}

pub fn new_york() -> TimeZone {
    TimeZone::get("America/New_York").unwrap()
}

fn text(seconds: i64) -> String {
    let time = Timestamp::from_second(seconds).unwrap();
    time.display_with_offset(new_york().to_offset(time)).to_string()
}
