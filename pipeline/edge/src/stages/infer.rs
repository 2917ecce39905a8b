//! Sensor events in; one observation per user per step out, driven by ticks.

use std::collections::BTreeSet;
use std::sync::Arc;

use adaparl_schemas::{Estimate, Event, Observation, Observed, Record, SensorEvent, SmolStr};
use serde::{Deserialize, Serialize};

use super::{Context, check_envelope, check_name, check_time};
use crate::apps::{App, Arrival, Sensed};
use crate::store::{Store, Stored};
use crate::{BadRecord, BadSnapshot, Cadence, Counts, Outbox, Task, Zone};

pub(crate) struct Infer<A: App> {
    context: Arc<Context<A>>,
    users: Store<User<A::Senses>>,
    /// Every user who gets steps, under a time that is not after their next one.
    agenda: BTreeSet<(i64, SmolStr)>,
    counts: Counts,
}

#[derive(Default, Serialize, Deserialize)]
struct User<S> {
    progress: Progress,
    label: Option<SmolStr>,
    time_zone: Option<Zone>,
    senses: S,
    /// Kept once it is known, since it takes a hash.
    #[serde(skip)]
    cadence: Option<Cadence>,
}

impl<S: Stored> Stored for User<S> {
    type V1 = User<S::V1>;

    fn from_v1(old: Self::V1) -> Self {
        let User { progress, label, time_zone, senses, cadence } = old;
        Self { progress, label, time_zone, senses: S::from_v1(senses), cadence }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Progress {
    /// Only labels or settings have come, and those start no steps.
    #[default]
    Unheard,
    /// A sensor has spoken, and no tick has come since.
    Heard,
    /// The latest step is over, and was due at `due`.
    Stepped { step: i64, due: i64 },
}

impl<A: App> Infer<A> {
    pub fn new(context: Arc<Context<A>>) -> Self {
        let users = Store::new(context.app.shape());
        Self { context, users, agenda: BTreeSet::new(), counts: Counts::default() }
    }

    fn progress(&self, user: &str) -> Progress {
        self.users.get(user).map_or(Progress::Unheard, |user| user.progress)
    }

    fn cadence(&self, id: &str) -> Cadence {
        let known = self.users.get(id).and_then(|user| user.cadence);
        known.unwrap_or_else(|| self.context.app.shape().cadence(id))
    }

    fn sense(&mut self, id: &SmolStr, time: i64, event: Event) -> Result<(), BadRecord> {
        let app = &self.context.app;
        let Some(input) = app.check(event)? else { return Ok(()) };
        let user = self.users.edit(id, User::default);
        // A reading counts in the step in which it arrives, whatever its device's clock says.
        let step = match user.progress {
            Progress::Stepped { due, .. } => due..=due + app.shape().step_length,
            _ => time..=time,
        };
        let arrival = Arrival { dated: time, now: time.clamp(*step.start(), *step.end()) };
        match app.sense(&mut user.senses, input, arrival) {
            Sensed::New => self.counts.late_readings += u64::from(time < *step.start()),
            Sensed::Repeat => self.counts.repeats += 1,
        }
        if user.progress == Progress::Unheard {
            user.progress = Progress::Heard;
            self.agenda.insert((i64::MIN, id.clone()));
        }
        Ok(())
    }

    /// Decides the latest step that is due by `time`, unless that was done before.
    fn tick(&mut self, id: &SmolStr, time: i64, out: &mut Outbox) {
        let cadence = self.cadence(id);
        let step = cadence.latest_step(time);
        let skipped = match self.progress(id) {
            Progress::Unheard => return,
            Progress::Stepped { step: last, .. } if step <= last => return self.counts.repeats += 1,
            Progress::Stepped { step: last, .. } => step - last - 1,
            Progress::Heard => 0,
        };
        let due = cadence.due(step);
        let user = self.users.edit(id, User::default);
        (user.progress, user.cadence) = (Progress::Stepped { step, due }, Some(cadence));
        let clock = self.context.local_time(due, user.time_zone.as_ref());
        if let Some((state, feedback)) = self.context.app.estimate(&mut user.senses, due, clock) {
            // Steps between lectures are not missed.
            self.counts.skipped_steps += skipped as u64;
            let body = Observed::Estimate(Estimate { state, label: user.label.clone(), feedback });
            out.observe(&Observation { user: id.clone(), time: due, body });
        }
    }

    /// Ticks every user who is due, in an order that depends on nothing but their ids.
    fn tick_all(&mut self, time: i64, out: &mut Outbox) {
        let waiting = self.agenda.split_off(&(time + 1, SmolStr::default()));
        let mut due = Vec::new();
        for (_, id) in std::mem::replace(&mut self.agenda, waiting) {
            let cadence = self.cadence(&id);
            let step = cadence.latest_step(time);
            match self.progress(&id) {
                Progress::Unheard => continue,
                // A first action off the cadence would tell when the first sensor spoke.
                Progress::Heard => {
                    self.users.edit(&id, User::default).progress =
                        Progress::Stepped { step, due: cadence.due(step) };
                }
                Progress::Stepped { step: last, .. } if step > last => {
                    due.push((cadence.due(step), id.clone()))
                }
                Progress::Stepped { .. } => {}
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
            return check_time(time).map(|()| self.tick_all(time, out));
        }
        check_envelope(key, &user, time)?;
        match body {
            Event::Tick {} => self.tick(&user, time, out),
            Event::Label { state } => {
                state.as_deref().map(|name| check_name("label", name)).transpose()?;
                self.users.edit(&user, User::default).label = state;
            }
            Event::Settings(settings) => {
                self.context.check(&settings)?;
                if let Some(zone) = settings.time_zone.as_deref().map(Zone::named).transpose()? {
                    self.users.edit(&user, User::default).time_zone = Some(zone);
                }
                out.observe(&Observation { user, time, body: Observed::Settings(settings) });
            }
            Event::Erase {} => {
                self.users.erase(&user);
                out.observe(&Observation { user, time, body: Observed::Erase {} });
            }
            reading => self.sense(&user, time, reading)?,
        }
        Ok(())
    }

    fn checkpoint(&mut self, out: &mut Outbox) {
        self.users.checkpoint(out);
    }

    fn restore(&mut self, key: &[u8], snapshot: Option<&[u8]>) -> Result<(), BadSnapshot> {
        let user = self.users.restore(key, snapshot)?;
        self.agenda.insert((i64::MIN, user));
        Ok(())
    }

    fn export(&self, user: &str) -> Option<serde_json::Value> {
        self.users.export(user)
    }

    fn counts(&self) -> Counts {
        Counts { users: self.users.len() as u64, ..self.counts }
    }
}
