//! What to change, by the conclusion, the application and the policy in use.

use super::findings::Conclusion;
use super::summary::Cohort;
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
            "Holds, votes, windows, `setback` and `boost` act behind the cloud, and the thermostat shows them. Use fewer, or cut it off from its vendor."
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
        _ => "Nothing for now. Audit again as the data grow: a leak can change with time.",
    };
    vec![sentence.to_owned()]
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
    let app = config.and_then(|config| config["app"].as_str()).unwrap_or("thermostat");
    let safer = conclusion.policies.iter().find(|facts| facts.advised_in.iter().any(|own| own == app));
    let safer = safer
        .filter(|safer| Some(safer.name) != policy)
        .map(|safer| format!("Use `--policy {}`. {}", safer.name, safer.summary));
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
            "Send the same action in the states that must stay secret, or follow a fixed schedule.",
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
        .chain(main)
        .chain(shared.filter_map(|(clue, _)| clue.remedy()))
        .chain(housemate)
        .chain(price)
        .map(str::to_owned)
        .collect()
}
