//! The names of config keys: how `--set` spells them, and which known one a wrong one is nearest to.

use serde_json::Value;

/// Tables whose own keys hold dots and globs, so that all that follows their name is one key.
const OPEN_TABLES: [&str; 3] = ["sensors", "labels", "kafka.client"];

/// The parts of a dotted key.
pub fn split(key: &str) -> Vec<String> {
    let unquote = |part: &str| part.trim().trim_matches(['"', '\'']).to_owned();
    for table in OPEN_TABLES {
        if let Some(rest) = key.strip_prefix(table).and_then(|rest| rest.strip_prefix('.')) {
            return table.split('.').chain([rest]).map(unquote).collect();
        }
    }
    let mut quoted = false;
    let is_separator = |character| {
        quoted ^= matches!(character, '"' | '\'');
        character == '.' && !quoted
    };
    key.split(is_separator).map(unquote).collect()
}

/// Every dotted key of a document, tables included.
pub fn all(document: &Value) -> Vec<String> {
    let entries = document.as_object().into_iter().flatten();
    let below = |(key, value): (&String, _)| {
        let inner = all(value).into_iter().map(|rest| format!("{key}.{rest}"));
        [key.clone()].into_iter().chain(inner).collect::<Vec<_>>()
    };
    entries.flat_map(below).collect()
}

/// The key that a column's name stands for: `Time Zone` for `time_zone`. A sensor's name keeps its letters.
pub fn loosely_named(column: &str, known: &Value) -> String {
    let letters = |name: &str| name.to_lowercase().replace(|mark: char| !mark.is_alphanumeric(), "");
    match column.split_once('.') {
        Some((table, sensor)) if letters(table) == "sensors" => format!("sensors.{sensor}"),
        _ => all(known)
            .into_iter()
            .find(|key| letters(key) == letters(column))
            .unwrap_or(column.to_lowercase()),
    }
}

/// The first key of `given` that `known` lacks. A table that is empty by default takes any key.
pub fn first_unknown(given: &Value, known: &Value) -> Option<String> {
    let known = known.as_object().filter(|table| !table.is_empty())?;
    given.as_object()?.iter().find_map(|(key, value)| match known.get(key) {
        Some(default) => first_unknown(value, default).map(|rest| format!("{key}.{rest}")),
        None => Some(all(value).first().map_or(key.clone(), |rest| format!("{key}.{rest}"))),
    })
}

/// The known key that is most like `wrong`, which may be misspelt or stand in the wrong table.
pub fn nearest(wrong: &str, known: &Value) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let leaf = |key: &str| key.rsplit('.').next().unwrap_or_default().to_owned();
    let likeness = |key: &String| {
        strsim::normalized_damerau_levenshtein(&wrong, key) + strsim::jaro_winkler(&leaf(&wrong), &leaf(key))
    };
    all(known).into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
