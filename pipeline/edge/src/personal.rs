//! A home's keys and its person's own, as records and snapshots carry them.

use std::collections::BTreeMap;

use adaparl_schemas::{Enrolment, Event, MAX_NAME_BYTES, Settings, SmolStr};
use adaparl_settings::{Keys, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{BadSetting, EdgeConfig};

/// The keys that have a field of their own in [`Settings`], and that field. The others are in its `keys`.
const FIELDS: [(&str, &str); 7] = [
    ("policy.name", "policy"),
    ("policy.zeta", "zeta"),
    ("policy.lambda_percent", "lambda_percent"),
    ("policy.p", "p"),
    ("policy.budget_bits", "budget_bits"),
    ("policy.stand_in", "stand_in"),
    (ZONE, "time_zone"),
];
const ZONE: &str = "time_zone";

/// In a change, the value that takes a key away.
const CLEARED: &str = "null";

/// Keys as a record carries them: each value is JSON.
pub type Texts = BTreeMap<SmolStr, SmolStr>;

/// The two layers of settings that lie above the fleet's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Personal {
    /// What the operator or the vendor has given the home.
    pub home: Texts,
    /// What the person has set. It goes before the home's.
    pub own: Settings,
}

/// Every key that a home or a person can have.
pub fn personal_keys() -> Vec<String> {
    let mut names = Keys::names_of(&EdgeConfig::default());
    names.retain(|key| Scope::of(key) == Scope::Personal);
    names
}

/// The keys, as a record carries them.
pub fn texts_of(keys: &Keys) -> Texts {
    keys.iter().map(|(key, value)| (key.into(), value.to_string().into())).collect()
}

/// The record that gives a person these `keys`, and takes the `cleared` ones away.
pub fn change_of<'a>(
    keys: &Keys,
    cleared: impl IntoIterator<Item = &'a str>,
) -> Result<Settings, BadSetting> {
    let field = |(key, field): (&str, &str)| Some((field.to_owned(), keys.get(key)?.clone()));
    let mut record = Map::from_iter(FIELDS.into_iter().filter_map(field));
    let mut texts = Texts::from_iter(
        cleared.into_iter().filter(|key| keys.get(key).is_none()).map(|key| (key.into(), CLEARED.into())),
    );
    texts.extend(texts_of(&keys.clone().only(|key| field_of(key).is_none())));
    record.insert("keys".to_owned(), json!(texts));
    serde_json::from_value(record.into())
        .map_err(|cause| BadSetting::new("a user's setting", format!("cannot be read: {cause}")))
}

fn field_of(key: &str) -> Option<&'static str> {
    FIELDS.iter().find(|(named, _)| *named == key).map(|(_, field)| *field)
}

pub(crate) fn clears(change: &Settings, key: &str) -> bool {
    change.keys.get(key).is_some_and(|text| text == CLEARED)
}

/// The keys of a home that has nothing but a zone, or not even that.
pub fn zone_keys(zone: Option<&str>) -> Texts {
    texts_of(&Keys::from_iter([(ZONE, json!(zone))]))
}

/// The zone among a home's keys.
pub(crate) fn zone_in(texts: &Texts) -> Option<SmolStr> {
    serde_json::from_str(texts.get(ZONE)?).ok()
}

/// The policy among a home's keys.
pub(crate) fn policy_in(texts: &Texts) -> Option<crate::PolicyName> {
    serde_json::from_str(texts.get("policy.name")?).ok()
}

fn keys_in(texts: &Texts) -> Result<Keys, BadSetting> {
    let read = |(key, text): (&SmolStr, &SmolStr)| {
        let problem = format_args!("and its value may each have at most {MAX_NAME_BYTES} bytes");
        BadSetting::unless(key.len().max(text.len()) <= MAX_NAME_BYTES, "a user's setting", problem)?;
        let value =
            serde_json::from_str(text).map_err(|_| BadSetting::new(key, "must have a value in JSON"))?;
        Ok((key.clone(), value))
    };
    texts.iter().map(read).collect()
}

fn keys_of(settings: &Settings) -> Result<Keys, BadSetting> {
    // JSON would turn these into nulls, which leave a setting as it is.
    let numbers = [settings.zeta, settings.lambda_percent, settings.p, settings.budget_bits];
    let is_finite = numbers.iter().flatten().all(|number| number.is_finite());
    BadSetting::unless(is_finite, "a user's setting", "must be a finite number")?;
    let (mut keys, fields) = (keys_in(&settings.keys)?, json!(settings));
    for (key, field) in FIELDS {
        BadSetting::unless(keys.get(key).is_none(), key, format_args!("belongs in the field `{field}`"))?;
        keys.set(key, Value::clone(&fields[field]));
    }
    Ok(keys)
}

impl Personal {
    /// The home's keys, and the person's.
    pub fn layers(&self) -> Result<[Keys; 2], BadSetting> {
        Ok([keys_in(&self.home)?, keys_of(&self.own)?])
    }

    /// The name of their zone, if it is not the fleet's.
    pub fn time_zone(&self) -> Option<SmolStr> {
        self.own.time_zone.clone().or_else(|| zone_in(&self.home))
    }

    /// These settings after an entry of the sensor log.
    pub fn after(&self, event: &Event) -> Result<Self, BadSetting> {
        match event {
            Event::Settings(change) => {
                let own = keys_of(&self.own)?.only(|key| !clears(change, key)).under(&keys_of(change)?);
                Ok(Self { own: change_of(&own, [])?, home: self.home.clone() })
            }
            Event::Enrolment(enrolment) => Ok(self.with_home(enrolment)),
            _ => Ok(self.clone()),
        }
    }

    fn with_home(&self, enrolment: &Enrolment) -> Self {
        let (home, mut own) = (enrolment.keys.as_ref().unwrap_or(&self.home).clone(), self.own.clone());
        // Releases before 0.3.0 stored a home's zone as its person's, where it would hide every later one.
        own.time_zone.take_if(|name| zone_in(&self.home).is_none() && zone_in(&home).as_ref() == Some(name));
        Self { home, own }
    }
}
