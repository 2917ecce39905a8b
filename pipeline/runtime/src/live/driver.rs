//! A sensor log that is processed as it is written. A step's snapshots and its row are stored together.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use adaparl_edge::cloud::Limits;
use adaparl_edge::{Activity, BadSetting, Counts, Edge, Outbox, Personal, SecretKey, Stage, UserStatus};
use adaparl_schemas::{Event, SensorEvent, SmolStr};
use adaparl_windows::Archive;

use super::folder::{PIPELINE, STATE};
use super::queue;
use super::settings::FolderSettings;
use crate::state::{Changes, State};
use crate::status::{Component, Status};
use crate::users::UserState;
use crate::{
    Error, Follower, GuardInput, LogError, Pipeline, Refusals, Released, SensorLog, SettingsInForce, lock,
};

/// Each stage, and the table of its snapshots.
const STAGES: [(Stage, &str); 2] = [(Stage::Infer, "infer"), (Stage::Decide, "decide")];

/// Both stages and the cloud, with their state in a run's folder.
pub struct LiveDriver {
    memory: Mutex<Memory>,
    state: State,
    store: FolderSettings,
    settings: SettingsInForce,
    /// Held while rows are on their way to the archive, so that an erasure finds them in one place or the other.
    flushing: Mutex<()>,
}

struct Memory {
    pipeline: Pipeline,
    edge: Edge,
    changes: Follower,
    /// Why a commit failed. Memory is then ahead of the disk, and must not be used.
    failure: Option<String>,
    refusals: Refusals,
    counted: Counts,
    guard: Option<(Limits, Sender<GuardInput>)>,
}

impl LiveDriver {
    /// Goes on from the state in `folder`, if there is any. With no `key`, a random one is kept there.
    pub fn open(folder: &Path, settings: &SettingsInForce, key: Option<SecretKey>) -> Result<Self, Error> {
        let state = State::open(&folder.join(STATE), PIPELINE)?;
        let key = key.map_or_else(|| state.get_or_insert("key", rand::random).map(SecretKey::new), Ok)?;
        let (changes, edge) = (settings.follow(), Edge::of(&settings.get(), key)?);
        let mut pipeline = Pipeline::new(&edge);
        for (stage, table) in STAGES {
            for (user, snapshot) in state.entries(table)? {
                pipeline.task(stage).restore(user.as_bytes(), Some(&snapshot))?;
            }
        }
        let refusals = Refusals::new(Component::Run.name(), u32::MAX);
        let memory = Memory {
            pipeline,
            edge,
            changes,
            failure: None,
            refusals,
            counted: Counts::default(),
            guard: None,
        };
        Ok(Self {
            memory: Mutex::new(memory),
            state,
            store: FolderSettings::new(folder),
            settings: settings.clone(),
            flushing: Mutex::default(),
        })
    }

    /// The settings that it runs under.
    pub fn settings(&self) -> &SettingsInForce {
        &self.settings
    }

    /// Reads the folder's settings again. Every later step is decided under them.
    pub(super) fn follow_settings(&self) -> Result<(), Error> {
        self.store.read()?.inspect(|stored| self.settings.announce(stored));
        let Memory { pipeline, edge, changes, .. } = &mut *lock(&self.memory);
        if let Some(settings) = changes.news() {
            let next = edge.under(&settings)?;
            let is_same = next.shape() == edge.shape();
            BadSetting::unless(
                is_same,
                "the application, its actions or its step",
                "was changed while the run was going",
            )?;
            STAGES.iter().for_each(|&(stage, _)| pipeline.task(stage).reconfigure(&next));
            *edge = next;
        }
        Ok(())
    }

    /// Ends the steps of users who are no longer served, unless they are enrolled. Their state stays until they are erased.
    pub fn suspend(&self, is_removed: impl Fn(&str) -> bool) {
        let pipeline = &mut lock(&self.memory).pipeline;
        let infer = pipeline.task(Stage::Infer);
        let enrolled = HashSet::<_>::from_iter(
            infer.activity().into_iter().filter(|known| known.is_enrolled).map(|known| known.user),
        );
        infer.suspend(&|user| is_removed(user) && !enrolled.contains(user));
    }

    /// Gives a user steps again.
    pub fn resume(&self, user: &SmolStr) {
        lock(&self.memory).pipeline.task(Stage::Infer).resume(user);
    }

    /// What the guard needs from now on, with the controls of a cloud that has these `limits`.
    pub fn guard_feed(&self, limits: Limits) -> Receiver<GuardInput> {
        let (sender, feed) = channel();
        lock(&self.memory).guard = Some((limits, sender));
        feed
    }

    /// Passes the events through both stages, and returns once all that they changed is on disk.
    pub fn process(&self, events: &[SensorEvent]) -> Result<(), Error> {
        let erased = || events.iter().filter(|event| event.body == Event::Erase {});
        let _no_flush = erased().next().map(|_| lock(&self.flushing));
        let Memory { pipeline, failure, refusals, guard, .. } = &mut *lock(&self.memory);
        if let Some(cause) = failure {
            return Err(Error::Halted(cause.clone()));
        }

        let mut changes = Changes::default();
        erased().try_for_each(|event| queue::remove(&event.user, &self.state, &mut changes))?;
        if erased().next().is_some() {
            changes.scrub();
        }
        let mut released = Vec::new();
        for event in events {
            match pipeline.submit(event, &mut released) {
                Err(bad) => drop(refusals.note(event.user.as_bytes(), &bad.into())),
                Ok(()) if event.body == Event::Erase {} => {
                    released.retain(|step| step.action.user != event.user)
                }
                Ok(()) => {}
            }
        }
        released.iter().for_each(|step| queue::push(&step.decision, &mut changes));
        checkpoint(pipeline, &mut changes);
        self.state.commit(changes).inspect_err(|cause| *failure = Some(cause.to_string()))?;

        if let Some((limits, guard)) = guard {
            let readings = events.iter().filter(|event| {
                matches!(event.body, Event::Reading(_) | Event::Settings(_) | Event::Enrolment(_))
            });
            let answer = |Released { action, decision }| {
                [GuardInput::Decided(Box::new(decision)), GuardInput::Control(limits.control(&action))]
            };
            let inputs =
                readings.cloned().map(GuardInput::Sensed).chain(released.into_iter().flat_map(answer));
            // A guard that has ended stops the run by itself.
            inputs.for_each(|input| drop(guard.send(input)));
        }
        Ok(())
    }

    /// Moves every waiting row to the archive, and says whether there was any.
    pub fn flush(&self, archive: &Archive) -> Result<bool, Error> {
        let _flushing = lock(&self.flushing);
        queue::flush(&self.state, archive)
    }

    /// The same, for the archive in a run's `folder`.
    pub fn flush_to(&self, folder: &Path) -> Result<(), Error> {
        self.flush(&Archive::of_run(folder)?).map(drop)
    }

    pub(super) fn user_status(&self, user: &str) -> UserStatus {
        let pipeline = &mut lock(&self.memory).pipeline;
        match pipeline.task(Stage::Decide).user_status(user) {
            UserStatus::Unknown => pipeline.task(Stage::Infer).user_status(user),
            known => known,
        }
    }

    pub(super) fn state(&self, user: &str) -> UserState {
        let pipeline = &mut lock(&self.memory).pipeline;
        let [infer, decide] = STAGES.map(|(stage, _)| pipeline.task(stage).export(user));
        UserState { infer, decide }
    }

    pub(super) fn personal_of(&self, users: &[SmolStr]) -> Vec<Personal> {
        let pipeline = &mut lock(&self.memory).pipeline;
        users.iter().map(|user| pipeline.task(Stage::Decide).personal(user).unwrap_or_default()).collect()
    }

    pub(super) fn activity(&self) -> Vec<Activity> {
        lock(&self.memory).pipeline.task(Stage::Infer).activity()
    }

    /// Brings `status` up to date with the stages' totals.
    pub fn count(&self, status: &Status) {
        let Memory { pipeline, counted, .. } = &mut *lock(&self.memory);
        let [infer, decide] = STAGES.map(|(stage, _)| pipeline.task(stage).counts());
        let now =
            Counts { users_by_mi: decide.users_by_mi, repeats: infer.repeats + decide.repeats, ..infer };
        status.count([(std::mem::replace(counted, now), now)]);
    }
}

fn checkpoint(pipeline: &mut Pipeline, changes: &mut Changes) {
    for (stage, table) in STAGES {
        let mut snapshots = Outbox::default();
        pipeline.task(stage).checkpoint(&mut snapshots);
        snapshots.iter().for_each(|snapshot| match snapshot.value {
            Some(bytes) => changes.put_bytes(table, snapshot.user, bytes.to_vec()),
            None => changes.remove(table, snapshot.user),
        });
    }
}

impl SensorLog for LiveDriver {
    fn append(&self, events: &[SensorEvent]) -> Result<(), LogError> {
        Ok(self.process(events)?)
    }

    fn personal(&self, users: &[SmolStr]) -> Result<Vec<Personal>, LogError> {
        Ok(self.personal_of(users))
    }

    fn erasure_times(&self, users: &[&str]) -> Vec<Option<i64>> {
        let pipeline = &mut lock(&self.memory).pipeline;
        let time = |user: &&str| match pipeline.task(Stage::Infer).user_status(user) {
            UserStatus::Erased { at } => Some(at),
            _ => None,
        };
        users.iter().map(time).collect()
    }
}
