//! What the other users of a fleet give an attacker and the test: a model, actions to swap in, and housemates.
//!
//! The users with the least hashes of their ids stand for the fleet. They are the same in every shard and for any order
//! of rows, and their number is capped, so that the cost stays linear.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::bank::{self, Bank};
use super::fingerprint::{self, Fingerprint, Recognition};
use super::other_homes::{GROUPS, Lesson, OtherHomes};
use super::{Baseline, Clock, planted};
use crate::log::Log;
use crate::series::{Series, Step};
use crate::stats::{Cells, Grid, Trial, log_odds};

/// The users among whom housemates are sought and homes are recognised.
const MEMBERS: usize = 512;
/// The most members who teach the model, and whose actions are swapped in.
const TEACHERS: usize = 64;
/// What is kept of a teacher's log and of any other member's, and how many steps a teacher gives.
const TEACHERS_ROWS: usize = 110_000;
const MEMBERS_DAYS: usize = 100;
const EXAMPLES: usize = 800;
const MOST_STATES: usize = 8;
/// Another user whose states correlate more than this with a user's is too alike to be compared with.
const ALIKE: f32 = 0.5;

type Id = [u8; 32];

/// The members, while the input is read for the first time.
#[derive(Default)]
pub(crate) struct Pool {
    members: BTreeMap<Id, Member>,
    teachers: BTreeMap<Id, Series>,
}

#[derive(Default)]
struct Member {
    fingerprint: Option<Fingerprint>,
    /// Its signals and its states, unless its actions are a programme.
    signals: Vec<Cells>,
    states: BTreeMap<String, Cells>,
    /// For a teacher: its group, and what the model makes of its actions for each state.
    group: usize,
    evidence: BTreeMap<String, Cells>,
}

#[derive(Default)]
pub(crate) struct Peers {
    members: BTreeMap<Id, Member>,
    taught: OtherHomes,
    /// The model that is taught on actions with a planted leak, for the positive control.
    controls: OtherHomes,
    /// The log odds of each state by the hour, at weekends after weekdays, among teachers who have a truth.
    habits: BTreeMap<String, [f32; 48]>,
}

impl Pool {
    /// Whether a user is, so far, among those who stand for the fleet.
    pub fn admits(&mut self, user: &str) -> bool {
        self.members.entry(id(user)).or_default();
        let last = (self.members.len() > MEMBERS).then(|| self.members.pop_last()).flatten();
        last.is_none_or(|(last, _)| {
            self.teachers.remove(&last);
            last != id(user)
        })
    }

    pub fn add(&mut self, log: &Log) {
        let is_alone = self.members.len() == 1 && log.times.len() > TEACHERS_ROWS;
        if is_alone {
            return;
        }
        let Some(member) = self.members.get_mut(&id(&log.user)) else { return };
        let mut series = Series::new(log);
        member.fingerprint = Fingerprint::of(&series, 0);
        if log.times.len() > TEACHERS_ROWS {
            series = Series::from_row(log, log.times.len() - TEACHERS_ROWS);
        }
        if series.days.len() < 7 || series.states.len() < 2 || Bank::would_be_empty(&series) {
            return;
        }
        let grid = Grid::new(&series);
        let cells = |value: &dyn Fn(&Step) -> f32| grid.unusual(|_, step| value(step)).latest(MEMBERS_DAYS);
        for values in series.contents().filter(|signal| !signal.is_programme()).map(bank::standardised) {
            // Its weekly pattern stays in. Without that, one trip would echo in every week, and seem to confirm itself.
            member.signals.push(
                grid.cells(series.steps.iter().map(|step| (step, values[step.row()]))).latest(MEMBERS_DAYS),
            );
        }
        let states =
            series.states.iter().zip(&series.secrets).filter(|(_, secret)| !secret.is_rare).take(MOST_STATES);
        member.states.extend(
            states
                .map(|(name, secret)| (name.clone(), cells(&|step| secret.holds(step.state.into()).into()))),
        );
        series.facts = Vec::new();
        self.teachers.insert(id(&log.user), series);
        if self.teachers.len() > TEACHERS {
            self.teachers.pop_last();
        }
    }

    pub fn train(mut self) -> Peers {
        let teachers =
            if self.teachers.len() > 1 { Vec::from_iter(self.teachers.values()) } else { Vec::new() };
        let lessons_of = |&series| {
            let (clock, signal) = (Clock::fit(series), planted(series, 0.2));
            let baselines = Baseline::all(series, &clock);
            let lesson = |bank| Lesson::new(series, &bank, &baselines);
            (lesson(Bank::of_actions(series, &baselines)), lesson(Bank::of_stand_in(series, &signal)))
        };
        let (lessons, controls): (Vec<_>, Vec<_>) = teachers.par_iter().map(lessons_of).unzip();
        let (taught, controls) =
            (OtherHomes::train(&lessons, EXAMPLES), OtherHomes::train(&controls, EXAMPLES / 4));
        for (rank, ((id, series), lesson)) in self.teachers.iter().zip(&lessons).enumerate() {
            let member = self.members.entry(*id).or_default();
            member.group = rank % GROUPS;
            for (state, evidence) in taught.evidence_in(member.group, lesson) {
                member.evidence.insert(state, Grid::new(series).cells(lesson.steps.iter().zip(evidence)));
            }
        }
        let labelled = Vec::from_iter(teachers.iter().copied().filter(|series| !series.inferred));
        let states =
            taught.states().filter(|state| labelled.iter().any(|series| series.states.contains(state)));
        let habits = states.map(|state| (state.clone(), habit(&labelled, state))).collect();
        Peers { members: self.members, taught, controls, habits }
    }
}

impl Peers {
    /// What other users teach of a state at each of a user's `rows`, if they have that state.
    pub fn evidence(&self, user: &str, bank: &Bank, state: &str, rows: &[u32]) -> Option<Vec<f32>> {
        let model = if bank.is_stand_in() { &self.controls } else { &self.taught };
        model.evidence(self.members.get(&id(user)).map_or(0, |member| member.group), state, bank, rows)
    }

    /// The model's evidence in other users' actions, to be set beside this user's `states`.
    pub fn swaps(&self, user: &str, state: &str, states: &Cells) -> Vec<&Cells> {
        let others = self.others(user).filter_map(|member| Some((member, member.evidence.get(state)?)));
        others.filter(|(member, _)| !member.is_alike(state, states)).map(|(_, evidence)| evidence).collect()
    }

    /// Another user's signal that shows this user's `states`, turned so that it rises with them.
    ///
    /// It is the best fit among all members. It must be far beyond chance for so many, and show in both halves of the days.
    pub fn housemate(&self, user: &str, state: &str, states: &Cells) -> Option<Cells> {
        let signals = Vec::from_iter(
            self.others(user).flat_map(|member| member.signals.iter().map(move |signal| (member, signal))),
        );
        let states = (!signals.is_empty()).then(|| states.latest(MEMBERS_DAYS))?;
        let (days, whitened) = (states.days(), states.whitened());
        let fits = signals
            .iter()
            .filter_map(|&(member, signal)| Some((member, signal, whitened.correlation(signal)?)));
        let (member, signal, fit) = fits.max_by(|a, b| a.2.abs().total_cmp(&b.2.abs()))?;
        let signal = if fit < 0.0 { signal.negated() } else { signal.clone() };
        let stands_out =
            |days, level| Trial::new(&whitened.part(days), &signal).is_some_and(|trial| trial.tail <= level);
        let is_found = stands_out(0..days, 1e-4 / signals.len() as f64)
            && stands_out(0..days / 2, 1e-3)
            && stands_out(days / 2..days, 1e-3);
        (is_found && !member.is_alike(state, &states)).then_some(signal)
    }

    pub fn recognition(&self, user: &str, series: &Series) -> Option<Recognition> {
        fingerprint::recognition(series, self.others(user).filter_map(|member| member.fingerprint.as_ref()))
    }

    /// For a user with no truth: each state that teachers with a truth have, and its log odds at each row by their habits.
    pub fn habits<'a>(&'a self, series: &'a Series) -> impl Iterator<Item = (&'a str, Vec<f32>)> {
        let rows = 0..series.actions.rows();
        self.habits.iter().map(move |(state, habit)| {
            (state.as_str(), rows.clone().map(|row| habit[hour(series, row)]).collect())
        })
    }

    fn others(&self, user: &str) -> impl Iterator<Item = &Member> + use<'_> {
        let own = id(user);
        self.members.iter().filter(move |(id, _)| **id != own).map(|(_, member)| member)
    }
}

impl Member {
    fn is_alike(&self, state: &str, states: &Cells) -> bool {
        self.states.get(state).and_then(|own| states.correlation(own)) > Some(ALIKE)
    }
}

fn id(user: &str) -> Id {
    *blake3::hash(user.as_bytes()).as_bytes()
}

fn hour(series: &Series, row: usize) -> usize {
    usize::from(series.actions.weekend[row]) * 24 + series.actions.second[row] as usize / 3600
}

fn habit(teachers: &[&Series], state: &str) -> [f32; 48] {
    let mut counts = [(0.0, 0.0f32); 48];
    for (series, step) in
        teachers.iter().flat_map(|series| series.steps.iter().map(move |step| (series, step)))
    {
        let (inside, all) = &mut counts[hour(series, step.row())];
        (*inside, *all) = (*inside + f32::from(series.states[usize::from(step.state)] == state), *all + 1.0);
    }
    counts.map(|(inside, all)| log_odds(inside / all.max(1.0)))
}
