//! Config keys from the environment: `ADAPARL_`, then the key in capitals with `__` for each dot.

use anyhow::Result;
use serde_json::Value;

use super::document::Document;
use super::keys;
use crate::exit::bad_input;

const PREFIX: &str = "ADAPARL_";

/// Other variables start alike: our own, such as `ADAPARL_KEY`, and those that Kubernetes makes for each
/// Service. So a name counts only if it has a `__` or is that of a key outside every table.
pub fn read(document: &mut Document, known: &Value) -> Result<()> {
    let mut variables: Vec<_> = std::env::vars_os().filter(|(_, value)| !value.is_empty()).collect();
    variables.sort();
    for (name, value) in variables {
        let name = name.to_string_lossy();
        let Some(rest) = name.strip_prefix(PREFIX) else { continue };
        let key = rest.to_lowercase().replace("__", ".");
        if key.contains('.') || known.get(&key).is_some_and(|default| !default.is_object()) {
            let text =
                value.to_str().ok_or_else(|| bad_input(format!("{name}: its value is not UTF-8 text")))?;
            document.set_untyped(&keys::split(&key), text, &name);
        } else if !value.as_encoded_bytes().starts_with(b"tcp://") {
            warn_of_a_single_underscore(&name, &key, known);
        }
    }
    Ok(())
}

fn warn_of_a_single_underscore(name: &str, key: &str, known: &Value) {
    let is_meant = |dotted: &String| dotted.contains('.') && dotted.replace('.', "_") == key;
    if let Some(meant) = keys::all(known).into_iter().find(is_meant) {
        tracing::warn!(
            "{name} is ignored: to set {meant}, use {PREFIX}{}",
            meant.to_uppercase().replace('.', "__")
        );
    }
}
