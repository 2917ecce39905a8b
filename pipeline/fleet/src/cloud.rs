//! The reference cloud on Kafka: from the action topic to the control topic.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use adaparl_edge::cloud::Limits;
use adaparl_kafka::{Error, KafkaConfig, Reader, Start, Writer};
use adaparl_runtime::status::{Component, Metric, Status};
use adaparl_schemas::{Action, Control};

const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

/// Answers every action at least once, until `stop` is set.
pub(crate) fn run(
    config: &KafkaConfig,
    limits: Limits,
    status: &Status,
    stop: &AtomicBool,
) -> Result<(), Error> {
    let mut actions = Reader::<Action>::join(config, Component::Cloud.name(), Start::Earliest)?;
    let controls = Writer::<Control>::connect(config)?;
    while !stop.load(Ordering::Relaxed) {
        status.report(actions.positions(), true);
        let (started, mut answered) = (Instant::now(), false);
        while started.elapsed() < COMMIT_INTERVAL && !stop.load(Ordering::Relaxed) {
            for action in actions.poll(Duration::from_millis(100))? {
                controls.send(&limits.control(&action))?;
                status.add(Metric::Records, 1);
                answered = true;
            }
        }
        status.set(Metric::DeadLetters, actions.passed_over);
        if answered {
            let flushing = Instant::now();
            controls.flush()?;
            actions.commit();
            status.commits.add(flushing);
        }
    }
    Ok(())
}
