//! The hidden activities, and the constants that say how they follow each other and show in sensors.

use std::sync::LazyLock;

use adaparl_schemas::Role;
use serde::Deserialize;

use crate::apps::thermostat::State;

/// What the filter tells apart. A state that lasts in more than one way has a phase for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Asleep,
    /// In the bedroom and up: dressing, or going to bed.
    InBedroom,
    /// On their feet, among the sensors.
    Busy,
    /// At a chore that trips none, such as a shower.
    Chore,
    Resting,
    /// On the way out.
    AtDoor,
    Out,
    /// Out, while a pet or a robot trips the motion sensors.
    OutWithPet,
    /// At the door of an empty home: on the way in, or bringing the post.
    Arriving,
}

pub(super) const PHASES: usize = 9;

impl Phase {
    pub const ALL: [Self; PHASES] = [
        Self::Asleep,
        Self::InBedroom,
        Self::Busy,
        Self::Chore,
        Self::Resting,
        Self::AtDoor,
        Self::Out,
        Self::OutWithPet,
        Self::Arriving,
    ];

    pub fn state(self) -> State {
        match self {
            Self::Asleep => State::Sleeping,
            Self::InBedroom | Self::Busy | Self::Chore => State::Working,
            Self::Resting => State::Relaxed,
            Self::AtDoor | Self::Out | Self::OutWithPet | Self::Arriving => State::Away,
        }
    }
}

/// Where a switch is. Roles that tell the same about a person are one place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Bed,
    Bedroom,
    Seat,
    Living,
    /// A kitchen or a bathroom.
    Utility,
    Hall,
    Entrance,
}

pub(super) const PLACES: usize = 7;

impl Place {
    pub fn of(role: Role) -> Option<Self> {
        Some(match role {
            Role::Bed => Self::Bed,
            Role::Bedroom => Self::Bedroom,
            Role::Seat => Self::Seat,
            Role::Living => Self::Living,
            Role::Kitchen | Role::Bathroom => Self::Utility,
            Role::Other => Self::Hall,
            Role::Entrance => Self::Entrance,
            _ => return None,
        })
    }

    /// What someone who has just gone there does.
    pub fn phase(self) -> Phase {
        match self {
            Self::Bed => Phase::Asleep,
            Self::Bedroom => Phase::InBedroom,
            Self::Seat | Self::Living => Phase::Resting,
            Self::Utility | Self::Hall => Phase::Busy,
            Self::Entrance => Phase::AtDoor,
        }
    }

    pub fn is_furniture(self) -> bool {
        matches!(self, Self::Bed | Self::Seat)
    }
}

/// The filter's constants, the same for every home. All are positive, and rates are per hour.
///
/// Phases are in the order asleep, in the bedroom, busy, at a chore, resting, at the door, out, out with a
/// pet, and arriving. Places are in the order bed, bedroom, seat, living room, kitchen or bathroom, hall, entrance.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// For each phase, the rate of signs from each place that leave it as it is.
    pub(super) stay: [[f32; PLACES]; PHASES],
    /// For each phase, the rate of going to each place, which gives a sign there.
    pub(super) go: [[f32; PLACES]; PHASES],
    /// The rate of each of `UNSEEN`'s changes, by day and by night.
    pub(super) unseen: [[f32; 2]; UNSEEN.len()],
    /// The rate of leaving unseen by day, in a home with an entrance sensor and in one without.
    pub(super) leave: [f32; 2],
    /// The same from bed.
    pub(super) leave_asleep: [f32; 2],
    /// The share of those rates at night.
    pub(super) leave_at_night: f32,
    /// The rate of going to bed unseen at night, in a home with no entrance sensor that seemed empty for a while.
    pub(super) unseen_night: f32,
    /// How many times likelier it is to come home unseen where no entrance has a sensor.
    pub(super) doorless: f32,
    /// The odds by day and by night that whoever goes to the bedroom goes to sleep.
    pub(super) to_bed: [f32; 2],
    /// For each place but the entrance, how fast a switch that stays on tells against each state.
    pub(super) held: [[f32; 4]; PLACES - 1],
    /// The hours after which it tells half as much.
    pub(super) held_hours: [f32; PLACES - 1],
    /// The odds that it is still believed after a sign from elsewhere: for furniture, and for a room.
    pub(super) held_after_sign: [f32; 2],
    /// How many times likelier signs from elsewhere are in a resting or sleeping home while furniture is pressed.
    pub(super) errands: [f32; 2],
    /// How fast an empty bed tells against sleep.
    pub(super) empty_bed: f32,
    /// How fast a tracker that has left tells against being at home.
    pub(super) tracker: f32,
    /// A new sensor's false signs, and the hours of an empty home that they are taken to have come in.
    pub(super) false_signs: f32,
    pub(super) false_hours: f32,
    /// The rate of an entrance's false signs, which an empty home cannot teach.
    pub(super) false_entrance: f32,
    /// The share of the rates towards "out with a pet" in a home whose sensors have shown none.
    pub(super) unknown_pet: f32,
    pub(super) quiet: Quiet,
    pub(super) night: Night,
}

/// How a home differs whose sensors seldom speak. Factors hold in full at a quietness of 1.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Quiet {
    /// A gap of this length counts as half quiet.
    pub gap_hours: f32,
    /// The odds that a new home's hour is quiet, and the hours that this belief is worth.
    pub at_first: [f32; 2],
    /// The factor of each phase's signs.
    pub signs: [f32; PHASES],
    /// That of each of `UNSEEN`'s changes.
    pub unseen: [f32; UNSEEN.len()],
    /// That of leaving unseen, with an entrance sensor and without.
    pub leave: [f32; 2],
    /// That of a sign indoors, in a home that seemed empty, being a person's and no false one.
    pub unseen_return: f32,
    /// The silences after the door that a new home is taken to have had, with nobody at home.
    pub door_weight: f32,
    /// Where someone always stays in, the factor of each change from the door to rest or sleep: from inside, and from outside.
    pub staying: [f32; 2],
}

/// How a home learns its own night.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Night {
    /// The shortest gap that may be a night, how much longer one is that surely is, and how much longer both are in a quiet home.
    pub gap_hours: [f32; 3],
    /// The odds of one day against all before it.
    pub gain: f32,
    /// How much it counts that an hour is less still than usual, and more.
    pub weight: [f32; 2],
}

impl Model {
    /// The constants that the stages use. `dev/occupancy/fit` writes them.
    pub fn fitted() -> &'static Self {
        static FITTED: LazyLock<Model> =
            LazyLock::new(|| serde_json::from_str(include_str!("model.json")).expect("the file is a model"));
        &FITTED
    }
}

/// The state with the greatest of these probabilities.
pub fn likeliest(probabilities: [f32; 4]) -> State {
    let greater = |best: State, state: State| {
        if probabilities[state as usize] > probabilities[best as usize] { state } else { best }
    };
    State::ALL.into_iter().fold(State::Relaxed, greater)
}

/// The changes of phase that give no sign.
pub(super) const UNSEEN: [(Phase, Phase); 18] = {
    use Phase::*;
    [
        (Asleep, Resting),
        (InBedroom, Asleep),
        (InBedroom, Resting),
        (Busy, Chore),
        (Busy, Resting),
        (Busy, Asleep),
        (Chore, Resting),
        (Chore, Asleep),
        (Resting, Asleep),
        (AtDoor, Out),
        (AtDoor, OutWithPet),
        (AtDoor, Resting),
        (AtDoor, Asleep),
        (Out, OutWithPet),
        (OutWithPet, Out),
        (Arriving, Out),
        (Arriving, Resting),
        (Arriving, Asleep),
    ]
};
