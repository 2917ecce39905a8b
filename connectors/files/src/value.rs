//! From a reading's text to its value.

use std::collections::BTreeMap;

use adaparl_schemas::{MAX_NAME_BYTES, Role, SensorMap, Value};
use serde::Serialize;
use smol_str::StrExt;

use crate::TemperatureUnit;

/// Why a reading is left out. It is never taken for 0 or off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Unusable {
    #[error("the value is empty, unavailable or NaN")]
    Missing,
    #[error("the value is neither on nor off")]
    NotASwitch,
    #[error("the value is not a number")]
    NotANumber,
    #[error("the value is out of range, or in another unit")]
    OutOfRange,
    #[error("the value names no state")]
    NotAState,
    #[error("the value has no sensor")]
    NoSensor,
    #[error("the sensor is ignored")]
    Ignored,
}

const ON: &[&str] = &[
    "on", "1", "true", "open", "opened", "yes", "y", "t", "detected", "occupied", "present", "motion",
    "active",
];
const OFF: &[&str] = &[
    "off",
    "0",
    "false",
    "closed",
    "close",
    "no",
    "n",
    "f",
    "clear",
    "unoccupied",
    "vacant",
    "absent",
    "no motion",
    "no_motion",
    "not detected",
    "inactive",
];
const HOME: &[&str] = &["home", "at home", "at_home", "anwesend", "zuhause", "thuis", "aanwezig", "présent"];
const AWAY: &[&str] = &["not_home", "not home", "away", "not present", "abwesend", "afwezig"];
const MISSING: &[&str] = &[
    "",
    "unavailable",
    "unknown",
    "nan",
    "null",
    "none",
    "n/a",
    "na",
    "-",
    "--",
    "?",
    "offline",
    "undef",
    "undefined",
    "nil",
    "nat",
    "<na>",
    "\\N",
    "(null)",
];
const CONTROL: &[&str] = &["applied", "overridden", "shadow"];

fn is_among(words: &[&str], text: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// The value that `text` has for a sensor of this role.
///
/// A temperature comes back in Celsius; `unit` is that of one written without its own. For `presence`, the
/// name of any zone but `home` is off. For `activity` the name comes back in lower case, and whether
/// it is a state is the caller's to check.
pub fn parse_value(role: Role, text: &str, unit: TemperatureUnit) -> Result<Value, Unusable> {
    let text = text.trim();
    let value = match role {
        Role::Ignore => return Err(Unusable::Ignored),
        Role::Presence => at_home(text).map(Value::Switch).ok_or(Unusable::NotASwitch),
        _ if role.is_switch() => switch(text).map(Value::Switch).ok_or(Unusable::NotASwitch),
        Role::Activity if is_missing(text) || text.len() > MAX_NAME_BYTES => Err(Unusable::NotAState),
        Role::Control if !is_among(CONTROL, text) => Err(Unusable::NotAState),
        Role::Activity | Role::Control => Ok(Value::Name(text.to_lowercase_smolstr())),
        _ => measurement(role, text, unit).map(Value::Number),
    };
    value.map_err(|cause| if is_missing(text) { Unusable::Missing } else { cause })
}

/// The same, where an `activity` must be one of `states` or, in a custom application, `unknown`. Every reader of readings ends here.
pub fn parse_reading(
    (sensor, role): (&str, Role),
    text: &str,
    unit: TemperatureUnit,
    states: &[impl AsRef<str>],
    is_custom: bool,
) -> Result<Value, Unusable> {
    if role != Role::Activity {
        let is_head_count = || parse_number(text).is_some_and(|number| role.is_head_count(sensor, number));
        return parse_value(role, text, unit)
            .or_else(|cause| is_head_count().then_some(Value::Switch(true)).ok_or(cause));
    }
    // A state may be called "none", which would otherwise be a gap.
    let named = |text: &str| {
        let mut all = states.iter().map(AsRef::as_ref).chain(is_custom.then_some(SensorMap::UNKNOWN));
        all.find(|state| state.to_lowercase_smolstr() == text.to_lowercase_smolstr())
    };
    let state = named(text.trim()).or_else(|| named(bare_word(text.trim())));
    let cause = if is_missing(text.trim()) { Unusable::Missing } else { Unusable::NotAState };
    state.map(|state| Value::Name(state.into())).ok_or(cause)
}

/// The state that the config's `[labels]` gives for a vendor's word, or else that word.
pub(crate) fn renamed<'a>(labels: &'a BTreeMap<String, String>, text: &'a str) -> &'a str {
    labels.iter().find(|(label, _)| label.eq_ignore_ascii_case(text)).map_or(text, |(_, state)| state)
}

/// A word without the quotes around it, and the punctuation that someone has typed after it.
pub(crate) fn bare_word(text: &str) -> &str {
    let word = text.trim_start_matches(['"', '\'']).trim_end_matches(['.', ',', ';', '!', '"', '\'']);
    if word.ends_with(char::is_alphabetic) { word } else { text }
}

/// A finite number, with a decimal point or a decimal comma.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let respelt = || text.replacen_smolstr(",", ".", 1).replacen_smolstr("\u{2212}", "-", 1).parse().ok();
    text.parse().ok().or_else(respelt).filter(|number: &f64| number.is_finite())
}

/// Whether `text` is a way of saying that there is no value.
pub(crate) fn is_missing(text: &str) -> bool {
    // A spreadsheet writes its errors as #N/A or #DIV/0!.
    is_among(MISSING, text)
        || text.strip_prefix('#').is_some_and(|error| error == "N/A" || error.ends_with(['!', '?']))
}

/// Whether `text` is an empty cell, as R, pandas or a database writes one.
pub(crate) fn is_blank(text: &str) -> bool {
    matches!(text, "" | "NA" | "<NA>" | "NaN" | "nan" | "NULL" | "null" | "\\N")
}

pub(crate) fn switch(text: &str) -> Option<bool> {
    match text {
        "on" => Some(true),
        "off" => Some(false),
        _ if is_among(ON, text) => Some(true),
        _ if is_among(OFF, text) => Some(false),
        _ => parse_number(text).filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0),
    }
}

/// What a phone or a tracker says. The name of any zone but `home` is away.
pub(crate) fn at_home(text: &str) -> Option<bool> {
    switch(text).or_else(|| zone(text))
}

/// Whether a tracker's word is taken for away only because it may be a zone's name.
pub(crate) fn is_zone_name(text: &str) -> bool {
    switch(text).is_none() && zone(text) == Some(false) && !is_among(AWAY, text)
}

fn zone(text: &str) -> Option<bool> {
    (text.contains(char::is_alphabetic) && !is_missing(text) && text.parse::<f64>().is_err())
        .then(|| is_among(HOME, text))
}

pub(crate) fn is_temperature(role: Role) -> bool {
    matches!(role, Role::Temperature | Role::Manual | Role::Outdoor)
}

/// The unit in a cell or a header, if it is one of temperature.
pub(crate) fn written_unit(text: &str) -> Option<TemperatureUnit> {
    let text = text.trim_start_matches(['°', 'º', ' ']);
    match text {
        _ if is_among(&["C", "℃", "celsius", "degC"], text) => Some(TemperatureUnit::Celsius),
        _ if is_among(&["F", "℉", "fahrenheit", "degF"], text) => Some(TemperatureUnit::Fahrenheit),
        _ => None,
    }
}

/// A temperature's number, and the unit written after it.
pub(crate) fn degrees(text: &str) -> Option<(f64, Option<TemperatureUnit>)> {
    let (number, unit) = if let Some(number) = text.strip_suffix(['C', 'c', '℃']) {
        (number, Some(TemperatureUnit::Celsius))
    } else if let Some(number) = text.strip_suffix(['F', 'f', '℉']) {
        (number, Some(TemperatureUnit::Fahrenheit))
    } else {
        (text, None)
    };
    Some((parse_number(number.trim_end_matches(['°', 'º', ' ']))?, unit))
}

fn measurement(role: Role, text: &str, unit: TemperatureUnit) -> Result<f64, Unusable> {
    let number = match role {
        _ if is_temperature(role) => {
            degrees(text).map(|(number, own)| own.unwrap_or(unit).to_celsius(number))
        }
        Role::Vote if text.eq_ignore_ascii_case("too_warm") => Some(1.0),
        Role::Vote if text.eq_ignore_ascii_case("too_cold") => Some(-1.0),
        Role::Humidity => parse_number(text.trim_end_matches('%')),
        _ => parse_number(text),
    };
    within_range(role, number.ok_or(Unusable::NotANumber)?)
}

pub(crate) fn within_range(role: Role, number: f64) -> Result<f64, Unusable> {
    role.range().filter(|range| range.contains(&number)).map(|_| number).ok_or(Unusable::OutOfRange)
}
