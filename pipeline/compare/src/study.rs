//! Runs every setting on every life, in parallel.

use std::sync::Arc;

use adaparl_audit::{Depth, score_decisions};
use adaparl_edge::{BadSetting, Edge, EdgeConfig, PolicyConfig, PolicyName, SecretKey, time_zone};
use adaparl_schemas::{Decision, SmolStr};
use adaparl_sources::Source;
use rayon::prelude::*;
use serde::Serialize;

use crate::measures::{Curves, Measures};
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

impl Lives {
    pub(crate) fn decide(&self, user: usize, config: &EdgeConfig) -> Result<Vec<Decision>, Error> {
        let mut decisions = Vec::new();
        self.source.run(user, &Edge::new(config, SecretKey::from_seed(self.seed))?, |_, released| {
            decisions.extend(released.iter().map(|step| step.decision.clone()));
            Ok::<_, Error>(())
        })?;
        Ok(decisions)
    }
}

/// A checked plan of runs.
pub struct Study {
    pub(crate) config: EdgeConfig,
    pub(crate) lives: Vec<Lives>,
    /// The state whose advantage is reported beside the whole state's.
    pub(crate) secret: Option<&'static str>,
    settings: Vec<Setting>,
}

/// How one setting did.
#[derive(Serialize)]
pub(crate) struct Trial {
    #[serde(flatten)]
    pub setting: Setting,
    /// Over users and seeds.
    pub mean: Measures,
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
                .ok_or(BadSetting { key: "--secret", problem })
        };
        let secret =
            secret.or(base.stand_in.iter().flatten().next().map(String::as_str)).map(named).transpose()?;
        Ok(Self { config: config.clone(), lives, secret, settings: sweeps.settings(&base, config.app)? })
    }

    /// How many times a user is run.
    pub fn runs(&self) -> usize {
        self.settings.len() * self.lives.len() * self.users()
    }

    pub(crate) fn users(&self) -> usize {
        self.lives.first().map_or(0, |lives| lives.source.users())
    }

    pub(crate) fn under(&self, policy: PolicyConfig) -> EdgeConfig {
        EdgeConfig { policy, ..self.config.clone() }
    }

    pub(crate) fn measure(&self, decisions: &[Decision]) -> Result<Measures, Error> {
        if decisions.is_empty() {
            return Ok(Measures::default());
        }
        let score = score_decisions(decisions, &time_zone(&self.config.time_zone)?, Depth::Full)?;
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
        let config = self.under(setting.policy.clone());
        let run_user = |user: usize| {
            let (mut seeds, mut curves, mut modelled) = (Vec::new(), None, false);
            for lives in &self.lives {
                let decisions = lives.decide(user, &config)?;
                if seeds.is_empty() && setting.swept.is_none() && user < PICTURED_USERS {
                    curves = Some(Curves::new(&decisions));
                }
                modelled |= decisions.iter().any(|row| row.modelled);
                seeds.push(self.measure(&decisions)?);
                ran();
            }
            let user = self.lives[0].source.user(user);
            Ok((UserTrial { user, mean: Measures::mean(seeds.iter()), curves }, modelled))
        };
        let (users, modelled): (Vec<UserTrial>, Vec<bool>) =
            (0..self.users()).into_par_iter().map(run_user).collect::<Result<_, Error>>()?;
        let mean = Measures::mean(users.iter().map(|user| &user.mean));
        Ok(Trial { setting: setting.clone(), mean, users, modelled: modelled.contains(&true) })
    }
}
