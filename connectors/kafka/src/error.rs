//! What can go wrong. No message holds a record or a password.

use adaparl_edge::{BadSetting, BadSnapshot};
use rdkafka::error::KafkaError;

/// Ends every message about a loss.
pub const REMEDY: &str = "To accept that, stop every worker and run `adaparl topics --accept-loss`";

/// Why a client or a worker cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot be used.
    #[error(transparent)]
    Setting(#[from] BadSetting),
    /// No broker answered, or none let us in.
    #[error("cannot reach Kafka at {brokers}: {reason}")]
    Unreachable {
        /// `kafka.brokers`.
        brokers: String,
        /// The last thing that went wrong.
        reason: String,
    },
    /// A topic is missing, or was made in a way that would lose data.
    #[error("the topic {topic} {problem}")]
    WrongTopic {
        /// Its full name.
        topic: String,
        /// What is wrong, and the cure.
        problem: String,
    },
    /// This process would do harm by differing from its fleet.
    #[error(
        "{key} is {ours} here, and {fleets} in the fleet. Give it the fleet's value, or stop every worker and try again"
    )]
    Disagrees {
        /// The config key.
        key: String,
        /// Its value here.
        ours: String,
        /// That in the fleet's record.
        fleets: String,
    },
    /// A backup cannot be written there, or read.
    #[error("{0}")]
    WrongBackup(String),
    /// The fleet is not one that the command can be used on.
    #[error("{0}")]
    WrongFleet(String),
    /// A writer holds as many unacknowledged records as it may. Try again soon.
    #[error("Kafka is not keeping up")]
    Full,
    /// Kafka refused, and would refuse again.
    #[error("Kafka: {0}")]
    Kafka(KafkaError),
    /// The schema registry is away, or refused our schema.
    #[error("the schema registry: {0}")]
    Registry(String),
    /// A user's stored state cannot be read.
    #[error(transparent)]
    Snapshot(#[from] BadSnapshot),
    /// Records that are still needed are gone.
    #[error("{0}")]
    Lost(String),
    /// So many records were refused that the fault is likely ours.
    #[error(
        "most users' records are refused, more than {limit} within a minute (kafka.max_dead_letters_per_minute): {topic} has the reasons"
    )]
    TooManyDeadLetters {
        /// The limit.
        limit: u32,
        /// The dead-letter topic.
        topic: String,
    },
    /// This machine's ticks would move every user into the future.
    #[error("this machine's clock is {0} s ahead of the broker's: set it right")]
    ClockAhead(i64),
    /// A replay's source failed.
    #[error(transparent)]
    Source(#[from] adaparl_runtime::Error),
    /// A replay through the cloud waited in vain.
    #[error("no control came back: are `serve` and `cloud` running, and are these steps new to them?")]
    NoControl,
    /// The archive's store failed.
    #[error(transparent)]
    Store(#[from] adaparl_windows::Error),
}

impl From<KafkaError> for Error {
    fn from(error: KafkaError) -> Self {
        Self::Kafka(error)
    }
}

impl Error {
    /// Whether the cure is another setting, topic or location.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Setting(_)
                | Self::WrongTopic { .. }
                | Self::Disagrees { .. }
                | Self::WrongBackup(_)
                | Self::WrongFleet(_)
                | Self::Store(adaparl_windows::Error::WrongArchive(_))
        )
    }
}
