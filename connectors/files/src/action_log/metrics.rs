//! A long table, in which each row says what it measures. Home Assistant's history is one.

use super::SeriesRole;
use super::vendors::{CLIMATE, Vendor};
use crate::Error;
use crate::input::columns::{self, Columns};
use crate::names::key;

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

/// What is taken from a file.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub actions: bool,
    pub states: bool,
}

pub(super) struct Metrics {
    /// The column with the metric's name.
    pub column: usize,
    /// The columns that it is about, and their names.
    values: Vec<(usize, String)>,
    /// In Home Assistant's history, the columns that a `climate` entity may fill, and their names.
    attributes: Option<Vec<(usize, String)>>,
    /// What `--column` gives for `action`, `state`, `given` and `ignore`, and is no column.
    actions: Vec<String>,
    given: Vec<String>,
    state: Option<String>,
    ignored: Vec<String>,
    wanted: Wanted,
    pub has_state_column: bool,
}

/// One series in the rows about a metric.
pub(super) struct MetricSeries {
    pub column: usize,
    pub name: String,
    /// `None` if it is ignored.
    pub role: Option<SeriesRole>,
    /// The name in `--column` that chose it.
    pub chosen_by: Option<String>,
}

impl Metrics {
    pub fn column(columns: Columns<'_>) -> Result<Option<usize>, Error> {
        columns.find("metric", METRIC)
    }

    /// `actions` are the columns that `--column` names as such, and `found` all its names that are columns.
    pub fn of(
        columns: Columns<'_>,
        vendor: Vendor,
        actions: &[usize],
        found: &[String],
        wanted: Wanted,
    ) -> Result<Option<Self>, Error> {
        let Some(column) = Self::column(columns)? else { return Ok(None) };
        let (header, is_history) = (columns.table.header(), vendor == Vendor::HomeAssistant);
        let values = match actions {
            _ if is_history => Vec::from_iter(columns.table.column("state")?),
            [] => Vec::from_iter(columns.find("value", &["value", "action", "state"])?),
            _ => actions.to_vec(),
        };
        if values.is_empty() {
            return Err(columns.missing("action", "action"));
        }
        let mapped =
            |ours| columns.options.mapped(ours).map(str::to_owned).filter(|theirs| !found.contains(theirs));
        Ok(Some(Self {
            column,
            values: values.into_iter().map(|column| (column, header[column].clone())).collect(),
            attributes: is_history.then(|| attributes(header)),
            actions: mapped("action").collect(),
            state: mapped("state").next(),
            given: mapped("given").collect(),
            ignored: mapped("ignore").collect(),
            wanted,
            has_state_column: false,
        }))
    }

    pub fn used_as(&self, column: usize) -> Option<&'static str> {
        let mut values = self.values.iter().chain(self.attributes.iter().flatten());
        if column == self.column {
            Some("metric")
        } else {
            values.any(|(own, _)| *own == column).then_some("value")
        }
    }

    /// The series in a row about `metric`.
    pub fn series(&self, metric: &str) -> Vec<MetricSeries> {
        let is_entity_of = |domain| self.attributes.is_some() && metric.split('.').next() == Some(domain);
        let is_person = is_entity_of("person") || is_entity_of("device_tracker");
        let is_state = match &self.state {
            Some(theirs) => key(theirs) == key(metric),
            None => {
                is_entity_of("person")
                    || !self.has_state_column && ["state", "label"].contains(&&*key(metric))
            }
        };
        if is_state || is_person {
            let role = if is_person { SeriesRole::Resident } else { SeriesRole::State };
            return vec![MetricSeries {
                column: self.values[0].0,
                name: metric.to_owned(),
                role: (is_state && self.wanted.states).then_some(role),
                chosen_by: self.state.clone().filter(|_| is_state),
            }];
        }
        let own = self.values.iter().map(|(column, name)| (*column, &**name, self.values.len() == 1));
        let attributes = self.attributes.iter().flatten().filter(|_| is_entity_of("climate"));
        let series = own.chain(attributes.map(|(column, name)| (*column, &**name, false))).map(
            |(column, part, is_whole)| {
                let name = if is_whole { metric.to_owned() } else { format!("{metric}.{part}") };
                let rank = match self.attributes {
                    Some(_) => {
                        CLIMATE.iter().position(|own| *own == key(part)).filter(|_| is_entity_of("climate"))
                    }
                    None => Some(0),
                };
                let is_it = |theirs: &String| {
                    [metric, &name].into_iter().chain(rank.map(|_| part)).any(|own| key(own) == key(theirs))
                };
                let (place, given) =
                    (self.actions.iter().position(is_it), self.given.iter().find(|theirs| is_it(theirs)));
                let role = match (place, rank) {
                    _ if !self.wanted.actions || self.ignored.iter().any(is_it) => None,
                    (None, _) if given.is_some() => Some(SeriesRole::Given),
                    (Some(place), _) => Some(action(place * CLIMATE.len() + rank.unwrap_or(CLIMATE.len()))),
                    (None, Some(rank)) if self.actions.is_empty() => Some(action(rank)),
                    _ => Some(SeriesRole::Unread),
                };
                MetricSeries {
                    column,
                    name,
                    role,
                    chosen_by: place.map(|place| &self.actions[place]).or(given).cloned(),
                }
            },
        );
        series.collect()
    }
}

fn action(rank: usize) -> SeriesRole {
    SeriesRole::Action(rank.try_into().unwrap_or(u8::MAX))
}

/// Home Assistant repeats a name for each kind of entity that has it, thermostats first.
fn attributes(header: &[String]) -> Vec<(usize, String)> {
    let mut attributes = Vec::<(usize, String)>::new();
    for (column, name) in header.iter().map(|name| key(name)).enumerate() {
        let is_about_the_row = [columns::TIME, columns::USER, &["entity_id", "state", "last_reported"]]
            .iter()
            .any(|names| names.contains(&&*name));
        let name = name.trim_start_matches("attributes_");
        if !is_about_the_row && !name.starts_with("context") && attributes.iter().all(|(_, own)| own != name)
        {
            attributes.push((column, name.to_owned()));
        }
    }
    attributes
}
