//! What `decide` keeps about one user, and the migrations from older snapshot formats.

use adaparl_schemas::{Settings, SmolStr};
use serde::{Deserialize, Serialize};

use super::Resolved;
use super::history::StepHistory;
use crate::apps::App;
use crate::learn::Learner;
use crate::packed::Packed;
use crate::personal::Texts;
use crate::store::Stored;
use crate::{Personal, Shape};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct User<A: App> {
    pub last_step: Option<i64>,
    pub history: StepHistory,
    settings: Option<Packed<Settings>>,
    pub learner: Learner,
    /// The application's simulation of the user's world. It exists only while the real world ignores the actions.
    pub model: Option<Box<A::Model>>,
    /// The home's settings, which the user's own `settings` override.
    home: Option<Packed<Texts>>,
    /// A cache of the profile that results from `home` and `settings`.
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
            home: None,
            resolved: None,
        }
    }

    /// Their settings and their home's, if there are any.
    pub fn personal(&self) -> Option<Personal> {
        (self.settings.is_some() || self.home.is_some()).then(|| Personal {
            home: self.home.as_ref().map(Packed::unpack).unwrap_or_default(),
            own: self.settings.as_ref().map(Packed::unpack).unwrap_or_default(),
        })
    }

    pub fn set_personal(&mut self, Personal { home, own }: Personal) {
        self.settings = (own != Settings::default()).then(|| Packed::new(&own));
        self.home = (!home.is_empty()).then(|| Packed::new(&home));
        self.resolved = None;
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
    type V2 = (Option<i64>, StepHistory, Option<Packed<Settings>>, Learner, Option<Box<A::Model>>);

    fn from_v2((last_step, history, settings, learner, model): Self::V2) -> Self {
        Self { last_step, history, settings, learner, model, home: None, resolved: None }
    }

    fn from_v1(UserV1 { last_step, settings, learner }: UserV1) -> Self {
        let settings = settings.map(
            |SettingsV1 { policy, zeta, lambda_percent, p, budget_bits, stand_in, time_zone }| {
                Packed::new(&Settings {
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
        Self::from_v2((last_step, StepHistory::default(), settings, learner, None))
    }
}
