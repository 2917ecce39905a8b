//! The summary that the terminal shows.

use std::fmt::{self, Display, Formatter};

use adaparl_report::percent;

use super::Comparison;
use crate::measures::Field;

type Show = fn(f64) -> String;

impl Display for Comparison {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let whole: Show = |value| format!("{value:.0}");
        let secret = format!("adv. {}", self.secret.unwrap_or_default());
        let columns: [(&str, Field, Show); 8] = [
            ("k-means", |m| m.clustering_accuracy, percent),
            ("strongest", |m| m.best_attack_accuracy, percent),
            ("advantage", |m| m.advantage, percent),
            (&secret, |m| m.secret_advantage, percent),
            ("comfort", |m| m.time_in_comfort, percent),
            ("quiz", |m| m.quiz_score, whole),
            ("kWh/day", |m| m.energy_kwh_per_day, whole),
            ("changes/day", |m| m.changes_per_day, whole),
        ];
        let rows = || self.settings.iter().filter(|trial| trial.setting.swept.is_none());
        let columns =
            || columns.iter().filter(|(_, field, _)| rows().any(|trial| field(&trial.mean).is_some()));

        write!(out, "{:24}", "")?;
        columns().try_for_each(|(title, ..)| write!(out, "  {title}"))?;
        for trial in rows() {
            write!(out, "\n{:24}", trial.setting.name)?;
            for (title, field, show) in columns() {
                write!(out, "  {:>1$}", field(&trial.mean).map_or("-".to_owned(), show), title.len())?;
            }
        }
        writeln!(out, "\n")?;
        for claim in self.paper.iter().flat_map(|paper| &paper.claims) {
            writeln!(out, "{}: the paper has {}, and we have {}.", claim.what, claim.paper, claim.ours)?;
        }
        let lines = self.findings.iter().chain(self.limit.iter().map(|choice| &choice.message));
        lines.into_iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}
