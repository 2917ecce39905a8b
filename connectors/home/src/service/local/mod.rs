//! The stages, the cloud and the archive in one process, with their state on disk.

mod archive;

use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use adaparl_edge::{Edge, EdgeConfig, Outbox, SecretKey, Stage};
use adaparl_runtime::{GuardFeed, GuardInput, LogError, Pipeline, Released, SensorLog};
use adaparl_schemas::{Action, Control, Event, SensorEvent, SmolStr};
use adaparl_windows::Archive;

use super::state::{Changes, State};
use super::{Error, Site, Status, TURN, now};
use crate::BadConfig;

const STATE: &str = "pipeline";

/// Each stage, and the table of its snapshots.
const STAGES: [(Stage, &str); 2] = [(Stage::Infer, "infer"), (Stage::Decide, "decide")];

/// What a [`LocalPipeline`] is made from.
pub struct LocalSettings<'a> {
    /// The stages' config.
    pub edge: &'a EdgeConfig,
    /// The secret key. Without one, a random one is made and kept with the state.
    pub key: Option<SecretKey>,
    /// What answers each action.
    pub cloud: Box<dyn Fn(&Action) -> Control + Send + Sync>,
    /// The longest that a row waits for its file.
    pub flush_interval: Duration,
}

/// A sensor log that is processed as it is written. A step's snapshots and its row are stored together.
pub struct LocalPipeline {
    /// After a failed commit, its cause: memory is then ahead of the disk, and must not be used.
    pipeline: Mutex<Result<Pipeline, String>>,
    state: State,
    windows: Archive,
    cloud: Box<dyn Fn(&Action) -> Control + Send + Sync>,
    flush_interval: Duration,
    news: Sender<GuardInput>,
}

impl LocalPipeline {
    /// Whether `folder` holds the state of an earlier run.
    pub fn has_run_in(folder: &Path) -> bool {
        State::path(folder, STATE).is_file()
    }

    /// Goes on from the state in `folder`, if there is any. The feed tells what the pipeline does.
    pub fn open(
        folder: &Path,
        run: &Path,
        settings: LocalSettings,
    ) -> Result<(Self, impl GuardFeed + Send + use<>), Error> {
        let LocalSettings { edge, key, cloud, flush_interval } = settings;
        let state = State::open(folder, STATE)?;
        let key = key.map_or_else(|| state.get_or_insert("key", rand::random).map(SecretKey::new), Ok)?;
        let mut pipeline = Pipeline::new(&Edge::new(edge, key).map_err(BadConfig::from)?);
        for (stage, table) in STAGES {
            for (user, snapshot) in state.entries(table)? {
                pipeline.task(stage).restore(user.as_bytes(), Some(&snapshot))?;
            }
        }
        let windows = Archive::of_run(run)?;
        let (news, feed) = channel();
        Ok((Self { pipeline: Mutex::new(Ok(pipeline)), state, windows, cloud, flush_interval, news }, feed))
    }

    /// Writes ticks from the wall clock, and rows to their files, until the site is stopped.
    pub fn keep_time(&self, site: &Site) -> Result<(), Error> {
        let (mut flushed, pulse) = (None::<Instant>, site.status.new_pulse());
        while site.is_running() {
            pulse.beat();
            self.process(&[SensorEvent { user: SmolStr::default(), time: now(), body: Event::Tick {} }])?;
            self.count(&site.status);
            // The interval runs from the last row written, so a row that comes later than it does not wait.
            if flushed.is_none_or(|time| time.elapsed() >= self.flush_interval) && self.flush()? {
                flushed = Some(Instant::now());
            }
            std::thread::sleep(TURN);
        }
        self.flush().map(drop)
    }

    fn count(&self, status: &Status) {
        if let Ok(pipeline) = self.pipeline.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
            status.count(STAGES.map(|(stage, _)| pipeline.task(stage).counts()));
        }
    }

    fn flush(&self) -> Result<bool, Error> {
        archive::flush(&self.state, &self.windows)
    }

    fn process(&self, events: &[SensorEvent]) -> Result<(), Error> {
        let mut slot = self.pipeline.lock().unwrap_or_else(PoisonError::into_inner);
        let pipeline = slot.as_mut().map_err(|cause| Error::Halted(cause.clone()))?;
        let (mut released, mut changes) = (Vec::new(), Changes::default());
        for event in events {
            if let Err(cause) = pipeline.submit(event, &mut released) {
                tracing::warn!(home = event.user.as_str(), "refused an event: {cause}");
            }
        }
        for (stage, table) in STAGES {
            let mut snapshots = Outbox::default();
            pipeline.task(stage).checkpoint(&mut snapshots);
            snapshots.iter().for_each(|snapshot| match snapshot.value {
                Some(bytes) => changes.put_bytes(table, snapshot.user, bytes.to_vec()),
                None => changes.remove(table, snapshot.user),
            });
        }
        released.iter().for_each(|step| archive::queue(step, &mut changes));
        self.state.commit(changes).inspect_err(|cause| *slot = Err(cause.to_string()))?;

        let readings = events.iter().filter(|event| matches!(event.body, Event::Reading(_)));
        let answer = |Released { action, decision }| {
            [GuardInput::Decided(decision), GuardInput::Control((self.cloud)(&action))]
        };
        for news in readings.cloned().map(GuardInput::Sensed).chain(released.into_iter().flat_map(answer)) {
            // With no MQTT broker there is no guard to listen.
            let _ = self.news.send(news);
        }
        Ok(())
    }
}

impl SensorLog for LocalPipeline {
    fn append(&self, events: &[SensorEvent]) -> Result<(), LogError> {
        Ok(self.process(events)?)
    }
}
