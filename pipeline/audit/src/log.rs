//! One user's rows as they were read: what was sent, and apart from it what was true.

use std::collections::HashMap;

use adaparl_schemas::{Decision, SmolStr};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The most states that one user may have.
pub const MAX_STATES: usize = 64;

/// The most named actions that one user may have.
pub const MAX_ACTION_NAMES: usize = 10_000;

/// The most rows that one user may have: nine years at a row a minute.
pub const MAX_ROWS: usize = 5_000_000;

/// An action: a number, or an index into the log's action names.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Act {
    Number(f64),
    Name(u16),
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
    pub pmv: Option<f32>,
    pub energy_kwh: Option<f32>,
    pub quiz_score: Option<f32>,
}

#[derive(Default)]
pub(crate) struct Log {
    pub user: SmolStr,
    pub sent: Vec<Sent>,
    pub facts: Vec<Fact>,
    pub states: Vec<SmolStr>,
    pub action_names: HashMap<SmolStr, u16>,
}

impl Log {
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
                pmv: narrow(decision.pmv),
                energy_kwh: narrow(decision.energy_kwh),
                quiz_score: narrow(decision.quiz_score),
            };
            log.facts.push(fact);
            log.sent.push(Sent { time: decision.time, action: Act::Number(decision.action) });
        }
        Ok(log)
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
