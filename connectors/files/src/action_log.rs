//! Another system's log of actions and true states, for an audit.

use std::path::Path;

use adaparl_schemas::SmolStr;
use jiff::tz::TimeZone;

use crate::limits::{MAX_LABELS, MAX_USERS};
use crate::names::{Names, key};
use crate::text::TimeColumn;
use crate::time::{Mark, Span};
use crate::value::is_missing;
use crate::{Clock, Error, InputConfig, Problem, Table, Tally, parse_number};

const COLUMNS: [&str; 4] = ["time", "action", "state", "user"];

/// How to read an [`ActionLog`].
#[derive(Debug, Clone)]
pub struct ActionLogOptions {
    /// Pairs such as (`action`, `heating_target`): our name for a column, and the file's.
    pub columns: Vec<(String, String)>,
    /// The zone of times that carry no offset.
    pub time_zone: TimeZone,
    /// The config's `[input]` table.
    pub input: InputConfig,
}

impl Default for ActionLogOptions {
    fn default() -> Self {
        Self { columns: Vec::new(), time_zone: TimeZone::UTC, input: InputConfig::default() }
    }
}

/// What a system did.
#[derive(Debug, Clone, PartialEq)]
pub enum LoggedAction {
    /// A finite number, such as a set-point.
    Number(f64),
    /// Anything else, such as `eco`.
    Name(SmolStr),
}

/// One row of an [`ActionLog`].
#[derive(Debug, Clone, PartialEq)]
pub struct ActionRow {
    /// The file's stem, if the row names nobody.
    pub user: SmolStr,
    /// In Unix milliseconds.
    pub time: i64,
    /// What the system did.
    pub action: LoggedAction,
    /// What the person did.
    pub state: SmolStr,
}

/// The rows of a CSV log, in the file's order.
///
/// Names that differ only in letter case are one name, spelt as it first was.
/// Read it to its end: a log with no usable row, or with a mistyped year, ends in an error.
pub struct ActionLog {
    table: Table,
    clock: Clock,
    time: TimeColumn,
    action: usize,
    state: usize,
    user: Option<usize>,
    stem: SmolStr,
    user_numbers: Names<usize>,
    users: Vec<(SmolStr, Span)>,
    no_rows: Span,
    /// Each name as it was first spelt.
    actions: Names<SmolStr>,
    states: Names<SmolStr>,
    has_numbers: bool,
    named: Option<Tally>,
    skipped: Option<Tally>,
    finished: bool,
}

impl ActionLog {
    /// Opens a log and finds its columns.
    pub fn open(path: &Path, options: &ActionLogOptions) -> Result<Self, Error> {
        let mapped =
            |ours: &str| options.columns.iter().rfind(|(name, _)| name == ours).map(|(_, name)| name);
        let expected = COLUMNS.map(|ours| key(mapped(ours).map_or(ours, String::as_str)));
        let table = Table::open(path, |name| expected.iter().any(|expected| expected == name))?;
        if let Some((unknown, _)) = options.columns.iter().find(|(ours, _)| !COLUMNS.contains(&ours.as_str()))
        {
            return Err(table.place().refuse(Problem::UnknownMapping(unknown.clone())));
        }
        let missing = |ours, name: &str| {
            table.missing_column(name, &format!("Name the right one with --column {ours}=NAME"))
        };
        let find = |ours, usual: &[&str]| match mapped(ours) {
            Some(name) => table.column(name)?.map(Some).ok_or_else(|| missing(ours, name)),
            None => table.any_column(usual),
        };
        let require = |ours, usual: &[&str]| find(ours, usual)?.ok_or_else(|| missing(ours, ours));
        Ok(Self {
            time: TimeColumn::new(&table, require("time", TimeColumn::NAMES)?)?,
            action: require("action", &["action"])?,
            state: require("state", &["state"])?,
            user: find("user", &["user", "user_id"])?,
            clock: table.clock(options.time_zone.clone(), options.input.date_order).one_row_per_instant(),
            stem: table.source().stem(),
            user_numbers: Names::new("users", MAX_USERS),
            users: Vec::new(),
            no_rows: Span::new(&options.input),
            actions: Names::new("named actions", MAX_LABELS).ignoring_case(),
            states: Names::new("states", MAX_LABELS).ignoring_case(),
            has_numbers: false,
            named: None,
            skipped: None,
            finished: false,
            table,
        })
    }

    /// The rows so far that lack an action or a state, and are left out.
    pub fn skipped(&self) -> Option<&Tally> {
        self.skipped.as_ref()
    }

    /// What to tell the user about the rows so far.
    pub fn notes(&self) -> Vec<String> {
        let skipped =
            self.skipped().map(|rows| format!("Rows left out for want of an action or a state: {rows}."));
        let named = self.named.as_ref().filter(|_| self.has_numbers);
        let named =
            named.map(|rows| format!("Actions that are names, where the others are numbers: {rows}."));
        [skipped, named, self.clock.note()].into_iter().flatten().collect()
    }

    /// The BLAKE3 hash of the file, in hex.
    pub fn hash(&self) -> Result<String, Error> {
        self.table.hash()
    }

    fn read_row(&mut self) -> Result<Option<ActionRow>, Error> {
        while let Some(row) = self.table.next_row()? {
            let refuse = |problem| row.place().refuse(problem);
            let name = Some(row.optional(self.user)).filter(|name| !name.is_empty()).unwrap_or(&self.stem);
            let enrol = |name: &SmolStr| {
                self.users.push((name.clone(), self.no_rows.clone()));
                self.users.len() - 1
            };
            let number = self.user_numbers.get(name, enrol).map_err(refuse)?;
            let time = self.clock.read(self.time.text(&row), row.line(), number)?;
            let (action, state) = (row.get(self.action), row.get(self.state));
            let action = match parse_number(action) {
                _ if state.is_empty() => None,
                Some(number) => Some(LoggedAction::Number(number)),
                None if is_no_action(action) => None,
                None => Some(LoggedAction::Name(self.actions.get(action, SmolStr::clone).map_err(refuse)?)),
            };
            let Some(action) = action else {
                Tally::note(&mut self.skipped, || row.place());
                continue;
            };
            match action {
                LoggedAction::Number(_) => self.has_numbers = true,
                LoggedAction::Name(_) => Tally::note(&mut self.named, || row.place()),
            }
            let state = self.states.get(state, SmolStr::clone).map_err(refuse)?;
            let (user, span) = &mut self.users[number];
            span.add(Mark { time, file: 0, line: row.line() });
            return Ok(Some(ActionRow { user: user.clone(), time, action, state }));
        }
        self.check_whole().map(|()| None)
    }

    fn check_whole(&self) -> Result<(), Error> {
        if self.users.iter().all(|(_, span)| span.rows() == 0) {
            let problem = if self.skipped.is_some() { Problem::NoUsableRow } else { Problem::NoRows };
            return Err(self.table.place().refuse(problem));
        }
        let files = std::slice::from_ref(self.table.source());
        self.users.iter().try_for_each(|(user, span)| span.ends(user, files).map(drop))
    }
}

impl Iterator for ActionLog {
    type Item = Result<ActionRow, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.finished {
            return None;
        }
        let row = self.read_row().transpose();
        self.finished = !matches!(row, Some(Ok(_)));
        row
    }
}

/// Whether a cell that is no finite number lacks an action. Doing `none` is an action like any other.
fn is_no_action(cell: &str) -> bool {
    is_missing(cell) && !cell.eq_ignore_ascii_case("none") || cell.parse::<f64>().is_ok()
}
