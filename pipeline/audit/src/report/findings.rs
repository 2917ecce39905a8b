//! The result in plain words: what an eavesdropper learns, how sure that is, and what to change.

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::summary::{Summary, Totals};
use crate::attacks::timing;
use crate::stats::LEVEL;
use crate::{Provenance, UserScore, Verdict};
use adaparl_report::{percent, thousands};

/// From this advantage on, a state is said to be given away.
const GIVEN_AWAY: f64 = 0.5;

/// One user whose advantage is surely above this is no false alarm, however large the fleet.
const BEYOND_DOUBT: f64 = 0.1;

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

impl Findings {
    pub fn new(fleet: &Summary, worst: &[UserScore], secret: Option<&str>, provenance: &Provenance) -> Self {
        let verdict = verdict(&fleet.totals, worst, secret);
        let policy = provenance.config.as_ref().and_then(|config| config["policy"]["name"].as_str());
        Self {
            verdict,
            headline: headline(verdict, &fleet.totals),
            learns: learns(verdict, &fleet.totals, secret),
            certainty: certainty(verdict, &fleet.totals, worst.first(), secret),
            advice: advice(verdict, &fleet.totals, worst, policy),
        }
    }
}

/// "this user", "all 3 users" or "2 of 3 users".
pub(super) fn some_of(some: usize, all: usize) -> String {
    match (some, all) {
        (_, 0) => "no users".to_owned(),
        (1, 1) => "this user".to_owned(),
        (2, 2) => "both users".to_owned(),
        _ if some == all => format!("all {} users", thousands(all as u64)),
        _ => format!("{} of {} users", thousands(some as u64), thousands(all as u64)),
    }
}

fn verdict(totals: &Totals, worst: &[UserScore], secret: Option<&str>) -> Verdict {
    let tested = totals.leaks + totals.no_leak_found;
    let Some(by_chance) = Binomial::new(LEVEL, tested as u64).ok().filter(|_| tested > 0) else {
        return Verdict::InsufficientData;
    };
    let too_many = totals.leaks > 0 && by_chance.sf(totals.leaks as u64 - 1) < 2.0 * LEVEL;
    let is_beyond_doubt = |score: &UserScore| {
        let interval = score.figures.advantage_for(secret).and_then(|advantage| advantage.interval);
        score.figures.verdict == Verdict::Leaks && interval.is_some_and(|[low, _]| low > BEYOND_DOUBT)
    };
    if too_many || worst.iter().any(is_beyond_doubt) { Verdict::Leaks } else { Verdict::NoLeakFound }
}

fn headline(verdict: Verdict, totals: &Totals) -> String {
    let users = some_of(totals.leaks, totals.users);
    match verdict {
        Verdict::InsufficientData if totals.users == 0 => "No user falls in this shard".to_owned(),
        Verdict::InsufficientData => "Too little data to say what an eavesdropper learns".to_owned(),
        Verdict::NoLeakFound if totals.leaks > 0 => {
            format!("No clear leak: {users} flagged, as chance alone could do")
        }
        Verdict::NoLeakFound => format!("No leak found for {}", some_of(totals.no_leak_found, totals.users)),
        Verdict::Leaks if totals.mean("advantage") >= Some(GIVEN_AWAY) => {
            format!("The actions give away the state of {users}")
        }
        Verdict::Leaks => format!("The actions leak something about {users}"),
    }
}

fn learns(verdict: Verdict, totals: &Totals, secret: Option<&str>) -> Vec<String> {
    let means = ["best_attack_accuracy", "clock_accuracy", "advantage"].map(|name| totals.mean(name));
    let [Some(attack), Some(clock), Some(advantage)] = means else {
        return vec!["Unknown: an attacker needs at least two days and two states.".into()];
    };
    let rough = if verdict == Verdict::InsufficientData { "As a rough figure, someone" } else { "Someone" };
    let removed = match totals.figures.get("advantage").filter(|spread| spread.users > 1) {
        Some(spread) => format!(
            "between {} and {} of those mistakes, depending on the user",
            percent(spread.min),
            percent(spread.max)
        ),
        None => format!("{} of those mistakes", percent(advantage)),
    };
    let mut sentences = vec![format!(
        "{rough} who sees the actions names the state {} of the time. The clock alone is wrong {} of the time, \
         and the actions remove {removed}.",
        percent(attack),
        percent(1.0 - clock),
    )];
    let is_secret = |name: &str| secret.is_some_and(|secret| secret.to_lowercase() == name.to_lowercase());
    for (place, state) in totals.states.iter().enumerate() {
        let Some(advantage) = state.auc_advantage.map(|spread| spread.mean) else { continue };
        let (name, shown, leaks) = (&state.state, percent(advantage), verdict == Verdict::Leaks);
        if name == "away" && leaks && advantage >= GIVEN_AWAY {
            sentences.push(format!("Absences show: the advantage for “away” is {shown}."));
        } else if is_secret(name) || name == "away" {
            sentences.push(format!("For telling “{name}” from the rest, the advantage is {shown}."));
        } else if place == 0 && totals.states.len() > 2 && leaks {
            sentences.push(format!("The easiest state to spot is “{name}”, with an advantage of {shown}."));
        }
    }
    if let Some(clustering) =
        totals.mean("clustering_accuracy").filter(|&c| verdict == Verdict::Leaks && c < attack - 0.1)
    {
        sentences.push(format!(
            "Clustering alone reaches only {}, which understates the leak.",
            percent(clustering)
        ));
    }
    sentences
}

fn certainty(
    verdict: Verdict,
    totals: &Totals,
    worst: Option<&UserScore>,
    secret: Option<&str>,
) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some([low, high]) = worst.and_then(|worst| worst.figures.advantage_for(secret)?.interval) {
        if verdict == Verdict::NoLeakFound && low > BEYOND_DOUBT {
            let caution = "An attacker beats the clock although the test finds no leak. A weekly programme or \
                           one long spell can cause that: look at the pictures.";
            sentences.push(caution.into());
        }
        let whose = if totals.users > 1 { "The most exposed user's" } else { "The" };
        let about = secret.map(|secret| format!(" for “{secret}”")).unwrap_or_default();
        sentences.push(format!(
            "{whose} advantage{about} lies between {} and {}, with 95% confidence.",
            percent(low),
            percent(high)
        ));
    }
    if verdict != Verdict::InsufficientData {
        sentences.push(
            "Attackers were scored on days that they never saw. Of users with no leak, the test flags \
             about one in 40, or fewer."
                .into(),
        );
    }
    if totals.no_leak_found > 0 {
        sentences
            .push("Finding no leak is not a proof: more days, or a cleverer attacker, may find one.".into());
    }
    if totals.insufficient_data > 0 {
        let users = some_of(totals.insufficient_data, totals.users);
        sentences.push(format!(
            "For {users}, there are too few days, steps or states to find even a total leak, and so no verdict."
        ));
    }
    sentences
}

fn advice(verdict: Verdict, totals: &Totals, worst: &[UserScore], policy: Option<&str>) -> Vec<String> {
    let leaking = || worst.iter().filter(|score| score.figures.verdict == Verdict::Leaks);
    let by_timing = leaking().any(|score| score.best_attacker.as_deref() == Some(timing::ATTACK.name));
    let by_state = totals.states.iter().filter_map(|state| state.auc_advantage.as_ref());
    let is_small = by_state.chain(totals.figures.get("advantage")).all(|spread| spread.max < BEYOND_DOUBT);
    let better = "Try `--policy shield`, which gives several states the same action, or `--policy routine`, \
                  which follows only the clock.";
    let main: &[&str] = match (verdict, policy) {
        (Verdict::InsufficientData, _) => {
            &["Record two weeks or more, with at least two states, and audit again."]
        }
        (Verdict::NoLeakFound, _) => {
            &["Nothing for now. Audit again as the data grow: a learner's leak changes with time."]
        }
        _ if is_small => &["The leak is real but small. Choose a limit, and hold it with `--max-advantage`."],
        (_, Some("none")) => &["No privacy policy is on.", better],
        (_, Some("random" | "fixed" | "adaparl")) => {
            &["Noise hides single actions, but states last, so it averages out.", better]
        }
        (_, Some("shield")) => &[
            "The shield lets states differ within its budget.",
            "To hide more, lower `policy.budget_bits`, add the state to `policy.stand_in`, or use `--policy routine`.",
        ],
        _ => &[
            "Send the same action in the states that must stay secret, or follow a fixed schedule.",
            "Adding noise is not enough: it averages out.",
        ],
    };
    let timing = by_timing.then_some(
        "When messages are sent, or their size, tells the most here. Send one of equal size at every step.",
    );
    let price = (verdict == Verdict::Leaks && policy.is_some())
        .then_some("`adaparl compare` shows what each policy costs.");
    main.iter().copied().chain(timing).chain(price).map(str::to_owned).collect()
}
