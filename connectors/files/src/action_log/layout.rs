//! Which of a table's cells are actions, which are states, and which are neither.

use super::SeriesRole;
use super::vendors::{CLIMATE, NEST_AWAY, Vendor};
use crate::input::columns::{self, Columns, KeyColumns, TimeColumn};
use crate::names::key;
use crate::value::switch;
use crate::{Error, ReadOptions, Table};

/// What `--column` can name.
pub(super) const MAPPABLE: &[&str] =
    &["time", "end", "user", "action", "state", "metric", "value", "time_zone", "ignore"];

const END: &[&str] = &["end", "end_time", "interval_end", "until", "stop"];
const METRIC: &[&str] = &[
    "metric",
    "signal",
    "entity_id",
    "attribute",
    "variable",
    "field",
    "measurement",
    "parameter",
    "sensor",
];
/// In a log, unlike a recording, these tell whose a row is.
const DEVICE: &[&str] =
    &["home", "device_id", "thermostat_id", "thermostat", "device", "serial", "serial_number"];

pub(super) fn is_expected(name: &str, options: &ReadOptions) -> bool {
    ["action", "state", "value"].contains(&name)
        || Vendor::is_mark(name)
        || columns::is_expected(name, options)
}

/// How a file was given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// A log, or the states of one.
    Any,
    /// A log whose states are in `--truth`.
    Actions,
    Truth,
}

pub(super) struct Layout {
    pub vendor: Vendor,
    pub keys: KeyColumns,
    pub end: Option<TimeColumn>,
    /// In a long table, the column that says what each row measures.
    pub metric: Option<usize>,
    /// In a long table, the columns that the metric is about.
    values: Vec<usize>,
    /// The other columns with a series of their own.
    pub series: Vec<(usize, SeriesRole)>,
    /// The columns that give Nest's state together.
    pub away: Vec<usize>,
    part: Part,
}

impl Layout {
    /// `first_cell` gives a column's cell in the first row.
    pub fn of(
        table: &Table,
        options: &ReadOptions,
        part: Part,
        first_cell: impl Fn(usize) -> Result<String, Error>,
    ) -> Result<Self, Error> {
        let (columns, vendor) =
            (Columns { table, options, is_aside: part == Part::Truth }, Vendor::of(table));
        // An entity's `last_changed` stands still while only its attributes change.
        let mut keys = columns.keys(if vendor == Vendor::HomeAssistant { &["last_updated"] } else { &[] })?;
        let metric = columns
            .find("metric", METRIC)?
            .filter(|_| part != Part::Truth || vendor == Vendor::HomeAssistant);
        if keys.user.is_none() && options.as_user.is_none() {
            let device = columns.usual(if metric.is_some() { &DEVICE[..4] } else { DEVICE })?;
            let says_whether = |column: usize| {
                Ok(key(&table.header()[column]) == "home" && switch(&first_cell(column)?).is_some())
            };
            keys.user =
                if device.map_or(Ok(false), says_whether)? { columns.usual(&DEVICE[1..])? } else { device };
        }

        let named = |ours: &'static str| -> Result<Vec<usize>, Error> {
            let found = options.mapped(ours).map(|theirs| match columns.named(theirs)? {
                None if metric.is_none() && ours == "action" && part != Part::Truth => {
                    Err(columns.missing(ours, theirs))
                }
                found => Ok(found),
            });
            found.filter_map(Result::transpose).collect()
        };
        let (mut actions, is_mapped) = (named("action")?, |ours| options.mapped(ours).next().is_some());
        if actions.is_empty() && metric.is_some() {
            actions.extend(columns.find("value", &["value", "action", "state"])?);
        } else if actions.is_empty() {
            actions = vendor
                .actions()
                .iter()
                .filter_map(|name| columns.usual(&[name]).transpose())
                .collect::<Result<_, _>>()?;
        }
        let state = match named("state")?.first() {
            None if !is_mapped("state") || part == Part::Truth => columns.usual(vendor.states())?,
            state => state.copied(),
        };
        let state = state.filter(|state| metric.is_none() || !actions.contains(state));
        let has_nest_state = vendor == Vendor::Nest && state.is_none() && !is_mapped("state");
        let away =
            NEST_AWAY.iter().filter(|_| has_nest_state).filter_map(|name| table.column(name).transpose());
        let away: Vec<_> = away.collect::<Result<_, _>>()?;
        let end = columns.find("end", END)?;
        // States beside other columns may be a log whose action has another name.
        let is_key =
            |column| [state, end].contains(&Some(column)) || keys.uses().any(|(key, _)| key == column);
        let has_others = !(0..table.header().len()).all(is_key);
        match part {
            Part::Truth if state.is_none() && metric.is_none() => {
                return Err(columns.missing("state", "state"));
            }
            Part::Any | Part::Actions
                if actions.is_empty() && (state.is_none() || metric.is_some() || has_others) =>
            {
                return Err(columns.missing("action", "action"));
            }
            _ => {}
        }

        let mut series = Vec::new();
        for column in 0..table.header().len() {
            let is_taken = [metric, end].contains(&Some(column)) || keys.uses().any(|(key, _)| key == column);
            let rank = actions.iter().position(|&action| action == column);
            if Some(column) == state && part != Part::Actions {
                series.push((column, SeriesRole::State));
            }
            match rank {
                _ if part == Part::Truth => {}
                Some(_) if metric.is_some() => {}
                Some(rank) => series.push((column, SeriesRole::Action(rank as u8))),
                None if is_taken
                    || Some(column) == state
                    || away.contains(&column)
                    || columns.is_ignored(column) => {}
                None if matches!(vendor, Vendor::Adaparl | Vendor::HomeAssistant) => {}
                None => series.push((column, SeriesRole::Unread)),
            }
        }
        Ok(Self {
            end: end.filter(|_| vendor != Vendor::Nest).map(|end| columns.time(end)).transpose()?,
            values: if metric.is_some() { actions } else { Vec::new() },
            away: if part == Part::Actions { Vec::new() } else { away },
            vendor,
            keys,
            metric,
            series,
            part,
        })
    }

    pub fn has_actions(&self) -> bool {
        self.part != Part::Truth
            && (self.metric.is_some() || self.has(|role| matches!(role, SeriesRole::Action(_))))
    }

    pub fn may_have_states(&self) -> bool {
        self.metric.is_some() || !self.away.is_empty() || self.has(|role| role == SeriesRole::State)
    }

    fn has(&self, is_wanted: impl Fn(SeriesRole) -> bool) -> bool {
        self.series.iter().any(|(_, role)| is_wanted(*role))
    }

    /// What each column is used as, if it is.
    pub fn used_as(&self, column: usize) -> Option<&'static str> {
        let own = self.series.iter().find(|(own, _)| *own == column).and_then(|(_, role)| used_as(*role));
        let others = [
            (self.end.as_ref().is_some_and(|end| end.time == column), "end"),
            (self.metric == Some(column), "metric"),
            (self.values.contains(&column), "value"),
            (self.away.contains(&column), "state"),
        ];
        let key = self.keys.uses().find(|(key, _)| *key == column).map(|(_, used_as)| used_as);
        key.or(own).or_else(|| others.into_iter().find(|(is_it, _)| *is_it).map(|(_, used_as)| used_as))
    }

    /// The series in a long table's row about `metric`: the column, the name and, unless it is ignored, the role.
    pub fn of_metric(
        &self,
        metric: &str,
        table: &[String],
        options: &ReadOptions,
    ) -> Vec<(usize, String, Option<SeriesRole>)> {
        let is_home_assistant = self.vendor == Vendor::HomeAssistant;
        let mut cells: Vec<_> = match self.values[..] {
            [only] => vec![(only, metric.to_owned(), if is_home_assistant { 3 } else { u8::MAX })],
            _ => self
                .values
                .iter()
                .map(|&column| (column, format!("{metric}.{}", table[column]), u8::MAX))
                .collect(),
        };
        let is_climate = is_home_assistant && metric.starts_with("climate.");
        for (rank, attribute) in (0..).zip(CLIMATE).filter(|(_, name)| is_climate && !name.is_empty()) {
            // Home Assistant repeats a name for each kind of entity that has it, thermostats first.
            let column =
                table.iter().position(|name| key(name).trim_start_matches("attributes_") == *attribute);
            let column = column.filter(|column| !self.values.contains(column));
            cells.extend(column.map(|column| (column, format!("{metric}.{attribute}"), rank)));
        }

        let is_column = |theirs: &&str| {
            table.iter().any(|name| key(name) == key(theirs)) || theirs.parse::<usize>().is_ok()
        };
        let metrics = |ours| options.mapped(ours).filter(move |theirs| !is_column(theirs));
        let is_person = is_home_assistant
            && ["person.", "device_tracker."].iter().any(|domain| metric.starts_with(domain));
        let is_state = match metrics("state").next() {
            Some(theirs) => key(theirs) == key(metric),
            None if is_home_assistant => metric.starts_with("person."),
            None => {
                ["state", "label"].contains(&&*key(metric)) && !self.has(|role| role == SeriesRole::State)
            }
        };
        let role = |name: &str, rank: u8| {
            let place_among =
                |ours| metrics(ours).position(|theirs| [key(metric), key(name)].contains(&key(theirs)));
            match place_among("action") {
                _ if is_state && self.part == Part::Actions => None,
                _ if is_state => Some(if is_person { SeriesRole::Resident } else { SeriesRole::State }),
                _ if self.part == Part::Truth || place_among("ignore").is_some() => None,
                Some(place) => {
                    Some(SeriesRole::Action((place as u8).saturating_mul(8).saturating_add(rank.min(7))))
                }
                None if is_person => None,
                None if metrics("action").next().is_some() || is_home_assistant && !is_climate => {
                    Some(SeriesRole::Unread)
                }
                None => Some(SeriesRole::Action(rank)),
            }
        };
        cells.truncate(if is_state { 1 } else { usize::MAX });
        cells
            .into_iter()
            .map(|(column, name, rank)| (column, role(&name, rank), name))
            .map(|(column, role, name)| (column, name, role))
            .collect()
    }
}

pub(super) fn used_as(role: SeriesRole) -> Option<&'static str> {
    match role {
        SeriesRole::Action(_) => Some("action"),
        SeriesRole::State | SeriesRole::Resident => Some("state"),
        SeriesRole::Unread => None,
    }
}
