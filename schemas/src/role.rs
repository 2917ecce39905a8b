//! What a sensor is for.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::datum::choice;

/// What a sensor tells about its home. The order is that of the schema's enum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Pressure or motion on a bed.
    Bed,
    /// Activity in a bedroom.
    Bedroom,
    /// Pressure or motion on a chair or a sofa.
    Seat,
    /// Activity in a living room or a study.
    Living,
    /// Activity in a kitchen.
    Kitchen,
    /// Activity in a bathroom.
    Bathroom,
    /// A door to the outside, or motion beside it.
    Entrance,
    /// Activity elsewhere.
    Other,
    /// A phone or a tracker: on while its owner is at home.
    Presence,
    /// A wearable that reports the state itself, by name.
    Activity,
    /// The room's air, in Celsius.
    Temperature,
    /// The room's relative humidity, in percent.
    Humidity,
    /// Of no use.
    Ignore,
    /// The person's own thermal sensation, on the PMV scale.
    Comfort,
    /// 1 for "too warm", -1 for "too cold".
    Vote,
    /// A set-point that the person chose by hand, in Celsius.
    Manual,
    /// What the device does with our set-points from now on: `applied`, `overridden` or `shadow`.
    Control,
    /// Kilowatt-hours of heating and cooling since the last such reading.
    Energy,
    /// The air outside, in Celsius.
    Outdoor,
    /// In a custom application, what the last action earned, from -1 to 1.
    Reward,
}
choice!(Role {
    0: Bed,
    1: Bedroom,
    2: Seat,
    3: Living,
    4: Kitchen,
    5: Bathroom,
    6: Entrance,
    7: Other,
    8: Presence,
    9: Activity,
    10: Temperature,
    11: Humidity,
    12: Ignore,
    13: Comfort,
    14: Vote,
    15: Manual,
    16: Control,
    17: Energy,
    18: Outdoor,
    19: Reward
});

impl Role {
    /// Whether its readings are on or off.
    pub fn is_switch(self) -> bool {
        self <= Self::Presence
    }

    /// Whether a custom application takes it.
    pub fn is_for_custom(self) -> bool {
        matches!(self, Self::Activity | Self::Reward | Self::Ignore)
    }

    /// The values that a measurement can take; `None` for a role that measures nothing.
    pub fn range(self) -> Option<RangeInclusive<f64>> {
        match self {
            Self::Temperature => Some(-20.0..=50.0),
            Self::Humidity => Some(0.0..=100.0),
            Self::Comfort => Some(-10.0..=10.0),
            Self::Vote | Self::Reward => Some(-1.0..=1.0),
            Self::Manual => Some(4.0..=35.0),
            Self::Energy => Some(0.0..=1000.0),
            Self::Outdoor => Some(-70.0..=60.0),
            _ => None,
        }
    }
}

/// The config's `[sensors]`: a name or a glob (`*`, `?`), and its role.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SensorMap(pub IndexMap<String, Role>);

impl SensorMap {
    /// The name of a custom application's readings of the state.
    pub const STATE: &str = "state";
    /// That of its rewards.
    pub const REWARD: &str = "reward";
    /// The value with which such a reading ends the state.
    pub const UNKNOWN: &str = "unknown";

    /// The same, with the two sensors of a custom application.
    pub fn with_custom(mut self) -> Self {
        self.0.entry(Self::STATE.to_owned()).or_insert(Role::Activity);
        self.0.entry(Self::REWARD.to_owned()).or_insert(Role::Reward);
        self
    }

    /// The role that the map gives, whatever the letter case. Of several patterns the most literal wins.
    pub fn mapped(&self, sensor: &str) -> Option<Role> {
        let matching =
            self.0.iter().filter(|(glob, _)| WildMatch::new_case_insensitive(glob).matches(sensor));
        let literalness = |glob: &str| (glob == sensor, glob.matches(|c| c != '*' && c != '?').count());
        matching.rev().max_by_key(|(glob, _)| literalness(glob)).map(|(_, role)| *role)
    }

    /// A reading's own role, else the mapped one, else the guessed one.
    pub fn resolve(&self, sensor: &str, own: Option<Role>) -> Option<Role> {
        own.or_else(|| self.mapped(sensor)).or_else(|| Role::guess(sensor))
    }

    /// The mapped role, else the guessed one, else [`Role::Ignore`].
    pub fn role(&self, sensor: &str) -> Role {
        self.resolve(sensor, None).unwrap_or(Role::Ignore)
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_literal_pattern_wins_over_others_and_over_a_guess() {
        let entries = [("*", Role::Ignore), ("M*", Role::Other), ("m08", Role::Bed)];
        let map = SensorMap(entries.map(|(glob, role)| (glob.to_owned(), role)).into());
        assert_eq!(
            ["M08", "M09", "kitchen"].map(|name| map.role(name)),
            [Role::Bed, Role::Other, Role::Ignore]
        );
    }
}
