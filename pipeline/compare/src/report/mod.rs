//! A comparison's results, as data, as a page and in the terminal.

mod findings;
mod terminal;

use std::path::Path;

use adaparl_audit::Provenance;
use adaparl_edge::AppName;
use adaparl_edge::apps::thermostat::HouseKind;
use adaparl_report::{Serde, context};
use adaparl_schemas::Summary;
use adaparl_windows::StagedFile;
use serde::Serialize;

use crate::charts;
use crate::limit::Choice;
use crate::paper::{Paper, Reproduction};
use crate::setting::explain;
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
    /// The house, if it has mass and so was heated through the cloud and the guard.
    house: Option<HouseKind>,
    /// Sentences for the first screen.
    findings: Vec<String>,
    limit: Option<Choice>,
    settings: Vec<Trial>,
    paper: Option<Reproduction>,
    #[serde(skip)]
    app: AppName,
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
            house: study.house.as_ref().map(|_| study.config.thermostat.house),
            findings: findings::findings(&settings, study),
            limit: limit.choose(&settings),
            paper: paper.map(|paper| paper.reproduce(study, &settings, ran)).transpose()?,
            settings,
            app: study.config.app,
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

    /// Whether the first table has it: each policy as it is configured, and whatever meets the limit.
    fn is_listed(&self, trial: &Trial) -> bool {
        let meets_limit =
            self.limit.as_ref().is_some_and(|choice| choice.met_by.contains(&trial.setting.name));
        trial.setting.swept.is_none() || meets_limit
    }

    fn html(&self) -> Result<String, Error> {
        let trials = &self.settings;
        let given =
            Summary::ALL.into_iter().filter(|it| trials.iter().any(|trial| trial.mean.get(it).is_some()));
        let policies = trials
            .iter()
            .filter(|trial| trial.setting.swept.is_none())
            .map(|trial| trial.setting.policy.name());
        let days = trials[0].mean.dates.map(|[first, last]| first.duration_until(last).as_hours() / 24 + 1);
        let context = context! {
            app => self.app.as_str(),
            days => Serde(days),
            policies => Serde(Vec::from_iter(policies.map(|policy| (policy, explain(policy, self.app))))),
            listed => Serde(Vec::from_iter(trials.iter().map(|trial| self.is_listed(trial)))),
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
