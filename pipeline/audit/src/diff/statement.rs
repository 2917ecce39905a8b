//! The page of a comparison. As with an audit's statement, no field of it can hold text from the data.

use adaparl_report::{Serde, context, exact_percent};

use super::change::{Change, Line};
use super::{Diff, Side};
use crate::report::IMPORTS;
use crate::words::{Noun, Word};
use crate::{Error, PolicyFacts};

#[derive(Debug, Clone, Copy)]
pub(super) enum Outcome {
    MoreForSome(usize),
    More,
    TooLittleData,
    CannotTell,
    Less,
    NoMore,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Finding {
    pub outcome: Outcome,
    pub noun: Noun,
    pub tolerance: f64,
    pub paired: usize,
    /// The paired users with enough data in both audits.
    pub compared: usize,
    /// Those without it.
    pub uncompared: usize,
    /// The users with a leak who are only in the new audit.
    pub new_leaks: usize,
    pub unpaired: usize,
    pub is_incomplete: bool,
    pub has_two_houses: bool,
}

pub(super) struct Statement {
    finding: Finding,
    secret: Option<Word>,
    sides: [Side<Vec<Word>>; 2],
    /// The advantages and the other figures, each with the state that it is about.
    lines: [Vec<(Line, Option<Word>)>; 2],
}

impl Finding {
    pub fn words(&self) -> String {
        let noun = self.noun;
        let mut message = match self.outcome {
            Outcome::MoreForSome(worse) => {
                format!("The new one clearly leaks more, for {}.", noun.some_of(worse, self.paired))
            }
            Outcome::More => "The new one clearly leaks more, in the mean.".to_owned(),
            Outcome::TooLittleData => "There is too little data to compare the two.".to_owned(),
            Outcome::CannotTell => "No greater leak is shown, and the data do not rule one out.".to_owned(),
            Outcome::Less => "The new one clearly leaks less.".to_owned(),
            Outcome::NoMore => format!(
                "The new one leaks no more than the old, to within {} percentage points.",
                exact_percent(self.tolerance).trim_end_matches('%')
            ),
        };
        if self.uncompared > 0 {
            message += &format!(" Not compared, for lack of data: {}.", noun.counted(self.uncompared));
        }
        if self.unpaired > 0 {
            message += &format!(" Not compared, being in only one audit: {}.", noun.counted(self.unpaired));
        }
        if self.new_leaks > 0 {
            message += &format!(
                " The new audit found a leak for {} whom the old one lacks.",
                noun.counted(self.new_leaks)
            );
        }
        if self.is_incomplete {
            message += " Part of an audit's input was not scored.";
        }
        if self.has_two_houses {
            message += " Comfort and energy are not compared: give both runs the same thermostat.house.";
        }
        message
    }
}

impl Statement {
    pub fn new(diff: &Diff, ours: &[PolicyFacts]) -> Self {
        let states = Vec::from_iter(diff.advantages.iter().filter_map(|change| change.state.as_deref()));
        let word = |state: &Option<String>| state.as_deref().map(|state| Word::of_state(state, &states));
        let side = |side: &Side| {
            let policies =
                side.policies.iter().enumerate().map(|(place, name)| Word::of_policy(name, place, ours));
            Side { facts: side.facts, policies: policies.collect() }
        };
        let lines =
            |changes: &Vec<Change>| changes.iter().map(|change| (change.line, word(&change.state))).collect();
        Self {
            finding: diff.finding,
            secret: word(&diff.secret),
            sides: [&diff.old, &diff.new].map(side),
            lines: [&diff.advantages, &diff.others].map(lines),
        }
    }

    pub fn page(&self) -> Result<String, Error> {
        let [advantages, others] = self
            .lines
            .each_ref()
            .map(|lines| Serde(Vec::from_iter(lines.iter().map(|(line, state)| line.page_cells(*state)))));
        let (look, headline) = match self.finding.outcome {
            Outcome::MoreForSome(_) | Outcome::More => ("failed", "The new actions leak more"),
            Outcome::TooLittleData | Outcome::CannotTell => {
                ("undecided", "The data cannot tell whether the new actions leak more")
            }
            Outcome::Less => ("passed", "The new actions leak less"),
            Outcome::NoMore => ("neutral", "The new actions leak no more than the old"),
        };
        let Finding { outcome, noun, compared, uncompared, unpaired, .. } = self.finding;
        let headline = match outcome {
            Outcome::Less | Outcome::NoMore if uncompared + unpaired > 0 => {
                format!("{headline}, for the {} compared", noun.counted(compared))
            }
            _ => headline.to_owned(),
        };
        let context = context! {
            look, headline, advantages, others,
            compared => noun.counted(compared),
            secret_name => Serde(self.secret),
            message => self.finding.words(),
            sides => Serde([("Old", &self.sides[0]), ("New", &self.sides[1])]),
            tolerance => self.finding.tolerance,
            secret => Serde(self.secret.map(Word::in_a_command)),
            version => env!("CARGO_PKG_VERSION"),
        };
        Ok(adaparl_report::render_with(include_str!("../../templates/diff.html"), &IMPORTS, context)?)
    }
}
