//! Takes one table's rows apart into cells.

use foldhash::HashMap;

use super::{Intake, UserFlags};
use crate::action_log::cells::Entry;
use crate::action_log::layout::Layout;
use crate::action_log::vendors::nest_state;
use crate::action_log::{Cell, SeriesRole};
use crate::limits::MAX_COLUMNS;
use crate::names::Names;
use crate::table::Storage;
use crate::time::Mark;
use crate::{Clock, Error, Problem, Row, Table};

/// A blank cell, until its row shows what it stands beside.
const BLANK: Cell = Cell::BlankBesideAction;

/// A table's column, and the number of its series.
type Field = (usize, u32);

pub(super) struct TableIntake<'a, 'o> {
    intake: &'a mut Intake<'o>,
    layout: Layout,
    /// Of rows that name none.
    user: &'a str,
    is_european: bool,
    starts: Clock,
    ends: Clock,
    /// The order of rows settles a repeated hour for each user and metric apart. This numbers them.
    orders: HashMap<(u32, usize), usize>,
    /// The fields of every row.
    fields: Vec<Field>,
    /// For each metric, its rows' further fields.
    metrics: Names<usize>,
    metric_fields: Vec<Vec<Field>>,
    state: u32,
    entries: Vec<Entry>,
}

impl<'a, 'o> TableIntake<'a, 'o> {
    pub fn new(
        intake: &'a mut Intake<'o>,
        table: &Table,
        mut layout: Layout,
        user: &'a str,
    ) -> Result<Self, Error> {
        let uses =
            layout.names.iter().enumerate().map(|(column, name)| (name.clone(), layout.used_as(column)));
        intake.facts.columns.extend(uses);
        intake.found.extend(layout.found.drain(..));
        intake.users.files.push(table.place());
        let mut number = |name, role| {
            intake.dictionary.number(name, role).map_err(|problem| table.place().refuse(problem))
        };
        let fields =
            layout.series.iter().map(|&(column, role)| Ok((column, number(&layout.names[column], role)?)));
        let fields = fields.collect::<Result<_, Error>>()?;
        let state = number("state", SeriesRole::State)?;
        let [starts, ends] = [(); 2].map(|()| {
            let (zone, order) = (intake.options.time_zone.clone(), intake.options.input.date_order);
            Clock::new(table.source().clone(), zone, order).one_row_per_instant()
        });
        Ok(Self {
            intake,
            layout,
            user,
            is_european: table.storage() == Storage::Csv(b';'),
            starts,
            ends,
            orders: HashMap::default(),
            fields,
            metrics: Names::new("metrics", MAX_COLUMNS),
            metric_fields: Vec::new(),
            state,
            entries: Vec::new(),
        })
    }

    pub fn take(&mut self, row: &Row<'_>) -> Result<(), Error> {
        let refuse = |problem| row.place().refuse(problem);
        let user = self.intake.users.number(self.layout.keys.owner(row), self.user).map_err(refuse)?;
        let metric = self.metric(row).map_err(refuse)?;
        let (time, end) = self.interval(row, user, metric)?;
        let fields = self.fields.iter().chain(&self.metric_fields[metric]);
        let away = (!self.layout.away.is_empty()).then(|| (self.state, nest_state(row, &self.layout.away)));
        for (series, text) in fields.map(|&(column, series)| (series, row.get(column))).chain(away) {
            self.entries.push(match text {
                "" => Entry::new(series, BLANK),
                text => self.intake.dictionary.entry(series, text, self.is_european).map_err(refuse)?,
            });
        }
        self.store(user, Mark { time, file: self.intake.users.files.len() - 1, line: row.line() }, end)
    }

    pub fn finish(self) {
        self.intake.facts.notes.extend(self.starts.note());
    }

    /// The number of the row's metric. A wide table has only one, with no fields.
    fn metric(&mut self, row: &Row<'_>) -> Result<usize, Problem> {
        let name = row.optional(self.layout.metrics.as_ref().map(|metrics| metrics.column));
        let number = self.metrics.get(name, |_| self.metric_fields.len())?;
        if number == self.metric_fields.len() {
            let mut fields = Vec::new();
            for series in self.layout.metrics.iter().flat_map(|metrics| metrics.series(name)) {
                if let Some(role) = series.role {
                    fields.push((series.column, self.intake.dictionary.number(&series.name, role)?));
                }
                self.intake.found.extend(series.chosen_by);
                self.intake.facts.columns.insert((series.name, series.role.and_then(SeriesRole::used_as)));
            }
            self.metric_fields.push(fields);
        }
        Ok(number)
    }

    fn interval(&mut self, row: &Row<'_>, user: u32, metric: usize) -> Result<(i64, Option<i64>), Error> {
        let next = self.orders.len();
        let order = *self.orders.entry((user, metric)).or_insert(next);
        let zone = &mut self.intake.users.all[user as usize].zone;
        let time = self.starts.read_for(zone, self.layout.keys.time.text(row), row.line(), order)?;
        let end = self.layout.end.as_mut().map(|end| end.text(row)).filter(|text| !text.is_empty());
        match end.map(|text| self.ends.read_for(zone, text, row.line(), order)).transpose()? {
            Some(end) if end < time => Err(row.place().refuse(Problem::Backwards)),
            end => Ok((time, end)),
        }
    }

    fn store(&mut self, user: u32, mark: Mark, end: Option<i64>) -> Result<(), Error> {
        let Intake { dictionary, users, flags, wanted, facts, sorter, lacks_states, .. } = self.intake;
        let role = |entry: &Entry| dictionary.column(entry.column).role;
        let is_action = |entry: &Entry| matches!(role(entry), SeriesRole::Action(_));
        let is_state = |entry: &Entry| matches!(role(entry), SeriesRole::State | SeriesRole::Resident);
        let filled = || self.entries.iter().filter(|entry| entry.cell != BLANK);
        let (has_action, has_state) = (filled().any(is_action), filled().any(is_state));
        *lacks_states &= !filled().any(|entry| is_state(entry) && entry.cell != Cell::Missing);
        if self.entries.iter().any(is_action) {
            users.all[user as usize].span.add(mark);
        }
        for new in &users.all[flags.len()..] {
            flags.push(UserFlags { is_wanted: wanted(&new.id), has_whole_rows: false });
        }
        let flags = &mut flags[user as usize];
        flags.has_whole_rows |= has_action && has_state;
        facts.rows += u64::from(flags.is_wanted);
        for mut entry in self.entries.drain(..).filter(|_| flags.is_wanted) {
            entry.end = end.filter(|_| is_state(&entry));
            if entry.cell == BLANK && (role(&entry) == SeriesRole::Unread || !has_action) {
                entry.cell =
                    if has_state && is_action(&entry) { Cell::BlankBesideState } else { Cell::Missing };
            }
            sorter.push(user, mark.time, &entry)?;
        }
        Ok(())
    }
}
