//! Runs every setting on every life, in parallel.

use std::sync::Arc;

use adaparl_audit::{Depth, score_decisions};
use adaparl_edge::apps::thermostat::House;
use adaparl_edge::cloud::Limits;
use adaparl_edge::{BadSetting, DAY, Edge, EdgeConfig, PolicyConfig, PolicyName, SecretKey, time_zone};
use adaparl_schemas::{Decision, SmolStr, Summary};
use adaparl_sources::Source;
use rayon::prelude::*;
use serde::Serialize;

use crate::device::Device;
use crate::household::{self, Run};
use crate::measures::{Curves, Histogram, Measures, histogram, mean_histogram};
use crate::setting::Setting;
use crate::{CompareConfig, Error};

/// The first users get pictures of their own.
const PICTURED_USERS: usize = 3;

/// The users under one seed. Recordings are the same under all; only the policies' noise differs.
#[derive(Clone)]
pub struct Lives {
    /// The key is derived from it.
    pub seed: u64,
    /// Their sensor logs.
    pub source: Arc<Source>,
}

/// A checked plan of runs.
pub struct Study {
    pub(crate) config: EdgeConfig,
    pub(crate) lives: Vec<Lives>,
    /// The state whose advantage is reported beside the whole state's.
    pub(crate) secret: Option<&'static str>,
    /// How many actions the application has.
    pub(crate) actions: usize,
    settings: Vec<Setting>,
    /// Only a house with mass is heated through the cloud and the guard.
    pub(crate) house: Option<(House, Device)>,
    warm_up: i64,
}

/// How one setting did.
#[derive(Serialize)]
pub(crate) struct Trial {
    #[serde(flatten)]
    pub setting: Setting,
    /// Over users and seeds.
    pub mean: Measures,
    /// The votes from −3 to 3 in quarters, averaged as `mean` is.
    pub pmv_histogram: Option<Histogram>,
    pub users: Vec<UserTrial>,
    /// Whether comfort and energy come from a model.
    pub modelled: bool,
}

#[derive(Serialize)]
pub(crate) struct UserTrial {
    pub user: SmolStr,
    /// Over seeds.
    #[serde(flatten)]
    pub mean: Measures,
    #[serde(skip)]
    pub pmv_histogram: Option<Histogram>,
    /// Under the first seed.
    #[serde(skip)]
    pub curves: Option<Curves>,
}

impl Trial {
    /// Whether this is `policy` as the config sets it.
    pub fn is(&self, policy: PolicyName) -> bool {
        self.setting.policy.name() == policy && self.setting.swept.is_none()
    }
}

impl Study {
    /// Plans the runs. With no `secret`, the first state that the config gives a stand-in is taken.
    pub fn new(
        config: &EdgeConfig,
        sweeps: &CompareConfig,
        cloud: Limits,
        lives: Vec<Lives>,
        secret: Option<&str>,
    ) -> Result<Self, BadSetting> {
        let edge = Edge::new(config, SecretKey::from_seed(0))?;
        let shape = edge.shape();
        let base = config.policy.with_defaults(shape);
        let named = |name: &str| {
            let problem = format!("must be one of {}, not {name:?}", shape.states.join(", "));
            shape
                .state(name)
                .map(|index| shape.states[usize::from(index)])
                .ok_or(BadSetting::new("--secret", problem))
        };
        let secret =
            secret.or(base.stand_in.iter().flatten().next().map(String::as_str)).map(named).transpose()?;
        let config = config.clone();
        let settings = sweeps.settings(&base, config.app)?;
        for setting in &settings {
            Edge::new(
                &EdgeConfig { policy: setting.policy.clone(), ..config.clone() },
                SecretKey::from_seed(0),
            )?;
        }
        let house =
            House::new(config.thermostat.house, config.thermostat.season).filter(|_| config.app.has_house());
        let house = house
            .map(|house| Device::new(&config, shape, sweeps, cloud).map(|device| (house, device)))
            .transpose()?;
        let warm_up = i64::from(sweeps.warm_up_days) * DAY;
        Ok(Self { config, lives, secret, actions: edge.allowed_actions(), settings, house, warm_up })
    }

    /// How many times a user is run.
    pub fn runs(&self) -> usize {
        self.settings.len() * self.lives.len() * self.users()
    }

    pub(crate) fn users(&self) -> usize {
        self.lives.first().map_or(0, |lives| lives.source.users())
    }

    /// One user's life under `policy`, after the warm-up.
    pub(crate) fn run(&self, lives: &Lives, user: usize, policy: &PolicyConfig) -> Result<Run, Error> {
        let config = EdgeConfig { policy: policy.clone(), ..self.config.clone() };
        let (edge, mut run) = (Edge::new(&config, SecretKey::from_seed(lives.seed))?, Run::default());
        match &self.house {
            Some((house, device)) => {
                run = household::live(&lives.source, user, &config, &edge, *house, device.clone())?
            }
            None => lives.source.run(user, &edge, |_, released| {
                run.decisions.extend(released.iter().map(|step| step.decision.clone()));
                Ok::<_, Error>(())
            })?,
        }
        let start = run.decisions.first().map_or(0, |first| first.time + self.warm_up);
        let unscored = run.decisions.partition_point(|row| row.time < start);
        run.decisions.drain(..unscored);
        run.comfort.drain(..unscored.min(run.comfort.len()));
        run.votes.drain(..unscored.min(run.votes.len()));
        Ok(run)
    }

    pub(crate) fn measure(&self, decisions: &[Decision], depth: Depth) -> Result<Measures, Error> {
        if decisions.is_empty() {
            return Ok(Measures::default());
        }
        let score = score_decisions(decisions, &time_zone(&self.config.time_zone)?, depth)?;
        Ok(Measures::new(&score, self.secret))
    }

    /// Calls `ran` after each run.
    pub(crate) fn trials(&self, ran: &(dyn Fn() + Sync)) -> Result<Vec<Trial>, Error> {
        let trials = self
            .settings
            .par_iter()
            .map(|setting| self.trial(setting, ran))
            .collect::<Result<Vec<_>, _>>()?;
        if trials.iter().all(|trial| trial.mean.changes_per_day.or(trial.mean.mi_bits).is_none()) {
            return Err(Error::NoSteps);
        }
        Ok(trials)
    }

    fn trial(&self, setting: &Setting, ran: &(dyn Fn() + Sync)) -> Result<Trial, Error> {
        let run_user = |user: usize| {
            let (mut seeds, mut curves, mut modelled) = (Vec::new(), None, false);
            let mut histograms = Vec::new();
            for lives in &self.lives {
                let Run { decisions, comfort, votes } = self.run(lives, user, &setting.policy)?;
                histograms.extend(histogram(&decisions, &votes));
                if seeds.is_empty() && setting.swept.is_none() && user < PICTURED_USERS {
                    curves = Some(Curves::new(&decisions));
                }
                modelled |= decisions.iter().any(|row| row.modelled);
                let mut measures = self.measure(&decisions, Depth::Full)?;
                let comfort: Vec<f64> = comfort.into_iter().flatten().collect();
                if !comfort.is_empty() {
                    let mean = comfort.iter().sum::<f64>() / comfort.len() as f64;
                    measures.summaries.insert(Summary::TIME_IN_COMFORT.name.to_owned(), Some(mean));
                }
                seeds.push(measures);
                ran();
            }
            let user = self.lives[0].source.user(user);
            Ok((
                UserTrial {
                    user,
                    mean: Measures::mean(seeds.iter()),
                    pmv_histogram: mean_histogram(&histograms),
                    curves,
                },
                modelled,
            ))
        };
        let (users, modelled): (Vec<UserTrial>, Vec<bool>) =
            (0..self.users()).into_par_iter().map(run_user).collect::<Result<_, Error>>()?;
        let mean = Measures::mean(users.iter().map(|user| &user.mean));
        let pmv_histogram =
            mean_histogram(&Vec::from_iter(users.iter().filter_map(|user| user.pmv_histogram)));
        Ok(Trial { setting: setting.clone(), mean, pmv_histogram, users, modelled: modelled.contains(&true) })
    }
}
