//! Manifests in the store: `_manifest/STREAM/SERIAL.json`, each with a checksum of its own.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Manifest;
use crate::layout::{MANIFESTS, is_of_actions};
use crate::{Error, MANIFEST_VERSION, Store};

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    version: u32,
    /// Of the text of `manifest`.
    blake3: String,
    #[serde(borrow)]
    manifest: &'a RawValue,
}

fn name(stream: &str, serial: u64) -> String {
    format!("{MANIFESTS}/{stream}/{serial:012}.json")
}

impl Manifest {
    /// The serials of a stream's manifests, rising. There is one, except during a commit.
    fn serials(store: &Store, stream: &str) -> Result<Vec<u64>, Error> {
        let names = store.within(MANIFESTS).within(stream).list_all("")?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect())
    }

    /// The serial of the newest manifest, or 0.
    pub fn newest(store: &Store, stream: &str) -> Result<u64, Error> {
        Ok(Self::serials(store, stream)?.pop().unwrap_or(0))
    }

    /// The newest serial, and its manifest unless that is missing or damaged.
    pub fn load(store: &Store, stream: &str) -> Result<(u64, Option<Self>), Error> {
        let mut gone = 0;
        let (serial, bytes) = loop {
            let serial = Self::newest(store, stream)?;
            if serial == gone || serial == 0 {
                return Ok((serial, None));
            }
            match store.get(&name(stream, serial)) {
                Err(Error::NotFound(_)) => gone = serial,
                bytes => break (serial, bytes?),
            }
        };
        let is_intact =
            |stored: &Stored| blake3::hash(stored.manifest.get().as_bytes()).to_string() == stored.blake3;
        let Some(stored) = serde_json::from_slice(&bytes).ok().filter(is_intact) else {
            return Ok((serial, None));
        };
        if stored.version > MANIFEST_VERSION {
            let cause = format!(
                "it is in format {}, and this adaparl reads up to {MANIFEST_VERSION}: upgrade",
                stored.version
            );
            return Err(Error::content(&store.place(&name(stream, serial)), cause));
        }
        let mut found =
            serde_json::from_str(stored.manifest.get()).ok().filter(|found: &Self| found.serial == serial);
        if let Some(manifest) = found.as_mut().filter(|_| stored.version < 3) {
            manifest.is_in_action_topic = manifest.position.next_offset > 0 && is_of_actions(stream);
        }
        Ok((serial, found))
    }

    /// Makes this the newest manifest. After any error, only [`load`](Self::load) can tell whether it is.
    pub fn save(&self, store: &Store, stream: &str) -> Result<(), Error> {
        let manifest = serde_json::value::to_raw_value(self).expect("a manifest is plain data");
        let blake3 = blake3::hash(manifest.get().as_bytes()).to_string();
        let stored = Stored { version: MANIFEST_VERSION, blake3, manifest: &manifest };
        let conflict = || Error::Conflict(store.place(stream));
        match store
            .create(&name(stream, self.serial), serde_json::to_vec(&stored).expect("so is this").into())
        {
            Err(Error::Exists(_)) => return Err(conflict()),
            outcome => outcome?,
        }
        // A writer that was frozen can create a serial again that has been deleted since.
        let mut older = Self::serials(store, stream)?;
        if older.pop() != Some(self.serial) {
            return Err(conflict());
        }
        store.delete(&older.into_iter().map(|serial| name(stream, serial)).collect::<Vec<_>>())
    }
}
