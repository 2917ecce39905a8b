//! Whose each config key is, and when it may change.
//!
//! A key has the rule of the nearest table above it, so a new key in a known table needs no line here.

use serde::{Deserialize, Serialize};

/// Who may have a value of their own for a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Each process. Addresses, passwords and the secret key are such, and are never stored or compared.
    Process,
    /// The whole fleet, or the live run.
    Fleet,
    /// The fleet, and above it a home and its person.
    Personal,
}

const SCOPES: &[(&str, Scope)] = &[
    ("app", Scope::Fleet),
    ("time_zone", Scope::Personal),
    ("policy", Scope::Personal),
    ("canary", Scope::Fleet),
    ("learner", Scope::Fleet),
    ("thermostat", Scope::Fleet),
    ("thermostat.heating", Scope::Personal),
    ("thermostat.cooling", Scope::Personal),
    ("thermostat.comfort", Scope::Personal),
    ("thermostat.holiday", Scope::Personal),
    ("thermostat.house", Scope::Personal),
    ("thermostat.season", Scope::Personal),
    ("thermostat.outdoor_celsius", Scope::Personal),
    ("classroom", Scope::Fleet),
    ("custom", Scope::Fleet),
    ("sensors", Scope::Fleet),
    ("labels", Scope::Fleet),
    ("input", Scope::Fleet),
    ("kafka.ticks", Scope::Fleet),
    ("kafka.actions_format", Scope::Fleet),
    ("kafka.actions_topic", Scope::Fleet),
    ("kafka.controls_topic", Scope::Fleet),
    ("kafka.import", Scope::Fleet),
    ("archive.keep_decisions_days", Scope::Fleet),
];

/// These give stored state and released actions their meaning.
const STOPPED: &[&str] = &[
    "app",
    "thermostat.unit",
    "thermostat.min",
    "thermostat.max",
    "thermostat.step",
    "thermostat.step_seconds",
    "classroom.stage_seconds",
    "custom.states",
    "custom.actions",
    "custom.step_seconds",
    "kafka.ticks",
    "kafka.actions_format",
    "kafka.actions_topic",
    "kafka.controls_topic",
];

/// Tables whose own keys are the user's words. Each is one value, which a layer replaces whole.
pub(crate) const WHOLE_TABLES: &[&str] =
    &["sensors", "labels", "custom.rewards", "policy.programme", "kafka.import.only"];

/// Keys that would hide the effect of another. A layer that sets the first takes the others from those below it.
pub(crate) const DISPLACES: &[(&str, &[&str])] = &[
    ("thermostat.heating.awake", &["thermostat.comfort.relaxed", "thermostat.comfort.working"]),
    ("thermostat.cooling.awake", &["thermostat.comfort.relaxed", "thermostat.comfort.working"]),
    ("thermostat.heating.asleep", &["thermostat.comfort.sleeping"]),
    ("thermostat.cooling.asleep", &["thermostat.comfort.sleeping"]),
];

/// Whether `key` is `table`, or lies in it.
pub fn is_under(key: &str, table: &str) -> bool {
    key.strip_prefix(table).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Scope {
    /// That of a dotted key.
    pub fn of(key: &str) -> Self {
        let rules = SCOPES.iter().filter(|(table, _)| is_under(key, table));
        rules.max_by_key(|(table, _)| table.len()).map_or(Self::Process, |&(_, scope)| scope)
    }
}

/// Whether a key changes only while no stage runs.
pub fn needs_a_stop(key: &str) -> bool {
    STOPPED.contains(&key)
}

/// The keys that one kind of stage goes by. Stages may run in processes of their own, each with its own config.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// Those of `infer` and `decide`.
    Stages,
    /// Those of `import`.
    Import,
    /// Those of `archive`.
    Archive,
}

impl Group {
    /// Every group.
    pub const ALL: [Self; 3] = [Self::Stages, Self::Import, Self::Archive];

    /// That of a dotted key.
    pub fn of(key: &str) -> Self {
        if ["kafka.import", "labels", "input"].iter().any(|table| is_under(key, table)) {
            Self::Import
        } else if is_under(key, "archive") {
            Self::Archive
        } else {
            Self::Stages
        }
    }
}
