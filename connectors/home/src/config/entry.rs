//! A home as the registry keeps it.

use adaparl_settings::retain_known;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::HomeConfig;

/// A token's BLAKE3 hash. Tokens are kept and compared only so, and the time that takes tells nothing about them.
pub type TokenHash = [u8; 32];

/// A registered home.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "2", default)]
pub struct Entry {
    /// Its table, with no `token_file` or `token_env`.
    pub config: HomeConfig,
    /// The hash of its token, in hex.
    pub token: Option<String>,
}

impl Entry {
    /// Reads a stored one. A key that this release does not know is passed over.
    pub fn read(json: &[u8]) -> Result<Self, serde_json::Error> {
        serde_json::from_slice(json).or_else(|_| {
            let mut value = serde_json::from_slice(json)?;
            retain_known(&mut value, &serde_json::json!(Self::default()));
            serde_json::from_value(value)
        })
    }

    /// As JSON, with only the keys that are not at their defaults.
    pub fn to_json(&self) -> Value {
        fn prune(value: &mut Value, default: &Value) {
            if let (Some(table), false) = (value.as_object_mut(), default.is_null()) {
                table.retain(|key, value| default.get(key) != Some(value) || key == "version");
                table.iter_mut().for_each(|(key, value)| prune(value, &default[key]));
            }
        }
        let mut json = serde_json::json!(self);
        prune(&mut json, &serde_json::json!(Self::default()));
        json
    }

    /// That hash.
    pub fn token_hash(&self) -> Option<TokenHash> {
        blake3::Hash::from_hex(self.token.as_ref()?).ok().map(Into::into)
    }
}
