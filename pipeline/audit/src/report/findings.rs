//! The one conclusion that the headline, the advice and the gate share, and what it means in plain words.

use adaparl_report::{percent, thousands};
use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::summary::Summary;
use crate::score::is_any_above;
use crate::stats::LEVEL;
use crate::{Gate, GateOutcome, PolicyFacts, Provenance, UserScore, Verdict, View};

/// From this advantage on, a state is said to be given away.
const GIVEN_AWAY: f64 = 0.5;

/// One user whose advantage is surely above this is no false alarm, however large the fleet.
pub(super) const SMALL: f64 = 0.1;

/// The most users without a leak that the test and the attackers flag between them.
const FALSE_ALARMS: f64 = 2.0 * LEVEL;

#[derive(Debug, Serialize)]
pub(super) struct Findings {
    /// The fleet's verdict, which allows for the false alarms among many users.
    pub verdict: Verdict,
    pub headline: String,
    pub learns: Vec<String>,
    pub certainty: Vec<String>,
    /// Commands and keys stand between backticks.
    pub advice: Vec<String>,
}

/// The fleet's verdict, and all that the words about it depend on.
pub(super) struct Conclusion<'a> {
    pub verdict: Verdict,
    pub fleet: &'a Summary,
    pub worst: &'a [UserScore],
    pub gate: Option<&'a Gate>,
    pub secret: Option<&'a str>,
    pub provenance: &'a Provenance,
    pub has_unread_part: bool,
    pub view: View,
    pub policies: &'a [PolicyFacts],
}

pub(super) fn fleet_verdict(scores: &[UserScore], gate: Option<&Gate>, secret: Option<&str>) -> Verdict {
    let with = |verdict| scores.iter().filter(|score| score.figures.verdict == verdict).count() as u64;
    let (leaks, tested) = (with(Verdict::Leaks), with(Verdict::Leaks) + with(Verdict::NoLeakFound));
    let Some(by_chance) = Binomial::new(FALSE_ALARMS, tested).ok().filter(|_| tested > 0) else {
        return Verdict::InsufficientData;
    };
    let too_many = leaks > 0 && by_chance.sf(leaks - 1) < 2.0 * FALSE_ALARMS;
    let beyond_doubt =
        scores.iter().any(|score| is_any_above(&score.advantages(secret), SMALL, LEVEL / tested as f64));
    let failed = gate.is_some_and(|gate| gate.outcome == GateOutcome::Failed);
    if too_many || beyond_doubt || failed { Verdict::Leaks } else { Verdict::NoLeakFound }
}

impl Conclusion<'_> {
    pub fn headline(&self) -> String {
        let (totals, outcome) = (&self.fleet.totals, self.gate.map(|gate| gate.outcome));
        let users = self.fleet.noun.some_of(totals.leaks, totals.users);
        let (what, of_secret) = match self.secret {
            Some(secret) => {
                (format!("“{}” for", secret.escape_debug()), format!(" of “{}”", secret.escape_debug()))
            }
            None => ("the state of".to_owned(), String::new()),
        };
        let mut leaking = self.worst.iter().filter(|score| score.figures.verdict == Verdict::Leaks);
        let mut headline = match self.verdict {
            Verdict::InsufficientData if totals.users == 0 && self.fleet.users_set_apart > 0 => {
                return "Nobody was scored, since no home has sent a reading".to_owned();
            }
            Verdict::InsufficientData if totals.users == 0 => {
                return "No user falls in this shard".to_owned();
            }
            Verdict::InsufficientData => {
                return "Too little data to say what an eavesdropper learns".to_owned();
            }
            Verdict::NoLeakFound if self.has_unread_part => {
                "No conclusion: part of the input was not scored".to_owned()
            }
            Verdict::NoLeakFound if outcome == Some(GateOutcome::Undecided) => {
                format!("No conclusion: a leak{of_secret} is neither shown nor ruled out")
            }
            Verdict::NoLeakFound if totals.leaks > 0 => {
                format!("No clear leak{of_secret}: {users} flagged, as chance alone could do")
            }
            Verdict::NoLeakFound => {
                format!("No leak found for {}", self.fleet.noun.some_of(totals.no_leak_found, totals.users))
                    + &self
                        .secret
                        .map_or(String::new(), |secret| format!(", as to “{}”", secret.escape_debug()))
            }
            Verdict::Leaks if outcome == Some(GateOutcome::Passed) => {
                format!("The actions leak something about {users}, within the limit")
            }
            Verdict::Leaks if leaking.all(|score| score.exposure(self.secret) >= Some(GIVEN_AWAY)) => {
                format!("The actions give away {what} {users}")
            }
            Verdict::Leaks => format!("The actions leak something about {users}"),
        };
        if self.view == View::Device {
            headline = headline.replace("The actions", "The thermostat's own readings");
        }
        if self.fleet.inferred_users > 0 {
            headline += ", judged by adaparl's own inference";
            if self.fleet.inferred_users < totals.users {
                headline +=
                    &format!(" for {}", self.fleet.noun.some_of(self.fleet.inferred_users, totals.users));
            }
        }
        headline
    }

    pub fn learns(&self) -> Vec<String> {
        let (totals, leaks) = (&self.fleet.totals, self.verdict == Verdict::Leaks);
        let means = ["best_attack_accuracy", "clock_accuracy", "advantage"].map(|name| totals.mean(name));
        let [Some(attack), Some(clock), Some(advantage)] = means else {
            return vec!["Unknown: an attacker needs at least two days and two states.".into()];
        };
        let rough =
            if self.verdict == Verdict::InsufficientData { "As a rough figure, someone" } else { "Someone" };
        let removed = match totals.figures.get("advantage").filter(|spread| spread.users > 1) {
            Some(spread) => format!(
                "between {} and {} of those mistakes, depending on the {}",
                percent(spread.min),
                percent(spread.max),
                self.fleet.noun
            ),
            None => format!("{} of those mistakes", percent(advantage)),
        };
        let mut sentences = vec![format!(
            "{rough} who sees the actions names the state {} of the time. The clock alone is wrong {} of the time, \
             and the actions remove {removed}.",
            percent(attack),
            percent(1.0 - clock),
        )];
        let is_secret =
            |name: &str| self.secret.is_some_and(|secret| secret.to_lowercase() == name.to_lowercase());
        for (place, state) in totals.states.iter().enumerate() {
            let Some(advantage) = state.auc_advantage.map(|spread| spread.mean) else { continue };
            let (name, shown) = (&state.state, percent(advantage));
            if name == "away" && leaks && advantage >= GIVEN_AWAY {
                sentences.push(format!("Absences show: the advantage for “away” is {shown}."));
            } else if is_secret(name) || name == "away" {
                sentences.push(format!("For telling “{name}” from the rest, the advantage is {shown}."));
            } else if place == 0 && totals.states.len() > 2 && (leaks || advantage >= GIVEN_AWAY) {
                let meaning =
                    self.fleet.noun.meaning(name).map(|words| format!(" ({words})")).unwrap_or_default();
                sentences.push(format!(
                    "The easiest state to spot is “{name}”{meaning}, with an advantage of {shown}."
                ));
            }
        }
        if let Some(clustering) = totals.mean("clustering_accuracy").filter(|&c| leaks && c < attack - 0.1) {
            sentences.push(format!(
                "Clustering alone reaches only {}, which understates the leak.",
                percent(clustering)
            ));
        }
        sentences.extend(particulars(self.fleet, self.secret));
        sentences
    }

    pub fn certainty(&self) -> Vec<String> {
        let (totals, mut sentences) = (&self.fleet.totals, Vec::new());
        if let Some([low, high]) =
            self.worst.first().and_then(|worst| worst.figures.advantage_for(self.secret)?.interval)
        {
            let whose = if totals.users > 1 {
                format!("The most exposed {}'s", self.fleet.noun)
            } else {
                "The".into()
            };
            let about = self.secret.map(|secret| format!(" for “{secret}”")).unwrap_or_default();
            sentences.push(format!(
                "{whose} advantage{about} lies between {} and {}, with 95% confidence.",
                percent(low),
                percent(high)
            ));
        }
        if self.verdict != Verdict::InsufficientData {
            let noun = self.fleet.noun;
            sentences.push(format!("Attackers were scored on days that they never saw. Of {noun}s with no leak, about one in 20 is flagged, or fewer."));
        }
        if totals.no_leak_found > 0 {
            sentences.push("Finding no leak is not a proof: the log says nothing about situations that it does not hold.".into());
        }
        if totals.insufficient_data > 0 {
            let users = self.fleet.noun.some_of(totals.insufficient_data, totals.users);
            sentences.push(format!("For {users}, there are too few days, steps or states to find even a total leak, and so no verdict."));
        }
        sentences
    }
}

/// Which policy and signal leak, whether holidays and habits show, and what is expected of users with no truth.
pub(super) fn particulars(fleet: &Summary, secret: Option<&str>) -> Vec<String> {
    let listed = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let named = |name: &str, share: f64| format!("{} {}", name.escape_debug(), percent(share));
    let signals =
        listed(fleet.signals.iter().map(|signal| named(&signal.signal, signal.advantage.mean)).collect());
    let signals = signals.map(|signals| format!("Advantage of each signal by itself: {signals}."));
    let state = secret.map_or("away".to_owned(), |secret| format!("in “{}”", secret.escape_debug()));
    let holidays = match &fleet.whole_days {
        Some(days) => Some(format!(
            "Of whole days {state}, {} are caught at 5% false alarms{}. That rests on {} such day{}, of {}.",
            percent(days.caught),
            days.caught_of_three
                .map_or(String::new(), |three| format!(", and {} of three days running", percent(three))),
            days.days,
            if days.days == 1 { "" } else { "s" },
            fleet.noun.some_of(days.users, fleet.totals.users),
        )),
        None if fleet.has_absences => {
            Some(format!("Holidays are untested: the log holds no whole day {state} to compare with others."))
        }
        None => None,
    };
    let habit = fleet.totals.mean("habit_shown").map(|shown| {
        format!("To someone who does not know the usual day, the actions show {} of that habit. The advantage does not count this.", percent(shown))
    });
    let estimates = fleet.estimates.values().map(|spread| spread.users).max().map(|users| {
        let states = fleet.estimates.iter().map(|(state, spread)| named(state, spread.mean)).collect();
        format!(
            "For {} with no labels, an attacker from other homes expects these advantages, as a rough estimate: {}.",
            fleet.noun.some_of(users, fleet.totals.users),
            listed(states).unwrap_or_default()
        )
    });
    let cohorts = fleet.policies.iter().filter(|_| fleet.policies.len() > 1).map(|cohort| {
        let advantage = cohort.advantage.map_or("unknown".to_owned(), |spread| percent(spread.mean));
        let comfort =
            cohort.totals.mean("time_in_comfort").map(|share| format!(", comfort {}", percent(share)));
        let leaking = fleet.noun.some_of(cohort.totals.leaks, cohort.totals.users);
        format!(
            "Under {}: advantage {advantage}{}, and a leak for {}.",
            cohort.policy.escape_debug(),
            comfort.unwrap_or_default(),
            if cohort.totals.leaks == 0 { format!("none of {}", cohort.totals.users) } else { leaking },
        )
    });
    let never_heard = (fleet.never_heard_users > 0).then(|| {
 let [all, apart] = [fleet.never_heard_users, fleet.users_set_apart].map(|users| thousands(users as u64));
 format!("Homes that never sent a reading: {all}. Of those, {apart} are under a policy that reads no sensor, and are in no figure or gate.")
 });
    let unknown = (fleet.unknown_steps > 0).then(|| {
        format!(
            "Steps with an unknown state, which are scored only where they have a label: {}.",
            thousands(fleet.unknown_steps)
        )
    });
    cohorts.map(Some).chain([signals, holidays, habit, estimates, never_heard, unknown]).flatten().collect()
}
