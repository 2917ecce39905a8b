//! Whether Kafka answers, and how far behind a stage is.
//!
//! A stage's own client hears of a partition's end only while it fetches from it, which it does not while
//! it restores, is paused or is stuck. So a thread with a client of its own asks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use adaparl_runtime::status::{Metric, Positions, Status};
use adaparl_runtime::{Follower, SettingsInForce};
use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;

use crate::client::{self, Logged, REQUEST};
use crate::{Error, KafkaConfig, Topic, offsets};

const INTERVAL: Duration = Duration::from_secs(2);

/// Keeps a stage's lag up to date, for as long as its status lives. With `settings`, those name its input.
pub fn watch_lag(
    config: &KafkaConfig,
    (input, settings): (Topic, Option<SettingsInForce>),
    status: &Arc<Status>,
) -> Result<(), Error> {
    let (config, mut changes) = (config.clone(), settings.as_ref().map(SettingsInForce::follow));
    let name = move |config: &KafkaConfig| {
        // Something must be asked about, to tell whether Kafka answers.
        config.topic(if input == Topic::Import && config.import.topic.is_none() {
            Topic::SensorEvents
        } else {
            input
        })
    };
    LagMonitor::new(&config, name(&config), status.name())?.repeat(status, move |monitor, status| {
        if let Some(Ok(config)) = changes.as_mut().and_then(Follower::news).map(|news| config.under(&news)) {
            monitor.topic = name(&config);
        }
        let lag = monitor.lag(status.positions()).map(|lag| status.set(Metric::Lag, lag));
        if let (false, Err(error)) = (status.set_cut_off(lag.is_err()), lag) {
            tracing::warn!("{} is not ready, since Kafka does not answer: {error}", status.name());
        }
    });
    Ok(())
}

/// Keeps `status` up to date with whether Kafka answers about `topic`, for as long as it lives.
pub fn watch_topic(config: &KafkaConfig, topic: Topic, status: &Arc<Status>) -> Result<(), Error> {
    LagMonitor::new(config, config.topic(topic), "reader")?.repeat(status, |monitor, status| {
        status.set_cut_off(monitor.ping().is_err());
    });
    Ok(())
}

struct LagMonitor {
    /// It reads its group's offsets, and never joins it.
    client: BaseConsumer<Logged>,
    topic: String,
}

impl LagMonitor {
    fn new(config: &KafkaConfig, topic: String, group: &str) -> Result<Self, Error> {
        // Records that an open transaction holds back are waiting too.
        let settings = client::consumer(config, group, &[("isolation.level", "read_uncommitted")]);
        Ok(Self { client: settings.create_with_context(Logged::default())?, topic })
    }

    fn repeat(mut self, target: &Arc<Status>, mut look: impl FnMut(&mut Self, &Status) + Send + 'static) {
        let target = Arc::downgrade(target);
        thread::spawn(move || {
            while target.upgrade().map(|target| look(&mut self, &target)).is_some() {
                // Nothing else takes this client's events off its queue.
                while self.client.poll(Duration::from_millis(1)).is_some() {}
                thread::sleep(INTERVAL);
            }
        });
    }

    fn ping(&self) -> KafkaResult<()> {
        self.client.fetch_metadata(Some(&self.topic), REQUEST).map(drop)
    }

    /// A partition that is being restored will go on from its group's offset, or else from its start.
    fn lag(&self, positions: Positions) -> KafkaResult<u64> {
        if positions.is_empty() {
            return self.ping().map(|()| 0);
        }
        let unknown = || positions.iter().filter(|(_, next)| next.is_none()).map(|(&number, _)| number);
        let committed = offsets::committed(&self.client, offsets::list(&self.topic, unknown()))?;
        let starts = self.offsets(unknown(), Offset::Beginning)?;
        let waiting = |(number, end): (i32, i64)| {
            let from_group = || Some(committed.get(&number)?.as_ref()?.0);
            let next = positions[&number].or_else(from_group).or_else(|| starts.get(&number).copied());
            next.map_or(0, |next| (end - next).max(0) as u64)
        };
        Ok(self.offsets(positions.keys().copied(), Offset::End)?.into_iter().map(waiting).sum())
    }

    /// One end of each partition, in one request to each leader.
    fn offsets(&self, partitions: impl Iterator<Item = i32>, end: Offset) -> KafkaResult<BTreeMap<i32, i64>> {
        let mut list = offsets::list(&self.topic, partitions);
        if list.count() > 0 {
            list.set_all_offsets(end)?;
            list = self.client.offsets_for_times(list, REQUEST)?;
        }
        Ok(offsets::numbers(&list).collect())
    }
}
