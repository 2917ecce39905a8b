//! The one conclusion that the headline, the advice and the gate share, and what it means in plain words.

use std::collections::BTreeMap;

use adaparl_report::{percent, thousands};
use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::audited::{Audited, Subject};
use super::leaks::Leaks;
use super::summary::{Summary, Totals};
use crate::stats::LEVEL;
use crate::words::Noun;
use crate::{Gate, GateOutcome, PolicyFacts, Provenance, UserScore, Verdict, View};

/// From this advantage on, a state is said to be given away.
pub(super) const GIVEN_AWAY: f64 = 0.5;

/// One user whose advantage is surely above this is no false alarm, however large the fleet.
pub(super) const SMALL: f64 = 0.1;

/// The most users without a leak that the test and the attackers flag between them.
const FALSE_ALARMS: f64 = 2.0 * LEVEL;

#[derive(Debug, Serialize)]
pub(super) struct Findings {
    pub audited: Audited,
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
    pub leaks: &'a Leaks,
    pub worst: Option<&'a UserScore>,
    /// By how much that user's action differs in each state.
    pub shifts: Option<&'a BTreeMap<String, f64>>,
    pub subject: Subject,
    pub gate: Option<&'a Gate>,
    pub secret: Option<&'a str>,
    pub provenance: &'a Provenance,
    pub has_unread_part: bool,
    pub view: View,
    pub policies: &'a [PolicyFacts],
}

/// What each of the fleet's policies guarantees, whatever was measured. These hold no name from the data.
pub(super) fn promises(fleet: &Summary, ours: &[PolicyFacts], provenance: &Provenance) -> Vec<String> {
    let in_use = ours.iter().filter(|facts| fleet.policies.iter().any(|cohort| cohort.policy == facts.name));
    let promise = |facts: &PolicyFacts| {
        let (_, promise) = facts.promises.iter().find(|(app, _)| *app == fleet.words.app)?;
        let own = provenance
            .config
            .as_ref()
            .map(|config| &config["policy"])
            .filter(|policy| policy["name"] == facts.name);
        let terms = match own.and_then(|policy| policy["epsilon"].as_f64()) {
            _ if !promise.contains('ε') => String::new(),
            Some(epsilon) => {
                format!(" The config has ε = {epsilon}, which a person's own settings can replace.")
            }
            None => " ε is each person's policy.epsilon, which these data do not give.".to_owned(),
        };
        Some(format!("The promise of the policy {}: {promise}{terms}", facts.name))
    };
    in_use.filter_map(promise).collect()
}

pub(super) fn fleet_verdict(totals: &Totals, is_beyond_doubt: bool, gate: Option<&Gate>) -> Verdict {
    let leaks = totals.leaks as u64;
    let tested = leaks + totals.no_leak_found as u64;
    let Some(by_chance) = Binomial::new(FALSE_ALARMS, tested).ok().filter(|_| tested > 0) else {
        return Verdict::InsufficientData;
    };
    let too_many = leaks > 0 && by_chance.sf(leaks - 1) < 2.0 * FALSE_ALARMS;
    let failed = gate.is_some_and(|gate| gate.outcome == GateOutcome::Failed);
    if too_many || is_beyond_doubt || failed { Verdict::Leaks } else { Verdict::NoLeakFound }
}

/// What the headline says. It is `Copy`, so it holds no text, and the statement can share it with the report.
#[derive(Debug, Clone, Copy)]
pub(super) struct Headline {
    verdict: Verdict,
    outcome: Option<GateOutcome>,
    noun: Noun,
    view: View,
    has_unread_part: bool,
    users: usize,
    set_apart: usize,
    inferred: usize,
    leaks: usize,
    /// Those among the leaks whose state is given away.
    given_away: usize,
    no_leak_found: usize,
    zone_guessed: usize,
    device_leaks: usize,
}

/// How sure the result is. It holds no text either.
#[derive(Debug, Clone, Copy)]
pub(super) struct Certainty {
    headline: Headline,
    /// That of the most exposed user.
    interval: Option<[f64; 2]>,
}

impl Headline {
    /// The users with too little data for a verdict.
    fn unjudged(&self) -> usize {
        self.users - self.leaks - self.no_leak_found
    }

    pub fn words(&self, secret: Option<&str>) -> String {
        let of_all = |some| self.noun.some_of(some, self.users);
        let secret = secret.map(|secret| format!("“{}”", secret.escape_debug()));
        let of_secret = secret.as_ref().map_or(String::new(), |secret| format!(" of {secret}"));
        let actions = if self.view == View::Device { "The thermostat's own readings" } else { "The actions" };
        let unjudged = self.unjudged();
        let mut headline = match self.verdict {
            Verdict::InsufficientData if self.users == 0 && self.set_apart > 0 => {
                return "Nobody was scored, since nobody has sent a reading".to_owned();
            }
            Verdict::InsufficientData if self.users == 0 => return "No user falls in this shard".to_owned(),
            Verdict::InsufficientData => {
                return "Too little data to say what an eavesdropper learns".to_owned();
            }
            Verdict::NoLeakFound if self.has_unread_part => {
                "No conclusion: part of the input was not scored".to_owned()
            }
            Verdict::NoLeakFound if self.zone_guessed > 0 => {
                "No conclusion: the time zone is needed".to_owned()
            }
            Verdict::NoLeakFound if self.outcome == Some(GateOutcome::Undecided) => {
                format!("No conclusion: a leak{of_secret} is neither shown nor ruled out")
            }
            Verdict::NoLeakFound if self.leaks > 0 => {
                format!("No clear leak{of_secret}: {} flagged, as chance alone could do", of_all(self.leaks))
            }
            Verdict::NoLeakFound if unjudged > self.no_leak_found && self.outcome.is_none() => {
                format!("No conclusion: too little data for {}", of_all(unjudged))
            }
            Verdict::NoLeakFound if unjudged > 0 => format!(
                "No leak{of_secret} found for {}, and too little data for {}",
                of_all(self.no_leak_found),
                thousands(unjudged as u64)
            ),
            Verdict::NoLeakFound => format!("No leak{of_secret} found for {}", of_all(self.no_leak_found)),
            Verdict::Leaks if self.outcome == Some(GateOutcome::Passed) => {
                format!("{actions} leak something about {}, within the limit", of_all(self.leaks))
            }
            Verdict::Leaks if self.leaks == 0 => {
                format!("{actions} leak something about the {}s as a group", self.noun)
            }
            Verdict::Leaks if self.given_away == self.leaks => {
                let what = secret.map_or("the state of".to_owned(), |secret| format!("{secret} for"));
                format!("{actions} give away {what} {}", of_all(self.leaks))
            }
            Verdict::Leaks => format!("{actions} leak something about {}", of_all(self.leaks)),
        };
        if self.inferred > 0 {
            headline += ", judged by adaparl's own inference";
            if self.inferred < self.users {
                headline += &format!(" for {}", of_all(self.inferred));
            }
        }
        if self.device_leaks > 0 && self.verdict != Verdict::Leaks {
            headline += ", but the thermostat's own readings leak";
        }
        headline
    }
}

impl Certainty {
    pub fn words(&self, secret: Option<&str>) -> Vec<String> {
        let (Headline { noun, users, verdict, no_leak_found, .. }, mut sentences) =
            (self.headline, Vec::new());
        let unjudged = self.headline.unjudged();
        let has_figures = verdict != Verdict::InsufficientData;
        if has_figures && let Some([low, high]) = self.interval.map(|ends| ends.map(percent)) {
            let whose = match (users, unjudged) {
                (1, _) => "The".to_owned(),
                (_, 0) => format!("The most exposed {noun}'s"),
                _ => format!("Among those with enough data, the most exposed {noun}'s"),
            };
            let about = secret.map_or("the whole state".to_owned(), |secret| format!("“{secret}”"));
            let place = match low.as_str() {
                _ if low != high => format!("lies between {low} and {high}"),
                "0%" => "rounds to 0%".to_owned(),
                _ => format!("is about {low}"),
            };
            sentences.push(format!("{whose} advantage for {about} {place}, with 95% confidence."));
        }
        if has_figures {
            sentences.push(format!("Attackers were scored on days that they never saw. Of simulated {noun}s with no leak, long absences included, up to about one in 20 is flagged."));
        }
        if no_leak_found > 0 {
            sentences.push("Finding no leak is not a proof: the log says nothing about situations that it does not hold.".into());
        }
        if unjudged > 0 {
            let users = noun.some_of(unjudged, users);
            let means = if has_figures { " Their rough figures are included in the means." } else { "" };
            sentences.push(format!("For {users}, there are too few days, steps or states to find even a total leak, and so no verdict.{means}"));
        }
        sentences
    }
}

impl Conclusion<'_> {
    pub fn headline_and_certainty(&self) -> (Headline, Certainty) {
        let (fleet, totals) = (self.fleet, &self.fleet.totals);
        let headline = Headline {
            verdict: self.verdict,
            outcome: self.gate.map(|gate| gate.outcome),
            noun: fleet.noun,
            view: self.view,
            has_unread_part: self.has_unread_part,
            users: totals.users,
            set_apart: fleet.users_set_apart,
            inferred: fleet.inferred_users,
            leaks: totals.leaks,
            given_away: self.leaks.given_away,
            no_leak_found: totals.no_leak_found,
            zone_guessed: fleet.zone_guessed_users,
            device_leaks: fleet.device.map_or(0, |device| device.leaks),
        };
        let interval = self.worst.and_then(|worst| worst.figures.advantage_for(self.secret)?.interval);
        (headline, Certainty { headline, interval })
    }

    pub fn learns(&self) -> Vec<String> {
        [self.measured(), promises(self.fleet, self.policies, self.provenance)].concat()
    }

    fn measured(&self) -> Vec<String> {
        let (totals, leaks) = (&self.fleet.totals, self.verdict == Verdict::Leaks);
        let means = ["best_attack_accuracy", "clock_accuracy", "advantage"].map(|name| totals.mean(name));
        let [Some(attack), Some(clock), Some(advantage)] = means else {
            return vec!["Unknown: an attacker needs at least two days and two states.".into()];
        };
        let rough =
            if self.verdict == Verdict::InsufficientData { "As a rough figure, someone" } else { "Someone" };
        let removed =
            match totals.figures.get("advantage").filter(|spread| percent(spread.min) != percent(spread.max))
            {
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
        None if fleet.has_absences && fleet.words.has_holidays => {
            Some(format!("Holidays are untested: the log holds no whole day {state} to compare with others."))
        }
        None => None,
    };
    let habit = fleet.totals.mean("habit_shown").map(|shown| {
        format!("The actions reveal {} of the usual daily routine to someone who does not know it. The advantage does not include this, since the clock knows that routine.", percent(shown))
    });
    let estimates = fleet.estimates.values().map(|spread| spread.users).max().map(|users| {
        let states = fleet.estimates.iter().map(|(state, spread)| named(state, spread.mean)).collect();
        format!(
            "For {} with no labels, an attacker who learns from the others expects these advantages, as a rough estimate: {}.",
            fleet.noun.some_of(users, fleet.totals.users),
            listed(states).unwrap_or_default()
        )
    });
    let cohorts = fleet.policies.iter().filter(|_| fleet.policies.len() > 1).map(|cohort| {
        let advantage = cohort.advantage.map_or("unknown".to_owned(), |spread| percent(spread.mean));
        let comfort =
            cohort.totals.mean("time_in_comfort").map(|share| format!(", comfort {}", percent(share)));
        let Totals { users, leaks, insufficient_data, .. } = cohort.totals;
        let of_all = |some| fleet.noun.some_of(some, users);
        let leaking = if leaks == 0 { format!("none of {users}") } else { of_all(leaks) };
        let verdicts = match insufficient_data {
            0 => format!("a leak for {leaking}"),
            unjudged if unjudged == users => format!("too little data for {}", of_all(users)),
            unjudged => format!("a leak for {leaking}, with too little data for {unjudged}"),
        };
        format!(
            "Under {}: advantage {advantage}{}, and {verdicts}.",
            cohort.policy.escape_debug(),
            comfort.unwrap_or_default(),
        )
    });
    let never_heard = (fleet.never_heard_users > 0).then(|| {
 let [all, apart] = [fleet.never_heard_users, fleet.users_set_apart].map(|users| thousands(users as u64));
 format!("Users who never sent a reading: {all}. Of those, {apart} are under a policy that reads no sensor, and are in no figure or gate.")
 });
    let unknown = (fleet.unknown_steps > 0).then(|| {
        format!(
            "Steps with an unknown state, which are scored only where they have a label: {}.",
            thousands(fleet.unknown_steps)
        )
    });
    let hits = fleet.roc.map(|roc| {
        let [one, five, blind_one, blind_five] = [roc.attack[0], roc.attack[2], roc.clock[0], roc.clock[2]].map(percent);
        format!("Of the time {state}, {one} is caught at 1% false alarms and {five} at 5%. The clock alone catches {blind_one} and {blind_five}.")
    });
    let links =
        fleet.linkability.linkability.zip(fleet.linkability.linkability_by_chance).map(|(hit, chance)| {
            format!(
                "Linkability: later actions are matched to the right {} with a probability of {}, where a guess has {}.",
                fleet.noun,
                percent(hit),
                percent(chance)
            )
        });
    let device = fleet.device.map(|device| {
        let leaking = if device.leaks == 0 { "nobody".to_owned() } else { fleet.noun.some_of(device.leaks, device.users) };
        let advantage = device.advantage.map_or("unknown".to_owned(), percent);
        format!("What the thermostat itself showed, as its vendor sees it: advantage {advantage}, and a leak for {leaking}. All other figures are about the actions.")
    });
    let zone = (fleet.zone_guessed_users > 0).then(|| {
        let users = fleet.noun.some_of(fleet.zone_guessed_users, fleet.totals.users);
        format!("For {users}, no time zone is known, and a clock change would explain what looks like a leak. Set time_zone.")
    });
    cohorts
        .map(Some)
        .chain([zone, device, signals, hits, holidays, habit, links, estimates, never_heard, unknown])
        .flatten()
        .collect()
}
