//! Two audits of the same users, side by side.

mod change;
mod statement;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use adaparl_schemas::Summary;
use adaparl_windows::StagedFile;
use jiff::civil::Date;
use serde::Serialize;

use self::change::{Change, Line, Pair, is_surely_higher};
use self::statement::{Finding, Outcome, Statement};
use crate::attacks::Attacker;
use crate::input::scores_in;
use crate::report::{Audited, Results, Subject};
use crate::score::mean;
use crate::stats::LEVEL;
use crate::words::{Measured, Noun};
use crate::{Advantage, Error, Figures, PolicyFacts, UserScore, Verdict, View};

/// What changed from one audit to another. It serialises as `diff.json`, and displays as the summary for a terminal.
#[derive(Debug, Serialize)]
pub struct Diff {
    format: u32,
    version: &'static str,
    /// Whether the new one clearly leaks more.
    pub leaks_more: bool,
    /// Whether the data neither show a greater leak nor rule one out.
    pub cannot_tell: bool,
    message: String,
    #[serde(skip)]
    finding: Finding,
    secret: Option<String>,
    tolerance: f64,
    old: Side,
    new: Side,
    paired_users: usize,
    /// Those who clearly leak more, each by themselves.
    worse_users: Vec<String>,
    /// The advantages that decide.
    advantages: Vec<Change>,
    others: Vec<Change>,
}

#[derive(Debug, Serialize)]
struct Side<Policies = BTreeSet<String>> {
    #[serde(flatten)]
    facts: SideFacts,
    policies: Policies,
}

/// All of a side that may be passed on. It is `Copy`, so it holds no text from the data.
#[derive(Debug, Clone, Copy, Serialize)]
struct SideFacts {
    audited: Audited,
    users: usize,
    leaks: usize,
    insufficient_data: usize,
    unscored_columns: usize,
    dates: Option<[Date; 2]>,
    view: View,
    simulated: bool,
    /// Whether a part that could change the result was not scored.
    is_incomplete: bool,
}

impl Side {
    fn of(results: &Results, scores: &[UserScore]) -> Self {
        let dates = || scores.iter().filter_map(|score| score.figures.dates).flatten();
        let dates = dates().min().zip(dates().max()).map(Into::into);
        let with = |verdict| scores.iter().filter(|score| score.figures.verdict == verdict).count();
        let mut measured = Measured::default();
        scores.iter().for_each(|score| measured.add(score));
        let subject = Subject::of(results, &measured.vocabulary(&results.provenance));
        let facts = SideFacts {
            audited: Audited { subject, users: scores.len(), simulated: results.provenance.simulated, dates },
            users: scores.len(),
            leaks: with(Verdict::Leaks),
            insufficient_data: with(Verdict::InsufficientData),
            unscored_columns: results.account.unscored_columns().count(),
            dates,
            view: results.scope.view,
            simulated: results.provenance.simulated,
            is_incomplete: results.account.left_out.iter().any(|part| part.material),
        };
        Self { facts, policies: scores.iter().filter_map(|score| score.policy.clone()).collect() }
    }
}

impl Diff {
    /// The name of its page, which names no user.
    pub const HTML_FILE: &str = "statement.html";

    /// Compares the audits in two folders. With no `secret`, it takes the one that they were about.
    /// An advantage that rises by no more than `tolerance` is not a greater leak.
    pub fn new(old: &Path, new: &Path, secret: Option<String>, tolerance: f64) -> Result<Self, Error> {
        let (place, mut old, mut new) =
            (format!("{} and {}", old.display(), new.display()), scores_in(old)?, scores_in(new)?);
        if secret.is_none() && old.secret.is_some() && new.secret.is_some() && old.secret != new.secret {
            return Err(Error::input(place, "they are about different secrets: choose one with --secret"));
        }
        let secret = secret.or(new.secret.take()).or(old.secret.take());
        let mut old_scores = old.read_scores()?;
        let mut new_scores = new.read_scores()?;
        old_scores.iter_mut().chain(&mut new_scores).for_each(|score| score.judge(secret.as_deref()));
        if let Some(flag) = differing_flag([(&old, &old_scores), (&new, &new_scores)]) {
            let cause = format!(
                "they were audited with different {flag}, which would look like a change in the actions: audit both alike"
            );
            return Err(Error::input(place, cause));
        }
        let earlier = BTreeMap::from_iter(old_scores.iter().map(|score| (&score.user, score)));
        let pairs =
            Vec::from_iter(new_scores.iter().filter_map(|score| Some((*earlier.get(&score.user)?, score))));
        if pairs.is_empty() {
            let cause =
                "they have no user in common; a log that names none takes its file's name, or --as-user";
            return Err(Error::input(place, cause));
        }
        let states = pairs.iter().flat_map(|(old, new)| [old, new]).flat_map(|score| &score.figures.states);
        let states = BTreeSet::from_iter(states.map(|state| state.state.as_str()));
        let questions: Vec<Option<&str>> = match secret.as_deref() {
            Some(secret) if pairs.iter().all(|(_, new)| new.figures.state(secret).is_none()) => {
                return Err(Error::UnknownSecret {
                    secret: secret.into(),
                    states: states.into_iter().map(Into::into).collect(),
                });
            }
            Some(secret) => vec![Some(secret)],
            None => [None].into_iter().chain(states.into_iter().map(Some)).collect(),
        };

        let level = LEVEL / questions.len() as f64;
        let both = |(old, new): &Pair, question: Option<&str>| {
            old.figures.advantage_for(question).zip(new.figures.advantage_for(question))
        };
        let of_question = |&question: &Option<&str>| {
            let name = question.map_or("advantage".to_owned(), |state| format!("advantage.{state}"));
            let both = pairs.iter().filter_map(|pair| both(pair, question));
            Some(Change {
                name,
                state: question.map(Into::into),
                line: Line::of_advantages("Advantage for the whole state", both, level)?,
            })
        };
        let advantages = Vec::from_iter(questions.iter().filter_map(of_question));
        // A mean can hide a few users who are far worse off.
        let is_worse = |pair: &&Pair| {
            let is_higher = |(old, new): (Advantage, Advantage)| {
                is_surely_higher(old, new, tolerance, level / pairs.len() as f64)
            };
            questions.iter().filter_map(|&question| both(pair, question)).any(is_higher)
        };
        let worse_users = Vec::from_iter(pairs.iter().filter(is_worse).map(|(_, new)| new.user.clone()));
        let houses =
            [&old, &new].map(|side| side.provenance.config.as_ref()?["thermostat"]["house"].as_str());
        let is_heated =
            pairs.iter().any(|(_, new)| new.figures.utility.get(&Summary::TIME_IN_COMFORT).is_some());
        let has_two_houses = is_heated && matches!(houses, [Some(old), Some(new)] if old != new);
        let sides = [Side::of(&old, &old_scores), Side::of(&new, &new_scores)];
        let is_incomplete = sides.iter().any(|side| side.facts.is_incomplete);
        let lines = || advantages.iter().map(|change| &change.line);
        // A state that few users have cannot say much, and does not stand in the way.
        let common = || lines().filter(|line| 2 * line.users >= pairs.len());
        let main = advantages.iter().find(|change| change.state.as_deref() == questions[0]).map(|it| it.line);
        let is_compared = |pair: &Pair| {
            both(pair, questions[0]).is_some_and(|(old, new)| old.interval.and(new.interval).is_some())
        };
        // The actions of someone who never sent a reading cannot have come to show anything.
        let uncompared = pairs.iter().filter(|pair| !is_compared(pair) && !pair.1.never_heard).count();
        let is_new_leak = |score: &&UserScore| {
            score.figures.verdict == Verdict::Leaks && !earlier.contains_key(&score.user)
        };
        let new_leaks = new_scores.iter().filter(is_new_leak).count();
        // New users have no old score to pair with. If they lift the fleet's mean, either they or the actions differ.
        let [old_mean, new_mean] = [&old_scores, &new_scores].map(|scores| {
            mean(scores.iter().filter_map(|score| Some(score.figures.advantage_for(questions[0])?.value)))
        });
        let is_lifted = new_leaks > 0 && new_mean > old_mean.map(|mean| mean + tolerance);
        let outcome = match () {
            () if !worse_users.is_empty() => Outcome::MoreForSome(worse_users.len()),
            () if lines().any(|line| line.is_above(tolerance)) => Outcome::More,
            () if common().next().is_none() => Outcome::TooLittleData,
            () if is_incomplete
                || is_lifted
                || main.is_none_or(|line| line.may_be_above(tolerance, uncompared))
                || common().any(|line| line.may_be_above(tolerance, 0)) =>
            {
                Outcome::CannotTell
            }
            () if lines().any(|line| line.is_below(tolerance)) => Outcome::Less,
            () => Outcome::NoMore,
        };
        let finding = Finding {
            outcome,
            noun: Noun::of(&new_scores, &new.provenance),
            tolerance,
            paired: pairs.len(),
            compared: main.map_or(0, |line| line.users),
            uncompared,
            new_leaks,
            unpaired: old_scores.len() + new_scores.len() - 2 * pairs.len(),
            is_incomplete,
            has_two_houses,
        };
        let [old, new] = sides;
        Ok(Self {
            format: 1,
            version: env!("CARGO_PKG_VERSION"),
            leaks_more: matches!(outcome, Outcome::MoreForSome(_) | Outcome::More),
            cannot_tell: matches!(outcome, Outcome::TooLittleData | Outcome::CannotTell),
            message: finding.words(),
            finding,
            tolerance,
            old,
            new,
            paired_users: pairs.len(),
            worse_users,
            others: others(&pairs, has_two_houses),
            advantages,
            secret,
        })
    }

    /// Writes `diff.json` and the page, which names only those policies that are among `ours`.
    pub fn write(&self, folder: &Path, ours: &[PolicyFacts]) -> Result<(), Error> {
        let json = serde_json::to_string_pretty(self).map_err(Error::report)?;
        let texts = [("diff.json", json + "\n"), (Self::HTML_FILE, Statement::new(self, ours).page()?)];
        Ok(StagedFile::publish_texts(folder, &texts, Vec::new())?)
    }
}

/// A flag that changes what the attackers know, if the two audits differ in it.
fn differing_flag(sides: [(&Results, &[UserScore]); 2]) -> Option<&'static str> {
    let given =
        sides.map(|(results, _)| BTreeSet::from_iter(results.scope.given.iter().map(|it| it.to_lowercase())));
    let has_predictions = sides.map(|(_, scores)| {
        scores.iter().any(|score| score.attackers.iter().any(|(name, _)| name == Attacker::External.name()))
    });
    let differences =
        [("--given", given[0] != given[1]), ("--predictions", has_predictions[0] != has_predictions[1])];
    differences.into_iter().find_map(|(flag, differs)| differs.then_some(flag))
}

/// What else changed: the clock, the paper's score, and what people get.
fn others(pairs: &[Pair], has_two_houses: bool) -> Vec<Change> {
    let of = |name: &str, title: &'static str, unit, get: &dyn Fn(&Figures) -> Option<f64>| {
        let both = |(old, new): &(&UserScore, &UserScore)| get(&old.figures).zip(get(&new.figures));
        Some(Change {
            name: name.into(),
            state: None,
            line: Line::of_figures(title, unit, pairs.iter().filter_map(both))?,
        })
    };
    let general = [
        of("clock_accuracy", "The clock alone is right", None, &|it| it.clock_accuracy),
        of("clustering_accuracy", "Privacy score (k-means accuracy)", None, &|it| it.clustering_accuracy),
        of("clustering_accuracy_null", "k-means with unrelated actions", None, &|it| {
            it.clustering_accuracy_null
        }),
        of("changes_per_day", "Changes a day", Some(""), &|it| it.utility.changes_per_day),
    ];
    let own = Summary::ALL.map(|own| of(own.name, own.title, own.unit, &|it| it.utility.get(&own)));
    general.into_iter().chain(own.into_iter().filter(|_| !has_two_houses)).flatten().collect()
}

impl fmt::Display for Diff {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "\n{}\n", self.message)?;
        let titles = ["", "Old", "New", "Change", "95% interval", "Users"].map(String::from);
        for [title, old, new, change, interval, users] in [titles].into_iter().chain(
            self.advantages
                .iter()
                .chain(&self.others)
                .map(|it| it.line.cells(it.state.as_deref().map(str::escape_debug))),
        ) {
            writeln!(out, "  {title:<34}{old:>10}{new:>10}{change:>12}  {interval:<20}{users:>6}")?;
        }
        Ok(())
    }
}
