//! The topics: their names and settings, making and checking them, and who may use them.

mod acls;
mod cluster;
mod create;
mod retention;
mod settings;

use std::collections::BTreeSet;

use adaparl_schemas::{Action, Control, Decision, Observation, Record, SensorEvent};

pub use self::acls::{acls, operator_acls};
pub use self::cluster::Cluster;
pub use self::retention::earliest_stamp;
pub use self::settings::Wanted;
use crate::{Error, KafkaConfig, Ticks};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
/// Replayed actions' timestamps span years, and would otherwise close a segment for each day.
const REPLAYED_SEGMENT_MS: i64 = 3650 * DAY_MS;

/// One of a fleet's topics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topic {
    /// Readings, ticks and settings.
    SensorEvents,
    /// From `infer` to `decide`.
    Observations,
    /// All that the cloud may read.
    Actions,
    /// Actions, with the private facts behind them.
    Decisions,
    /// The cloud's answers.
    Controls,
    /// What `infer` keeps about each user.
    InferChangelog,
    /// What `decide` keeps about each user.
    DecideChangelog,
    /// Refused records.
    DeadLetters,
    /// From `decide` to `archive`: whose rows must go.
    Erasures,
    /// The settings that every process must agree on.
    Fleet,
    /// The registry of homes.
    Homes,
    /// What the guards of registered homes keep, for whichever replica has them next.
    GuardChangelog,
    /// How far `import` has read.
    ImportChangelog,
    /// What became of each home's latest record in `kafka.import.settings_topic`.
    Outcomes,
    /// `kafka.import.topic`, which is not ours to make or delete.
    Import,
    /// `kafka.import.settings_topic`, which is not ours either.
    ImportedSettings,
}

impl Topic {
    /// Every topic of ours.
    pub const ALL: &[Self] = &[
        Self::SensorEvents,
        Self::Observations,
        Self::Actions,
        Self::Decisions,
        Self::Controls,
        Self::InferChangelog,
        Self::DecideChangelog,
        Self::DeadLetters,
        Self::Erasures,
        Self::Fleet,
        Self::Homes,
        Self::GuardChangelog,
        Self::ImportChangelog,
        Self::Outcomes,
    ];

    /// Its name, without the fleet's prefix.
    pub fn name(self) -> &'static str {
        match self {
            Self::SensorEvents => "sensor-events",
            Self::Observations => "observations",
            Self::Actions => "actions",
            Self::Decisions => "decisions",
            Self::Controls => "controls",
            Self::InferChangelog => "infer-changelog",
            Self::DecideChangelog => "decide-changelog",
            Self::DeadLetters => "dead-letters",
            Self::Erasures => "erasures",
            Self::Fleet => "fleet",
            Self::Homes => "homes",
            Self::GuardChangelog => "guard-changelog",
            Self::ImportChangelog => "import-changelog",
            Self::Outcomes => "outcomes",
            Self::Import => "import",
            Self::ImportedSettings => "imported-settings",
        }
    }

    /// Whether a user has the same partition here as in the sensor topic. The others have one partition.
    fn is_by_user(self) -> bool {
        !matches!(
            self,
            Self::DeadLetters
                | Self::Erasures
                | Self::Fleet
                | Self::Homes
                | Self::ImportChangelog
                | Self::Outcomes
        )
    }

    fn cleanup_policy(self) -> &'static str {
        match self {
            Self::InferChangelog
            | Self::DecideChangelog
            | Self::GuardChangelog
            | Self::ImportChangelog
            | Self::Outcomes
            | Self::Fleet
            | Self::Homes => "compact",
            _ => "delete",
        }
    }

    /// `retention` is that of the sensor topic, in milliseconds. -1 is for ever.
    fn settings(self, retention: i64, ticks: Ticks) -> Vec<(&'static str, String)> {
        // With no retention, a replayed action can keep the timestamp of its step.
        let unless_replayed = |span| if ticks == Ticks::Log || retention < 0 { -1 } else { span };
        let numbers = match self {
            _ if self.cleanup_policy() == "compact" => vec![
                ("segment.bytes", 64 << 20),
                ("segment.ms", HOUR_MS),
                ("max.compaction.lag.ms", DAY_MS),
                ("delete.retention.ms", DAY_MS),
            ],
            Self::Actions => vec![
                ("retention.ms", unless_replayed(retention)),
                ("segment.ms", if ticks == Ticks::Log { REPLAYED_SEGMENT_MS } else { DAY_MS }),
                ("message.timestamp.after.max.ms", i64::MAX),
            ],
            // An erasure must outlive the rows that it is about.
            Self::Erasures => {
                vec![("retention.ms", unless_replayed(retention + 2 * DAY_MS)), ("segment.ms", DAY_MS)]
            }
            _ => vec![("retention.ms", retention), ("segment.ms", DAY_MS)],
        };
        let stamp = if self == Self::Actions { "CreateTime" } else { "LogAppendTime" };
        let words = [("cleanup.policy", self.cleanup_policy()), ("message.timestamp.type", stamp)];
        let numbers = numbers.into_iter().map(|(key, number)| (key, number.to_string()));
        numbers.chain(words.map(|(key, word)| (key, word.to_owned()))).collect()
    }
}

/// A record that has a topic of its own, where its user is its key.
pub trait Carried: Record {
    /// The topic.
    const TOPIC: Topic;

    /// Whom the record is about.
    fn user(&self) -> &str;
}

macro_rules! carried {
    ($($record:ty => $topic:ident),*) => {$(
        impl Carried for $record {
            const TOPIC: Topic = Topic::$topic;

            fn user(&self) -> &str {
                &self.user
            }
        }
    )*};
}
carried!(SensorEvent => SensorEvents, Observation => Observations, Action => Actions, Decision => Decisions, Control => Controls);

/// What [`ensure`] found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ensured {
    /// The topics that were missing.
    pub created: Vec<Topic>,
    /// How many partitions users are spread over.
    pub partitions: i32,
    /// The settings that the cluster refused, and that the topics were made without.
    pub left_out: BTreeSet<&'static str>,
}

/// Creates the topics that are missing, and checks them all.
pub fn ensure(config: &KafkaConfig) -> Result<Ensured, Error> {
    let cluster = Cluster::connect(config)?;
    let (created, left_out) = cluster.create_missing(Topic::ALL)?;
    Ok(Ensured { created, left_out, partitions: cluster.check(Topic::ALL)? })
}

/// Gives the topics the settings that are `wanted`, and checks the rest. Gives a sentence for each finding.
pub fn reconcile(config: &KafkaConfig, wanted: Wanted) -> Result<Vec<String>, Error> {
    Cluster::connect(config)?.reconcile(wanted)
}

/// How many partitions a fleet has, if it exists.
pub fn partitions(config: &KafkaConfig) -> Result<Option<i32>, Error> {
    Cluster::connect(config)?.partitions_if_any(Topic::SensorEvents)
}

/// Deletes every topic of the fleet, with all that it holds.
pub fn delete(config: &KafkaConfig) -> Result<(), Error> {
    Cluster::connect(config)?.delete(Topic::ALL)
}

impl Cluster {
    /// Whether no stage has stored anything yet.
    pub fn is_new(&self) -> Result<bool, Error> {
        for changelog in [Topic::InferChangelog, Topic::DecideChangelog] {
            for partition in 0..self.partitions_if_any(changelog)?.unwrap_or(0) {
                if self.span(changelog, partition)?.1 > 0 {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
