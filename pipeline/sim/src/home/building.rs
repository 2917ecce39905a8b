//! The house that a simulated occupant lives in.

use adaparl_edge::apps::thermostat::{House, Thermal};

use super::paper_house::PaperHouse;

const START_CELSIUS: f64 = 20.0;

pub(super) enum Building {
    Paper(PaperHouse),
    WithMass { house: House, now: Thermal, set_point: f64 },
}

impl Building {
    /// With no `house`, the paper's, whose thermostat has the given `band`.
    pub fn new(house: Option<House>, band: f64, outdoors: f64) -> Self {
        match house {
            Some(house) => Self::WithMass {
                house,
                now: house.held_at(START_CELSIUS, outdoors),
                set_point: START_CELSIUS,
            },
            None => Self::Paper(PaperHouse::new(START_CELSIUS, band)),
        }
    }

    pub fn celsius(&self) -> f64 {
        match self {
            Self::Paper(house) => house.celsius,
            Self::WithMass { now, .. } => now.room(),
        }
    }

    pub fn set(&mut self, celsius: f64) {
        match self {
            Self::Paper(PaperHouse { set_point, .. }) | Self::WithMass { set_point, .. } => {
                *set_point = celsius
            }
        }
    }

    /// Lets `seconds` pass, and gives the heat moved, in kWh. A house with mass has the breath among its gains.
    pub fn advance(&mut self, seconds: f64, outdoors: f64, litres_a_minute: f64) -> f64 {
        match self {
            Self::Paper(house) => house.advance(seconds, outdoors, litres_a_minute),
            Self::WithMass { house, now, set_point } => house.advance(now, *set_point, outdoors, seconds),
        }
    }
}
