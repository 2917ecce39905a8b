//! Observations in; one action and one decision out for each.

use std::sync::Arc;

use adaparl_schemas::{
    Basis, Decision, Estimate, Feedback, Observation, Observed, Record, Settings, SmolStr,
};
use serde::{Deserialize, Serialize};

use super::{Context, check_envelope, check_name};
use crate::apps::{App, Shape};
use crate::learn::{Choice, Learner, Outlook, Turn};
use crate::store::{Store, Stored};
use crate::{BadRecord, BadSnapshot, Counts, LocalTime, Outbox, Task, Zone};

pub(crate) struct Decide<A> {
    context: Arc<Context<A>>,
    users: Store<User>,
    counts: Counts,
}

#[derive(Serialize, Deserialize)]
struct User {
    last_step: Option<i64>,
    settings: Option<Box<Settings>>,
    learner: Learner,
}

impl Stored for User {
    type V1 = Self;

    fn from_v1(old: Self) -> Self {
        old
    }
}

impl User {
    fn new(shape: &Shape) -> Self {
        Self { last_step: None, settings: None, learner: Learner::new(shape) }
    }
}

impl<A: App> Decide<A> {
    pub fn new(context: Arc<Context<A>>) -> Self {
        let users = Store::new(context.app.shape());
        Self { context, users, counts: Counts::default() }
    }

    fn mi_bits(&self, user: &str) -> Option<f64> {
        self.users.get(user)?.learner.mi_bits()
    }

    fn decide(
        &mut self,
        id: SmolStr,
        time: i64,
        estimate: Estimate,
        out: &mut Outbox,
    ) -> Result<(), BadRecord> {
        let Context { app, learner: config, key, .. } = &*self.context;
        let shape = app.shape();
        check(&estimate, shape)?;
        let Estimate { state, label, feedback } = estimate;
        let step = time / shape.step_length;
        let user = self.users.edit(&id, || User::new(shape));
        let policy = match &user.settings {
            Some(settings) => self.context.policy.with(settings, shape)?,
            None => self.context.policy,
        };
        let zone = user.settings.as_ref().and_then(|settings| settings.time_zone.as_deref());
        let zone = zone.map(Zone::named).transpose()?;
        if user.last_step.is_some_and(|last| step <= last) {
            self.counts.repeats += 1;
            return Ok(());
        }

        // After a gap or an override, the feedback is not about the last action.
        let follows = user.last_step.replace(step) == Some(step - 1) && feedback.basis != Basis::Overridden;
        let reward = user.learner.pending().filter(|_| follows).and_then(|last| app.reward(last, &feedback));
        let outlook = &Now { context: &self.context, time, zone: zone.as_ref(), feedback: &feedback };
        let turn = Turn { user: &id, step, state, policy, config, key, shape, outlook };
        let bits_before = user.learner.mi_bits();
        let outcome = user.learner.step(&turn, reward);
        self.counts.users_by_mi.shift(bits_before, Some(outcome.mi_bits));

        let mut decision = Decision {
            user: id,
            step,
            time,
            action: shape.actions[usize::from(outcome.choice.action)],
            state: SmolStr::new_static(shape.states[usize::from(state)]),
            label,
            reward,
            mi_bits: Some(outcome.mi_bits),
            lambda_bits: outcome.lambda_bits,
            modelled: feedback.basis == Basis::Modelled,
            ..Decision::default()
        };
        app.record_utility(outcome.choice, &feedback, &mut decision);
        out.release(&decision);
        Ok(())
    }
}

/// The world at one step, worked out only if a policy asks.
struct Now<'a, A> {
    context: &'a Context<A>,
    time: i64,
    zone: Option<&'a Zone>,
    feedback: &'a Feedback,
}

impl<A: App> Outlook for Now<'_, A> {
    fn clock(&self) -> LocalTime {
        self.context.local_time(self.time, self.zone)
    }

    fn worth(&self, choice: Choice, drift: f64) -> Option<f64> {
        self.context.app.worth(choice, drift, self.feedback)
    }

    fn drift(&self, last: Choice) -> Option<f64> {
        self.context.app.drift(last, self.feedback)
    }

    fn dwell_steps(&self) -> u32 {
        self.context.app.dwell_steps()
    }
}

/// One NaN would ruin a Q table for good, so nothing touches state before this has passed.
fn check(estimate: &Estimate, shape: &Shape) -> Result<(), BadRecord> {
    let states = shape.states.len();
    BadRecord::unless(usize::from(estimate.state) < states, "state", format_args!("below {states}"))?;
    estimate.label.as_deref().map(|name| check_name("label", name)).transpose()?;
    let Feedback { reward, pmv, room_celsius, outdoor_celsius, energy_kwh, warmth, quiz_score, .. } =
        estimate.feedback;
    let warmth = f64::from(warmth.sleeping.abs() + warmth.working.abs() + warmth.relaxed.abs());
    let numbers = [pmv, room_celsius, outdoor_celsius, energy_kwh, Some(warmth), quiz_score];
    BadRecord::unless(numbers.iter().flatten().all(|number| number.abs() < 1e6), "feedback", "finite")?;
    BadRecord::unless(reward.is_none_or(|reward| reward.abs() <= 1.0), "reward", "from -1 to 1")
}

impl<A: App> Task for Decide<A> {
    fn process(&mut self, key: &[u8], value: &[u8], out: &mut Outbox) -> Result<(), BadRecord> {
        let Observation { user, time, body } = Observation::decode(value)?;
        check_envelope(key, &user, time)?;
        match body {
            Observed::Estimate(estimate) => self.decide(user, time, estimate, out)?,
            Observed::Settings(newer) => {
                self.context.check(&newer)?;
                let settings = &mut self.users.edit(&user, || User::new(self.context.app.shape())).settings;
                *settings = Some(Box::new(newer.over(*settings.take().unwrap_or_default())));
            }
            Observed::Erase {} => {
                self.counts.users_by_mi.shift(self.mi_bits(&user), None);
                self.users.erase(&user);
            }
        }
        Ok(())
    }

    fn checkpoint(&mut self, out: &mut Outbox) {
        self.users.checkpoint(out);
    }

    fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot> {
        let bits_before = str::from_utf8(key).ok().and_then(|user| self.mi_bits(user));
        let user = self.users.restore(key, snapshot)?;
        self.counts.users_by_mi.shift(bits_before, self.mi_bits(&user));
        let fits = self.users.get(&user).is_none_or(|user| user.learner.fits(self.context.app.shape()));
        if fits { Ok(()) } else { Err(BadSnapshot::Damaged) }
    }

    fn export(&self, user: &str) -> Option<serde_json::Value> {
        self.users.export(user)
    }

    fn counts(&self) -> Counts {
        Counts { users: self.users.len() as u64, ..self.counts }
    }
}
