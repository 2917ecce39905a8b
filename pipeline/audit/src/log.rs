//! One user's rows as they were read: what was sent, and apart from it what was true.

use std::collections::HashMap;

use adaparl_schemas::{Decision, Measure, SmolStr};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The most states that one user may have.
pub const MAX_STATES: usize = 64;

/// The most named actions that one user may have.
pub const MAX_ACTION_NAMES: usize = 10_000;

/// The most rows that one user may have: nine years at a row a minute.
pub const MAX_ROWS: usize = 5_000_000;

/// An action: a number, an index into its signal's names, or nothing, which an eavesdropper sees too.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Act {
    Number(f64),
    Name(u16),
    Silent,
}

/// One thing that an eavesdropper sees, such as a set-point or a mode.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Signal {
    pub name: String,
    /// One for each of the log's times.
    pub values: Vec<Act>,
    pub names: Vec<SmolStr>,
}

/// What an eavesdropper sees of a step.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub time: i64,
    pub action: Act,
}

/// The private side of a step. States are indices into the log's state names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub time: i64,
    pub state: u8,
    pub label: Option<u8>,
    pub modelled: bool,
    pub mi_bits: Option<f32>,
    pub lambda_bits: Option<f32>,
    pub measures: [Option<f32>; Measure::COUNT],
}

/// One user's steps, ready to score.
pub(crate) struct Log {
    pub user: SmolStr,
    pub zone: TimeZone,
    /// Rising and distinct: the rows' own times if they are regular, and else an even grid.
    pub times: Vec<i64>,
    /// At least one, and the main one first.
    pub signals: Vec<Signal>,
    /// By time. A step with no truth has none.
    pub facts: Vec<Fact>,
    pub states: Vec<SmolStr>,
    /// Rows at an instant that already had one.
    pub repeats: u64,
}

/// One user's actions and decisions, in any order.
#[derive(Default)]
pub(crate) struct Rows {
    pub user: SmolStr,
    pub sent: Vec<Sent>,
    pub facts: Vec<Fact>,
    pub states: Vec<SmolStr>,
    pub action_names: HashMap<SmolStr, u16>,
}

impl Rows {
    pub fn new(user: SmolStr) -> Self {
        Self { user, ..Self::default() }
    }

    pub fn from_decisions(decisions: &[Decision]) -> Result<Self, Error> {
        let mut log = Self::new(decisions.first().map(|first| first.user.clone()).unwrap_or_default());
        let narrow = |value: Option<f64>| value.map(|value| value as f32).filter(|value| value.is_finite());
        for decision in decisions.iter().filter(|decision| decision.action.is_finite()) {
            let fact = Fact {
                time: decision.time,
                state: log.state(&decision.state)?,
                label: decision.label.as_ref().map(|label| log.state(label)).transpose()?,
                modelled: decision.modelled,
                mi_bits: narrow(decision.mi_bits),
                lambda_bits: narrow(decision.lambda_bits),
                measures: decision.measures.0.map(narrow),
            };
            log.facts.push(fact);
            log.sent.push(Sent { time: decision.time, action: Act::Number(decision.action) });
        }
        Ok(log)
    }

    /// The log by the clock of `zone`, with the first row of each instant.
    pub fn into_log(mut self, zone: &TimeZone) -> Log {
        let repeats = put_in_order(&mut self.sent, |sent| sent.time)
            .max(put_in_order(&mut self.facts, |fact| fact.time));
        let mut names = vec![SmolStr::default(); self.action_names.len()];
        self.action_names.into_iter().for_each(|(name, index)| names[usize::from(index)] = name);
        let (times, values) = self.sent.iter().map(|sent| (sent.time, sent.action)).unzip();
        let signals = vec![Signal { name: "action".to_owned(), values, names }];
        let Self { user, facts, states, .. } = self;
        Log { user, zone: zone.clone(), times, signals, facts, states, repeats }
    }

    /// The actions and facts that it holds.
    pub fn rows(&self) -> usize {
        self.sent.len() + self.facts.len()
    }

    /// Adds a row of a log that has nothing but actions and states.
    pub fn push_both(&mut self, time: i64, action: Act, state: &str) -> Result<(), Error> {
        let state = self.state(state)?;
        self.sent.push(Sent { time, action });
        self.facts.push(Fact { time, state, ..Fact::default() });
        Ok(())
    }

    /// The index of a state's name, which is added if it is new.
    pub fn state(&mut self, name: &str) -> Result<u8, Error> {
        let index = self.states.iter().position(|known| known == name).unwrap_or(self.states.len());
        if index == MAX_STATES {
            return Err(Error::TooMany { what: "states", limit: MAX_STATES });
        }
        if index == self.states.len() {
            self.states.push(name.into());
        }
        Ok(index as u8)
    }

    pub fn named_action(&mut self, name: &str) -> Result<Act, Error> {
        let next = self.action_names.len();
        match *self.action_names.entry(name.into()).or_insert(next as u16) {
            index if usize::from(index) < MAX_ACTION_NAMES => Ok(Act::Name(index)),
            _ => Err(Error::TooMany { what: "named actions", limit: MAX_ACTION_NAMES }),
        }
    }
}

/// Sorts by time, keeps one row for each instant, and counts the rest.
fn put_in_order<T>(rows: &mut Vec<T>, time: impl Fn(&T) -> i64) -> u64 {
    let before = rows.len();
    rows.sort_by_key(&time);
    rows.dedup_by_key(|row| time(row));
    (before - rows.len()) as u64
}

impl Fact {
    /// Whether it is from an application that takes steps only during sessions, such as lectures.
    pub fn is_of_a_session(&self) -> bool {
        Measure::ALL
            .into_iter()
            .zip(self.measures)
            .any(|(measure, value)| measure.is_of_sessions() && value.is_some())
    }
}
