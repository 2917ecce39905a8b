//! Where the secret key comes from.

use std::path::Path;

use adaparl_edge::SecretKey;
use anyhow::Result;

use crate::exit::bad_input;

const VARIABLE: &str = "ADAPARL_KEY";

pub fn read(key_file: Option<&Path>) -> Result<Option<SecretKey>> {
    let (place, text) = match (std::env::var_os(VARIABLE), key_file) {
        (Some(text), _) => (VARIABLE.to_owned(), Ok(text.to_string_lossy().into_owned())),
        (None, Some(path)) => (format!("key_file {}", path.display()), std::fs::read_to_string(path)),
        (None, None) => return Ok(None),
    };
    let text = text.map_err(|error| bad_input(format!("{place}: {error}")))?;
    text.parse().map(Some).map_err(|error| bad_input(format!("{place}: {error}")))
}

/// A new key's hex digits.
pub fn random() -> String {
    format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())
}
