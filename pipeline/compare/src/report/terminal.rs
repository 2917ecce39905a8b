//! The summary that the terminal shows.

use std::fmt::{self, Display, Formatter};

use adaparl_report::percent;
use adaparl_schemas::Summary;

use super::Comparison;
use crate::measures::Measures;

/// A column's title, its figure, and its decimals unless it is a share.
type Column<'a> = (&'a str, Box<dyn Fn(&Measures) -> Option<f64>>, Option<usize>);

impl Display for Comparison {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let secret = format!("adv. {}", self.secret.unwrap_or_default());
        let mut columns: Vec<Column> = vec![
            ("k-means", Box::new(|m| m.clustering_accuracy), None),
            ("its null", Box::new(|m| m.clustering_accuracy_null), None),
            ("strongest", Box::new(|m| m.best_attack_accuracy), None),
            ("advantage", Box::new(|m| m.advantage), None),
            (&secret, Box::new(|m| m.secret_advantage), None),
        ];
        for summary in Summary::ALL {
            columns.extend(summary.short_title.map(|title| -> Column {
                (
                    title,
                    Box::new(move |m| m.get(&summary)),
                    summary.unit.map(|_| if summary.best == Some(1.0) { 2 } else { 0 }),
                )
            }));
        }
        columns.push(("changes/day", Box::new(|m| m.changes_per_day), Some(0)));
        let rows = || self.settings.iter().filter(|trial| self.is_listed(trial));
        columns.retain(|(_, field, _)| rows().any(|trial| field(&trial.mean).is_some()));

        write!(out, "{:24}", "")?;
        columns.iter().try_for_each(|(title, ..)| write!(out, "  {title}"))?;
        for trial in rows() {
            write!(out, "\n{:24}", trial.setting.name)?;
            for (title, field, decimals) in &columns {
                let show = |value| decimals.map_or(percent(value), |decimals| format!("{value:.decimals$}"));
                write!(out, "  {:>1$}", field(&trial.mean).map_or("-".to_owned(), show), title.len())?;
            }
        }
        writeln!(out, "\n")?;
        for claim in self.paper.iter().flat_map(|paper| &paper.claims) {
            writeln!(out, "{}: the paper has {}, and we have {}.", claim.what, claim.paper, claim.ours)?;
        }
        for row in self.paper.iter().flat_map(|paper| &paper.equal_privacy) {
            let [accuracy, comfort] = [row.clustering_accuracy, row.time_in_comfort].map(percent);
            let (policy, parameter, value, deviation) = (row.policy, row.parameter, row.value, row.pmv_std);
            writeln!(
                out,
                "At a k-means accuracy of {accuracy}, {policy} has {parameter} {value:.2}, comfort {comfort} and a deviation of PMV of {deviation:.2}."
            )?;
        }
        let lines = self.findings.iter().chain(self.limit.iter().map(|choice| &choice.message));
        lines.into_iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}
