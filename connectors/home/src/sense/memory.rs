//! What each sensor last said, which tells news from repeats.
//!
//! zigbee2mqtt repeats every cached key in every message and again when it starts, Home Assistant
//! repeats a state whenever an attribute changes, and a broker repeats what it has retained.

use std::collections::BTreeMap;

use adaparl_schemas::{MAX_NAME_BYTES, Reading, Role, SmolStr, Value};
use serde::{Deserialize, Serialize};

/// Past this many sensors in a home, the one that has been quiet longest is forgotten.
const MAX_SENSORS: usize = 256;
/// Past this many, an entity is known by its name alone.
const MAX_CLASSES: usize = 4096;

/// One home's sensors.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Memory {
    values: BTreeMap<SmolStr, LastValue>,
    /// Each entity's `device_class`. The broker retains them, so they come again at every start.
    #[serde(skip)]
    classes: BTreeMap<SmolStr, SmolStr>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct LastValue {
    value: Value,
    /// The time of its last reading.
    dated: Option<i64>,
    last_seen: Option<i64>,
}

impl Memory {
    pub(super) fn declare(&mut self, sensor: SmolStr, class: &str) {
        let has_room = self.classes.len() < MAX_CLASSES || self.classes.contains_key(&sensor);
        if has_room && sensor.len().max(class.len()) <= MAX_NAME_BYTES && class != "null" {
            self.classes.insert(sensor, class.into());
        }
    }

    /// Empty if none was declared.
    pub(super) fn class(&self, sensor: &str) -> &str {
        self.classes.get(sensor).map_or("", SmolStr::as_str)
    }

    pub(crate) fn forget_values(&mut self) {
        self.values.clear();
    }

    pub(super) fn knows(&self, sensor: &str) -> bool {
        self.values.contains_key(sensor)
    }

    /// The reading's time, if it is news. One sensor's times rise, so `infer` knows any that comes twice.
    pub(super) fn date(
        &mut self,
        reading: &Reading,
        retained: bool,
        last_seen: Option<i64>,
        heartbeat: i64,
        now: i64,
    ) -> Option<i64> {
        let before = self.values.get(&reading.sensor);
        let changed = before.is_none_or(|last| last.value != reading.value);
        let spoke = last_seen.filter(|&time| Some(time) > before.and_then(|last| last.last_seen));
        let earlier = before.and_then(|last| last.dated);
        let is_news = match (reading.role, &reading.value) {
            (Some(Role::Vote), _) => !retained,
            // These say how things stand, which is worth knowing whenever it began.
            (Some(Role::Presence | Role::Activity), _) | (_, Value::Switch(false)) => changed,
            (_, Value::Number(_)) if spoke.is_some() => true,
            // With no `last_seen` to go by, a live message is the sign that its device spoke.
            (Some(Role::Temperature), _) if !changed && !retained && last_seen.is_none() => {
                earlier.is_none_or(|time| (now - time).abs() >= heartbeat)
            }
            _ => changed && !retained,
        };
        if !is_news && !changed {
            return None;
        }
        let dated = is_news.then(|| spoke.unwrap_or(now).min(now).max(earlier.map_or(0, |time| time + 1)));
        let last = LastValue { value: reading.value.clone(), dated: dated.or(earlier), last_seen };
        if before.is_none() && self.values.len() >= MAX_SENSORS {
            let quietest =
                self.values.iter().min_by_key(|(_, last)| last.dated).map(|(name, _)| name.clone());
            self.values.remove(&quietest.unwrap_or_default());
        }
        self.values.insert(reading.sensor.clone(), last);
        dated
    }
}
