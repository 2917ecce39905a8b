//! The thermostat experiments of the adaPARL paper (Taherisadr, Stavroulakis and Elmalaki, 2023).

mod claims;
mod equal_privacy;

use std::sync::Arc;

use adaparl_audit::Depth;
use adaparl_edge::apps::thermostat::{ComfortConfig, HouseKind, ThermostatConfig};
use adaparl_edge::{AppName, BadSetting, EdgeConfig, PolicyConfig, PolicyName, Shape};
use adaparl_report::{Axis, Mark, Trace, Value, context};
use adaparl_sim::{HomeConfig, Regularity, SimConfig, Simulation};
use adaparl_sources::Source;
use rayon::prelude::*;
use serde::Serialize;

use self::claims::Claim;
use self::equal_privacy::EqualPrivacy;
use crate::charts::{self, colour, titled};
use crate::measures::{Curves, Field, Measures};
use crate::study::Trial;
use crate::{Error, Lives, Study};

const BAND_CELSIUS: f64 = 2.5;
const LONG_RUN_DAYS: u32 = 730;
const LONG_RUN_PERIODS: usize = 12;
const LONG_RUN_POLICIES: [PolicyName; 3] = [PolicyName::None, PolicyName::Random, PolicyName::Adaparl];

/// Sets what the paper does differently from our defaults: its house, the comfort model, every set-point, a thermostat band of ±2.5 °C, no lesson
/// from a step that ends outside it, and no forgetting.
pub fn use_papers_settings(edge: &mut EdgeConfig, sim: &mut SimConfig) -> Result<(), BadSetting> {
    if edge.app != AppName::Thermostat {
        return Err(BadSetting::new("app", "must be thermostat for the paper's experiments"));
    }
    edge.thermostat.house = HouseKind::Paper;
    edge.thermostat.comfort = ComfortConfig::PMV;
    edge.thermostat.margin_celsius = ThermostatConfig::NO_MARGIN;
    sim.home.band_celsius = BAND_CELSIUS;
    edge.thermostat.learn_within_celsius = Some(BAND_CELSIUS);
    edge.learner.memory_steps = 0;
    Ok(())
}

/// The two experiments that need other lives than the comparison's.
pub struct Paper {
    /// H2, who turns into H1 half-way.
    changing: Lives,
    /// H1 to H3, for two years.
    lasting: Lives,
}

/// What the paper's experiments gave.
#[derive(Serialize)]
pub(crate) struct Reproduction {
    pub claims: Vec<Claim>,
    pub equal_privacy: Vec<EqualPrivacy>,
    two_years: Vec<LongRun>,
    #[serde(skip)]
    change: Vec<(PolicyName, Curves)>,
    #[serde(skip)]
    sweeps: Vec<Value>,
}

#[derive(Serialize)]
struct LongRun {
    policy: PolicyName,
    /// Two months each, scored on their own, as the mean of the three users.
    periods: Vec<Measures>,
}

impl Paper {
    /// How many times a user is run.
    pub fn runs(study: &Study) -> usize {
        2 + 3 * LONG_RUN_POLICIES.len() + equal_privacy::runs(study)
    }

    /// Makes the lives.
    pub fn new(
        edge: &EdgeConfig,
        sim: &SimConfig,
        shape: &Shape,
        seed: u64,
        weather: Option<Vec<f64>>,
    ) -> Result<Self, BadSetting> {
        let lives = |sim: SimConfig| -> Result<Lives, BadSetting> {
            let simulation = Simulation::new(&sim, edge, shape, seed, weather.clone())?;
            Ok(Lives { seed, source: Arc::new(Source::Simulated(simulation)) })
        };
        let changing = HomeConfig {
            occupants: vec![Regularity::Medium],
            change_day: Some(sim.days / 2),
            change_to: Regularity::Regular,
            ..sim.home.clone()
        };
        Ok(Self {
            changing: lives(SimConfig { users: Some(1), home: changing, ..sim.clone() })?,
            lasting: lives(SimConfig { users: Some(3), days: LONG_RUN_DAYS, ..sim.clone() })?,
        })
    }

    pub(crate) fn reproduce(
        &self,
        study: &Study,
        trials: &[Trial],
        ran: &(dyn Fn() + Sync),
    ) -> Result<Reproduction, Error> {
        let decide = |lives: &Lives, user, name| {
            let policy = PolicyConfig { name: Some(name), ..study.config.policy.clone() };
            study.run(lives, user, &policy).map(|run| run.decisions).inspect(|_| ran())
        };
        let change = |policy| Ok::<_, Error>((policy, Curves::new(&decide(&self.changing, 0, policy)?)));
        let long_run = |&policy: &PolicyName| {
            let by_period = |user| {
                let decisions = decide(&self.lasting, user, policy)?;
                decisions
                    .chunks(decisions.len().div_ceil(LONG_RUN_PERIODS).max(1))
                    .map(|period| study.measure(period, Depth::Full))
                    .collect()
            };
            let users: Vec<Vec<Measures>> =
                (0..self.lasting.source.users()).into_par_iter().map(by_period).collect::<Result<_, _>>()?;
            let periods = (0..LONG_RUN_PERIODS)
                .map(|period| Measures::mean(users.iter().filter_map(|user| user.get(period))));
            Ok(LongRun { policy, periods: periods.collect() })
        };
        let equal_privacy = equal_privacy::measure(study, ran)?;
        Ok(Reproduction {
            claims: claims::beside_ours(trials, &equal_privacy),
            equal_privacy,
            two_years: LONG_RUN_POLICIES.par_iter().map(long_run).collect::<Result<_, Error>>()?,
            change: vec![change(PolicyName::None)?, change(PolicyName::Adaparl)?],
            sweeps: charts::papers_sweeps(trials)?,
        })
    }
}

impl Reproduction {
    pub fn charts(&self) -> Result<Value, Error> {
        let over_two_years = |title, y, field: Field| {
            let trace = |run: &LongRun| {
                let points = (1..)
                    .zip(&run.periods)
                    .filter_map(|(period, mean)| Some((2.0 * f64::from(period), field(mean)?)));
                Trace::new(&run.policy.to_string(), colour(run.policy), Mark::LineWithPoints, points)
            };
            titled(title, Axis::whole("month").from_zero(), y, self.two_years.iter().map(trace).collect())
        };
        let change =
            self.change.iter().flat_map(|(policy, curves)| charts::information_traces(*policy, curves));
        Ok(context! {
            sweeps => self.sweeps.clone(),
            change => titled("H2 turns into H1 half-way", Axis::new("day").from_zero(), Axis::new("bits").from_zero(), change.collect())?,
            two_years => vec![
                over_two_years("Mutual information", Axis::new("bits").from_zero(), |m| m.mi_bits)?,
                over_two_years("k-means", Axis::share("accuracy"), |m| m.clustering_accuracy)?,
                over_two_years("The strongest attacker", Axis::share("accuracy"), |m| m.best_attack_accuracy)?,
            ],
        })
    }
}
