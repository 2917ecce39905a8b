//! A fleet's sensor topic, as the destination of a replay.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use adaparl_edge::{BadSetting, Edge, Stage, UserStatus};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Reader, Start, Writer};
use adaparl_runtime::send::Destination;
use adaparl_schemas::{Action, Control, SensorEvent, SmolStr};
use jiff::Timestamp;

use crate::lookup::user_statuses;
use crate::worker::ticks;

/// Readings older than this are a replay, and not a live home's.
const LIVE_SPAN_MS: i64 = 3_600_000;
const CONTROL_PATIENCE: Duration = Duration::from_secs(120);

/// Where `send` writes.
pub struct ReplayTarget {
    cluster: Arc<Cluster>,
    edge: Edge,
    writer: Writer<SensorEvent>,
    controls: Option<Controls>,
}

impl ReplayTarget {
    /// With `through_cloud`, simulated users wait for the cloud's controls.
    pub fn connect(config: &KafkaConfig, edge: &Edge, through_cloud: bool) -> Result<Self, Error> {
        Ok(Self {
            writer: Writer::connect(config)?,
            cluster: Arc::new(Cluster::connect(config)?),
            edge: edge.clone(),
            controls: through_cloud.then(|| Controls::new(config)).transpose()?,
        })
    }

    /// Waits until Kafka has all that was appended.
    pub fn flush(&self) -> Result<(), Error> {
        self.writer.flush()
    }
}

impl Destination for ReplayTarget {
    type Error = Error;

    fn prepare(&mut self, time: i64, users: &[SmolStr]) -> Result<Vec<UserStatus>, Error> {
        // A live tick would move the users to the present, between any two of the replay's steps.
        if (Timestamp::now().as_millisecond() - time).abs() > LIVE_SPAN_MS && ticks::are_live(&self.cluster) {
            let problem = "is \"live\" in a running worker, whose clock would overtake this replay: \
                           run `serve` with --set kafka.ticks=log, under another kafka.prefix";
            return Err(BadSetting::new("kafka.ticks", problem).into());
        }
        user_statuses(&self.cluster, &self.edge, Stage::Infer, users)
    }

    fn append(&mut self, event: &SensorEvent) -> Result<(), Error> {
        self.writer.send(event)
    }

    fn control(&mut self, expected: &Action) -> Result<f64, Error> {
        self.controls.as_mut().map_or(Ok(expected.action), |controls| controls.wait_for(expected))
    }
}

/// Each user's latest control.
struct Controls {
    reader: Reader<Control>,
    latest: HashMap<SmolStr, Control>,
}

impl Controls {
    fn new(config: &KafkaConfig) -> Result<Self, Error> {
        Ok(Self { reader: Reader::alone(config, Start::Latest)?, latest: HashMap::new() })
    }

    fn wait_for(&mut self, Action { user, step, .. }: &Action) -> Result<f64, Error> {
        let started = Instant::now();
        while started.elapsed() < CONTROL_PATIENCE {
            if let Some(control) = self.latest.get(user).filter(|control| control.step == *step) {
                return Ok(control.value);
            }
            for control in self.reader.poll(Duration::from_millis(100))? {
                if self.latest.get(&control.user).is_none_or(|old| old.step < control.step) {
                    self.latest.insert(control.user.clone(), control);
                }
            }
        }
        Err(Error::NoControl)
    }
}
