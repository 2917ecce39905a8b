//! A comparison's results, as data, as a page and in the terminal.

pub(crate) mod charts;
mod terminal;

use std::path::Path;

use adaparl_audit::Provenance;
use adaparl_edge::PolicyName;
use adaparl_report::{Serde, context};
use adaparl_schemas::Summary;
use adaparl_windows::StagedFile;
use serde::Serialize;

use crate::limit::Choice;
use crate::paper::{Paper, Reproduction};
use crate::study::Trial;
use crate::{Error, Limit, Study};

/// What `report.json` holds.
#[derive(Serialize)]
pub struct Comparison {
    format: u32,
    version: &'static str,
    provenance: Provenance,
    users: usize,
    seeds: Vec<u64>,
    /// The state that `secret_advantage` is about.
    secret: Option<&'static str>,
    /// Sentences for the first screen.
    findings: Vec<String>,
    limit: Option<Choice>,
    settings: Vec<Trial>,
    paper: Option<Reproduction>,
}

impl Comparison {
    /// Runs a study, and the paper's further experiments if they are given. Calls `ran` after each run.
    pub fn new(
        study: &Study,
        paper: Option<&Paper>,
        limit: &Limit,
        provenance: Provenance,
        ran: &(dyn Fn() + Sync),
    ) -> Result<Self, Error> {
        let settings = study.trials(ran)?;
        Ok(Self {
            format: 1,
            version: env!("CARGO_PKG_VERSION"),
            provenance,
            users: study.users(),
            seeds: study.lives.iter().map(|lives| lives.seed).collect(),
            secret: study.secret,
            findings: findings(&settings, study.secret),
            limit: limit.choose(&settings),
            paper: paper.map(|paper| paper.reproduce(study, &settings, ran)).transpose()?,
            settings,
        })
    }

    /// Writes `report.json` and `report.html`, each of which appears only once it is whole.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let json = serde_json::to_string_pretty(self).map_err(std::io::Error::from)?;
        Ok(StagedFile::publish_texts(
            folder,
            &[("report.json", json), ("report.html", self.html()?)],
            Vec::new(),
        )?)
    }

    fn html(&self) -> Result<String, Error> {
        let trials = &self.settings;
        let given =
            Summary::ALL.into_iter().filter(|it| trials.iter().any(|trial| trial.mean.get(it).is_some()));
        let context = context! {
            summaries => Serde(given.map(|it| serde_json::json!({"name": it.name, "title": it.title, "unit": it.unit})).collect::<Vec<_>>()),
            report => Serde(self),
            worst => Serde(trials.iter().map(worst_secret_advantage).collect::<Vec<_>>()),
            trade_offs => charts::trade_offs(trials, self.secret)?,
            sweeps => charts::sweeps(trials)?,
            information => charts::information(trials)?,
            histograms => charts::histograms(trials)?,
            paper => self.paper.as_ref().map(Reproduction::charts).transpose()?,
        };
        Ok(adaparl_report::render(include_str!("../../templates/report.html"), context)?)
    }
}

fn worst_secret_advantage(trial: &Trial) -> Option<f64> {
    trial.users.iter().filter_map(|user| user.mean.secret_advantage).reduce(f64::max)
}

/// What the paper's policy and `shield` leave an eavesdropper, and what `shield` costs.
fn findings(trials: &[Trial], secret: Option<&str>) -> Vec<String> {
    let mean = |policy| trials.iter().find(|trial| trial.is(policy)).map(|trial| &trial.mean);
    let leak = |policy| {
        let mean = mean(policy)?;
        let [k_means, attack, clock] =
            [mean.clustering_accuracy?, mean.best_attack_accuracy?, mean.clock_accuracy?]
                .map(adaparl_report::percent);
        let on_secret = secret.zip(mean.secret_advantage).map_or(String::new(), |(state, advantage)| {
            format!(" Its advantage on \"{state}\" is {}.", adaparl_report::percent(advantage))
        });
        Some(format!(
            "Under {policy}, k-means names the state {k_means} of the time, the clock alone {clock} and the strongest attacker {attack}.{on_secret}"
        ))
    };
    let price = || {
        let ours = mean(PolicyName::Shield)?.get(&Summary::ENERGY)?;
        let against = [PolicyName::None, PolicyName::Adaparl].into_iter().filter_map(|policy| {
            let change = ours / mean(policy)?.get(&Summary::ENERGY)? - 1.0;
            Some(format!(
                "{} {} than {policy}",
                adaparl_report::percent(change.abs()),
                if change < 0.0 { "less" } else { "more" }
            ))
        });
        let against = against.reduce(|first, second| format!("{first} and {second}"))?;
        Some(format!("The price of shield in energy: {ours:.0} kWh of heat a day, which is {against}."))
    };
    [leak(PolicyName::Adaparl), leak(PolicyName::Shield), price()].into_iter().flatten().collect()
}
