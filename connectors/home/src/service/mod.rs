//! The parts that run until they are stopped.
//!
//! ```text
//! MQTT, HTTP -> run_ingest -> SensorLog ~> GuardFeed -> run_guard -> MQTT
//!                                 ^-------------------------'
//! ```
//!
//! Between the log and the feed lie either Kafka, the stages and the cloud, or a [`LocalPipeline`].

mod error;
mod guard;
mod http;
mod ingest;
mod local;
mod mqtt;
mod secret;
mod state;
mod status;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use adaparl_runtime::SensorLog;
use adaparl_schemas::SensorEvent;

pub use self::error::Error;
pub use self::guard::run_guard;
pub use self::http::HttpServer;
pub use self::ingest::run_ingest;
pub use self::local::{LocalPipeline, LocalSettings};
pub use self::mqtt::Broker;
pub use self::status::{Duty, Status};
use crate::Homes;

/// The longest that a service waits before it looks at the clock, and at whether to stop.
const TURN: Duration = Duration::from_millis(100);

/// What the services of one process share.
#[derive(Clone)]
pub struct Site {
    /// Whom they serve.
    pub homes: Arc<Homes>,
    /// The MQTT broker, if there is one.
    pub broker: Option<Broker>,
    /// What they have done so far.
    pub status: Arc<Status>,
    /// Set to end them.
    pub stop: Arc<AtomicBool>,
}

impl Site {
    fn is_running(&self) -> bool {
        !self.stop.load(Ordering::Relaxed)
    }

    /// Appends the events, however long the log is away. False if the services were stopped first.
    fn append_patiently(&self, log: &dyn SensorLog, events: &[SensorEvent]) -> bool {
        while self.is_running() {
            let started = Instant::now();
            let Err(cause) = log.append(events) else {
                self.status.appends.add(started);
                return true;
            };
            self.status.log_failures.fetch_add(1, Ordering::Relaxed);
            tracing::warn!("readings are waiting for the sensor log: {cause}");
            std::thread::sleep(Duration::from_secs(1));
        }
        false
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
