//! The `decide` stage: runs each user's policy on their observations, and writes one action and one decision for
//! each.

use std::sync::Arc;

use adaparl_schemas::{
    Basis, Decision, Estimate, Event, Feedback, Measures, Observation, Observed, Shown, SmolStr,
};

use super::decide_user::User;
use super::{Context, Profile, check_envelope, check_name};
use crate::apps::{App, Shape};
use crate::learn::{Choice, Outlook, Turn};
use crate::store::Store;
use crate::{
    BadRecord, BadSnapshot, Counts, Delivery, Edge, Input, LocalTime, Outbox, Personal, Stage, Task, Unsaved,
    UserStatus, Zone,
};

pub(crate) struct Decide<A: App> {
    context: Arc<Context<A>>,
    users: Store<User<A>>,
    counts: Counts,
}

impl<A: App> Decide<A> {
    pub fn new(context: Arc<Context<A>>) -> Self {
        let users = Store::new(context.app.shape());
        Self { context, users, counts: Counts::default() }
    }

    fn mi_bits(&self, user: &str) -> Option<f64> {
        self.users.get(user)?.learner.mi_bits()
    }

    fn change(&mut self, user: &SmolStr, event: &Event) -> Result<(), BadRecord> {
        let (personal, _) = self.context.changed(&self.personal(user).unwrap_or_default(), event)?;
        self.users.edit(user, || User::new(self.context.app.shape())).set_personal(personal);
        self.users.hurry(user);
        Ok(())
    }

    fn decide(
        &mut self,
        id: SmolStr,
        time: i64,
        estimate: Estimate,
        how: Delivery,
        out: &mut Outbox,
    ) -> Result<(), BadRecord> {
        let context = &*self.context;
        let shape = context.app.shape();
        check(&estimate, shape)?;
        let Estimate { state, label, mut feedback, device, is_in_bed } = estimate;
        let room_celsius = if device.is_some() { feedback.room_celsius } else { None };
        let step = time / shape.step_length;
        let user = self.users.edit(&id, || User::new(shape));
        if user.resolved.is_none() {
            user.resolved = context.resolve_for(&id, user.personal());
        }
        if !user.history.is_open(step, user.last_step, shape.step_length) {
            self.counts.repeats += 1;
            return Ok(());
        }
        user.history.close(step, user.last_step, shape.step_length);

        // After a gap or an override, the feedback is not about the last action.
        let follows = user.last_step == Some(step - 1) && feedback.basis != Basis::Overridden;
        user.last_step = Some(step);
        let (Profile { app, setup }, zone) = user
            .resolved
            .as_deref()
            .map_or((&*context.fleet, None), |(profile, zone)| (&**profile, zone.as_ref()));
        let last = user.learner.pending();
        match feedback.basis {
            Basis::Modelled => app.model(&mut user.model, last, &mut feedback),
            _ => user.model = None,
        }
        let settled = match last {
            Some(last) if follows && state.is_some() => {
                app.reward(last, &feedback).map(|reward| (last, reward))
            }
            _ => None,
        };
        let outlook = &Now { context, app, time, zone, feedback: &feedback };
        let (config, key, planner) = (&context.config.learner, &context.key, app.planner());
        let is_known = state.is_some();
        let assumed = state.unwrap_or(shape.assumed_state);
        let turn = Turn {
            user: &id,
            step,
            time,
            is_in_bed,
            state: assumed,
            is_known,
            settled,
            setup,
            config,
            key,
            shape,
            planner,
            outlook,
        };
        let bits_before = user.learner.mi_bits();
        let week = user.learner.open_week();
        let sent = how.sent.and_then(|sent| sent(step));
        let sent = sent.and_then(|value| shape.actions.iter().position(|&action| action == value));
        let outcome = user.learner.step(&turn, sent.map(|index| index as u8));
        self.counts.users_by_mi.shift(bits_before, outcome.mi_bits);
        let (policy, zone) = (setup.parameters.name, zone.map(|zone| zone.name().clone()));
        let measures = if is_known && !out.is_muted() {
            app.measures(outcome.choice, &feedback)
        } else {
            Measures::default()
        };
        // A week's answer is committed with its step, so that no recovery, under whatever key, draws it again.
        if user.learner.open_week() != week {
            self.users.hurry(&id);
        }
        if out.is_muted() {
            return Ok(());
        }

        let decision = Decision {
            user: id,
            step,
            time,
            action: shape.actions[usize::from(outcome.choice.action)],
            state: state.map(|index| SmolStr::new_static(shape.states[usize::from(index)])),
            label,
            reward: settled.map(|(_, reward)| reward),
            mi_bits: outcome.mi_bits,
            lambda_bits: outcome.lambda_bits,
            measures,
            modelled: feedback.basis == Basis::Modelled,
            policy: Some(SmolStr::new_static(policy.as_str())),
            reason: Some(SmolStr::new_static(outcome.reason)),
            time_zone: zone,
            device_set_point: device.as_ref().and_then(|shown| shown.set_point),
            device_mode: device.map(|shown| shown.mode),
            room_celsius,
        };
        out.release(decision);
        Ok(())
    }
}

/// The world at one step, worked out only if a policy asks.
struct Now<'a, A> {
    context: &'a Context<A>,
    app: &'a A,
    time: i64,
    zone: Option<&'a Zone>,
    feedback: &'a Feedback,
}

impl<A: App> Outlook for Now<'_, A> {
    fn clock(&self) -> LocalTime {
        self.context.local_time(self.time, self.zone)
    }

    fn worth(&self, choice: Choice, drift: f64) -> Option<f64> {
        self.app.worth(choice, drift, self.feedback)
    }

    fn drift(&self, last: Choice) -> Option<f64> {
        self.app.drift(last, self.feedback)
    }

    fn dwell_steps(&self) -> u32 {
        self.app.dwell_steps()
    }
}

/// Validates an estimate before it touches any state, since one NaN would ruin a Q table for good.
fn check(estimate: &Estimate, shape: &Shape) -> Result<(), BadRecord> {
    let states = shape.states.len();
    BadRecord::unless(
        estimate.state.is_none_or(|index| usize::from(index) < states),
        "state",
        format_args!("below {states}"),
    )?;
    estimate.label.as_deref().map(|name| check_name("label", name)).transpose()?;
    if let Some(Shown { mode, set_point }) = &estimate.device {
        check_name("mode", mode)?;
        BadRecord::unless(set_point.is_none_or(f64::is_finite), "set_point", "finite")?;
    }
    BadRecord::unless(estimate.feedback.is_finite(), "feedback", "finite")?;
    BadRecord::unless(
        estimate.feedback.reward.is_none_or(|reward| reward.abs() <= 1.0),
        "reward",
        "from -1 to 1",
    )
}

impl<A: App> Task for Decide<A> {
    fn stage(&self) -> Stage {
        Stage::Decide
    }

    fn deliver(
        &mut self,
        key: &[u8],
        input: Input,
        how: Delivery,
        out: &mut Outbox,
    ) -> Result<(), BadRecord> {
        let Input::Observation(Observation { user, time, body }) = input else {
            unreachable!("a driver gives `decide` only observations")
        };
        check_envelope(key, &user, time)?;
        match body {
            Observed::Estimate(estimate) => self.decide(user, time, estimate, how, out)?,
            Observed::Settings(change) => self.change(&user, &Event::Settings(change))?,
            Observed::Enrolment(enrolment) => self.change(&user, &Event::Enrolment(enrolment))?,
            Observed::Erase {} => {
                self.counts.users_by_mi.shift(self.mi_bits(&user), None);
                self.users.erase(&user);
            }
        }
        Ok(())
    }

    fn save(&mut self, oldest: usize, out: &mut Outbox) {
        self.users.save(oldest, out);
    }

    fn save_everyone(&mut self, out: &mut Outbox) {
        self.users.save_everyone(out);
    }

    fn unsaved(&self) -> Unsaved {
        self.users.unsaved()
    }

    fn user_count(&self) -> u64 {
        self.users.len() as u64
    }

    fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot> {
        let bits_before = str::from_utf8(key).ok().and_then(|user| self.mi_bits(user));
        let user = self.users.restore(key, snapshot)?;
        self.counts.users_by_mi.shift(bits_before, self.mi_bits(&user));
        let fits = self.users.get(&user).is_none_or(|user| user.learner.fits(self.context.app.shape()));
        if fits { Ok(()) } else { Err(BadSnapshot::Damaged) }
    }

    fn reconfigure(&mut self, edge: &Edge) {
        self.context = edge.context();
        self.users.edit_caches().for_each(|user| user.resolved = None);
    }

    fn personal(&self, user: &str) -> Option<Personal> {
        self.users.get(user)?.personal()
    }

    fn user_status(&self, user: &str) -> UserStatus {
        self.users
            .get(user)
            .map_or(UserStatus::Unknown, |known| UserStatus::Known { last_step: known.last_step })
    }

    fn export(&self, user: &str) -> Option<serde_json::Value> {
        self.users.export(user)
    }

    fn counts(&self) -> Counts {
        Counts { users: self.user_count(), ..self.counts }
    }
}
