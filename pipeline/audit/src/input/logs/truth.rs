//! A user's true states, from samples, changes, intervals or the people of a home.

use adaparl_files::{ActionLog, Cell, Series, SeriesRole, UserLog};
use adaparl_schemas::SmolStr;

use super::track::{Samples, Track, gives_only_changes, is_blank};

/// A gap is longer than this many steps.
const GAP_STEPS: i64 = 4;

pub(super) struct Truth<'a> {
    /// One series of states, or one for each resident.
    pub samples: Vec<Samples>,
    pub names: Vec<SmolStr>,
    /// Whether a row with only a state says nothing of the actions, and the other way round.
    pub has_rows_of_its_own: bool,
    /// Whether the states stand in the actions' rows.
    pub is_inline: bool,
    intervals: Option<&'a Series>,
    of_residents: bool,
    /// The state between intervals.
    between: Cell,
}

impl<'a> Truth<'a> {
    pub fn new(user: &'a UserLog, states: &[SmolStr], secret: Option<&str>) -> Self {
        let with_role = |role| user.series.iter().filter(move |series| series.role == role);
        let own = with_role(SeriesRole::State)
            .find(|series| series.cells.iter().any(|(_, cell)| matches!(cell, Cell::Name(_))));
        let is_sparse = own
            .is_some_and(|own| own.cells.iter().any(|(_, cell)| is_blank(*cell)) && gives_only_changes(own));
        let has_rows_of_its_own = !user.has_whole_rows || is_sparse;
        let samples = |series| {
            Samples::new(series, |instant, cell| {
                !is_blank(cell) || !has_rows_of_its_own && instant.iter().all(|(_, cell)| is_blank(*cell))
            })
        };
        let intervals = own.filter(|series| !series.ends.is_empty());
        let (mut names, mut between) = (states.to_vec(), Cell::Missing);
        if own.is_none() {
            // Home Assistant's own word for it.
            let away = secret.filter(|secret| secret.eq_ignore_ascii_case("not_home")).unwrap_or("away");
            names = vec!["home".into(), away.into()];
        } else if let ([only], Some(_)) = (states, intervals) {
            names.push(format!("not {only}").into());
            between = Cell::Name(1);
        }
        Self {
            samples: own.map_or_else(
                || with_role(SeriesRole::Resident).map(samples).collect(),
                |own| vec![samples(own)],
            ),
            of_residents: own.is_none(),
            is_inline: user.has_whole_rows,
            names,
            has_rows_of_its_own,
            intervals,
            between,
        }
    }

    pub fn rows(&self) -> usize {
        self.samples.iter().map(|samples| samples.values.len()).sum()
    }

    /// The last instant that a row speaks of.
    pub fn last(&self) -> Option<i64> {
        let ends = self.intervals.into_iter().flat_map(|series| series.ends.iter().map(|(_, end)| end - 1));
        self.samples.iter().filter_map(|samples| Some(samples.values.last()?.0)).chain(ends).max()
    }

    pub fn note(&self) -> Option<String> {
        (self.between != Cell::Missing)
            .then(|| "The intervals have one state, so all other time counts as a second.".to_owned())
    }

    /// `in_changes` says that the actions are a log of changes, as states in the same rows then are.
    pub fn track(&self, in_changes: bool, hold: i64) -> Track {
        match (self.intervals, &self.samples[..]) {
            (Some(series), _) => self.of_intervals(series, hold),
            (None, [own]) if !self.of_residents => {
                match own.step().filter(|_| !(in_changes && self.is_inline)) {
                    Some(step) => of_samples(own, step, hold),
                    None => own.track(None, hold),
                }
            }
            (None, residents) => of_residents(residents, hold),
        }
    }

    /// Of intervals that overlap, the one that began last holds.
    fn of_intervals(&self, series: &Series, hold: i64) -> Track {
        let mut ends: Vec<_> = series.cells.iter().map(|(start, _)| start + hold).collect();
        series.ends.iter().for_each(|&(index, end)| ends[index] = end);
        let (mut changes, mut open) = (vec![(i64::MIN, self.between)], Vec::<(i64, Cell)>::new());
        let intervals = series.cells.iter().copied().zip(ends).filter(|((_, cell), _)| !is_blank(*cell));
        for ((start, cell), end) in intervals.chain([((i64::MAX, Cell::Missing), i64::MAX)]) {
            while let Some((ended, _)) = open.pop_if(|(end, _)| *end <= start) {
                while open.pop_if(|(end, _)| *end <= ended).is_some() {}
                changes.push((ended, open.last().map_or(self.between, |(_, cell)| *cell)));
            }
            changes.push((start, cell));
            open.push((end, cell));
        }
        Track(changes)
    }
}

/// A gap has no state, unless the rows stop just as a state begins: then the gap is that state's doing.
fn of_samples(samples: &Samples, step: i64, hold: i64) -> Track {
    let values = &samples.values;
    let states_last = values.windows(2).filter(|pair| pair[0].1 != pair[1].1).count() * 5 < values.len();
    let mut is_sampled = true;
    samples.track_with(|index, wait| {
        is_sampled &= index == 0 || values[index - 1].1 == values[index].1;
        let is_next = wait <= step + step / 2;
        is_sampled |= is_next;
        if is_next || states_last && !is_sampled && wait > GAP_STEPS * step { hold } else { step }
    })
}

/// A home is `home` while anyone is, and `away` while everyone is known to be.
fn of_residents(residents: &[Samples], hold: i64) -> Track {
    let is_known = |samples: &&Samples| samples.values.iter().any(|(_, cell)| *cell != Cell::Missing);
    let tracks: Vec<_> = residents.iter().filter(is_known).map(|samples| samples.track(None, hold)).collect();
    let mut times: Vec<_> = tracks.iter().flat_map(|track| track.0.iter().map(|(time, _)| *time)).collect();
    times.sort_unstable();
    let mut states = vec![ActionLog::AWAY; times.len()];
    for track in &tracks {
        for (state, own) in states.iter_mut().zip(track.at(&times)) {
            if *state != ActionLog::HOME && own != ActionLog::AWAY {
                *state = own;
            }
        }
    }
    Track(times.into_iter().zip(states).collect())
}
