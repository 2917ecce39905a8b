//! Gathers the cells of every file into one sorter.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;

use super::cells::{Dictionary, Entry};
use super::layout::{self, Layout, Part};
use super::vendors::Vendor;
use super::{ActionLog, Cell, LogFacts, SeriesRole, UserLog};
use crate::input::columns::{self, Columns};
use crate::input::{InputFile, Users};
use crate::limits::MAX_COLUMNS;
use crate::names::{Names, key};
use crate::sort::Sorter;
use crate::table::Storage;
use crate::text::Source;
use crate::time::Mark;
use crate::{Clock, Error, Place, Problem, ReadOptions, Row, Table, parse_number};

/// A table's column, and the number of its series.
type Field = (usize, u32);

#[derive(Clone, Copy)]
struct UserFlags {
    is_wanted: bool,
    has_whole_rows: bool,
}

pub(super) struct Intake<'a> {
    options: &'a ReadOptions,
    wanted: &'a mut dyn FnMut(&str) -> bool,
    users: Users<'a>,
    flags: Vec<UserFlags>,
    dictionary: Dictionary,
    sorter: Sorter<Entry>,
    facts: LogFacts,
    metrics: BTreeSet<String>,
    /// For each path that was given, the hashes of its files.
    hashes: Vec<(String, bool, Vec<blake3::Hash>)>,
    has_states: bool,
}

impl<'a> Intake<'a> {
    pub fn new(
        options: &'a ReadOptions,
        secret: Option<&str>,
        wanted: &'a mut dyn FnMut(&str) -> bool,
    ) -> Result<Self, Error> {
        columns::check(options, layout::MAPPABLE, &["action", "ignore"])?;
        Ok(Self {
            options,
            wanted,
            users: Users::new(options),
            flags: Vec::new(),
            dictionary: Dictionary::new(secret),
            sorter: Sorter::new()?,
            facts: LogFacts::default(),
            metrics: BTreeSet::new(),
            hashes: Vec::new(),
            has_states: false,
        })
    }

    /// Files of states come last, when it is known whose they can be.
    pub fn read(&mut self, logs: &[InputFile], truth: &[InputFile]) -> Result<(), Error> {
        let part = if truth.is_empty() { Part::Any } else { Part::Actions };
        let (mut later, mut strangers, mut no_states, mut is_takeout) = (Vec::new(), Vec::new(), None, false);
        for file in logs {
            let source = file.source()?;
            match self.open(file, &source, part) {
                Ok((table, layout)) if layout.has_actions() => {
                    is_takeout |= layout.vendor == Vendor::Nest && file.folder.is_some();
                    if !layout.may_have_states() && no_states.is_none() {
                        let theirs = self.options.mapped("state").next().unwrap_or("state");
                        no_states = Some(table.missing_column(
                            theirs,
                            "Name the right one with --column state=NAME, or a file of states with --truth",
                        ));
                    }
                    self.read_table(file, table, layout, &file.user)?;
                }
                Ok(_) => later.push((file, source)),
                Err(error) if file.is_empty_part(&error) => {}
                Err(error) if file.folder.is_some() && error.is_bad_input() => strangers.push(error),
                Err(error) => return Err(error),
            }
        }
        // A Takeout has files of many other kinds. In any other folder, they may be rows that should count.
        self.facts.files_passed_over = strangers.len() as u64;
        if let Some(error) = strangers.into_iter().find(|_| !is_takeout) {
            return Err(error);
        } else if let Some(error) = no_states.filter(|_| truth.is_empty() && later.is_empty()) {
            return Err(error);
        } else if let Some((file, source)) = later.first().filter(|_| self.users.files.is_empty()) {
            let table = self.open(file, source, part)?.0;
            return Err(
                Columns { table: &table, options: self.options, is_aside: false }.missing("action", "action")
            );
        }
        let truth = truth.iter().map(|file| Ok((file, file.source()?)));
        for file in later.into_iter().map(Ok).chain(truth) {
            let (file, source) = file?;
            let (table, layout) = match self.open(file, &source, Part::Truth) {
                Err(error) if file.is_empty_part(&error) => continue,
                opened => opened?,
            };
            let user = if layout.keys.user.is_some() {
                Ok(file.user.clone())
            } else {
                self.users.beside(&file.user)
            };
            self.read_table(file, table, layout, &user.map_err(|problem| source.whole().refuse(problem))?)?;
        }
        Ok(())
    }

    fn open(&self, file: &InputFile, source: &Source, part: Part) -> Result<(Table, Layout), Error> {
        let open = || file.table(source, |name| layout::is_expected(name, self.options));
        let first_cell = |column| Ok(open()?.next_row()?.map_or("", |row| row.get(column)).to_owned());
        let table = open()?;
        Layout::of(&table, self.options, part, first_cell).map(|layout| (table, layout))
    }

    fn read_table(
        &mut self,
        file: &InputFile,
        mut table: Table,
        mut layout: Layout,
        user: &str,
    ) -> Result<(), Error> {
        let (header, source) = (table.header().to_vec(), table.source().clone());
        let name = |column: usize| {
            if header[column].is_empty() { (column + 1).to_string() } else { header[column].clone() }
        };
        let name = |column: usize| match header
            .iter()
            .filter(|other| key(other) == key(&header[column]))
            .take(2)
            .count()
        {
            1 => name(column),
            _ => (column + 1).to_string(),
        };
        let is_attribute =
            |used_as: &Option<&str>| layout.vendor == Vendor::HomeAssistant && used_as.is_none();
        let uses = (0..header.len()).map(|column| (name(column), layout.used_as(column)));
        self.facts.columns.extend(uses.filter(|(_, used_as)| !is_attribute(used_as)));
        self.users.files.push(source.whole());
        let refuse = |problem| source.whole().refuse(problem);
        let own = layout
            .series
            .iter()
            .map(|&(column, role)| Ok((column, self.dictionary.number(&name(column), role)?)));
        let own: Vec<Field> = own.collect::<Result<_, _>>().map_err(refuse)?;
        let nest_state = self.dictionary.number("state", SeriesRole::State).map_err(refuse)?;

        let clock =
            || Clock::new(source.clone(), self.options.time_zone.clone(), self.options.input.date_order);
        let (mut starts, mut ends) = (clock().one_row_per_instant(), clock().one_row_per_instant());
        let (mut metrics, mut fields_of) = (Names::new("metrics", MAX_COLUMNS), Vec::<Vec<Field>>::new());
        // The order of rows settles a repeated hour for each user's metric apart.
        let mut progress = HashMap::default();
        let (is_european, mut entries) = (table.storage() == Storage::Csv(b';'), Vec::new());
        while let Some(row) = table.next_row()? {
            let refuse = |problem| row.place().refuse(problem);
            let user = self.users.number(layout.keys.owner(&row), user).map_err(refuse)?;
            let metric = metrics.get(row.optional(layout.metric), |_| fields_of.len()).map_err(refuse)?;
            if metric == fields_of.len() {
                let more = self.enrol(row.optional(layout.metric), &layout, &header).map_err(refuse)?;
                fields_of.push([&own[..], &more].concat());
            }
            let next = progress.len();
            let (series, zone) =
                (*progress.entry((user, metric)).or_insert(next), &mut self.users.all[user as usize].zone);
            let time = starts.read_for(zone, layout.keys.time.text(&row), row.line(), series)?;
            let end = layout.end.as_mut().map(|end| end.text(&row)).filter(|text| !text.is_empty());
            let end = end.map(|text| ends.read_for(zone, text, row.line(), series)).transpose()?;
            if end.is_some_and(|end| end < time) {
                return Err(refuse(Problem::Backwards));
            }
            let cells = fields_of[metric].iter().map(|&(column, number)| (number, row.get(column)));
            for (number, text) in
                cells.chain((!layout.away.is_empty()).then(|| (nest_state, presence(&row, &layout.away))))
            {
                let entry = if text.is_empty() {
                    Ok(Entry::new(number, BLANK))
                } else {
                    self.dictionary.entry(number, text, is_european)
                };
                entries.push(entry.map_err(refuse)?);
            }
            self.take(
                user,
                Mark { time, file: self.users.files.len() - 1, line: row.line() },
                end,
                &mut entries,
            )?;
        }
        self.facts.notes.extend(starts.note());
        let given = file.folder.as_deref().unwrap_or(&file.path).display().to_string();
        match self.hashes.iter_mut().rfind(|(path, ..)| file.folder.is_some() && *path == given) {
            Some((.., hashes)) => hashes.push(source.hash()?),
            None => self.hashes.push((given, file.folder.is_some(), vec![source.hash()?])),
        }
        Ok(())
    }

    /// The fields that a long table's rows about `metric` have besides the table's own.
    fn enrol(&mut self, metric: &str, layout: &Layout, header: &[String]) -> Result<Vec<Field>, Problem> {
        let mut fields = Vec::new();
        for (column, name, role) in layout.of_metric(metric, header, self.options) {
            fields.extend(
                role.map(|role| self.dictionary.number(&name, role))
                    .transpose()?
                    .map(|number| (column, number)),
            );
            self.metrics.insert(name.clone());
            self.facts.columns.insert((name, role.and_then(layout::used_as)));
        }
        Ok(fields)
    }

    /// Stores one row's cells.
    fn take(
        &mut self,
        user: u32,
        mark: Mark,
        end: Option<i64>,
        entries: &mut Vec<Entry>,
    ) -> Result<(), Error> {
        let role = |entry: &Entry| self.dictionary.column(entry.column).role;
        let is_action = |entry: &Entry| matches!(role(entry), SeriesRole::Action(_));
        let is_state = |entry: &Entry| matches!(role(entry), SeriesRole::State | SeriesRole::Resident);
        let filled = || entries.iter().filter(|entry| entry.cell != BLANK);
        let (has_action, has_state) = (filled().any(is_action), filled().any(is_state));
        self.has_states |= filled().any(|entry| is_state(entry) && entry.cell != Cell::Missing);
        if entries.iter().any(is_action) {
            self.users.all[user as usize].span.add(mark);
        }
        for new in &self.users.all[self.flags.len()..] {
            self.flags.push(UserFlags { is_wanted: (self.wanted)(&new.id), has_whole_rows: false });
        }
        let flags = &mut self.flags[user as usize];
        flags.has_whole_rows |= has_action && has_state;
        self.facts.rows += u64::from(flags.is_wanted);
        for mut entry in entries.drain(..).filter(|_| flags.is_wanted) {
            entry.end = end.filter(|_| is_state(&entry));
            if entry.cell == BLANK && (role(&entry) == SeriesRole::Unread || !has_action) {
                entry.cell =
                    if has_state && is_action(&entry) { Cell::BlankBesideState } else { Cell::Missing };
            }
            self.sorter.push(user, mark.time, &entry)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<ActionLog, Error> {
        let place = self.users.files.first().cloned().unwrap_or_else(|| Place::of(Path::new("the input")));
        let is_known = |theirs: &str| {
            let is_part =
                |name: &str| name.rsplit_once('.').is_some_and(|(metric, _)| key(metric) == key(theirs));
            theirs.trim_start_matches('#').parse::<usize>().is_ok()
                || self
                    .facts
                    .columns
                    .iter()
                    .any(|(name, _)| key(name) == key(theirs) || is_part(name) || name.ends_with(theirs))
        };
        let mut mapped = self.options.mapped("action").chain(self.options.mapped("state"));
        let problem = match mapped.find(|theirs| !self.metrics.is_empty() && !is_known(theirs)) {
            Some(name) => Some(Problem::UnknownMetric { name: name.to_owned(), found: self.metrics.into_iter().collect() }),
            None if self.flags.is_empty() => Some(Problem::NoRows),
            None if self.users.all.iter().all(|user| user.span.rows() == 0) => Some(Problem::NoUsableRow {
                what: "an action",
                advice: "Name a column, a metric or an entity with --column action=NAME",
            }),
            None => (!self.has_states).then_some(Problem::NoUsableRow {
                what: "a state",
                advice: "Name a column, a metric or an entity with --column state=NAME, or a file with --truth",
            }),
        };
        if let Some(problem) = problem {
            return Err(place.refuse(problem));
        }
        let users = (0..).zip(self.users.settle(&mut self.facts.notes)?).zip(self.flags);
        let users = users.filter(|(_, flags)| flags.is_wanted).map(|((number, user), flags)| {
            let zone = user.zone.unwrap_or_else(|| self.options.zone_or_utc());
            (number, UserLog { id: user.id, zone, series: Vec::new(), has_whole_rows: flags.has_whole_rows })
        });
        self.facts.notes.extend(self.dictionary.finish());
        self.facts.hashes.extend(self.hashes.into_iter().map(|(path, is_folder, hashes)| {
            let of_all =
                || blake3::hash(&hashes.iter().flat_map(|hash| *hash.as_bytes()).collect::<Vec<u8>>());
            (path, if is_folder { of_all() } else { hashes[0] }.to_string())
        }));
        Ok(ActionLog {
            users: users.collect(),
            entries: self.sorter.finish()?,
            dictionary: self.dictionary,
            facts: self.facts,
        })
    }
}

/// A blank cell, until its row shows what it stands beside.
const BLANK: Cell = Cell::BlankBesideAction;

/// A Nest's state, from the seconds for which it was away.
fn presence(row: &Row<'_>, away: &[usize]) -> &'static str {
    let seconds = away.iter().filter_map(|&column| parse_number(row.get(column))).reduce(f64::max);
    seconds.map_or("", |seconds| if seconds > 0.0 { "away" } else { "home" })
}
