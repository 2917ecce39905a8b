//! What is stored of one home's guards.

use std::collections::{BTreeMap, BTreeSet};

use adaparl_edge::guard::{Guard, GuardEvent, GuardV2};
use adaparl_edge::preferences::Preferences;
use adaparl_schemas::SmolStr;
use serde::{Deserialize, Serialize};

use crate::config::Home;
use crate::device::Keys;

const VERSION: u32 = 3;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredGuards {
    version: u32,
    pub first: Guard,
    /// The guards of further thermostats, by their names.
    pub others: BTreeMap<SmolStr, Guard>,
    /// The windows that were last said to be open, by their topics.
    pub windows: BTreeMap<String, Contact>,
    /// The phones and trackers that were last said to be at home.
    pub at_home: BTreeSet<SmolStr>,
    /// The keys that zigbee2mqtt gives for the home's devices, where they are not the usual ones.
    pub keys: BTreeMap<SmolStr, Keys>,
    pub preferences: Option<Box<Preferences>>,
    /// The time of the first step that it has seen.
    pub began: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Contact {
    Open,
    /// Home Assistant has restarted since. It does not publish what changed meanwhile, so what is retained may be false.
    Doubted,
}

/// As 0.2.0 stored it. Version 1 had the first guard alone.
#[derive(Deserialize)]
struct StoredV2 {
    #[serde(flatten)]
    first: GuardV2,
    #[serde(default)]
    others: BTreeMap<SmolStr, GuardV2>,
    #[serde(default)]
    open_windows: Vec<String>,
    preferences: Option<Box<Preferences>>,
    began: Option<i64>,
}

impl Default for StoredGuards {
    fn default() -> Self {
        let (first, others, windows, at_home, keys) = Default::default();
        Self { version: VERSION, first, others, windows, at_home, keys, preferences: None, began: None }
    }
}

impl StoredGuards {
    /// Reads what any release stored. A home whose state is unreadable is guarded afresh, with an alert.
    pub fn restore(home: &Home, json: &[u8], now: i64) -> Self {
        let upgrade = |old: StoredV2| Self {
            first: old.first.upgrade(&home.rules, now),
            others: old
                .others
                .into_iter()
                .map(|(name, guard)| (name, guard.upgrade(&home.rules, now)))
                .collect(),
            windows: old.open_windows.into_iter().map(|topic| (topic, Contact::Open)).collect(),
            preferences: old.preferences,
            began: old.began,
            ..Self::default()
        };
        let current = serde_json::from_slice::<Self>(json).ok().filter(|stored| stored.version == VERSION);
        let read = current.or_else(|| serde_json::from_slice(json).ok().map(upgrade));
        let event = if read.is_some() { GuardEvent::Restarted } else { GuardEvent::StateLost };
        let mut stored = read.unwrap_or_default();
        stored.tell(home, event, now);
        stored
    }

    /// See [`Guard::lasting`].
    pub fn lasting(&self) -> Self {
        let others = self.others.iter().map(|(name, guard)| (name.clone(), guard.lasting())).collect();
        Self { first: self.first.lasting(), others, ..self.clone() }
    }

    /// Leaves each guard with its own thermostat, when another becomes the first.
    pub fn reorder(&mut self, before: &Home, after: &Home) {
        if let Some((old, new)) =
            before.devices.first().zip(after.devices.first()).filter(|(old, new)| old.name != new.name)
        {
            let fresh = Guard::for_another_device(&self.first);
            let next = self.others.remove(&new.name).unwrap_or(fresh);
            self.others.insert(old.name.clone(), std::mem::replace(&mut self.first, next));
        }
    }

    /// Drops what is about devices and windows that the home no longer has.
    pub fn fit(&mut self, home: &Home) {
        self.others.retain(|name, _| home.devices.iter().skip(1).any(|device| device.name == *name));
        (1..home.devices.len()).for_each(|index| _ = self.guard(home, index));
        self.windows.retain(|topic, _| home.windows.iter().any(|window| window.topic == *topic));
        self.at_home
            .retain(|sensor| home.mapped(sensor).is_none_or(|role| role == adaparl_schemas::Role::Presence));
    }

    pub fn guard(&mut self, home: &Home, index: usize) -> &mut Guard {
        match index {
            0 => &mut self.first,
            _ => self.others.entry(home.devices[index].name.clone()).or_default(),
        }
    }

    pub fn guards(&self) -> impl Iterator<Item = &Guard> {
        std::iter::once(&self.first).chain(self.others.values())
    }

    /// Gives every guard the event. False if all of them dropped it.
    pub fn tell(&mut self, home: &Home, event: GuardEvent, now: i64) -> bool {
        let guards = std::iter::once(&mut self.first).chain(self.others.values_mut());
        guards.map(|guard| guard.take(&home.rules, event, now)).filter(|&is_taken| is_taken).count() > 0
    }

    pub fn keys_of(&self, device: &str) -> Keys {
        self.keys.get(device).cloned().unwrap_or(Keys::USUAL)
    }

    /// Whether a window of the thermostat at this place among the home's is open.
    pub fn is_window_open(&self, home: &Home, index: usize) -> bool {
        let mut own = home.windows.iter().filter(|window| window.valves.contains(&index));
        own.any(|window| self.windows.get(&window.topic) == Some(&Contact::Open))
    }
}
