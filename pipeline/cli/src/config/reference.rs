//! Every key with its default and its meaning, as `adaparl config` prints them.

/// A line that starts with `# ` is prose. With no space after the `#`, it is an example of a key with no default.
pub const REFERENCE: &str = include_str!("reference.toml");

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use adaparl_home::HomeConfig;
    use serde_json::{Value, to_value};

    use super::REFERENCE;
    use crate::config::{Config, keys};

    fn load(text: &str) -> Value {
        to_value(Config::of_file(text.as_bytes(), "the reference").unwrap()).unwrap()
    }

    fn with_examples() -> String {
        let uncomment =
            |line: &'static str| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line);
        REFERENCE.lines().map(uncomment).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn it_loads_as_the_defaults_and_its_examples_load_too() {
        let defaults = to_value(Config::default()).unwrap();
        assert_eq!(load(REFERENCE), defaults);
        // The thermostat plans its own programme.
        assert_ne!(load(&with_examples().replace("\nprogramme =", "\n# programme =")), defaults);
    }

    #[test]
    fn it_has_every_key() {
        let mut known = to_value(Config::default()).unwrap();
        known["homes"]["flat"] = to_value(HomeConfig::default()).unwrap();
        let written = BTreeSet::from_iter(keys::all(&toml::from_str(&with_examples()).unwrap()));
        let missing: Vec<_> = keys::all(&known).into_iter().filter(|key| !written.contains(key)).collect();
        assert!(missing.is_empty(), "reference.toml lacks {missing:?}");
    }
}
