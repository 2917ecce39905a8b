//! Sensor events in; one observation per user per step out, driven by ticks.

use std::collections::BTreeSet;
use std::sync::Arc;

use adaparl_schemas::{Estimate, Event, Observation, Observed, Record, SensorEvent, SmolStr};

use super::arrivals::in_milliseconds;
use super::erasures::{self, Erasures};
use super::timeline::{Progress, Timeline};
use super::{Context, check_envelope, check_name, check_time};
use crate::apps::App;
use crate::store::Store;
use crate::{BadRecord, BadSnapshot, Cadence, Counts, Outbox, Standing, Task, Zone};

pub(crate) struct Infer<A: App> {
    context: Arc<Context<A>>,
    users: Store<Timeline<A::Senses>>,
    erasures: Erasures,
    /// Every user who gets steps, under a time that is not after their next one.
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

    fn sense(&mut self, id: &SmolStr, record: &[u8], time: i64, event: Event) -> Result<(), BadRecord> {
        let app = &*self.context.app;
        let Some(input) = app.check(event)? else { return Ok(()) };
        let user = self.users.edit(id, Timeline::default);
        if user.progress == Progress::Unheard {
            self.agenda.insert((i64::MIN, id.clone()));
        }
        user.sense(app, input, (record, time), &mut self.counts);
        Ok(())
    }

    /// Decides the latest step that is due by `time`, unless that was done before.
    fn tick(&mut self, id: &SmolStr, time: i64, out: &mut Outbox) {
        let (app, cadence) = (&*self.context.app, self.cadence(id));
        let step = cadence.latest_step(time);
        let Some(user) = self.users.get(id).filter(|user| user.progress != Progress::Unheard) else { return };
        if !user.is_open(step, app.shape().step_length) {
            return self.counts.repeats += 1;
        }
        let skipped = user.last_step().map_or(0, |last| step - last - 1);
        self.counts.rewinds += u64::from(skipped < 0);

        let (user, due) = (self.users.edit(id, Timeline::default), cadence.due(step));
        user.advance(app, cadence, due);
        let clock = self.context.local_time(due, user.time_zone.as_ref());
        if let Some((state, feedback)) = app.estimate(&mut user.senses, due, clock) {
            // Steps between lectures are not missed.
            self.counts.skipped_steps += skipped.max(0) as u64;
            let body = Observed::Estimate(Estimate { state, label: user.label.clone(), feedback });
            out.observe(&Observation { user: id.clone(), time: due, body });
        }
    }

    /// Ticks every user who is due, in an order that depends on nothing but their ids.
    fn tick_all(&mut self, time: i64, out: &mut Outbox) {
        let waiting = match time < std::mem::replace(&mut self.agenda_time, time) {
            true => BTreeSet::new(),
            false => self.agenda.split_off(&(time + 1, SmolStr::default())),
        };
        let mut due = Vec::new();
        for (_, id) in std::mem::replace(&mut self.agenda, waiting) {
            let (app, cadence) = (&*self.context.app, self.cadence(&id));
            let step = cadence.latest_step(time);
            match self.users.get(&id).map(|user| (user.progress, user.is_open(step, app.shape().step_length)))
            {
                None | Some((Progress::Unheard, _)) => continue,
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
    fn process(&mut self, key: &[u8], value: &[u8], out: &mut Outbox) -> Result<(), BadRecord> {
        let SensorEvent { user, time, body } = SensorEvent::decode(value)?;
        if user.is_empty() && matches!(body, Event::Tick {}) {
            check_time(time)?;
            self.erasures.expire(time);
            self.tick_all(time, out);
            return Ok(());
        }
        check_envelope(key, &user, time)?;
        match body {
            Event::Tick {} => {
                self.erasures.expire(time);
                self.tick(&user, time, out);
            }
            Event::Erase {} => {
                self.users.erase(&user);
                self.erasures.note(&user, time);
                out.observe(&Observation { user, time, body: Observed::Erase {} });
            }
            // Not even a dead letter may keep it.
            _ if matches!(self.standing(&user), Standing::Erased { at } if in_milliseconds(time) <= at) => {
                self.counts.erased_readings += 1;
            }
            Event::Label { state } => {
                state.as_deref().map(|name| check_name("label", name)).transpose()?;
                self.users.edit(&user, Timeline::default).label = state;
            }
            Event::Settings(settings) => {
                self.context.check(&settings)?;
                let zone = settings.time_zone.as_deref().map(Zone::named).transpose()?;
                let known = &mut self.users.edit(&user, Timeline::default).time_zone;
                *known = zone.or(known.take());
                out.observe(&Observation { user, time, body: Observed::Settings(settings) });
            }
            reading => self.sense(&user, value, time, reading)?,
        }
        Ok(())
    }

    fn checkpoint(&mut self, out: &mut Outbox) {
        self.users.checkpoint(out);
        self.erasures.checkpoint(out);
    }

    fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot> {
        if key.starts_with(erasures::PREFIX.as_bytes()) {
            return self.erasures.restore(key, snapshot);
        }
        let user = self.users.restore(key, snapshot)?;
        self.agenda.insert((i64::MIN, user));
        Ok(())
    }

    fn suspend(&mut self, is_removed: &dyn Fn(&str) -> bool) {
        self.agenda.retain(|(_, user)| !is_removed(user));
    }

    fn standing(&self, user: &str) -> Standing {
        match self.users.get(user) {
            Some(known) => Standing::Known { last_step: known.last_step() },
            None => self.erasures.time_of(user).map_or(Standing::Unknown, |at| Standing::Erased { at }),
        }
    }

    fn export(&self, user: &str) -> Option<serde_json::Value> {
        self.users.export(user)
    }

    fn counts(&self) -> Counts {
        Counts { users: self.users.len() as u64, ..self.counts }
    }
}
