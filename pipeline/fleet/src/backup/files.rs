//! A backup's files: parts that hold records, and a manifest that is written last.

use adaparl_kafka::Error;
use adaparl_kafka::producing::json;
use adaparl_windows::Store;
use serde::{Deserialize, Serialize};

use crate::FleetRecord;
use crate::record::lineage::Predecessor;

const MANIFEST: &str = "backup.json";
const VERSION: u32 = 3;
const PART_BYTES: usize = 32 << 20;

/// Where a record belongs. A part stores a variant's index, so a new one goes last.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    InferSnapshot,
    DecideSnapshot,
    /// It has been through `infer`, and not through `decide`.
    Observation,
    /// It lay in another user's partition, and has been through neither.
    SensorEvent,
    Home,
    Guard,
    /// The hash of a user's id, and the time of their last erasure in JSON.
    Erasure,
    ImportBookmark,
    /// It was imported before the bookmarks, and has been through neither stage.
    ImportedEvent,
    Outcome,
}

#[derive(Serialize, Deserialize)]
pub struct Entry<'a> {
    pub kind: Kind,
    #[serde(with = "serde_bytes")]
    pub key: &'a [u8],
    #[serde(with = "serde_bytes")]
    pub value: &'a [u8],
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    pub time: jiff::Timestamp,
    pub record: Option<FleetRecord>,
    /// The fleet that was backed up. Version 2 does not say.
    #[serde(default)]
    pub origin: Option<Predecessor>,
    /// Whether it would hold bookmarks if the fleet had imported anything. Releases before 0.3.0 kept none.
    #[serde(default)]
    pub knows_imports: bool,
    /// That of its sensor topic.
    #[serde(default)]
    pub retention_days: Option<u32>,
    /// Each part's BLAKE3 hash.
    parts: Vec<String>,
}

fn part_name(index: usize) -> String {
    format!("part-{index:05}.postcard")
}

pub struct PartWriter {
    store: Store,
    pub manifest: Manifest,
    bytes: Vec<u8>,
}

impl PartWriter {
    pub fn create(location: &str, record: Option<FleetRecord>) -> Result<Self, Error> {
        let store = Store::open_or_create(location)?;
        if !store.list_all("")?.is_empty() {
            return Err(Error::WrongBackup(format!("{location} holds files: give a new or empty place")));
        }
        let manifest = Manifest {
            version: VERSION,
            time: jiff::Timestamp::now(),
            record,
            origin: None,
            knows_imports: false,
            retention_days: None,
            parts: Vec::new(),
        };
        Ok(Self { store, manifest, bytes: Vec::new() })
    }

    pub fn push(&mut self, kind: Kind, key: &[u8], value: &[u8]) -> Result<(), Error> {
        postcard::to_io(&Entry { kind, key, value }, &mut self.bytes).expect("memory takes any bytes");
        if self.bytes.len() >= PART_BYTES { self.write_part() } else { Ok(()) }
    }

    fn write_part(&mut self) -> Result<(), Error> {
        let name = part_name(self.manifest.parts.len());
        self.manifest.parts.push(blake3::hash(&self.bytes).to_string());
        Ok(self.store.create_own(&name, std::mem::take(&mut self.bytes).into())?)
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.write_part()?;
        Ok(self.store.create_own(MANIFEST, json(&self.manifest).into())?)
    }
}

pub struct PartReader {
    store: Store,
    pub manifest: Manifest,
}

impl PartReader {
    pub fn open(location: &str) -> Result<Self, Error> {
        let wrong = |problem: &dyn std::fmt::Display| {
            Error::WrongBackup(format!("{location} is no whole backup: {problem}"))
        };
        let store = Store::open(location).map_err(|cause| wrong(&cause))?;
        let bytes = store.get(MANIFEST).map_err(|cause| wrong(&cause))?;
        match serde_json::from_slice::<Manifest>(&bytes)
            .map_err(|cause| wrong(&format!("{MANIFEST}: {cause}")))?
        {
            manifest if (2..=VERSION).contains(&manifest.version) => Ok(Self {
                store,
                manifest: Manifest { record: manifest.record.map(FleetRecord::upgraded), ..manifest },
            }),
            manifest => {
                Err(wrong(&format!("it has format {}, which this release does not know", manifest.version)))
            }
        }
    }

    pub fn read(&self, mut each: impl FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
        for (index, hash) in self.manifest.parts.iter().enumerate() {
            let name = part_name(index);
            let damaged = || Error::WrongBackup(format!("{} is missing or damaged", self.store.place(&name)));
            let bytes = match self.store.get(&name) {
                Err(adaparl_windows::Error::NotFound(_)) => return Err(damaged()),
                bytes => bytes?,
            };
            let mut rest = Some(&bytes[..])
                .filter(|bytes| blake3::hash(bytes).to_string() == *hash)
                .ok_or_else(damaged)?;
            while !rest.is_empty() {
                let entry;
                (entry, rest) = postcard::take_from_bytes(rest).map_err(|_| damaged())?;
                each(entry)?;
            }
        }
        Ok(())
    }
}
