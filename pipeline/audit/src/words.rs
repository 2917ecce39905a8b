//! Phrases that the gate and the report share.

use adaparl_report::thousands;
use adaparl_schemas::Vocabulary;
use serde::Serialize;

use crate::account::LeftOut;
use crate::options::{PolicyFacts, Provenance};
use crate::score::UserScore;

/// The names of states that say nothing about anyone, and so may stand on a page that is passed on.
const COMMON_STATES: [&str; 28] = [
    "away",
    "home",
    "not_home",
    "sleeping",
    "asleep",
    "awake",
    "sleep",
    "relaxed",
    "working",
    "occupied",
    "unoccupied",
    "vacant",
    "present",
    "absent",
    "on",
    "off",
    "true",
    "false",
    "0",
    "1",
    "s1",
    "s2",
    "s3",
    "s4",
    "s5",
    "s6",
    "s7",
    "s8",
];

/// A name for a page that is passed on: one of our own, or a number in place of one from the data.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Word {
    Ours(&'static str),
    Numbered(&'static str, usize),
}

impl Word {
    /// It is numbered by its place among `all`.
    pub fn of_state(name: &str, all: &[&str]) -> Self {
        let place = all.iter().position(|own| own.to_lowercase() == name.to_lowercase()).unwrap_or(all.len());
        let common = COMMON_STATES.into_iter().find(|own| own.eq_ignore_ascii_case(name));
        common.map_or(Self::Numbered("state", place + 1), Self::Ours)
    }

    pub fn of_policy(name: &str, place: usize, ours: &[PolicyFacts]) -> Self {
        ours.iter()
            .find(|own| own.name == name)
            .map_or(Self::Numbered("cohort", place + 1), |own| Self::Ours(own.name))
    }

    pub fn in_a_command(self) -> &'static str {
        if let Self::Ours(word) = self { word } else { "STATE" }
    }
}

impl std::fmt::Display for Word {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ours(word) => out.write_str(word),
            Self::Numbered(kind, number) => write!(out, "{kind} {number}"),
        }
    }
}

impl Serialize for Word {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// For each of [`Vocabulary::ALL`], whether some user has that application's main measure.
#[derive(Default)]
pub(crate) struct Measured([bool; Vocabulary::ALL.len()]);

impl Measured {
    pub fn add(&mut self, score: &UserScore) {
        for (is_measured, words) in self.0.iter_mut().zip(Vocabulary::ALL) {
            *is_measured |=
                words.summaries.first().and_then(|main| score.figures.utility.get(main)).is_some();
        }
    }

    /// The words of the application that was audited: by its config, or else by its measures.
    pub fn vocabulary(&self, provenance: &Provenance) -> Vocabulary {
        let named =
            |words: &Vocabulary| provenance.config.as_ref().is_some_and(|config| config["app"] == words.app);
        let measured = self.0.iter().position(|&is_measured| is_measured).map(|place| Vocabulary::ALL[place]);
        // A config names the thermostat also when it names nothing.
        let chosen = Vocabulary::ALL.into_iter().skip(1).find(named);
        chosen.or(measured).unwrap_or(Vocabulary::THERMOSTAT)
    }
}

/// What the audited people are called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Noun {
    User,
    Student,
}

impl Noun {
    pub fn of(scores: &[UserScore], provenance: &Provenance) -> Self {
        let mut measured = Measured::default();
        scores.iter().for_each(|score| measured.add(score));
        Self::in_words(&measured.vocabulary(provenance))
    }

    pub fn in_words(words: &Vocabulary) -> Self {
        if words.person == "student" { Self::Student } else { Self::User }
    }

    /// "1 user" or "1,200 users".
    pub fn counted(self, count: usize) -> String {
        format!("{} {self}{}", thousands(count as u64), if count == 1 { "" } else { "s" })
    }

    /// "this user", "all 3 users" or "2 of 3 users".
    pub fn some_of(self, some: usize, all: usize) -> String {
        match (some, all) {
            (_, 0) => format!("no {self}s"),
            (1, 1) => format!("this {self}"),
            (2, 2) => format!("both {self}s"),
            _ if some == all => format!("all {} {self}s", thousands(all as u64)),
            _ => format!("{} of {} {self}s", thousands(some as u64), thousands(all as u64)),
        }
    }

    /// What a state's name stands for, where it does not say so itself.
    pub fn meaning(self, state: &str) -> Option<String> {
        let number = state.strip_prefix('s')?.parse::<u8>().ok().filter(|number| (1..=8).contains(number));
        let good = number.filter(|_| self == Self::Student)? - 1;
        let parts = [(4, "alert", "drowsy"), (2, "rested", "fatigued"), (1, "no vertigo", "vertigo")];
        Some(parts.map(|(bit, well, unwell)| if good & bit == 0 { unwell } else { well }).join(", "))
    }
}

impl std::fmt::Display for Noun {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(if *self == Self::User { "user" } else { "student" })
    }
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(
            format!("Not scored: {} ({}). {}", self.what, thousands(self.rows), self.remedy).trim_end(),
        )
    }
}
