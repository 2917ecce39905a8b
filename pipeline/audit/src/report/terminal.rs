//! The summary for a terminal. It names no user, but it does name states and columns.

use std::fmt;

use super::AuditReport;
use super::findings::particulars;
use crate::{GateOutcome, Verdict};
use adaparl_report::{percent, thousands};
use adaparl_schemas::Summary;

/// A line's words, the figure's name, and its unit if it is no share.
const LINES: [(&str, &str, Option<&str>); 8] = [
    ("Strongest attacker is right", "best_attack_accuracy", None),
    ("The clock alone is right", "clock_accuracy", None),
    ("Advantage over the clock", "advantage", None),
    ("Privacy score (k-means accuracy)", "clustering_accuracy", None),
    ("  The same with unrelated actions", "clustering_accuracy_null", None),
    ("Mutual information", "mi_bits", Some(" bits")),
    ("Inferred state matches the label", "inference_accuracy", None),
    ("Changes a day", "changes_per_day", Some("")),
];

impl fmt::Display for AuditReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (totals, continuity) = (&self.fleet.totals, self.fleet.continuity);
        let simulated = if self.provenance.simulated { " (simulated)" } else { "" };
        writeln!(out, "\n{}{simulated}.\n", self.findings.headline)?;
        if self.findings.verdict == Verdict::InsufficientData && totals.mean("advantage").is_some() {
            writeln!(out, "These figures are only rough:")?;
        }
        if let Some((secret, spread)) = self.secret.as_ref().zip(self.fleet.secret_advantage) {
            writeln!(
                out,
                "  {:<33} {}",
                format!("Advantage for “{}”", secret.escape_debug()),
                percent(spread.mean)
            )?;
        }
        for (words, name, unit) in
            LINES.into_iter().chain(Summary::ALL.map(|it| (it.title, it.name, it.unit)))
        {
            let Some(spread) = totals.figures.get(name) else { continue };
            let words = if name == "advantage" && self.secret.is_some() {
                "Advantage for the whole state"
            } else {
                words
            };
            let show = |value: f64| match unit {
                None => percent(value),
                Some(_) => format!("{value:.*}", if spread.max < 10.0 { 2 } else { 0 }),
            };
            let mean = show(spread.mean) + unit.unwrap_or("");
            let range = format!("({} to {})", show(spread.min), show(spread.max));
            writeln!(
                out,
                "{}",
                format!("  {words:<34}{mean:<11}{}", if spread.users > 1 { &range } else { "" }).trim_end()
            )?;
        }
        let exposed =
            totals.states.iter().filter_map(|state| Some((&state.state, state.auc_advantage?.mean)));
        let exposed: Vec<String> = exposed
            .take(8)
            .map(|(state, mean)| format!("{} {}", state.escape_debug(), percent(mean)))
            .collect();
        if !exposed.is_empty() {
            writeln!(out, "  {:<34}{}", "Advantage by state (AUC)", exposed.join(", "))?;
        }
        let [leaks, none, open] =
            [totals.leaks, totals.no_leak_found, totals.insufficient_data].map(|n| thousands(n as u64));
        writeln!(out, "  {:<34}leaks {leaks}, no leak found {none}, insufficient data {open}\n", "Verdicts")?;
        particulars(&self.fleet, self.secret.as_deref())
            .iter()
            .try_for_each(|sentence| writeln!(out, "{sentence}"))?;
        if self.fleet.modelled_users > 0 {
            let users = self.fleet.noun.some_of(self.fleet.modelled_users, totals.users);
            writeln!(out, "{} modelled, not measured, for {users}.", self.fleet.words.modelled)?;
        }
        if continuity != Default::default() {
            let crate::Continuity { gaps, missing_steps, repeats, unmatched } = continuity;
            writeln!(
                out,
                "Gaps: {gaps} ({missing_steps} missing steps). Repeats: {repeats}. Rows in one data set only: {unmatched}."
            )?;
        }
        let ignored =
            Vec::from_iter(self.account.unscored_columns().map(|name| name.escape_debug().to_string()));
        if !ignored.is_empty() {
            writeln!(out, "Columns not scored: {}.", ignored.join(", "))?;
        }
        // A gate that they leave undecided names the material parts itself.
        let are_named = self.gate.as_ref().is_some_and(|gate| gate.outcome == GateOutcome::Undecided);
        for part in self.account.left_out.iter().filter(|part| !(part.material && are_named)) {
            writeln!(out, "{part}")?;
        }
        self.gate.iter().try_for_each(|gate| writeln!(out, "{}", gate.message))
    }
}
