//! `import`: JSON readings and homes' settings from topics that are not ours, into the sensor topic, exactly once.
//!
//! One member of its group reads every partition, since a home's readings may lie in any of them. The others
//! stand by: the group shares out the one partition of the fleet's record, which serves as the lease.

pub mod bookmarks;
mod homes;
mod importer;
mod merge;
mod order;
mod readings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use adaparl_edge::{BadSetting, Edge, SecretKey};
use adaparl_files::{JsonReadings, parse_time};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Scanner, Topic};
use adaparl_runtime::SettingsInForce;
use adaparl_runtime::status::Status;
use adaparl_settings::Document;

use self::bookmarks::Bookmarks;
pub use self::homes::{Done, Outcome, outcomes};
use self::importer::Importer;
pub use self::readings::json_readings;
use crate::FleetRecord;
use crate::restart::keep_running;

pub const GROUP: &str = "import";

/// As a timestamp, later than any record.
const LATEST: i64 = adaparl_schemas::TIME_RANGE.end;

const DORMANT_TURN: Duration = Duration::from_millis(100);

/// What one revision of the settings asks of `import`.
pub struct Import {
    cluster: Arc<Cluster>,
    revision: u64,
    edge: Edge,
    readings: JsonReadings,
    /// The timestamp to start from, in a topic of readings that the fleet has never read.
    start: i64,
    /// The prefix of a predecessor whose `import` may not have come as far as `start`.
    predecessor: Option<String>,
}

impl Import {
    /// Checks the settings. A topic that the fleet has never read must exist, since its name may be mistyped.
    pub fn new(config: &KafkaConfig, settings: &Document) -> Result<Self, Error> {
        let (config, readings) = (&config.under(settings)?, json_readings(&settings.in_force())?);
        let cluster = Arc::new(Cluster::connect(config)?);
        let restored = FleetRecord::read_from(&cluster)?.and_then(|record| record.import_from);
        let restored = restored.filter(|_| config.import.start.is_none());
        let start = match config.import.start.as_deref().map(str::trim) {
            None => restored.as_ref().map_or(0, |from| from.time.as_millisecond()),
            Some(word) if word.eq_ignore_ascii_case("earliest") => 0,
            Some(word) if word.eq_ignore_ascii_case("latest") => LATEST,
            Some(time) => parse_time(time, &readings.zone, readings.date_order).map_err(|cause| {
                BadSetting::new("kafka.import.start", format!("must be earliest, latest or a time: {cause}"))
            })?,
        };
        let import = Self {
            revision: settings.revision(),
            edge: Edge::of(settings, SecretKey::from_seed(0))?,
            predecessor: restored.and_then(|from| from.prefix),
            cluster,
            readings,
            start,
        };
        import.outputs().into_iter().skip(2).try_for_each(|topic| import.cluster.add_if_missing(topic))?;
        for topic in import.sources() {
            if let Err(missing) = import.cluster.partitions(topic)
                && !Bookmarks::read(&Scanner::new(Arc::clone(&import.cluster), GROUP)?)?
                    .has_topic(config, topic)
            {
                return Err(missing);
            }
        }
        Ok(import)
    }

    fn sources(&self) -> Vec<Topic> {
        let import = &self.cluster.config.import;
        let named = [(Topic::Import, &import.topic), (Topic::ImportedSettings, &import.settings_topic)];
        named.into_iter().filter(|(_, name)| name.is_some()).map(|(topic, _)| topic).collect()
    }

    /// After the first two come those that a fleet of 0.2.0 lacks.
    fn outputs(&self) -> Vec<Topic> {
        let outcomes = self.sources().contains(&Topic::ImportedSettings).then_some(Topic::Outcomes);
        [Topic::SensorEvents, Topic::DeadLetters, Topic::ImportChangelog]
            .into_iter()
            .chain(outcomes)
            .collect()
    }
}

/// Imports whatever the settings name, until `stop` is set. If it `is_alone` in its process, a failure ends that.
pub(crate) fn run(
    config: &KafkaConfig,
    settings: &SettingsInForce,
    is_alone: bool,
    status: &Arc<Status>,
    stop: &AtomicBool,
) -> Result<(), Error> {
    let mut refusals_in_a_row = 0;
    keep_running(
        status,
        stop,
        |_| is_alone,
        || {
            while !stop.load(Relaxed) {
                let settings_now = settings.get();
                let goes_on = || !stop.load(Relaxed) && settings.get().revision() == settings_now.revision();
                if config.under(&settings_now)?.import.has_work() {
                    status.set_dormant(false);
                    Importer::join(&Import::new(config, &settings_now)?, &mut refusals_in_a_row, status)?
                        .run(goes_on)?;
                    continue;
                }
                status.set_dormant(!is_alone);
                while goes_on() {
                    status.report(Default::default(), is_alone);
                    std::thread::sleep(DORMANT_TURN);
                }
            }
            Ok(())
        },
    )
}
