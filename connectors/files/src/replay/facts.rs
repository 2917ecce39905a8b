//! What a replay found in its files, and how to say it.

use std::collections::BTreeMap;

use adaparl_schemas::{Clue, Role, SmolStr};
use serde::Serialize;

use super::FileFormat;
use crate::error::{Quoted, listed};
use crate::{Tally, Unusable};

/// How many notes of one kind are worth reading.
const NOTES_OF_A_KIND: usize = 8;

/// What was found in a recording's files.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Facts {
    /// In the order given.
    pub files: Vec<FileFacts>,
    /// Sorted by name.
    pub sensors: Vec<SensorFacts>,
    /// The readings that were left out, by cause. Those of ignored sensors are not among them.
    pub unusable: BTreeMap<Unusable, Tally>,
    /// Labels that map to no state, and so count as unknown.
    pub unmapped_labels: BTreeMap<SmolStr, Tally>,
    /// Users who are left out because no reading tells what they do.
    pub users_without_readings: Vec<SmolStr>,
    /// Sentences on the users' clocks.
    pub clocks: Vec<String>,
    /// Sentences on anything else that was settled or passed over.
    pub remarks: Vec<String>,
}

/// One file of a recording.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FileFacts {
    /// As it was named.
    pub path: String,
    /// As its content showed.
    pub format: FileFormat,
    /// The hash of its bytes, in hex.
    pub blake3: String,
    /// How many usable readings it has.
    pub readings: u64,
}

/// One sensor name of a recording, in however many homes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SensorFacts {
    /// As events carry it.
    pub name: SmolStr,
    /// [`Role::Ignore`] if its readings are left out.
    pub role: Role,
    /// How it came by the role.
    pub origin: RoleOrigin,
    /// What a guess rests on.
    #[serde(skip)]
    pub clue: Option<Clue>,
}

impl SensorFacts {
    /// Why it has its role, in a few words.
    pub fn why(&self) -> String {
        match (self.clue, self.origin) {
            (Some(clue), _) => clue.to_string(),
            (None, RoleOrigin::Mapped) => "[sensors] in the config".to_owned(),
            (None, _) => "nothing suggests a role".to_owned(),
        }
    }
}

/// How a sensor came by its role.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RoleOrigin {
    /// From `[sensors]`.
    Mapped,
    /// From what the file declares, or from its name.
    Guessed,
    /// Nothing suggests a role, so it is ignored.
    Unrecognised,
}

impl Facts {
    pub(super) fn notes(&self) -> Vec<String> {
        let files = self.files.iter().map(|FileFacts { path, format, readings, .. }| {
            format!("Read {path} as {format}; usable readings: {readings}.")
        });
        let unusable =
            self.unusable.iter().map(|(cause, rows)| format!("Unusable readings, where {cause}: {rows}."));
        let labels = self.unmapped_labels.iter().map(|(label, rows)| {
            format!("Rows with the label {}, which is unknown until [labels] maps it: {rows}.", Quoted(label))
        });
        let users = Some(&self.users_without_readings).filter(|users| !users.is_empty()).map(|users| {
            format!("Users left out for want of a reading that tells what a person does: {}.", listed(users))
        });
        (first_few(files, "files").chain(self.role_notes()).chain(unusable))
            .chain(first_few(labels, "labels that map to no state"))
            .chain(users)
            .chain(self.clocks.iter().cloned())
            .chain(first_few(self.remarks.iter().cloned(), "remarks"))
            .collect()
    }

    fn role_notes(&self) -> impl Iterator<Item = String> {
        let mut groups = BTreeMap::<_, Vec<&str>>::new();
        for sensor in &self.sensors {
            groups.entry((sensor.origin, sensor.role)).or_default().push(&sensor.name);
        }
        groups.into_iter().map(|((origin, role), names)| {
            let names = listed(&names);
            match (origin, role) {
                (RoleOrigin::Mapped, _) => format!("Mapped to {role}: {names}."),
                (RoleOrigin::Guessed, Role::Ignore) => {
                    format!("Ignored, as the name suggests no use: {names}.")
                }
                (RoleOrigin::Guessed, _) => format!("Guessed to be {role}: {names}."),
                (RoleOrigin::Unrecognised, _) => format!("Ignored until [sensors] gives a role: {names}."),
            }
        })
    }
}

fn first_few(notes: impl ExactSizeIterator<Item = String>, kind: &str) -> impl Iterator<Item = String> {
    let more = notes.len().saturating_sub(NOTES_OF_A_KIND);
    notes.take(NOTES_OF_A_KIND).chain((more > 0).then(|| format!("Further {kind}: {more}.")))
}
