//! From paths to each user's rows.

mod archive;
mod gather;
mod logs;
mod merge;
mod predictions;
mod source;
mod windows;

use std::collections::HashSet;

use adaparl_schemas::BENCH_MARK;

use self::gather::Gather;
pub(crate) use self::merge::{merge, scores_in};
pub(crate) use self::predictions::Predictions;
pub(crate) use self::source::{Input, Source};
use crate::log::{Log, Rows};
use crate::{Account, Error, InputHash, LeftOut, Options, View};

/// What reading found out about the inputs.
#[derive(Default)]
pub(crate) struct Found {
    pub inputs: Vec<InputHash>,
    pub notes: Vec<String>,
    pub account: Account,
    has_steps: bool,
}

/// Takes a user's log, and the number of users known.
pub(crate) type Whole<'a> = dyn FnMut(Log, usize) -> Result<(), Error> + 'a;

/// Hands over each user's log as soon as it is whole.
///
/// `wanted` is asked once for each user. The account speaks only of those whom it wants.
pub(crate) fn read(
    sources: &[Source],
    options: &Options,
    wanted: &mut dyn FnMut(&str) -> bool,
    whole: &mut Whole,
) -> Result<Found, Error> {
    let tables: Vec<_> = sources.iter().filter_map(Source::tables).collect();
    let (mut found, mut users, mut is_any_twice) = (Found::default(), HashSet::new(), false);
    if options.view == View::Device && tables.len() < sources.len() {
        return Err(Error::input(
            "--view device",
            "it is for adaparl's own windows; in another log, name the columns",
        ));
    }
    let (mut is_any_wanted, mut is_any_real, mut of_benchmarks) = (false, false, 0);
    let mut wanted = |user: &str| {
        if user.starts_with(BENCH_MARK) {
            of_benchmarks += 1;
            return false;
        }
        is_any_real = true;
        is_any_twice |= tables.len() < sources.len() && !tables.is_empty() && !users.insert(user.to_owned());
        let is_wanted = wanted(user);
        is_any_wanted |= is_wanted;
        is_wanted
    };
    for source in sources {
        if let Source::Logs(files) = source {
            logs::read(files.clone(), options, &mut wanted, whole, &mut found)?;
        }
    }
    if !tables.is_empty() {
        read_windows(&tables, options, &mut wanted, whole, &mut found)?;
    }
    if of_benchmarks > 0 {
        found.notes.push(format!("The users of a benchmark are left out: {of_benchmarks}."));
    }
    match () {
        () if of_benchmarks > 0 && !is_any_real => Err(Error::NoRows("every user is a benchmark's")),
        () if is_any_twice => {
            Err(Error::input("the input", "a user is in both a log and a run: audit them apart"))
        }
        () if found.has_steps || !is_any_wanted => Ok(found),
        () if options.view == View::Device => Err(Error::NoRows(
            "no row says what a thermostat showed, as only those of a live home with a guard do",
        )),
        () if options.from.is_some() || options.to.is_some() => {
            Err(Error::NoRows("no row lies between --from and --to"))
        }
        () => Err(Error::NoRows("no user has an action")),
    }
}

fn read_windows(
    all: &[&source::Tables],
    options: &Options,
    wanted: &mut dyn FnMut(&str) -> bool,
    whole: &mut Whole,
    found: &mut Found,
) -> Result<(), Error> {
    if !options.truth.is_empty() {
        return Err(Error::input(&all[0].path, "--truth is for other systems' logs; give `run` the labels"));
    }
    if options.log.mapped("given").next().is_some() {
        let cause = "--given is for a table: write the time, user, action and state to one, with that column beside them";
        return Err(Error::input(&all[0].path, cause));
    }
    let (zone, mut account, mut has_steps) = (options.log.zone_or_utc(), Account::default(), false);
    let mut whole = |rows: Rows, users| {
        let steps = rows.facts.len() as u64;
        let (log, differing) = rows.into_log(&zone, options.view)?;
        if options.view == View::Device && log.times.is_empty() {
            let what = "Steps of users whose thermostat never reported".to_owned();
            let remedy = "Name the others with --user.".to_owned();
            account.leave_out(LeftOut { what, rows: steps, remedy, material: true });
            return Ok(());
        }
        let remedy = "If two runs have the same users, audit each on its own.";
        account.note_conflicts(differing, log.times.len(), remedy)?;
        has_steps = true;
        whole(log, users)
    };
    let mut gather = Gather::new(options.period(), wanted, &mut whole);
    // Where counting each user's rows first is cheap, scoring need not wait for the end of the input.
    if all.iter().all(|tables| tables.is_local()) {
        all.iter().try_for_each(|tables| windows::count(tables, options, &mut gather))?;
    }
    all.iter().try_for_each(|tables| windows::read(tables, options, &mut gather, found))?;
    found.account.merge(gather.finish()?);
    found.account.merge(account);
    for snapshot in all.iter().filter_map(|tables| tables.windows.as_ref()) {
        if let Some(hole) =
            snapshot.holes().first().filter(|_| found.account.rows_read == 0 && options.shard.is_none())
        {
            return Err(Error::input("no row could be read", hole));
        }
        found.account.merge(archive::account(snapshot, options));
    }
    found.has_steps |= has_steps;
    Ok(())
}
