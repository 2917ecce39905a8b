//! Kafka's topics as live homes use them: the log that they append to, and the guard's feed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use adaparl_edge::{Edge, Personal, SecretKey};
use adaparl_kafka::{Cluster, Error, Follower, KafkaConfig, READINGS_LINGER, Tail, Topic, Writer};
use adaparl_runtime::{GuardFeed, GuardInput, LogError, SensorLog, SettingsInForce};
use adaparl_schemas::{Control, Decision, SensorEvent, SmolStr};

use crate::erasure::Erasure;
use crate::lookup;

/// The sensor topic.
pub struct SensorTopic {
    config: KafkaConfig,
    settings: SettingsInForce,
    writer: OnceLock<Writer<SensorEvent>>,
    erasures: Mutex<Option<ErasureTimes>>,
    /// Held during a lookup of settings. Each restores a partition of both stages, and a guard that starts asks
    /// for all of its partitions at once.
    lookup: Mutex<()>,
}

/// The erasures that Kafka still has, as they come.
struct ErasureTimes {
    tail: Tail,
    by_user: HashMap<SmolStr, i64>,
}

impl ErasureTimes {
    fn follow(config: &KafkaConfig) -> Result<Self, Error> {
        Ok(Self { tail: Tail::new(config, Topic::Erasures, 0)?, by_user: HashMap::new() })
    }

    fn catch_up(&mut self) {
        self.tail.poll(|message| {
            self.by_user.extend(Erasure::read(message).map(|erasure| erasure.user).zip(message.timestamp()));
        });
    }
}

impl SensorTopic {
    /// Waits for a broker and for the schema registry, and checks that the topic exists.
    pub fn connect(config: &KafkaConfig, settings: &SettingsInForce) -> Result<Self, Error> {
        Ok(Self {
            writer: Writer::lingering(config, READINGS_LINGER)?.into(),
            ..Self::on_first_use(config, settings)
        })
    }

    /// Leaves that to the first append, for a service that must start while the registry is away.
    pub fn on_first_use(config: &KafkaConfig, settings: &SettingsInForce) -> Self {
        Self {
            config: config.clone(),
            settings: settings.clone(),
            writer: OnceLock::new(),
            erasures: Mutex::default(),
            lookup: Mutex::default(),
        }
    }

    fn writer(&self) -> Result<&Writer<SensorEvent>, Error> {
        match self.writer.get() {
            Some(writer) => Ok(writer),
            None => Writer::lingering(&self.config, READINGS_LINGER)
                .map(|writer| self.writer.get_or_init(|| writer)),
        }
    }
}

impl SensorLog for SensorTopic {
    fn append(&self, events: &[SensorEvent]) -> Result<(), LogError> {
        let writer = self.writer()?;
        let acks: Vec<_> = events.iter().map(|event| writer.try_send(event)).collect::<Result<_, _>>()?;
        Ok(acks.into_iter().try_for_each(|ack| ack.wait().map(drop))?)
    }

    fn personal(&self, users: &[SmolStr]) -> Result<Vec<Personal>, LogError> {
        let _one_at_a_time = self.lookup.lock().unwrap_or_else(PoisonError::into_inner);
        let settings = self.settings.get();
        let cluster = Arc::new(Cluster::connect(&self.config.under(&settings)?)?);
        Ok(lookup::personal(&cluster, &Edge::of(&settings, SecretKey::from_seed(0))?, users)?)
    }

    fn erasure_times(&self, users: &[&str]) -> Vec<Option<i64>> {
        let mut erasures = self.erasures.lock().unwrap_or_else(PoisonError::into_inner);
        if erasures.is_none() {
            let followed = ErasureTimes::follow(&self.config);
            *erasures = followed.inspect_err(|cause| tracing::warn!("cannot follow erasures: {cause}")).ok();
        }
        erasures.iter_mut().for_each(ErasureTimes::catch_up);
        users.iter().map(|user| erasures.as_ref()?.by_user.get(*user).copied()).collect()
    }
}

/// The readings, decisions and controls from now on. An old control is of no use.
pub struct GuardTopics {
    readings: Follower<SensorEvent>,
    decisions: Follower<Decision>,
    controls: Follower<Control>,
    config: KafkaConfig,
    changes: adaparl_runtime::Follower,
}

impl GuardTopics {
    /// Waits for a broker, and checks that the topics exist.
    pub fn connect(config: &KafkaConfig, settings: &SettingsInForce) -> Result<Self, Error> {
        Ok(Self {
            config: config.clone(),
            changes: settings.follow(),
            readings: Follower::connect(config)?,
            decisions: Follower::connect(config)?,
            controls: Follower::connect(config)?,
        })
    }
}

impl GuardFeed for GuardTopics {
    fn poll(&mut self) -> Result<Vec<GuardInput>, LogError> {
        // The guard may have started before the fleet's first worker named the cloud's topics.
        if let Some(config) = self.changes.news().map(|news| self.config.under(&news)).transpose()?
            && (config.actions_format, &config.controls_topic)
                != (self.config.actions_format, &self.config.controls_topic)
        {
            (self.controls, self.config) = (Follower::connect(&config)?, config);
        }
        let readings = self.readings.poll()?.into_iter().map(GuardInput::Sensed);
        let decisions = self.decisions.poll()?.into_iter().map(Box::new).map(GuardInput::Decided);
        let controls = self.controls.poll()?.into_iter().map(GuardInput::Control);
        Ok(readings.chain(decisions).chain(controls).collect())
    }
}
