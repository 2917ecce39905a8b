//! The forward filter of a hidden Markov model in continuous time, whose changes of phase may give signs:
//! a Markovian arrival process.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::habits::Habits;
use super::model::{Model, PHASES, PLACES, Phase, Place, UNSEEN};
use super::switch::Switch;
use crate::apps::thermostat::State;

/// No phase is ever ruled out.
const LEAST: f32 = 1e-7;

/// The share of its quietness that counts in a home with a sensor at a seat.
const QUIET_WITH_A_SEAT: f32 = 0.3;

/// The probability of each [`Phase`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Belief([f32; PHASES]);

/// What a home's switches say by how they stand.
#[derive(Default)]
pub(super) struct Levels {
    /// How many sensors each place has.
    sensors: [u16; PLACES],
    /// For each place, how far a switch that is on there is believed, from 0 to 1.
    held: [f32; PLACES],
    empty_bed: bool,
    /// Whether there has been a sign within a day.
    was_seen_today: bool,
    /// How far it is believed that every tracker has left.
    tracked_away: f32,
    /// The most false signs in an hour that any sensor is known to give.
    false_rate: f32,
    quietness: f32,
    staying: f32,
}

impl Levels {
    pub fn of(model: &Model, switches: &[Switch], was_seen_today: bool, habits: &Habits, now: i64) -> Self {
        let mut levels = Self {
            was_seen_today,
            quietness: habits.quietness(model),
            staying: habits.staying(model),
            ..Self::default()
        };
        let (mut bed_releases, mut bed_on, mut tracked_home) = (false, false, false);
        for switch in switches {
            match switch.place() {
                Some(place) => {
                    let index = place as usize;
                    levels.sensors[index] += 1;
                    levels.held[index] = levels.held[index].max(switch.held(model, place, now));
                    levels.false_rate = levels.false_rate.max(switch.false_rate(model));
                    bed_releases |= place == Place::Bed && switch.releases;
                    bed_on |= place == Place::Bed && switch.on;
                }
                None if switch.on => tracked_home |= switch.proves_home(now),
                None => levels.tracked_away = levels.tracked_away.max(switch.credit),
            }
        }
        let tracked_away = if tracked_home { 0.0 } else { levels.tracked_away };
        // A seat's sensor notices whoever comes to rest, however seldom it fires then.
        let quietness = levels.quietness * if levels.has(Place::Seat) { QUIET_WITH_A_SEAT } else { 1.0 };
        Self { empty_bed: bed_releases && !bed_on, tracked_away, quietness, ..levels }
    }

    /// Whether it is believed that someone keeps a switch on there.
    pub fn holds(&self, place: Place) -> bool {
        self.held[place as usize] > 0.5
    }

    /// A factor of the model's [`Quiet`](super::model::Quiet), as far as it holds here. A factor and its inverse are mirror images.
    fn so_far(&self, factor: f32) -> f32 {
        (1.0 + self.quietness * (factor.max(1.0) - 1.0)) * factor.min(1.0)
            / (factor.min(1.0) + self.quietness * (1.0 - factor.min(1.0)))
    }

    pub fn has(&self, place: Place) -> bool {
        self.sensors[place as usize] > 0
    }

    /// The rates of staying in `phase` and of going to `place`, each with a sign there.
    fn rates(&self, model: &Model, phase: Phase, place: Place) -> (f32, f32) {
        let is_indoors = place != Place::Entrance;
        let factor = if is_indoors { self.so_far(model.quiet.signs[phase as usize]) } else { 1.0 };
        let [stay, go] = [&model.stay, &model.go].map(|table| factor * table[phase as usize][place as usize]);
        match phase {
            // While one resident rests, another's errand does not change what the home is doing.
            Phase::Asleep | Phase::Resting if is_indoors && place.phase() != phase => {
                let (furniture, errands) = match phase {
                    Phase::Asleep => (Place::Bed, model.errands[0]),
                    _ => (Place::Seat, model.errands[1]),
                };
                (stay * (1.0 + errands * self.held[furniture as usize]), go)
            }
            Phase::Out | Phase::OutWithPet if is_indoors && !self.has(Place::Entrance) => {
                (stay, go * (1.0 + model.doorless * (1.0 - self.tracked_away)))
            }
            // Contacts lie there, and no pet opens a cupboard.
            Phase::Out | Phase::OutWithPet if matches!(place, Place::Utility | Place::Bedroom) => {
                (stay, go * self.so_far(model.quiet.unseen_return))
            }
            _ => (stay, go),
        }
    }

    /// How fast silence tells against each phase.
    fn against(&self, model: &Model) -> [f32; PHASES] {
        let (mut missed, mut held) = ([0.0; PHASES], [0.0; PHASES]);
        for place in (0..Place::Entrance as usize).filter(|&place| self.sensors[place] > 0) {
            (0..PHASES).for_each(|phase| missed[phase] += model.stay[phase][place] + model.go[phase][place]);
        }
        let (door, has_door) = (Place::Entrance as usize, f32::from(self.has(Place::Entrance)));
        let missed: [f32; PHASES] = from_fn(|phase| {
            missed[phase] * self.so_far(model.quiet.signs[phase])
                + has_door * (model.stay[phase][door] + model.go[phase][door])
        });
        for (place, rates) in model.held.iter().enumerate() {
            for phase in Phase::ALL {
                if (phase, place) != (Phase::InBedroom, Place::Bedroom as usize) {
                    held[phase as usize] += rates[phase.state() as usize] * self.held[place];
                }
            }
        }
        Phase::ALL.map(|phase| {
            let empty_bed = if self.empty_bed && phase == Phase::Asleep { model.empty_bed } else { 0.0 };
            let tracker = if phase.state() == State::Away { 0.0 } else { model.tracker * self.tracked_away };
            missed[phase as usize] + held[phase as usize] + empty_bed + tracker
        })
    }
}

/// e^-x to second order, which stays positive and falling however large x is.
fn decay(x: f32) -> f32 {
    1.0 / (1.0 + x + x * x / 2.0)
}

fn blend([day, night]: [f32; 2], darkness: f32) -> f32 {
    day + (night - day) * darkness
}

/// Before a first sign, anything may be going on.
impl Default for Belief {
    fn default() -> Self {
        Self([1.0 / PHASES as f32; PHASES])
    }
}

impl Belief {
    pub fn certain(phase: Phase) -> Self {
        Self(Phase::ALL.map(|other| if other == phase { 1.0 } else { LEAST }))
    }

    pub fn of(&self, state: State) -> f32 {
        Phase::ALL
            .iter()
            .zip(self.0)
            .filter(|(phase, _)| phase.state() == state)
            .map(|(_, share)| share)
            .sum()
    }

    /// A few minutes, given in `hours`, pass with no sign. `darkness` is 0 by day and 1 at night.
    pub fn wait(&mut self, model: &Model, levels: &Levels, hours: f32, darkness: f32) {
        let (doorless, daylight) =
            (!levels.has(Place::Entrance), blend([1.0, model.leave_at_night], darkness));
        let leaving = daylight * levels.so_far(model.quiet.leave[usize::from(doorless)]);
        let [asleep, awake] =
            [model.leave_asleep, model.leave].map(|rates| rates[usize::from(doorless)] * leaving);
        let may_be_in = doorless && levels.was_seen_today;
        let to_bed =
            if may_be_in { model.unseen_night * darkness * (1.0 - levels.tracked_away) } else { 0.0 };
        let past_the_door = [
            (Phase::Asleep, Phase::Out, asleep),
            (Phase::InBedroom, Phase::Out, awake),
            (Phase::Busy, Phase::Out, awake),
            (Phase::Chore, Phase::Out, awake),
            (Phase::Resting, Phase::Out, awake),
            (Phase::Out, Phase::Asleep, to_bed),
        ];
        let pet = (model.unknown_pet + levels.false_rate).min(1.0);
        let unseen: [_; UNSEEN.len()] = from_fn(|index| {
            let (from, to) = UNSEEN[index];
            let rate = blend(model.unseen[index], darkness) * levels.so_far(model.quiet.unseen[index]);
            let factor = match (from, to) {
                (_, Phase::OutWithPet) => pet,
                (Phase::AtDoor, Phase::Resting | Phase::Asleep) => {
                    1.0 + levels.staying * model.quiet.staying[0]
                }
                (Phase::Arriving, Phase::Resting | Phase::Asleep) => {
                    1.0 + levels.staying * model.quiet.staying[1]
                }
                _ => 1.0,
            };
            (from, to, rate * factor)
        });

        let against = levels.against(model);
        let mut out = against;
        // Two loops of fixed length, which the compiler unrolls. It does not unroll a chain of the two.
        let mut leave = |(from, _, rate): (Phase, Phase, f32)| out[from as usize] += rate;
        unseen.into_iter().for_each(&mut leave);
        past_the_door.into_iter().for_each(leave);
        let kept = out.map(|rate| decay(rate * hours));
        let left: [f32; PHASES] = from_fn(|phase| self.0[phase] * (1.0 - kept[phase]));
        // What changes phase spends half of the time in the new one.
        let lasted = against.map(|rate| decay(rate * hours / 2.0));
        let mut next: [f32; PHASES] = from_fn(|phase| self.0[phase] * kept[phase]);
        let mut arrive = |(from, to, rate): (Phase, Phase, f32)| {
            let (from, to) = (from as usize, to as usize);
            next[to] += left[from] * rate / out[from] * lasted[to];
        };
        unseen.into_iter().for_each(&mut arrive);
        past_the_door.into_iter().for_each(arrive);
        self.set(next);
    }

    /// A sensor at `place`, which gives `false_rate` signs with nobody there, has given one.
    pub fn sign(&mut self, model: &Model, levels: &Levels, place: Place, false_rate: f32, darkness: f32) {
        let (mut next, mut arrived, mut came_back) = ([0.0; PHASES], 0.0, 0.0);
        let false_rate = false_rate * f32::from(levels.sensors[place as usize]);
        for phase in Phase::ALL {
            let (stay, go) = levels.rates(model, phase, place);
            next[phase as usize] = self.0[phase as usize] * (stay + false_rate);
            match (phase, place) {
                (Phase::Out | Phase::OutWithPet, Place::Entrance) => came_back += self.0[phase as usize] * go,
                _ => arrived += self.0[phase as usize] * go,
            }
        }
        next[Phase::Arriving as usize] += came_back;
        let to_bed = if place == Place::Bedroom { blend(model.to_bed, darkness) } else { 0.0 };
        next[Phase::Asleep as usize] += arrived * to_bed / (1.0 + to_bed);
        next[place.phase() as usize] += arrived / (1.0 + to_bed);
        self.set(next);
    }

    /// Something that is surer than any sign has ruled out some states, in favour of `phase`.
    pub fn replace(&mut self, is_over: impl Fn(State) -> bool, phase: Phase) {
        let mut next = self.0;
        for other in Phase::ALL.into_iter().filter(|other| is_over(other.state())) {
            next[phase as usize] += std::mem::take(&mut next[other as usize]);
        }
        self.set(next);
    }

    fn set(&mut self, weights: [f32; PHASES]) {
        let scale = 1.0 / weights.iter().sum::<f32>();
        self.0 = weights.map(|weight| (weight * scale).max(LEAST));
    }
}
