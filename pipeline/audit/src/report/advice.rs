//! What to change, by the conclusion, the application and the policy in use.

use super::audited::Subject;
use super::findings::Conclusion;
use super::summary::Cohort;
use crate::series::is_absence;
use crate::{GateOutcome, Verdict, View};

/// Commands and keys stand between backticks.
pub(super) fn advice(conclusion: &Conclusion) -> Vec<String> {
    let Conclusion { verdict, gate, fleet, leaks, .. } = *conclusion;
    let outcome = gate.map(|gate| gate.outcome);
    let sentence = match (verdict, outcome) {
        (Verdict::Leaks, Some(GateOutcome::Passed)) => {
            "The leak is within your limit. Keep the gate in place."
        }
        (Verdict::Leaks, None) if !leaks.is_any_large => {
            "The leak is real but small. Choose a limit, and hold it with `--max-advantage`."
        }
        (Verdict::Leaks, _) if conclusion.view == View::Device => {
            let mut sentences = guard_causes(conclusion);
            if sentences.is_empty() {
                sentences.extend(shift(conclusion));
                sentences.push("The thermostat shows what the guard does behind the cloud: holds, votes, open windows, `setback` and `boost`.".to_owned());
            }
            sentences.push(
                "If you want to keep that behaviour, cut the thermostat off from its vendor.".to_owned(),
            );
            return sentences;
        }
        (Verdict::Leaks, _) => return remedies(conclusion),
        _ if fleet.device.is_some_and(|device| device.leaks > 0) => {
            "The thermostat tells its vendor what the actions do not. Audit it with `--view device`, or cut it off from its vendor."
        }
        _ if fleet.zone_guessed_users > 0 => "Name the zone with `--set time_zone=NAME`, and audit again.",
        _ if conclusion.has_unread_part => {
            "Have the audit read the parts that it left out, and run it again."
        }
        (Verdict::InsufficientData, _) => {
            "Record two weeks or more, with at least two states, and audit again."
        }
        (_, Some(GateOutcome::Undecided)) => {
            "Do not rely on this audit yet. Mend what the gate names, and audit again."
        }
        _ if fleet.inferred_users > 0 => {
            "Check this against labels or a presence tracker: the inference may be wrong where it matters."
        }
        _ if fleet.totals.insufficient_data > 0 => {
            "Record two weeks or more of those with too little data, with at least two states, and audit again."
        }
        _ => "Nothing for now. Audit again as the data grow: a leak can change with time.",
    };
    [vec![sentence.to_owned()], guard_causes(conclusion)].concat()
}

/// The guard's settings that follow the residents, in the homes whose thermostat leaks.
fn guard_causes(conclusion: &Conclusion) -> Vec<String> {
    let degrees = |values: &[f64]| {
        let least = values.iter().copied().reduce(f64::min)?;
        let most = values.iter().copied().fold(least, f64::max);
        Some(if least == most { in_degrees(most) } else { format!("{least} to {most} degrees") })
    };
    let setback = degrees(&conclusion.leaks.setbacks).map(|size| {
        format!("A set-back of {size} shows on the thermostat whenever everyone is away. Remove `setback` to stop that.")
    });
    let boost = degrees(&conclusion.leaks.boosts).map(|level| {
        format!("A boost to {level} shows on the thermostat whenever someone is at home and up. Remove `boost` to stop that.")
    });
    setback.into_iter().chain(boost).collect()
}

fn in_degrees(degrees: f64) -> String {
    format!("{degrees} degree{}", if degrees == 1.0 { "" } else { "s" })
}

/// How the most exposed user's action differs in the secret state. With no secret, it is about an absence, or else
/// about the state that differs most.
fn shift(conclusion: &Conclusion) -> Option<String> {
    let shifts = conclusion.shifts?;
    let (state, &shift) = match conclusion.secret {
        Some(secret) => shifts.iter().find(|(state, _)| state.to_lowercase() == secret.to_lowercase())?,
        None => {
            let greatest = shifts.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
            shifts.iter().find(|(state, _)| is_absence(state)).or(greatest)?
        }
    };
    let (action, size) = match conclusion.subject {
        Subject::SetPoints | Subject::Device => ("set-point", in_degrees(shift.abs())),
        Subject::Log => ("action", shift.abs().to_string()),
        // Their numbers only stand for names.
        Subject::Classroom | Subject::Custom => return None,
    };
    let fleet = conclusion.fleet;
    let whose =
        if fleet.totals.users > 1 { format!("the most exposed {}'s", fleet.noun) } else { "the".to_owned() };
    let direction = if shift < 0.0 { "lower" } else { "higher" };
    let like = if shift < 0.0 && is_absence(state) { ", as under a set-back" } else { "" };
    Some(format!(
        "In “{state}”, {whose} {action} is typically {size} {direction} than in other states at the same hour{like}."
    ))
}

fn remedies(conclusion: &Conclusion) -> Vec<String> {
    let config = conclusion.provenance.config.as_ref();
    let cohorts = &conclusion.fleet.policies;
    // A cohort's few false alarms say nothing against its policy.
    let share = |cohort: &&Cohort| cohort.totals.leaks as f64 / cohort.totals.users as f64;
    let worst =
        cohorts.iter().max_by(|a, b| share(a).total_cmp(&share(b))).map(|cohort| cohort.policy.as_str());
    let policy = worst.or(config.and_then(|config| config["policy"]["name"].as_str()));
    let whose =
        worst.filter(|_| cohorts.len() > 1).map(|policy| format!("The cohort under `{policy}` leaks most."));
    let app = conclusion.fleet.words.app;
    let safer = conclusion.policies.iter().find(|facts| facts.advised_in.iter().any(|own| own == app));
    let safer = safer.filter(|safer| Some(safer.name) != policy).map(|safer| {
        if cohorts.iter().any(|cohort| cohort.policy == safer.name) {
            format!("Move the other users to `{}` too, and audit again.", safer.name)
        } else {
            format!("Use `--policy {}`. {}", safer.name, safer.summary)
        }
    });
    let shift = shift(conclusion);
    let main = match (policy, conclusion.policies.iter().find(|facts| Some(facts.name) == policy)) {
        (_, Some(facts)) => Vec::from_iter(
            [facts.cause_of_leaks.as_str()]
                .into_iter()
                .chain(safer.as_deref().filter(|_| !facts.reads_no_sensor)),
        ),
        (Some(several), _) if several.contains('+') => {
            vec!["The policy changed on the way. Audit each period apart, with `--from` and `--to`."]
        }
        _ => vec![
            "Send the same action at a given hour, whether or not someone is in a state that must stay secret.",
            "Adding noise is not enough: it averages out.",
        ],
    };
    // One user's clue may be chance, so it takes a quarter of those who leak.
    let leaking = conclusion.fleet.totals.leaks;
    let shared = conclusion.leaks.clues.iter().filter(|(_, users)| 4 * **users >= leaking);
    let housemate = conclusion
        .leaks
        .shows_housemate
        .then_some("One user's actions show another's state. Protect everyone who shares a device.");
    let price = policy.map(|_| "`adaparl compare` shows what each policy costs.");
    whose
        .as_deref()
        .into_iter()
        .chain(shift.as_deref())
        .chain(main)
        .chain(shared.filter_map(|(clue, _)| clue.remedy()))
        .chain(housemate)
        .chain(price)
        .map(str::to_owned)
        .chain(guard_causes(conclusion))
        .collect()
}
