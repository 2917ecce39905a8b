//! What `decide` keeps about one user.

use adaparl_schemas::{Settings, SmolStr};
use serde::{Deserialize, Serialize};

use super::Resolved;
use super::history::StepHistory;
use crate::Shape;
use crate::apps::App;
use crate::learn::Learner;
use crate::store::Stored;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct User<A: App> {
    pub last_step: Option<i64>,
    pub history: StepHistory,
    pub settings: Option<Box<Settings>>,
    pub learner: Learner,
    /// Only while the real world ignores our actions.
    pub model: Option<Box<A::Model>>,
    /// What `settings` come to, once that has been worked out.
    #[serde(skip)]
    pub resolved: Option<Box<Resolved<A>>>,
}

impl<A: App> User<A> {
    pub fn new(shape: &Shape) -> Self {
        Self {
            last_step: None,
            history: StepHistory::default(),
            settings: None,
            learner: Learner::new(shape),
            model: None,
            resolved: None,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct UserV1 {
    last_step: Option<i64>,
    settings: Option<SettingsV1>,
    learner: Learner,
}

#[derive(Deserialize)]
struct SettingsV1 {
    policy: Option<SmolStr>,
    zeta: Option<f64>,
    lambda_percent: Option<f64>,
    p: Option<f64>,
    budget_bits: Option<f64>,
    stand_in: Option<Vec<SmolStr>>,
    time_zone: Option<SmolStr>,
}

impl<A: App> Stored for User<A> {
    type V1 = UserV1;
    type V2 = Self;

    fn from_v2(old: Self) -> Self {
        old
    }

    fn from_v1(UserV1 { last_step, settings, learner }: UserV1) -> Self {
        let settings = settings.map(
            |SettingsV1 { policy, zeta, lambda_percent, p, budget_bits, stand_in, time_zone }| {
                Box::new(Settings {
                    policy,
                    zeta,
                    lambda_percent,
                    p,
                    budget_bits,
                    stand_in,
                    time_zone,
                    ..Settings::default()
                })
            },
        );
        Self { last_step, history: StepHistory::default(), settings, learner, model: None, resolved: None }
    }
}
