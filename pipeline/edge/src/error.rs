//! What can go wrong, sorted by remedy. No message holds a reading, a state or the key.

use adaparl_schemas::{DecodeError, MAX_NAME_BYTES, SmolStr};
use adaparl_settings::Unreadable;

/// A setting that cannot be used. Change the key that it names.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key} {problem}")]
pub struct BadSetting {
    /// The dotted key.
    pub key: String,
    /// What is wrong with its value.
    pub problem: String,
}

impl BadSetting {
    /// The refusal of `key`. The `problem` reads on from its name, as in "must be a number".
    pub fn new(key: impl ToString, problem: impl ToString) -> Self {
        Self { key: key.to_string(), problem: problem.to_string() }
    }

    /// The same, unless a condition `holds`.
    pub fn unless(holds: bool, key: impl ToString, problem: impl ToString) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(key, problem)) }
    }

    /// The same refusal, of the key in `table`.
    pub fn under(self, table: &str) -> Self {
        Self { key: format!("{table}.{}", self.key), ..self }
    }
}

impl From<Unreadable> for BadSetting {
    fn from(Unreadable { key, cause }: Unreadable) -> Self {
        Self::new(key, if cause.starts_with("must ") { cause } else { format!("cannot be read: {cause}") })
    }
}

/// A record that a task refused before it touched any state. Set it aside and go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadRecord {
    /// The bytes are not a record.
    #[error(transparent)]
    Undecodable(#[from] DecodeError),
    /// The record may lie in another user's partition.
    #[error("the record's key is not its user")]
    WrongKey,
    /// A field holds what it may not.
    #[error("{field} must be {expected}")]
    Field {
        /// Which field.
        field: &'static str,
        /// What it may hold.
        expected: String,
    },
    /// Neither the reading, the config nor its sensor's name gives it a role.
    #[error("the sensor {0:?} has no known role: give it one in [sensors], or the role \"ignore\"")]
    NoRole(SmolStr),
    /// The fleet takes readings only from the homes that its vendor names.
    #[error("the user is not enrolled: write a record with their id to kafka.import.settings_topic")]
    NotEnrolled,
    /// The record carries a setting that cannot be used.
    #[error(transparent)]
    Setting(#[from] BadSetting),
}

impl BadRecord {
    pub(crate) fn unless(holds: bool, field: &'static str, expected: impl ToString) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::field(field, expected)) }
    }

    pub(crate) fn field(field: &'static str, expected: impl ToString) -> Self {
        Self::Field { field, expected: expected.to_string() }
    }
}

/// A snapshot that cannot be restored. Stop: a fresh learner in its place would silently lose the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadSnapshot {
    /// The bytes are not a snapshot.
    #[error("a snapshot is unreadable: {0}")]
    Undecodable(#[from] DecodeError),
    /// The snapshot's key or body is damaged.
    #[error("a snapshot is damaged")]
    Damaged,
    /// A later release wrote it.
    #[error("a snapshot has format version {0}, which this release does not know: upgrade it")]
    UnknownVersion(i32),
    /// The config changed what the tables mean.
    #[error("a snapshot was made for {stored}, but the config asks for {configured}: change the config back")]
    OtherShape {
        /// The application, table and step that it was made for.
        stored: String,
        /// Those of the config.
        configured: String,
    },
}

pub(crate) fn check_name(field: &'static str, name: &str) -> Result<(), BadRecord> {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
    BadRecord::unless(fits, field, format_args!("1 to {MAX_NAME_BYTES} bytes long"))
}
