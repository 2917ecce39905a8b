//! Other systems' logs: from each user's series to even steps, with an account of what is left out.

mod grid;
mod screen;
#[cfg(test)]
mod tests;
mod track;
mod truth;

use std::collections::HashMap;

use adaparl_files::{ActionLog, Cell, InputFiles, Quoted, Series, SeriesRole, UserLog};
use adaparl_schemas::SmolStr;

use self::grid::Grid;
use self::screen::Screen;
use self::track::Samples;
use self::truth::Truth;
use super::{Found, Whole};
use crate::log::{Act, Fact, Log, MAX_STATES, MESSAGES, Signal};
use crate::{Account, ColumnUse, Error, InputHash, LeftOut, Options};

/// The most signals that are scored together, besides the count of messages.
const MAX_SIGNALS: usize = 7;

pub(super) fn read(
    logs: InputFiles,
    options: &Options,
    wanted: &mut dyn FnMut(&str) -> bool,
    whole: &mut Whole,
    found: &mut Found,
) -> Result<(), Error> {
    let files = [logs, InputFiles::of(&options.truth)?];
    let files = ActionLog::open(files, &options.log, options.secret.as_deref(), wanted)?;
    let (facts, account) = (files.facts(), &mut found.account);
    found.inputs.extend(facts.hashes.iter().cloned().map(|(path, blake3)| InputHash { path, blake3 }));
    found.notes.extend(facts.notes.iter().cloned());
    account.rows_read += facts.rows;
    for (name, used_as) in &facts.columns {
        account.add_column(ColumnUse { name: name.clone(), used_as: used_as.map(str::to_owned) });
    }
    let (users, mut notes) = (files.users().len(), Vec::new());
    for user in files.users() {
        let mut steps = Steps { files: &files, options, account, notes: &mut notes };
        if let Some(log) = steps.of(user?)? {
            found.has_steps = true;
            whole(log, users)?;
        }
    }
    notes.sort_unstable();
    found.notes.append(&mut notes);
    Ok(())
}

/// Makes one user's steps.
struct Steps<'a> {
    files: &'a ActionLog,
    options: &'a Options,
    account: &'a mut Account,
    notes: &'a mut Vec<String>,
}

impl Steps<'_> {
    fn of(&mut self, user: UserLog) -> Result<Option<Log>, Error> {
        let hold = i64::from(self.options.log.input.max_hold_days.get()) * 86_400_000;
        let truth = Truth::new(&user, self.files.states(), self.options.secret.as_deref());
        let signals = self.signals(&user, truth.has_rows_of_its_own);
        if signals.is_empty() {
            let remedy =
                "Give the users the same ids in the log and its states, or choose users with --user.";
            self.leave_out("States of users who have no action", truth.rows(), remedy, true);
            return Ok(None);
        }
        let unread: Vec<_> = user.series.iter().filter(|series| series.role == SeriesRole::Unread).collect();
        self.check_conflicts(&signals, &truth, &unread)?;

        let mut grid = Grid::new(&signals, &truth, hold)?;
        let outside = grid.keep(self.options.period());
        self.leave_out("Steps outside --from and --to", outside, "", false);
        if grid.times.is_empty() {
            return Ok(None);
        }
        if let Some(note) =
            grid.note().into_iter().chain(truth.note()).find(|note| !self.notes.contains(note))
        {
            self.notes.push(note);
        }
        let states = grid.truth.at(&grid.times);
        let screen = Screen::new(&user.zone, &grid, &states);
        self.check_truth(&screen, &states);
        unread.iter().for_each(|series| self.check_unread(&screen, series));
        let mut all = self.at_steps(&signals, &grid, &screen);
        drop(screen);

        let (facts, states) = facts(&grid.times, &states, &truth.names)?;
        all.extend(grid.messages().map(|values| Signal {
            name: MESSAGES.to_owned(),
            values,
            names: Vec::new(),
        }));
        let given = user.series.iter().filter(|series| series.role == SeriesRole::Given).map(|series| {
            // A blank says nothing new, so a column that is filled once a day will do.
            let values =
                Samples::new(series, |_, cell| matches!(cell, Cell::Number(_) | Cell::Name(_))).values;
            signal(&series.name, track::value_at(&values, &grid.times), self.files.actions())
        });
        let given = given.collect();
        let repeats = signals.iter().map(|samples| samples.repeats).max().unwrap_or(0);
        Ok(Some(Log {
            policy: None,
            user: user.id,
            is_zone_known: self.options.log.time_zone.is_some() || user.zone.to_fixed_offset().is_err(),
            zone: user.zone,
            given,
            device: None,
            times: grid.times,
            signals: all,
            facts,
            states,
            repeats,
            inferred: false,
        }))
    }

    fn signals(&mut self, user: &UserLog, truth_has_own_rows: bool) -> Vec<Samples> {
        let actions = user.series.iter().filter(|series| matches!(series.role, SeriesRole::Action(_)));
        let mut signals: Vec<_> =
            actions.map(|series| Samples::of_actions(series, truth_has_own_rows)).collect();
        signals.retain(|samples| !samples.values.is_empty());
        let is_heard = |samples: &Samples| samples.values.iter().any(|(_, cell)| *cell != Cell::Missing);
        if signals.iter().any(is_heard) {
            signals.retain(is_heard);
        }
        if signals.len() > MAX_SIGNALS {
            signals.sort_by_key(Samples::is_constant);
            for samples in signals.split_off(MAX_SIGNALS) {
                let what = format!(
                    "The signal {}, which is past the {MAX_SIGNALS} that are scored together",
                    Quoted(&samples.name)
                );
                let remedy = "Choose the signals with --column action=NAME.";
                self.leave_out(&what, samples.values.len(), remedy, !samples.is_constant());
            }
        }
        signals
    }

    /// The signals' values at the steps, and then those between the steps if they tell more.
    fn at_steps(&mut self, signals: &[Samples], grid: &Grid, screen: &Screen<'_>) -> Vec<Signal> {
        let names = self.files.actions();
        let each = signals
            .iter()
            .zip(&grid.signals)
            .map(|(samples, track)| signal(&samples.name, track.at(&grid.times), names));
        let mut all: Vec<_> = each.collect();
        for (index, Samples { name, values, .. }) in signals.iter().enumerate() {
            match grid.between_steps(index).filter(|hidden| screen.tells_more(hidden, index)) {
                Some(hidden) if all.len() < MAX_SIGNALS => {
                    all.push(signal(&format!("{name} between steps"), hidden, names))
                }
                Some(_) => {
                    let what = format!("Values of {} between the steps, which tell the state", Quoted(name));
                    self.leave_out(
                        &what,
                        values.len(),
                        "Choose fewer signals with --column action=NAME.",
                        true,
                    );
                }
                None => {}
            }
        }
        all
    }

    fn check_conflicts(
        &mut self,
        signals: &[Samples],
        truth: &Truth,
        unread: &[&Series],
    ) -> Result<(), Error> {
        let period = self.options.period();
        let all = signals.iter().chain(&truth.samples).map(|samples| {
            let within: Vec<_> =
                samples.conflicts.iter().copied().filter(|time| period.contains(time)).collect();
            (within, samples.values.len())
        });
        let Some((times, instants)) =
            all.max_by_key(|(times, _)| times.len()).filter(|(times, _)| !times.is_empty())
        else {
            return Ok(());
        };
        // The column that tells such rows apart differs at each of those instants, and has few values.
        let tells_apart = |series: &&&Series| {
            let differs = |pair: &&[(i64, Cell)]| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1;
            series.cells.windows(2).filter(differs).count() >= times.len()
        };
        let column = unread
            .iter()
            .filter(tells_apart)
            .min_by_key(|series| track::distinct(series.cells.iter().map(|(_, cell)| cell)));
        let name = column.map_or("NAME".to_owned(), |series| Quoted(&series.name).to_string());
        let remedy = format!(
            "Tell homes apart with --column user={name}, or signals with --column metric={name}. \
             If it is the hour that the clocks repeat, set time_zone."
        );
        self.account.note_conflicts(times.len(), instants, &remedy)
    }

    fn check_truth(&mut self, screen: &Screen<'_>, states: &[Cell]) {
        let unknown = states.iter().filter(|&&state| state == Cell::Missing).count();
        let (what, material) = match unknown {
            0 => return,
            all if all == states.len() => ("Steps of users who have no state", true),
            most if most * 2 > states.len() => ("Steps with no state, which are most of a user's", true),
            _ if screen.actions_tell_unknown() => {
                ("Steps with no state, which the actions tell from the others", true)
            }
            _ => ("Steps with no state", false),
        };
        let remedy = "Give their states with --truth, or choose what to score with --user, --from and --to.";
        self.leave_out(what, unknown, if material { remedy } else { "" }, material);
    }

    fn check_unread(&mut self, screen: &Screen<'_>, series: &Series) {
        let name = Quoted(&series.name);
        let (why, flag) = match () {
            () if screen.tells_state(series) => ("tells the state and is not scored", "action"),
            () if screen.hides_leak(series) => ("sets apart rows whose actions tell the state", "user"),
            () => return,
        };
        let remedy = format!(
            "Read it with --column {flag}={name}, with --given {name} if the eavesdropper knows it anyway or, if they \
             have no use for it, add --column ignore={name}."
        );
        self.leave_out(&format!("The column {name}, which {why}"), series.cells.len(), &remedy, true);
    }

    fn leave_out(&mut self, what: &str, rows: usize, remedy: &str, material: bool) {
        if rows > 0 {
            self.account.leave_out(LeftOut {
                what: what.to_owned(),
                rows: rows as u64,
                remedy: remedy.to_owned(),
                material,
            });
        }
    }
}

/// Numbers the names that occur in `cells` from 0.
fn renumber(cells: &[Cell], all: &[SmolStr]) -> (HashMap<u32, usize>, Vec<SmolStr>) {
    let (mut numbers, mut names) = (HashMap::new(), Vec::new());
    for run in cells.chunk_by(|one, other| one == other) {
        if let Cell::Name(name) = run[0] {
            numbers.entry(name).or_insert_with(|| {
                names.push(all[name as usize].clone());
                names.len() - 1
            });
        }
    }
    (numbers, names)
}

fn signal(name: &str, cells: Vec<Cell>, all: &[SmolStr]) -> Signal {
    let (numbers, names) = renumber(&cells, all);
    let act = |cell| match cell {
        Cell::Number(number) => Act::Number(number),
        Cell::Name(name) => Act::Name(numbers[&name] as u16),
        _ => Act::Silent,
    };
    Signal { name: name.to_owned(), values: cells.into_iter().map(act).collect(), names }
}

fn facts(times: &[i64], states: &[Cell], all: &[SmolStr]) -> Result<(Vec<Fact>, Vec<SmolStr>), Error> {
    let (numbers, names) = renumber(states, all);
    if names.len() > MAX_STATES {
        return Err(Error::TooMany { what: "states", limit: MAX_STATES });
    }
    let fact = |(&time, state): (&i64, &Cell)| match state {
        Cell::Name(name) => Some(Fact { time, state: Some(numbers[name] as u8), ..Fact::default() }),
        _ => None,
    };
    Ok((times.iter().zip(states).filter_map(fact).collect(), names))
}
