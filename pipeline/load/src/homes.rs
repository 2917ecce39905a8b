//! What real homes have and simulated ones lack: their own times, and sensors whose roles must be guessed.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use adaparl_schemas::{Event, Role, Settings, SmolStr};

/// Each key with the earliest hour that a home may choose for it.
const EARLIEST_HOURS: [(&str, u64); 4] =
    [("policy.wake", 5), ("policy.bed", 21), ("policy.weekend_wake", 7), ("policy.weekend_bed", 21)];
/// A time is one of this many, five minutes apart. Four such times make 1.7 million sets, so few homes share one.
const CHOICES: u64 = 36;

/// A user's times of waking and bed, which are the same in every run.
pub(crate) fn own_times(user: u64) -> Settings {
    let time = |(key, hour): (&'static str, u64)| {
        let mut hasher = DefaultHasher::new();
        (user, key).hash(&mut hasher);
        let minutes = 60 * hour + 5 * (hasher.finish() % CHOICES);
        (SmolStr::new_static(key), format!("\"{:02}:{:02}\"", minutes / 60, minutes % 60).into())
    };
    Settings { keys: EARLIEST_HOURS.map(time).into(), ..Settings::default() }
}

/// How simulated sensors are named.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// Their readings are left as they come.
    AsGiven,
    /// As Home Assistant's entities, such as `binary_sensor.kitchen_motion_occupancy`, and with no role.
    HomeAssistant,
}

/// Turns readings into those of Home Assistant's entities.
#[derive(Default)]
pub(crate) struct Entities {
    /// `None` for a sensor whose role no name suggests, such as a heat meter. It keeps its name and its role.
    by_sensor: HashMap<SmolStr, Option<SmolStr>>,
}

impl Entities {
    pub fn rename(&mut self, event: &mut Event) {
        let Event::Reading(reading) = event else { return };
        let Some(role) = reading.role else { return };
        let entity = self.by_sensor.entry(reading.sensor.clone()).or_insert_with_key(|sensor| {
            let entity = match role {
                Role::Entrance => format!("binary_sensor.{sensor}_contact"),
                _ if role.is_switch() => format!("binary_sensor.{sensor}_occupancy"),
                _ => format!("sensor.{sensor}"),
            };
            (Role::guess(&entity) == Some(role)).then(|| entity.into())
        });
        if let Some(entity) = entity {
            reading.sensor = entity.clone();
            reading.role = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use adaparl_edge::{Edge, EdgeConfig, SecretKey};

    use super::*;
    use crate::Lives;

    #[test]
    fn nearly_every_home_has_times_that_no_other_has() {
        let distinct = HashSet::<_>::from_iter((0..10_000).map(|user| own_times(user).keys));
        assert!(distinct.len() > 9_900, "{}", distinct.len());
    }

    #[test]
    fn entities_have_no_role_and_give_the_same_observations() {
        let edge = Edge::new(&EdgeConfig::default(), SecretKey::from_seed(0)).unwrap();
        let [given, guessed] = [Naming::AsGiven, Naming::HomeAssistant]
            .map(|naming| Lives::simulate_named(&edge, 1, 2, 0, naming).unwrap());
        for step in 0..240 {
            let moment = guessed.moment(0, step);
            assert_eq!(moment.observation, given.moment(0, step).observation);
            for event in &moment.events {
                let Event::Reading(reading) = &event.body else { continue };
                let is_allowed =
                    matches!(reading.role, None | Some(Role::Control | Role::Energy | Role::Comfort));
                assert!(is_allowed, "{reading:?}");
            }
        }
    }
}
