//! What to audit, and what to record about it.

use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use adaparl_files::ReadOptions;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The settings of one audit.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The users' time zone, and for other systems' logs the columns' names and the order in dates.
    pub log: ReadOptions,
    /// Files or folders with the states of other systems' logs.
    pub truth: Vec<PathBuf>,
    /// A table of what an auditor's own attacker predicts, which is scored beside ours.
    pub predictions: Option<PathBuf>,
    /// Whose sight is scored.
    pub view: View,
    /// The only users to score, if any are named.
    pub users: Vec<String>,
    /// The first instant to score.
    pub from: Option<Timestamp>,
    /// The first instant not to score.
    pub to: Option<Timestamp>,
    /// The part of the users to score.
    pub shard: Option<Shard>,
    /// The gate's limit on the advantage.
    pub max_advantage: Option<f64>,
    /// Who must keep that limit.
    pub gate: GateRule,
    /// The one state that the gate and the ranking of users are about.
    pub secret: Option<String>,
    /// Where the rows came from.
    pub provenance: Provenance,
    /// What adaparl's policies say of themselves.
    pub policies: Vec<PolicyFacts>,
    /// The guards of the live homes that the config names.
    pub guards: Vec<GuardFacts>,
}

/// The settings with which one home's guard follows its residents, so that the advice can name them.
#[derive(Debug, Clone)]
pub struct GuardFacts {
    /// The home's id.
    pub user: String,
    /// By how many degrees the set-point moves while everyone is away.
    pub setback: Option<f64>,
    /// The lowest set-point while someone is at home and up.
    pub boost: Option<f64>,
}

/// What an audit is told of a policy that decisions may name.
#[derive(Debug, Clone)]
pub struct PolicyFacts {
    /// Its name.
    pub name: &'static str,
    /// What it does.
    pub summary: String,
    /// Whether its actions depend on the clock and on settings alone.
    pub reads_no_sensor: bool,
    /// Why it may leak.
    pub cause_of_leaks: String,
    /// Each application's name, with what the policy guarantees there.
    pub promises: Vec<(&'static str, &'static str)>,
    /// The applications in which it is the one to deploy.
    pub advised_in: Vec<String>,
}

impl Options {
    /// Whether `--user` leaves a user in.
    pub(crate) fn chooses(&self, user: &str) -> bool {
        self.users.is_empty() || self.users.iter().any(|chosen| chosen == user)
    }

    /// Whether a user's actions cannot have followed anything: no sensor spoke, and their policies read none.
    pub(crate) fn has_nothing_to_leak(&self, never_heard: bool, policies: Option<&str>) -> bool {
        let reads_none =
            |name| self.policies.iter().any(|policy| policy.name == name && policy.reads_no_sensor);
        never_heard && policies.is_some_and(|joined| joined.split('+').all(reads_none))
    }

    /// The instants to score, in Unix milliseconds.
    pub(crate) fn period(&self) -> Range<i64> {
        self.from.map_or(i64::MIN, |from| from.as_millisecond())
            ..self.to.map_or(i64::MAX, |to| to.as_millisecond())
    }
}

/// What the eavesdropper sees of adaparl's own windows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// The actions, as a fleet's cloud does.
    #[default]
    Actions,
    /// The thermostat's set-point after the guard, its mode and the room's temperature, as its vendor does.
    Device,
}

/// Who must keep a gate's limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateRule {
    /// Every user is shown to keep it.
    #[default]
    Every,
    /// No more users are above it than chance allows, none is far above it, and their mean is shown to keep it.
    Fleet,
}

/// Where the audited rows came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The config of the run, if the rows are adaparl's and it is known.
    pub config: Option<serde_json::Value>,
    /// The command that read the rows, without the flags of its output, its shard and its gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// Whether the users are simulated.
    pub simulated: bool,
    /// The run's inputs. The audit adds its own.
    pub inputs: Vec<InputHash>,
    /// What a reader should know, such as guessed roles and skipped readings. The audit adds its own.
    pub notes: Vec<String>,
}

/// An input, and what it held.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputHash {
    /// The path as it was given.
    pub path: String,
    /// A file's BLAKE3 hash in hex. For a folder, the hash of its files' hashes in the order of their names.
    pub blake3: String,
}

/// One of several parts of a fleet, by a hash of the user's id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(crate) index: u32,
    pub(crate) count: u32,
}

impl Shard {
    pub(crate) fn holds(self, user: &str) -> bool {
        let hash = blake3::hash(user.as_bytes());
        let [a, b, c, d, ..] = *hash.as_bytes();
        u32::from_le_bytes([a, b, c, d]) % self.count == self.index % self.count
    }
}

/// Reads `I/N`. Jobs may count from 0 or from 1, since `N/N` is the same part as `0/N`.
impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(i, n)| i.trim().parse().ok().zip(n.trim().parse().ok()));
        match numbers {
            Some((index, count)) if count > 0 && index <= count => Ok(Self { index, count }),
            _ => Err("a shard is I/N, such as 2/8, with I at most N"),
        }
    }
}
