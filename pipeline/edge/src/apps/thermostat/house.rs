//! Houses with mass and a limited heater: ISO 13790's simple hourly network for 100 m², with nodes for the
//! air, the surfaces and the mass, and a capacity added for air and furniture.

use serde::{Deserialize, Serialize};

/// The heat that the paper's house loses, in watts per kelvin.
pub const PAPER_HEAT_LOSS: f64 = 650.6;

// Conductances, in watts per kelvin.
const AIR_TO_SURFACES: f64 = 3.45 * 450.0;
const SURFACES_TO_MASS: f64 = 9.1 * 250.0;
const VENTILATION: f64 = 42.0;
const WINDOWS: f64 = 30.0;
const WALLS: f64 = 115.0;

/// Roughly what they add up to.
const HEAT_LOSS: f64 = VENTILATION + WINDOWS + 1.0 / (1.0 / WALLS + 1.0 / SURFACES_TO_MASS);

/// In joules per kelvin.
const AIR_CAPACITY: f64 = 1e6;
const FLOOR_SQUARE_METRES: f64 = 100.0;

/// People and appliances, half into the air and half into the surfaces.
const GAINS_WATTS: f64 = 400.0;
/// The share of the heater's power that goes into the air.
const CONVECTIVE: f64 = 0.7;
/// The thermostat is proportional: the power goes from nothing to all across this band around the set-point.
const BAND_KELVIN: f64 = 1.0;

/// A room this near to where it would settle has reached its set-point.
const REACHED_KELVIN: f64 = 0.1;
/// The resolution of an optimum start, and the longest that a house is heated ahead.
const START_HOURS: f64 = 1.0 / 6.0;
const LONGEST_START_HOURS: f64 = 48.0;

const LONGEST_SUBSTEP_SECONDS: f64 = 60.0;
const JOULES_PER_KWH: f64 = 3.6e6;

/// The house that is simulated, modelled and planned for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HouseKind {
    /// The paper's: one body of air, with a heater and a cooler. A model takes it to be at its set-point at once.
    Paper,
    /// Timber, with a strong and quick heater.
    Light,
    /// Brick, with radiators.
    Medium,
    /// Stone or concrete, with radiators.
    Heavy,
}

/// What the house's plant does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Season {
    /// It heats, and never cools.
    #[default]
    Heating,
    /// It cools, and never heats.
    Cooling,
}

impl Season {
    /// The direction in which the plant moves the temperature.
    pub(crate) fn sign(self) -> f64 {
        match self {
            Self::Heating => 1.0,
            Self::Cooling => -1.0,
        }
    }
}

/// A house with mass.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct House {
    /// In joules per kelvin.
    mass: f64,
    /// The plant's full power; negative if it cools.
    watts: f64,
    lag_seconds: f64,
}

/// How warm a [`House`] is, in Celsius, and what its plant gives off.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Thermal {
    air: f64,
    surfaces: f64,
    mass: f64,
    watts: f64,
}

impl Thermal {
    /// The operative temperature, which people feel and the thermostat holds.
    pub fn room(&self) -> f64 {
        (self.air + self.surfaces) / 2.0
    }
}

impl House {
    /// `None` for the paper's house, which has no mass.
    pub fn new(kind: HouseKind, season: Season) -> Option<Self> {
        let (kilojoules_a_square_metre, kilowatts, lag_minutes) = match kind {
            HouseKind::Paper => return None,
            HouseKind::Light => (110.0, 15.0, 2.0),
            HouseKind::Medium => (165.0, 8.0, 15.0),
            HouseKind::Heavy => (260.0, 8.0, 15.0),
        };
        Some(Self {
            mass: kilojoules_a_square_metre * 1000.0 * FLOOR_SQUARE_METRES,
            watts: season.sign() * kilowatts * 1000.0,
            lag_seconds: lag_minutes * 60.0,
        })
    }

    /// Nearly the state of a house that has long been held at `celsius`.
    pub fn held_at(&self, celsius: f64, outdoors: f64) -> Thermal {
        let mass = celsius - (celsius - outdoors) * WALLS / (WALLS + SURFACES_TO_MASS);
        let share = (HEAT_LOSS * (celsius - outdoors) - GAINS_WATTS) / self.watts;
        Thermal { air: celsius, surfaces: celsius, mass, watts: self.watts * share.clamp(0.0, 1.0) }
    }

    /// The hours in which the plant brings a house from `now` to the set-point, or as near as it can hold it.
    pub(super) fn hours_to_reach(&self, mut now: Thermal, set_point: f64, outdoors: f64) -> f64 {
        // A proportional thermostat settles short of its set-point when it needs over half of the power.
        let droop = (self.held_at(set_point, outdoors).watts / self.watts - 0.5).max(0.0) * BAND_KELVIN;
        let mut hours = 0.0;
        while self.watts.signum() * (set_point - now.room()) > droop + REACHED_KELVIN
            && hours < LONGEST_START_HOURS
        {
            self.advance(&mut now, set_point, outdoors, START_HOURS * 3600.0);
            hours += START_HOURS;
        }
        hours
    }

    /// How long before the end of a night at one set-point the plant must start, to be at the day's by then.
    pub(super) fn optimum_start(&self, [day, night]: [f64; 2], night_hours: f64, outdoors: f64) -> f64 {
        // The mass never quite recovers from the nights before.
        let mut now = self.held_at(day + (night - day) * night_hours / 24.0, outdoors);
        let mut cooled = vec![now];
        for _ in 0..(night_hours / START_HOURS) as usize {
            self.advance(&mut now, night, outdoors, START_HOURS * 3600.0);
            cooled.push(now);
        }
        let left = |passed: usize| night_hours - passed as f64 * START_HOURS;
        let starts = Vec::from_iter(cooled.into_iter().enumerate());
        let in_time = starts
            .partition_point(|&(passed, then)| self.hours_to_reach(then, day, outdoors) <= left(passed));
        left(in_time.saturating_sub(1))
    }

    /// Lets `seconds` pass, and gives the heat that the plant moved, in kWh.
    pub fn advance(&self, now: &mut Thermal, set_point: f64, outdoors: f64, seconds: f64) -> f64 {
        let substeps = (seconds / LONGEST_SUBSTEP_SECONDS).ceil().max(1.0);
        let span = seconds / substeps;
        let response = span / (self.lag_seconds + span / 2.0);
        let (air_rate, mass_rate) = (span / AIR_CAPACITY, span / self.mass);
        let mut joules = 0.0;
        for _ in 0..substeps as u32 {
            let demand = 0.5 + self.watts.signum() * (set_point - now.room()) / BAND_KELVIN;
            now.watts += (self.watts * demand.clamp(0.0, 1.0) - now.watts) * response;
            let radiant = (1.0 - CONVECTIVE) * now.watts + GAINS_WATTS / 2.0;
            // The surfaces hold no heat, so all that reaches them leaves them.
            now.surfaces =
                (AIR_TO_SURFACES * now.air + SURFACES_TO_MASS * now.mass + WINDOWS * outdoors + radiant)
                    * (1.0 / (AIR_TO_SURFACES + SURFACES_TO_MASS + WINDOWS));
            let convective = CONVECTIVE * now.watts + GAINS_WATTS / 2.0;
            now.air += air_rate
                * (convective
                    + AIR_TO_SURFACES * (now.surfaces - now.air)
                    + VENTILATION * (outdoors - now.air));
            now.mass +=
                mass_rate * (SURFACES_TO_MASS * (now.surfaces - now.mass) + WALLS * (outdoors - now.mass));
            joules += now.watts.abs() * span;
        }
        joules / JOULES_PER_KWH
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: f64 = 86_400.0;
    const KINDS: [(HouseKind, f64); 3] =
        [(HouseKind::Light, 11e6), (HouseKind::Medium, 16.5e6), (HouseKind::Heavy, 26e6)];

    /// By hand: the surfaces lose 30 + 1 / (1/2275 + 1/115) = 139.47 W/K, and the air 42 W/K. With the surfaces
    /// 1 K below the air when heating, and 0.8 K above when cooling, that is 181.47 W/K of the operative
    /// temperature less 97.47 W/K of half that gap. The gains bring 400 W.
    #[test]
    fn a_held_house_pays_for_its_steady_loss() {
        for (kind, _) in KINDS {
            for (season, outdoors, gap) in [(Season::Heating, 5.0, 1.0), (Season::Cooling, 32.0, -0.8)] {
                let house = House::new(kind, season).unwrap();
                let mut now = house.held_at(22.0, outdoors);
                house.advance(&mut now, 22.0, outdoors, 10.0 * DAY);
                let kwh = house.advance(&mut now, 22.0, outdoors, DAY);
                let watts: f64 = 181.47 * (now.room() - outdoors) - 97.47 * gap / 2.0 - 400.0;
                assert!((now.room() - 22.0).abs() < 0.5, "{kind:?} {season:?} is at {}", now.room());
                assert!(
                    (kwh / (watts.abs() * 0.024) - 1.0).abs() < 0.01,
                    "{kind:?} {season:?}: {kwh} kWh, {watts} W"
                );
            }
        }
    }

    /// By hand: the mass loses 115 W/K through the walls, and through the surfaces
    /// 1 / (1/2275 + 1/(30 + 1 / (1/1552.5 + 1/42))) = 68.75 W/K. It takes the air's 1 MJ/K along, weighted by
    /// the square of the 0.94 by which the air follows it.
    #[test]
    fn an_unheated_house_cools_with_its_time_constant() {
        for (kind, mass) in KINDS {
            let house = House::new(kind, Season::Heating).unwrap();
            let mut now = house.held_at(22.0, 0.0);
            house.advance(&mut now, -50.0, 0.0, DAY / 4.0);
            let rooms = [(); 3].map(|()| {
                assert!(house.advance(&mut now, -50.0, 0.0, DAY / 2.0) < 1e-6);
                now.room()
            });
            let measured = DAY / 2.0 / f64::ln((rooms[0] - rooms[1]) / (rooms[1] - rooms[2]));
            let by_hand = (mass + 0.88e6) / 183.75;
            assert!((measured / by_hand - 1.0).abs() < 0.01, "{kind:?}: {measured} s against {by_hand} s");
        }
    }

    #[test]
    fn the_plant_has_a_limit_and_works_one_way() {
        let house = House::new(HouseKind::Medium, Season::Heating).unwrap();
        let kwh =
            |set_point, outdoors| house.advance(&mut house.held_at(15.0, outdoors), set_point, outdoors, DAY);
        assert!((kwh(60.0, -40.0) - 8.0 * 24.0).abs() < 0.01);
        assert_eq!(kwh(5.0, 35.0), 0.0);
    }
}
