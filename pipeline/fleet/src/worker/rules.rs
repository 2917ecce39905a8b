//! The settings that a partition runs under, and the changelog record that names them for a replay.

use std::sync::{Arc, Mutex, PoisonError};

use adaparl_edge::{BadSnapshot, Edge, Stage};
use adaparl_kafka::{Cluster, Error, KafkaConfig, Ticks};
use adaparl_runtime::Follower;
use adaparl_settings::{Document, Keys, needs_a_stop};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::record::settings::{FleetSettings, look_up, remember};

/// Not UTF-8, so it is no user's key.
pub const KEY: &[u8] = b"\xFFrules";

/// How the input since the snapshots was processed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    release: String,
    /// Its fingerprint. `infer` draws no random number, and has none.
    key: Option<String>,
    /// That of the settings.
    pub revision: u64,
    /// By this, the settings are found in the fleet's topic.
    digest: String,
    /// Release 0.2.0 wrote these two in its place.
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

    /// The settings that it names, if they can be had.
    pub fn settings(&self, cluster: &Arc<Cluster>) -> Result<Option<Arc<Document>>, Error> {
        let Some(config) = &self.config else { return look_up(cluster, &self.digest) };
        let keys = Keys::of(config).under(&Keys::from_iter([("kafka.ticks", json!(self.ticks))]));
        Ok(Some(Arc::new(Document::inherit(keys, &[]))))
    }
}

/// One revision of the settings, as one stage uses it.
pub struct Regime {
    pub edge: Edge,
    pub rules: Rules,
    /// Whether readings are refused unless their user is enrolled.
    pub needs_enrolment: bool,
    settings: Arc<Document>,
}

impl Regime {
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

/// The latest regime of a worker, which its restoring threads share.
pub struct Regimes {
    cluster: Arc<Cluster>,
    stage: Stage,
    fleet: FleetSettings,
    latest: Mutex<(Follower, Arc<Regime>)>,
}

impl Regimes {
    /// `keyed` has the secret key, and the settings that the worker was admitted with.
    pub fn new(
        cluster: Arc<Cluster>,
        stage: Stage,
        keyed: &Edge,
        fleet: FleetSettings,
    ) -> Result<Self, Error> {
        let changes = fleet.in_force.follow();
        let first = Arc::new(Regime::new(&cluster.config, stage, keyed, fleet.in_force.get())?);
        Ok(Self { cluster, stage, fleet, latest: Mutex::new((changes, first)) })
    }

    pub fn latest(&self) -> Result<Arc<Regime>, Error> {
        let (changes, latest) = &mut *self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(settings) = changes.news() {
            let differences = latest.settings.in_force().differences(&settings.in_force());
            if let Some(difference) = differences.iter().find(|difference| needs_a_stop(&difference.key)) {
                return Err(Error::WrongFleet(format!(
                    "the fleet was changed as this worker started ({difference}): start it again"
                )));
            }
            *latest = Arc::new(Regime::new(&self.cluster.config, self.stage, &latest.edge, settings)?);
        }
        Ok(Arc::clone(latest))
    }

    /// The same, once it is no older than these rules, which a partition's last owner may have had first.
    pub fn no_older_than(&self, rules: Option<&Rules>) -> Result<Arc<Regime>, Error> {
        if rules.is_some_and(|rules| rules.revision > self.fleet.in_force.get().revision()) {
            self.fleet.refresh(&self.cluster)?;
        }
        self.latest()
    }
}
