//! What a table's columns mean, by their usual names or by `--column`.

use super::{Owner, ReadOptions};
use crate::names::key;
use crate::table::THERMOSTAT_COLUMN;
use crate::{Error, Place, Problem, Row, Table};

pub(crate) const TIME: &[&str] = &[
    "time",
    "timestamp",
    "datetime",
    "date_time",
    "last_changed",
    "last_updated",
    "last_updated_ts",
    "interval_start",
    "start",
    "start_time",
    "ts",
    "date",
];
pub(crate) const USER: &[&str] = &[
    "user",
    "user_id",
    "userid",
    "username",
    "user_name",
    "home_id",
    "house",
    "house_id",
    "household",
    "household_id",
    "customer",
    "customer_id",
];
const ZONE: &[&str] = &["time_zone", "timezone", "tz"];

/// Refuses a `--column` that is not for one of `known`, or is given twice and is not among `repeatable`.
pub(crate) fn check(
    options: &ReadOptions,
    known: &'static [&'static str],
    repeatable: &[&str],
) -> Result<(), Error> {
    let problem = options.columns.iter().find_map(|(ours, _)| match ours.as_str() {
        name if !known.contains(&name) => Some(Problem::UnknownMapping { name: ours.clone(), known }),
        name => (!repeatable.contains(&name) && options.mapped(name).count() > 1)
            .then(|| Problem::RepeatedMapping(ours.clone())),
    });
    problem.map_or(Ok(()), |problem| Err(Place::of("the command".as_ref()).refuse(problem)))
}

/// Whether a header is likely to have this name.
pub(crate) fn is_expected(name: &str, options: &ReadOptions) -> bool {
    [TIME, USER].iter().any(|names| names.contains(&name))
        || options.columns.iter().any(|(_, theirs)| key(theirs) == name)
}

/// Finds a table's columns.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a> {
    pub table: &'a Table,
    pub options: &'a ReadOptions,
    /// Whether the table stands beside those that `--column` is for, and so may lack what it names.
    pub is_aside: bool,
}

impl Columns<'_> {
    /// The column with this name or, counted from 1, at this position.
    pub fn named(self, name: &str) -> Result<Option<usize>, Error> {
        let position =
            name.trim_start_matches('#').parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        Ok(self
            .table
            .column(name)?
            .or(position.filter(|&index| !self.is_aside && index < self.table.header().len())))
    }

    /// Whether `--column` gives this column any meaning, so that its usual one does not hold.
    pub fn is_mapped(self, column: usize) -> bool {
        self.options
            .columns
            .iter()
            .any(|(_, theirs)| self.named(theirs).is_ok_and(|found| found == Some(column)))
    }

    pub fn is_ignored(self, column: usize) -> bool {
        self.options
            .mapped("ignore")
            .any(|theirs| self.named(theirs).is_ok_and(|found| found == Some(column)))
    }

    /// The column with the first of its usual names.
    pub fn usual(self, names: &[&str]) -> Result<Option<usize>, Error> {
        let mut found = names.iter().filter_map(|name| self.table.column(name).transpose());
        found.find(|found| !found.as_ref().is_ok_and(|&column| self.is_mapped(column))).transpose()
    }

    /// The column that `--column` gives for `ours`, or else the usual one.
    pub fn find(self, ours: &str, usual: &[&str]) -> Result<Option<usize>, Error> {
        let mapped = || self.options.mapped(ours);
        match (mapped().find_map(|theirs| self.named(theirs).transpose()).transpose()?, mapped().next()) {
            (Some(found), _) => Ok(Some(found)),
            (None, Some(theirs)) if !self.is_aside && !self.options.has_truth => {
                Err(self.missing(ours, theirs))
            }
            (None, _) => self.usual(usual),
        }
    }

    pub fn missing(self, ours: &str, theirs: &str) -> Error {
        let advice = format!("A table starts with a header. Name the right column with --column {ours}=NAME");
        self.table.missing_column(theirs, &advice)
    }

    /// The columns that say when a row is, and whose. `usual_time` goes before the usual names.
    pub fn keys(self, usual_time: &[&str]) -> Result<KeyColumns, Error> {
        let time =
            self.find("time", &[usual_time, TIME].concat())?.ok_or_else(|| self.missing("time", "time"))?;
        Ok(KeyColumns {
            time: self.time(time)?,
            user: self.find("user", USER)?,
            thermostat: self.table.column(THERMOSTAT_COLUMN)?.filter(|_| self.options.as_user.is_none()),
            zone: self.find("time_zone", ZONE)?,
        })
    }

    pub fn time(self, time: usize) -> Result<TimeColumn, Error> {
        // A calendar has a Start Date beside its Start Time.
        let name = key(&self.table.header()[time]);
        let own = name
            .contains("time")
            .then(|| self.table.column(&name.replace("time", "date")))
            .transpose()?
            .flatten();
        Ok(TimeColumn {
            time,
            date: own
                .map_or_else(|| self.table.column("date"), |own| Ok(Some(own)))?
                .filter(|&date| date != time),
            joined: String::new(),
        })
    }
}

pub(crate) struct KeyColumns {
    pub time: TimeColumn,
    pub user: Option<usize>,
    thermostat: Option<usize>,
    zone: Option<usize>,
}

impl KeyColumns {
    /// Each column, and what it is used as.
    pub fn uses(&self) -> impl Iterator<Item = (usize, &'static str)> + use<> {
        let Self { time: TimeColumn { time, date, .. }, user, thermostat, zone } = *self;
        let uses =
            [(Some(time), "time"), (date, "time"), (user, "user"), (thermostat, "user"), (zone, "time_zone")];
        uses.into_iter().filter_map(|(column, used_as)| Some((column?, used_as)))
    }

    pub fn owner<'a>(&self, row: &Row<'a>) -> Owner<'a> {
        Owner {
            user: row.optional(self.user),
            thermostat: row.optional(self.thermostat),
            zone: row.optional(self.zone),
        }
    }
}

/// A table's times: in one column, or the date in one and the time of day in another.
pub(crate) struct TimeColumn {
    pub time: usize,
    date: Option<usize>,
    joined: String,
}

impl TimeColumn {
    pub fn columns(&self) -> impl Iterator<Item = usize> + use<> {
        [self.time].into_iter().chain(self.date)
    }

    pub fn text<'a>(&'a mut self, row: &Row<'a>) -> &'a str {
        let time = row.get(self.time);
        let Some(date) = self.date.filter(|_| time.bytes().take(3).any(|byte| byte == b':')) else {
            return time;
        };
        self.joined.clear();
        self.joined.extend([row.get(date), " ", time]);
        &self.joined
    }
}
