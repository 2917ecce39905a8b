//! Gathers the files of a log into one sorter.

mod table;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use self::table::TableIntake;
use super::cells::{Dictionary, Entry};
use super::layout::{self, Layout};
use super::metrics::Wanted;
use super::vendors::Vendor;
use super::{ActionLog, LogFacts, UserLog};
use crate::input::{InputFile, Users, columns};
use crate::sort::Sorter;
use crate::text::Source;
use crate::{Error, Place, Problem, ReadOptions, Table};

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
    /// The names in `--column` that some file has.
    found: BTreeSet<String>,
    /// For each path that was given, and whether it is a folder, the hashes of its files.
    hashes: IndexMap<(PathBuf, bool), Vec<blake3::Hash>>,
    /// Whether a state is needed, and none has come.
    pub lacks_states: bool,
}

impl<'a> Intake<'a> {
    pub fn new(
        options: &'a ReadOptions,
        secret: Option<&str>,
        wanted: &'a mut dyn FnMut(&str) -> bool,
    ) -> Result<Self, Error> {
        let of_both = if options.has_truth { &layout::KEYS[..] } else { &[] };
        columns::check(options, layout::MAPPABLE, &[&["action", "given", "ignore"], of_both].concat())?;
        Ok(Self {
            options,
            wanted,
            users: Users::new(options),
            flags: Vec::new(),
            dictionary: Dictionary::new(secret),
            sorter: Sorter::new()?,
            facts: LogFacts::default(),
            found: BTreeSet::new(),
            hashes: IndexMap::new(),
            lacks_states: true,
        })
    }

    /// Files of states come last, when it is known whose they can be.
    pub fn read(&mut self, logs: &[InputFile], truth: &[InputFile]) -> Result<(), Error> {
        let (mut of_states, mut unreadable, mut is_takeout) = (Vec::new(), Vec::new(), false);
        for file in logs {
            let source = file.source()?;
            match self.open(file, &source, Wanted { actions: true, states: truth.is_empty() }) {
                Ok((table, layout)) if layout.has_actions() => {
                    is_takeout |= layout.vendor == Vendor::Nest && file.folder.is_some();
                    self.read_table(file, table, layout, &file.user)?;
                }
                Ok(_) => of_states.push((file, source)),
                Err(error) if file.is_empty_part(&error) => {}
                Err(error) if file.folder.is_some() && error.is_bad_input() => unreadable.push((file, error)),
                Err(error) => return Err(error),
            }
        }
        // A Takeout has files of many other kinds. In any other folder, they may be rows that should count.
        for (file, error) in unreadable {
            if !is_takeout || file.path.to_string_lossy().contains("HvacRuntime") {
                return Err(error);
            }
            self.facts.passed_over.push(file.path.display().to_string());
        }
        if self.users.files.is_empty() {
            return Ok(());
        }
        let mut given = truth.iter().map(|file| Ok((file, file.source()?)));
        of_states.into_iter().try_for_each(|(file, source)| self.read_states(file, &source))?;
        given.try_for_each(|opened| opened.and_then(|(file, source)| self.read_states(file, &source)))
    }

    fn read_states(&mut self, file: &InputFile, source: &Source) -> Result<(), Error> {
        let (table, layout) = match self.open(file, source, Wanted { actions: false, states: true }) {
            Err(error) if file.is_empty_part(&error) => return Ok(()),
            Err(error) => self.as_secrets_intervals(file, source).ok_or(error)?,
            Ok(opened) => opened,
        };
        let user =
            if layout.keys.user.is_some() { Ok(file.user.clone()) } else { self.users.beside(&file.user) };
        self.read_table(file, table, layout, &user.map_err(|problem| source.whole().refuse(problem))?)
    }

    /// A file with nothing but starts and ends, and perhaps users, lists the times in the secret state.
    fn as_secrets_intervals(&mut self, file: &InputFile, source: &Source) -> Option<(Table, Layout)> {
        let mut table = file.table(source, |name| layout::is_expected(name, self.options)).ok()?;
        table.add_constant("state", self.dictionary.secret.as_deref()?);
        let layout =
            Layout::of(&table, self.options, Wanted { actions: false, states: true }, |_| Ok(String::new()))
                .ok()?;
        let columns = columns::Columns { table: &table, options: self.options, is_aside: true };
        let has_no_other = (0..table.header().len())
            .all(|column| layout.used_as(column).is_some() || columns.is_ignored(column));
        (layout.end.is_some() && has_no_other).then(|| {
            self.facts.notes.push(format!(
                "{} has no states, so its intervals are taken for the secret one.",
                table.place()
            ));
            (table, layout)
        })
    }

    fn open(&self, file: &InputFile, source: &Source, wanted: Wanted) -> Result<(Table, Layout), Error> {
        let open = || file.table(source, |name| layout::is_expected(name, self.options));
        let first_cell = |column| Ok(open()?.next_row()?.map_or("", |row| row.get(column)).to_owned());
        let table = open()?;
        Layout::of(&table, self.options, wanted, first_cell).map(|layout| (table, layout))
    }

    fn read_table(
        &mut self,
        file: &InputFile,
        mut table: Table,
        layout: Layout,
        user: &str,
    ) -> Result<(), Error> {
        let hash = table.source().hash()?;
        let given = (file.folder.as_ref().unwrap_or(&file.path).clone(), file.folder.is_some());
        self.hashes.entry(given).or_default().push(hash);
        let mut intake = TableIntake::new(self, &table, layout, user)?;
        while let Some(row) = table.next_row()? {
            intake.take(&row)?;
        }
        intake.finish();
        Ok(())
    }

    /// What the files lack, if anything.
    fn lack(&self) -> Option<Problem> {
        let missing = |ours, name: &str| {
            let found = self.facts.columns.iter().map(|(name, _)| name.clone()).collect();
            Some(Problem::NoSeries { ours, name: name.to_owned(), found })
        };
        let not_found =
            |ours| Some((ours, self.options.mapped(ours).find(|theirs| !self.found.contains(*theirs))?));
        match ["action", "state", "given"]
            .into_iter()
            .chain(layout::KEYS.into_iter().filter(|_| self.options.has_truth))
            .find_map(not_found)
        {
            _ if self.flags.is_empty() && !self.users.files.is_empty() => Some(Problem::NoRows),
            _ if self.users.files.is_empty() => missing("action", "action"),
            Some((ours, theirs)) => missing(ours, theirs),
            None if self.users.all.iter().all(|user| user.span.rows() == 0) => missing("action", "action"),
            None if self.lacks_states => missing("state", "state"),
            None => None,
        }
    }

    /// `first` is the first file that was given.
    pub fn finish(mut self, first: &Path) -> Result<ActionLog, Error> {
        if let Some(problem) = self.lack() {
            return Err(Place::of(first).refuse(problem));
        }
        let users = (0..).zip(self.users.settle(&mut self.facts.notes)?).zip(self.flags);
        let users = users.filter(|(_, flags)| flags.is_wanted).map(|((number, user), flags)| {
            let zone = user.zone.unwrap_or_else(|| self.options.zone_or_utc());
            (number, UserLog { id: user.id, zone, series: Vec::new(), has_whole_rows: flags.has_whole_rows })
        });
        self.facts.notes.extend(self.dictionary.finish());
        for ((path, is_folder), hashes) in self.hashes {
            let bytes: Vec<u8> = hashes.iter().flat_map(|hash| *hash.as_bytes()).collect();
            let hash = if is_folder { blake3::hash(&bytes) } else { hashes[0] };
            self.facts.hashes.push((path.display().to_string(), hash.to_string()));
        }
        Ok(ActionLog {
            users: users.collect(),
            entries: self.sorter.finish()?,
            dictionary: self.dictionary,
            facts: self.facts,
        })
    }
}
