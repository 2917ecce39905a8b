//! The revision of the settings that a partition runs under, and the changelog record that names it for a recovery.

use std::sync::{Arc, Mutex, PoisonError};

use adaparl_edge::{BadSnapshot, Edge, Stage};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Ticks};
use adaparl_runtime::Follower;
use adaparl_settings::{Document, Keys, needs_a_stop};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::record::settings::{FleetSettings, look_up, remember};

/// The key of the [`Rules`] in the changelog. It is not UTF-8, so no user can have it.
pub const KEY: &[u8] = b"\xFFrules";

/// How the input since the snapshots was processed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    release: String,
    /// The fingerprint of the secret key. `infer` draws no random number, and has none.
    key: Option<String>,
    /// The revision of the settings.
    pub revision: u64,
    /// The digest by which the settings are found in the fleet metadata.
    digest: String,
    /// Release 0.2.0 wrote `config` and `ticks` in place of a digest.
    #[serde(skip_serializing)]
    config: Option<Value>,
    #[serde(skip_serializing)]
    ticks: Option<Ticks>,
}

impl Rules {
    pub fn read(json: &[u8]) -> Result<Self, BadSnapshot> {
        serde_json::from_slice(json).map_err(|_| BadSnapshot::Damaged)
    }

    /// Whether, under the same settings, this release with the key of `edge` would choose the same actions.
    pub fn chooses_as(&self, edge: &Edge) -> bool {
        self.release == env!("CARGO_PKG_VERSION") && self.key == Some(edge.key_fingerprint())
    }

    /// The settings that these rules name, if they can still be found.
    pub fn settings(&self, cluster: &Arc<Cluster>) -> Result<Option<Arc<Document>>, Error> {
        let Some(config) = &self.config else { return look_up(cluster, &self.digest) };
        let keys = Keys::of(config).under(&Keys::from_iter([("kafka.ticks", json!(self.ticks))]));
        Ok(Some(Arc::new(Document::inherit(keys, &[]))))
    }
}

/// One revision of the settings, as one stage uses it.
pub struct StageSettings {
    pub edge: Edge,
    pub rules: Rules,
    /// Whether readings are refused unless their user is enrolled.
    pub needs_enrolment: bool,
    settings: Arc<Document>,
}

impl StageSettings {
    fn new(config: &KafkaConfig, stage: Stage, keyed: &Edge, settings: Arc<Document>) -> Result<Self, Error> {
        let rules = Rules {
            release: env!("CARGO_PKG_VERSION").to_owned(),
            key: (stage == Stage::Decide).then(|| keyed.key_fingerprint()),
            revision: settings.revision(),
            digest: remember(&settings),
            ..Rules::default()
        };
        let needs_enrolment = config.under(&settings)?.import.settings_topic.is_some();
        Ok(Self { edge: keyed.under(&settings)?, rules, needs_enrolment, settings })
    }
}

/// Follows the fleet's settings, and holds their latest revision for a worker and its restoring threads.
pub struct SettingsFollower {
    cluster: Arc<Cluster>,
    stage: Stage,
    fleet: FleetSettings,
    latest: Mutex<(Follower, Arc<StageSettings>)>,
}

impl SettingsFollower {
    /// `keyed` has the secret key, and the settings that the worker was admitted with.
    pub fn new(
        cluster: Arc<Cluster>,
        stage: Stage,
        keyed: &Edge,
        fleet: FleetSettings,
    ) -> Result<Self, Error> {
        let changes = fleet.in_force.follow();
        let first = Arc::new(StageSettings::new(&cluster.config, stage, keyed, fleet.in_force.get())?);
        Ok(Self { cluster, stage, fleet, latest: Mutex::new((changes, first)) })
    }

    pub fn latest(&self) -> Result<Arc<StageSettings>, Error> {
        let (changes, latest) = &mut *self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(settings) = changes.news() {
            let differences = latest.settings.in_force().differences(&settings.in_force());
            if let Some(difference) = differences.iter().find(|difference| needs_a_stop(&difference.key)) {
                return Err(Error::WrongFleet(format!(
                    "the fleet was changed as this worker started ({difference}): start it again"
                )));
            }
            *latest = Arc::new(StageSettings::new(&self.cluster.config, self.stage, &latest.edge, settings)?);
        }
        Ok(Arc::clone(latest))
    }

    /// The latest revision, fetched anew if `rules` name a later one. A partition's last owner may have seen it
    /// first.
    pub fn no_older_than(&self, rules: Option<&Rules>) -> Result<Arc<StageSettings>, Error> {
        if rules.is_some_and(|rules| rules.revision > self.fleet.in_force.get().revision()) {
            self.fleet.refresh(&self.cluster)?;
        }
        self.latest()
    }
}
