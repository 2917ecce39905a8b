//! One user's rows as they were read: what was sent, and apart from it what was true.

use adaparl_schemas::{Decision, Measure, SmolStr};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::{Error, View};

/// The most states that one user may have.
pub const MAX_STATES: usize = 64;

/// The most rows that one user may have: nine years at a row a minute.
pub const MAX_ROWS: usize = 5_000_000;

/// The name of the signal that counts the rows in each step of an uneven log.
pub(crate) const MESSAGES: &str = "messages";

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
    /// `None` where adaparl did not know it.
    pub state: Option<u8>,
    pub label: Option<u8>,
    pub modelled: bool,
    pub mi_bits: Option<f32>,
    pub lambda_bits: Option<f32>,
    pub reward: Option<f32>,
    pub measures: [Option<f32>; Measure::COUNT],
    pub shown: Option<Shown>,
}

/// What a thermostat showed. A number that it did not is NaN, and its mode is an index into the rows' modes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shown {
    pub set_point: f32,
    pub room: f32,
    pub mode: u8,
}

/// One user's steps, ready to score.
pub(crate) struct Log {
    pub user: SmolStr,
    pub zone: TimeZone,
    /// Whether that is the user's real clock, and not just UTC or an offset for want of one.
    pub is_zone_known: bool,
    /// Rising and distinct: the rows' own times if they are regular, and else an even grid.
    pub times: Vec<i64>,
    /// At least one, and the main one first.
    pub signals: Vec<Signal>,
    /// What the eavesdropper knows anyway, at the same times.
    pub given: Vec<Signal>,
    /// By time. A step with no truth has none.
    pub facts: Vec<Fact>,
    pub states: Vec<SmolStr>,
    /// Whether the facts' states are adaparl's own inference.
    pub inferred: bool,
    /// The policies that its decisions name, joined by `+`.
    pub policy: Option<String>,
    /// Rows at an instant that already had one.
    pub repeats: u64,
    /// The same steps as the thermostat showed them, if it ever reported.
    pub device: Option<Box<Log>>,
}

/// One user's actions and decisions, in any order.
#[derive(Clone, Default)]
pub(crate) struct Rows {
    pub user: SmolStr,
    pub sent: Vec<Sent>,
    pub facts: Vec<Fact>,
    pub states: Vec<SmolStr>,
    pub modes: Vec<SmolStr>,
    pub policies: Vec<SmolStr>,
    /// The user's own zone as of their latest decision that has one, and that decision's time.
    pub zone: Option<(i64, SmolStr)>,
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
                state: decision.state.as_ref().map(|state| log.state(state)).transpose()?,
                label: decision.label.as_ref().map(|label| log.state(label)).transpose()?,
                modelled: decision.modelled,
                mi_bits: narrow(decision.mi_bits),
                lambda_bits: narrow(decision.lambda_bits),
                reward: narrow(decision.reward),
                measures: decision.measures.0.map(narrow),
                shown: None,
            };
            decision.policy.as_deref().map(|policy| log.policy(policy)).transpose()?;
            log.facts.push(fact);
            log.note_zone(decision.time, decision.time_zone.as_deref());
            log.sent.push(Sent { time: decision.time, action: Act::Number(decision.action) });
        }
        Ok(log)
    }

    /// Takes note of a decision's `time_zone`.
    pub fn note_zone(&mut self, time: i64, zone: Option<&str>) {
        if let Some(zone) = zone.filter(|_| self.zone.as_ref().is_none_or(|(latest, _)| *latest <= time)) {
            self.zone = Some((time, zone.into()));
        }
    }

    /// The log with the first row of each instant, and the number of further rows that differ from it.
    ///
    /// `zone` is the clock of a user who has none of their own.
    pub fn into_log(mut self, zone: &TimeZone, view: View) -> Result<(Log, usize), Error> {
        let has_device = view == View::Actions && self.facts.iter().any(|fact| fact.shown.is_some());
        let device = has_device
            .then(|| self.clone().into_log(zone, View::Device))
            .transpose()?
            .map(|(log, _)| log.into());
        let zone = match &self.zone {
            Some((_, own)) => {
                TimeZone::get(own).map_err(|cause| Error::input("the column time_zone", cause))?
            }
            None => zone.clone(),
        };
        let sent = put_in_order(&mut self.sent, |sent| sent.time, |sent| sent.action);
        let facts = put_in_order(&mut self.facts, |fact| fact.time, |fact| (fact.state, fact.label));
        let [repeats, conflicts] = [0, 1].map(|kind| sent[kind].max(facts[kind]));
        let (times, signals) = match view {
            View::Actions => {
                let (times, values) = self.sent.iter().map(|sent| (sent.time, sent.action)).unzip();
                (times, vec![Signal { name: "action".to_owned(), values, names: Vec::new() }])
            }
            View::Device => self.device_signals(),
        };
        self.policies.sort();
        let policy = (!self.policies.is_empty()).then(|| self.policies.join("+"));
        let (Self { user, facts, states, .. }, repeats) = (self, repeats as u64);
        let (given, is_zone_known, inferred) = (Vec::new(), true, true);
        Ok((
            Log {
                user,
                zone,
                is_zone_known,
                times,
                signals,
                given,
                facts,
                states,
                policy,
                repeats,
                inferred,
                device,
            },
            conflicts,
        ))
    }

    /// From the device's first report on: until then there was nothing to see.
    fn device_signals(&mut self) -> (Vec<i64>, Vec<Signal>) {
        self.facts.drain(..self.facts.iter().take_while(|fact| fact.shown.is_none()).count());
        let signal = |name: &str, act: fn(Shown) -> Act, names: &[SmolStr]| Signal {
            name: name.to_owned(),
            values: self.facts.iter().map(|fact| fact.shown.map_or(Act::Silent, act)).collect(),
            names: names.to_vec(),
        };
        fn number(value: f32) -> Act {
            if value.is_finite() {
                Act::Number((f64::from(value) * 100.0).round() / 100.0)
            } else {
                Act::Silent
            }
        }
        let signals = vec![
            signal("device_set_point", |shown| number(shown.set_point), &[]),
            signal("device_mode", |shown| Act::Name(shown.mode.into()), &self.modes),
            signal("room_celsius", |shown| number(shown.room), &[]),
        ];
        (self.facts.iter().map(|fact| fact.time).collect(), signals)
    }

    /// The actions and facts that it holds.
    pub fn rows(&self) -> usize {
        self.sent.len() + self.facts.len()
    }

    /// The index of a state's name, which is added if it is new.
    pub fn state(&mut self, name: &str) -> Result<u8, Error> {
        index_of(name, &mut self.states, "states")
    }

    /// The same for a device's mode.
    pub fn mode(&mut self, name: &str) -> Result<u8, Error> {
        index_of(name, &mut self.modes, "modes")
    }

    /// The same for a policy.
    pub fn policy(&mut self, name: &str) -> Result<u8, Error> {
        index_of(name, &mut self.policies, "policies")
    }
}

fn index_of(name: &str, names: &mut Vec<SmolStr>, what: &'static str) -> Result<u8, Error> {
    let index = names.iter().position(|known| known == name).unwrap_or(names.len());
    if index == MAX_STATES {
        return Err(Error::TooMany { what, limit: MAX_STATES });
    }
    if index == names.len() {
        names.push(name.into());
    }
    Ok(index as u8)
}

/// Sorts by time and keeps one row for each instant. It counts the others: those with its value, and those without.
fn put_in_order<T, V: PartialEq>(rows: &mut Vec<T>, time: fn(&T) -> i64, value: fn(&T) -> V) -> [usize; 2] {
    let mut others = [0; 2];
    rows.sort_by_key(time);
    rows.dedup_by(|row, kept| {
        let is_other = time(row) == time(kept);
        others[usize::from(value(row) != value(kept))] += usize::from(is_other);
        is_other
    });
    others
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
