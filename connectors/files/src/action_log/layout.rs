//! Which of a table's columns are actions, which are states, and which are neither.

use foldhash::HashMap;

use super::SeriesRole;
use super::metrics::{Metrics, Wanted};
use super::vendors::{NEST_AWAY, Vendor};
use crate::input::columns::{self, Columns, KeyColumns, TimeColumn};
use crate::limits::MAX_LOG_COLUMNS;
use crate::names::key;
use crate::value::switch;
use crate::{Error, Problem, ReadOptions, Table};

/// What `--column` can name.
pub(super) const MAPPABLE: &[&str] =
    &["time", "end", "user", "action", "state", "metric", "value", "time_zone", "given", "ignore"];

/// Those that a log and its truth may each have a name of their own for.
pub(super) const KEYS: [&str; 4] = ["time", "end", "user", "time_zone"];

const END: &[&str] = &["end", "end_time", "interval_end", "until", "stop"];

/// In a file of states, these are times too. In a log they may be a value before and after a change.
const TRUTHS_START: &[&str] = &["from", "begin", "since", "left", "departure"];
const TRUTHS_END: &[&str] = &["to", "finish", "till", "back", "return", "returned", "arrival"];

/// In a log, unlike a recording, these tell whose a row is.
const PLACE: &[&str] = &[
    "home",
    "site",
    "site_id",
    "building",
    "building_id",
    "subject",
    "subject_id",
    "participant",
    "device_id",
    "thermostat_id",
    "thermostat",
    "serial",
    "serial_number",
    "device",
];

pub(super) fn is_expected(name: &str, options: &ReadOptions) -> bool {
    ["action", "state", "value"].contains(&name)
        || Vendor::is_mark(name)
        || columns::is_expected(name, options)
}

pub(super) struct Layout {
    pub vendor: Vendor,
    /// Each column's name or, if that does not tell it from the others, its position.
    pub names: Vec<String>,
    pub keys: KeyColumns,
    pub end: Option<TimeColumn>,
    /// In a long table.
    pub metrics: Option<Metrics>,
    /// The columns that are a series each.
    pub series: Vec<(usize, SeriesRole)>,
    /// The columns that give Nest's state together.
    pub away: Vec<usize>,
    /// The names in `--column` that are columns here.
    pub found: Vec<String>,
}

impl Layout {
    /// `first_cell` gives a column's cell in the first row.
    pub fn of(
        table: &Table,
        options: &ReadOptions,
        wanted: Wanted,
        first_cell: impl Fn(usize) -> Result<String, Error>,
    ) -> Result<Self, Error> {
        if table.header().len() > MAX_LOG_COLUMNS {
            return Err(table
                .place()
                .refuse(Problem::TooMany { what: "columns in a log", limit: MAX_LOG_COLUMNS }));
        }
        let (columns, vendor) = (Columns { table, options, is_aside: !wanted.actions }, Vendor::of(table));
        let (starts, ends) = if wanted.actions { Default::default() } else { (TRUTHS_START, TRUTHS_END) };
        let times = if columns.usual(columns::TIME)?.is_some() {
            vendor.times()
        } else {
            &[vendor.times(), starts].concat()
        };
        let mut keys = columns.keys(times)?;
        if keys.user.is_none() && options.as_user.is_none() {
            keys.user = match columns.usual(PLACE)? {
                // It may say whether anyone is home, and not which home it is.
                Some(home)
                    if key(&table.header()[home]) == "home" && switch(&first_cell(home)?).is_some() =>
                {
                    columns.usual(&PLACE[1..])?
                }
                // In a long table, it is as likely to tell a home's phone from its thermostat.
                Some(device)
                    if key(&table.header()[device]) == "device" && Metrics::column(columns)?.is_some() =>
                {
                    None
                }
                place => place,
            };
        }
        let end = columns.find("end", &[END, ends].concat())?.filter(|_| vendor != Vendor::Nest);
        let end = end.map(|end| columns.time(end)).transpose()?;
        let (series, away, found) = Default::default();
        let mut layout =
            Self { vendor, names: names(table.header()), keys, end, metrics: None, series, away, found };
        for theirs in KEYS.into_iter().flat_map(|ours| options.mapped(ours)) {
            layout.found.extend(columns.named(theirs)?.map(|_| theirs.to_owned()));
        }
        layout.find_series(columns, wanted)?;
        Ok(layout)
    }

    fn find_series(&mut self, columns: Columns<'_>, wanted: Wanted) -> Result<(), Error> {
        let is_mapped = |ours| columns.options.mapped(ours).next().is_some();
        // In Home Assistant's history, `--column` names entities and their attributes.
        let is_history = self.vendor == Vendor::HomeAssistant;
        let ([mut actions, mut states, mut given], mut ranks) =
            (<[Vec<usize>; 3]>::default(), HashMap::default());
        for (ours, list) in [("action", &mut actions), ("state", &mut states), ("given", &mut given)]
            .into_iter()
            .filter(|_| !is_history)
        {
            for (rank, theirs) in (0..=u8::MAX).zip(columns.options.mapped(ours)) {
                let column = columns.named(theirs)?;
                ranks.extend(column.map(|column| (column, rank)).filter(|_| ours == "action"));
                self.found.extend(column.map(|_| theirs.to_owned()));
                list.extend(column);
            }
        }
        if states.is_empty() && (!is_mapped("state") || !wanted.actions) {
            states.extend(columns.usual(self.vendor.states())?);
        }
        if wanted.actions || is_history {
            self.metrics = Metrics::of(columns, self.vendor, &actions, &self.found, wanted)?;
        }
        if let Some(metrics) = &mut self.metrics {
            actions.clear();
            states.retain(|&state| metrics.used_as(state).is_none());
            metrics.has_state_column = !states.is_empty();
        } else if !is_mapped("action") {
            let usual = self.vendor.actions().iter().filter_map(|name| columns.usual(&[name]).transpose());
            actions = usual.collect::<Result<_, _>>()?;
        }
        if self.vendor == Vendor::Nest && states.is_empty() && !is_mapped("state") && wanted.states {
            let away = NEST_AWAY.iter().filter_map(|name| columns.table.column(name).transpose());
            self.away = away.collect::<Result<_, _>>()?;
        }

        let is_other = |column: &usize| {
            self.used_as(*column).is_none()
                && ![&actions, &states, &given].iter().any(|list| list.contains(column))
        };
        let mut others: Vec<_> = (0..self.names.len()).filter(is_other).collect();
        // States with nothing beside them are the truth of another file.
        let is_log = !actions.is_empty() || self.metrics.is_some();
        if wanted.actions && !is_log && (states.is_empty() || !others.is_empty()) {
            return Err(
                columns.missing("action", columns.options.mapped("action").next().unwrap_or("action"))
            );
        } else if !wanted.actions && states.is_empty() && self.metrics.is_none() {
            let advice = "Name the right column with --column state=NAME. If these are the intervals of one state, give that as --secret, and --column ignore=NAME for each column beside their starts and ends";
            return Err(columns.table.missing_column("state", advice));
        }
        others.retain(|&column| !columns.is_ignored(column) && !is_history && self.vendor != Vendor::Adaparl);
        if wanted.actions {
            // A signal has the same rank in every file, whichever others the file has.
            let usual = |column: usize| {
                self.vendor.actions().iter().position(|name| *name == key(&self.names[column]))
            };
            let rank = |column| ranks.get(&column).copied().unwrap_or(usual(column).unwrap_or(0) as u8);
            self.series.extend(actions.into_iter().map(|column| (column, SeriesRole::Action(rank(column)))));
            self.series.extend(given.into_iter().map(|column| (column, SeriesRole::Given)));
            self.series.extend(others.into_iter().map(|column| (column, SeriesRole::Unread)));
        }
        self.series
            .extend(states.into_iter().filter(|_| wanted.states).map(|state| (state, SeriesRole::State)));
        Ok(())
    }

    pub fn has_actions(&self) -> bool {
        self.metrics.is_some() || self.series.iter().any(|(_, role)| matches!(role, SeriesRole::Action(_)))
    }

    /// What a column is used as, if it is.
    pub fn used_as(&self, column: usize) -> Option<&'static str> {
        let series = self.series.iter().filter_map(|(own, role)| Some((*own, role.used_as()?)));
        let end = self.end.iter().flat_map(TimeColumn::columns).map(|column| (column, "end"));
        let mut uses =
            self.keys.uses().chain(series).chain(end).chain(self.away.iter().map(|&away| (away, "state")));
        uses.find(|(own, _)| *own == column)
            .map(|(_, used_as)| used_as)
            .or_else(|| self.metrics.as_ref()?.used_as(column))
    }
}

fn names(header: &[String]) -> Vec<String> {
    let mut uses = HashMap::<_, usize>::default();
    header.iter().for_each(|name| *uses.entry(key(name)).or_default() += 1);
    let name = |(position, name): (usize, &String)| {
        if name.is_empty() || uses[&key(name)] > 1 { position.to_string() } else { name.clone() }
    };
    (1..).zip(header).map(name).collect()
}
