//! The `infer` stage: turns sensor events into one observation for each user at each step. It works in event time,
//! which ticks advance as watermarks do (Akidau et al., "The Dataflow Model", 2015).

use std::collections::BTreeSet;
use std::sync::Arc;

use adaparl_schemas::{
    BENCH_MARK, Enrolment, Estimate, Event, Observation, Observed, Record, SensorEvent, SmolStr,
};

use super::arrivals::in_milliseconds;
use super::erasures::{Erasures, is_erasure_key};
use super::leaps::{Held, enters_the_future, is_leap};
use super::timeline::{Enrolled, Progress, Timeline};
use super::{Context, check_envelope, check_name, check_time};
use crate::apps::App;
use crate::clock::MINUTE;
use crate::store::Store;
use crate::{
    Activity, BadRecord, BadSnapshot, Cadence, Counts, DAY, Delivery, Edge, Input, Outbox, Personal,
    PolicyName, Stage, Task, Unsaved, UserStatus, Zone, personal,
};

/// A record that moves time by more than this leaps, as after an outage: its date is more likely wrong.
const LONGEST_CATCH_UP: i64 = 180 * DAY;

/// Readings that are dated up to this long after a home has left were on their way, and do not bring it back.
const IN_FLIGHT: i64 = MINUTE;

/// What a checked event says of a person.
enum Sign<A: App> {
    Reading(A::Input),
    Label(Option<SmolStr>),
}

pub(crate) struct Infer<A: App> {
    context: Arc<Context<A>>,
    users: Store<Timeline<A::Senses>>,
    erasures: Erasures,
    /// A timer queue of every user who gets steps, each under a time that is not after their next step.
    agenda: BTreeSet<(i64, SmolStr)>,
    /// The last tick for everyone, by which the agenda was drawn up.
    agenda_time: i64,
    counts: Counts,
}

impl<A: App> Infer<A> {
    pub fn new(context: Arc<Context<A>>) -> Self {
        let (users, erasures) = (Store::new(context.app.shape()), Erasures::new(context.app.shape()));
        Self { context, users, erasures, agenda: BTreeSet::new(), agenda_time: 0, counts: Counts::default() }
    }

    fn cadence(&self, id: &str) -> Cadence {
        let known = self.users.get(id).and_then(|user| user.cadence);
        known.unwrap_or_else(|| self.context.app.shape().cadence(id))
    }

    /// Decides every step of a user that was due before `time`, as the ticks of a recording would.
    fn catch_up(&mut self, id: &SmolStr, time: i64, arrived: i64, out: &mut Outbox) {
        let (cadence, step_length) = (self.cadence(id), self.context.app.shape().step_length);
        let Some(user) = self.users.get(id).filter(|user| user.gets_steps()) else { return };
        let Some((present, next)) = user.present().zip(user.next_step(cadence)) else { return };
        let last = cadence.latest_step(time - 1);
        // Steps that are leapt over stay open, so a user whose clock was wrong can come back to them.
        let longest = if enters_the_future(present, time, arrived) { DAY } else { LONGEST_CATCH_UP };
        if (0..=longest).contains(&((last - next) * step_length)) {
            (next..=last).for_each(|step| self.tick(id, cadence.due(step), out));
        } else if user.last_step().is_some() {
            if user.is_open(last, step_length) {
                self.tick(id, cadence.due(last), out);
            }
        } else if is_leap(present, time, arrived) {
            // The user's first readings had the wrong date. Their steps start here.
            self.users.edit(id, Timeline::default).advance(&*self.context.app, cadence, time - 1);
        }
    }

    fn enrol(
        &mut self,
        id: SmolStr,
        time: i64,
        enrolment: Box<Enrolment>,
        out: &mut Outbox,
    ) -> Result<(), BadRecord> {
        self.context.changed(&Personal::default(), &Event::Enrolment(enrolment.clone()))?;
        let Enrolment { enrolled, keys } = &*enrolment;
        let zone = keys.as_ref().and_then(personal::zone_in).map(|name| Zone::named(&name)).transpose()?;
        let brings_nothing = *enrolled != Some(true) && keys.as_ref().is_none_or(|keys| keys.is_empty());
        if brings_nothing && self.users.get(&id).is_none() {
            return Ok(());
        }
        let user = self.users.edit(&id, Timeline::default);
        if keys.as_ref().and_then(personal::policy_in) == Some(PolicyName::Routine) {
            self.context.app.expect_routine(&mut user.senses);
        }
        if keys.is_some() {
            // As in `Personal`, whose zone this must be.
            user.time_zone
                .take_if(|own| user.home_zone.is_none() && zone.as_ref().map(Zone::name) == Some(own.name()));
            user.home_zone = zone;
        }
        match enrolled {
            Some(true) => user.start(Enrolled::Yes),
            Some(false) => user.enrolment = Enrolled::Ended { until: time + IN_FLIGHT },
            None => {}
        }
        self.users.hurry(&id);
        if *enrolled == Some(true) {
            self.resume(&id);
        }
        if keys.is_some() {
            out.observe(Observation { user: id, time, body: Observed::Enrolment(enrolment) });
        }
        Ok(())
    }

    /// Checks a reading or a label. `None` for one that the application ignores.
    fn check(&self, body: Event) -> Result<Option<Sign<A>>, BadRecord> {
        match body {
            Event::Label { state } => {
                state.as_deref().map(|name| check_name("label", name)).transpose()?;
                Ok(Some(Sign::Label(state)))
            }
            reading => Ok(self.context.app.check(reading)?.map(Sign::Reading)),
        }
    }

    /// Takes a checked reading or label, whose `record` carries the time `dated`.
    fn note(&mut self, id: &SmolStr, sign: Sign<A>, (record, dated): (&[u8], i64), is_correction: bool) {
        let user = self.users.edit(id, Timeline::default);
        match sign {
            Sign::Label(state) => user.label = state,
            Sign::Reading(input) => {
                let is_first = !user.gets_steps();
                user.sense(&*self.context.app, input, (record, dated), is_correction, &mut self.counts);
                if is_first {
                    self.resume(id);
                }
            }
        }
    }

    /// The user's present, if a reading dated `time` would move it by a leap.
    fn leap_from(&self, id: &str, time: i64, arrived: i64) -> Option<i64> {
        let user = self.users.get(id)?;
        let present = user.present().filter(|&present| is_leap(present, time, arrived))?;
        // A reading that is merely late moves nothing.
        let step = self.cadence(id).latest_step(time - 1);
        (time > present || user.is_open(step, self.context.app.shape().step_length)).then_some(present)
    }

    /// Holds back a reading that leaps from `present`, and takes those before it that it confirms or contradicts.
    fn hold(&mut self, id: &SmolStr, reading: Held, present: i64, arrived: i64, out: &mut Outbox) {
        let leaps = &mut self.users.edit(id, Timeline::default).leaps;
        let misdated = leaps.hold(reading, present);
        let confirmed = if leaps.is_confirmed() { leaps.take_all() } else { Vec::new() };
        self.note_as_of_now(id, misdated);
        for (place, held) in confirmed.into_iter().enumerate() {
            match self.leap_from(id, held.time, arrived) {
                Some(present) if place > 0 => self.hold(id, held, present, arrived, out),
                _ => {
                    self.catch_up(id, held.time, arrived, out);
                    self.note_held(id, &held, held.time, false);
                }
            }
        }
    }

    /// Readings whose dates have proved wrong count in the step that is under way.
    fn note_as_of_now(&mut self, id: &SmolStr, misdated: Vec<Held>) {
        for held in misdated {
            let present = self.users.get(id).and_then(Timeline::present).unwrap_or(held.time);
            self.note_held(id, &held, present, true);
        }
    }

    fn note_held(&mut self, id: &SmolStr, held: &Held, dated: i64, is_correction: bool) {
        // It was checked when it came, but the sensor map may have changed since.
        if let Ok(event) = SensorEvent::decode(&held.record)
            && let Ok(Some(sign)) = self.check(event.body)
        {
            self.note(id, sign, (&held.record, dated), is_correction);
        }
    }

    /// Forgets old erasures, except in a recovery. They are saved at once, so there they are ahead of the input.
    fn expire_erasures(&mut self, time: i64, out: &Outbox) {
        if !out.is_muted() {
            self.erasures.expire(time);
        }
    }

    /// Decides the latest step that is due by `time`, unless that was done before.
    fn tick(&mut self, id: &SmolStr, time: i64, out: &mut Outbox) {
        let (app, cadence) = (&*self.context.app, self.cadence(id));
        let step = cadence.latest_step(time);
        let Some(user) = self.users.get(id).filter(|user| user.gets_steps()) else { return };
        if !user.is_open(step, app.shape().step_length) {
            return self.counts.repeats += 1;
        }
        let skipped = user.last_step().map_or(0, |last| step - last - 1);
        self.counts.rewinds += u64::from(skipped < 0);

        let (user, due) = (self.users.edit(id, Timeline::default), cadence.due(step));
        user.advance(app, cadence, due);
        let clock = self.context.local_time(due, user.zone());
        if let Some((state, feedback)) = app.estimate(&mut user.senses, due, clock) {
            // Steps between lectures are not missed.
            self.counts.skipped_steps += skipped.max(0) as u64;
            let body = Observed::Estimate(Estimate {
                state,
                label: user.label.clone(),
                feedback,
                device: app.shown(&user.senses),
                is_in_bed: app.is_in_bed(&mut user.senses, due, clock),
            });
            out.observe(Observation { user: id.clone(), time: due, body });
        }
    }

    /// Ticks every user who is due, in an order that depends on nothing but their ids.
    fn tick_all(&mut self, time: i64, out: &mut Outbox) {
        let has_gone_back = time < self.agenda_time;
        self.agenda_time = time;
        let waiting = if has_gone_back {
            BTreeSet::new()
        } else {
            self.agenda.split_off(&(time + 1, SmolStr::default()))
        };
        let candidates = std::mem::replace(&mut self.agenda, waiting);
        let mut due = Vec::new();
        for (_, id) in candidates {
            let (app, cadence) = (&*self.context.app, self.cadence(&id));
            let step = cadence.latest_step(time);
            let user = self.users.get(&id).filter(|user| user.gets_steps());
            match user.map(|user| (user.progress, user.is_open(step, app.shape().step_length))) {
                None => continue,
                // A first action off the cadence would tell when the first sensor spoke.
                Some((Progress::Heard, _)) => {
                    self.users.edit(&id, Timeline::default).advance(app, cadence, time)
                }
                Some((_, true)) => due.push((cadence.due(step), id.clone())),
                Some((_, false)) => {}
            }
            self.agenda.insert((cadence.due(step + 1), id));
        }
        due.sort_unstable();
        due.dedup();
        for (_, id) in due {
            self.tick(&id, time, out);
        }
    }
}

impl<A: App> Task for Infer<A> {
    fn stage(&self) -> Stage {
        Stage::Infer
    }

    fn deliver(
        &mut self,
        key: &[u8],
        input: Input,
        how: Delivery,
        out: &mut Outbox,
    ) -> Result<(), BadRecord> {
        let Input::Event(SensorEvent { user, time, body }, value) = input else {
            unreachable!("a driver gives `infer` only sensor events")
        };
        if user.is_empty() && matches!(body, Event::Tick {}) {
            check_time(time)?;
            self.expire_erasures(time, out);
            self.tick_all(time, out);
            return Ok(());
        }
        check_envelope(key, &user, time)?;
        match body {
            Event::Tick {} => {
                self.expire_erasures(time, out);
                self.tick(&user, time, out);
            }
            Event::Erase {} => {
                self.users.erase(&user);
                if !user.starts_with(BENCH_MARK) {
                    self.erasures.note(&user, time);
                }
                out.observe(Observation { user, time, body: Observed::Erase {} });
            }
            // Not even a dead letter may keep it.
            _ if matches!(self.user_status(&user), UserStatus::Erased { at } if in_milliseconds(time) <= at) =>
            {
                self.counts.erased_readings += 1;
            }
            Event::Enrolment(enrolment) => self.enrol(user, time, enrolment, out)?,
            Event::Settings(settings) => {
                self.context.changed(&Personal::default(), &Event::Settings(settings.clone()))?;
                let zone = settings.time_zone.as_deref().map(Zone::named).transpose()?;
                let Timeline { time_zone: known, senses, .. } = self.users.edit(&user, Timeline::default);
                if settings.policy.as_deref().and_then(PolicyName::named) == Some(PolicyName::Routine) {
                    self.context.app.expect_routine(senses);
                }
                if zone.is_some() || personal::clears(&settings, "time_zone") {
                    *known = zone;
                }
                self.users.hurry(&user);
                out.observe(Observation { user, time, body: Observed::Settings(settings) });
            }
            _ if how.needs_enrolment
                && !user.starts_with(BENCH_MARK)
                && self.users.get(&user).is_none_or(|known| known.enrolment != Enrolled::Yes) =>
            {
                return Err(BadRecord::NotEnrolled);
            }
            body => {
                let sensor = match &body {
                    Event::Reading(reading) if how.moves_time.is_some() => reading.sensor.clone(),
                    _ => SmolStr::default(),
                };
                let Some(sign) = self.check(body)? else { return Ok(()) };
                if let Some(arrived) = how.moves_time {
                    if let Some(present) = self.leap_from(&user, time, arrived) {
                        self.hold(
                            &user,
                            Held { time, sensor, record: value.to_vec() },
                            present,
                            arrived,
                            out,
                        );
                        return Ok(());
                    }
                    if self.users.get(&user).is_some_and(|known| !known.leaps.is_empty()) {
                        let misdated = self.users.edit(&user, Timeline::default).leaps.take_all();
                        self.note_as_of_now(&user, misdated);
                    }
                    self.catch_up(&user, time, arrived, out);
                }
                self.note(&user, sign, (value, time), how.is_correction);
            }
        }
        Ok(())
    }

    fn save(&mut self, oldest: usize, out: &mut Outbox) {
        self.users.save(oldest, out);
        self.erasures.save_changed(out);
    }

    fn save_everyone(&mut self, out: &mut Outbox) {
        self.users.save_everyone(out);
        self.erasures.save_everyone(out);
    }

    fn unsaved(&self) -> Unsaved {
        self.users.unsaved()
    }

    fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot> {
        if is_erasure_key(key) {
            return self.erasures.restore(key, snapshot);
        }
        self.users.restore(key, snapshot).map(|user| self.resume(&user))
    }

    fn reconfigure(&mut self, edge: &Edge) {
        self.context = edge.context();
    }

    fn resume(&mut self, user: &SmolStr) {
        // A benchmark brings its own ticks, and its users must not live on if it is killed.
        if !user.starts_with(BENCH_MARK) {
            self.agenda.insert((i64::MIN, user.clone()));
        }
    }

    fn activity(&self) -> Vec<Activity> {
        let of = |(user, known): (&SmolStr, &Timeline<A::Senses>)| Activity {
            user: user.clone(),
            last_step: known.last_step().map(|step| self.cadence(user).due(step)),
            last_reading: self.context.app.last_heard(&known.senses),
            is_enrolled: known.enrolment == Enrolled::Yes,
        };
        self.users.iter().map(of).collect()
    }

    fn user_count(&self) -> u64 {
        self.users.len() as u64
    }

    fn suspend(&mut self, is_removed: &dyn Fn(&str) -> bool) {
        self.agenda.retain(|(_, user)| !is_removed(user));
    }

    fn user_status(&self, user: &str) -> UserStatus {
        match self.users.get(user) {
            Some(known) => UserStatus::Known { last_step: known.last_step() },
            None => self.erasures.time_of(user).map_or(UserStatus::Unknown, |at| UserStatus::Erased { at }),
        }
    }

    fn export(&self, user: &str) -> Option<serde_json::Value> {
        self.users.export(user)
    }

    fn counts(&self) -> Counts {
        Counts { users: self.user_count(), ..self.counts }
    }
}
