//! The paper's house: one body of air, with a heater, a cooler and someone breathing in it.
//!
//! The figures are those of MathWorks' thermal model of a house, which the paper extends.

use adaparl_edge::apps::thermostat::PAPER_HEAT_LOSS as HEAT_LOSS;
use libm::{exp, log};

/// Joules per kilogram and kelvin.
const SPECIFIC_HEAT: f64 = 1005.4;
/// Joules per kelvin, for 1778.4 kg of air.
const CAPACITY: f64 = 1778.4 * SPECIFIC_HEAT;
/// Watts per kelvin, for 1 kg of air a second.
const BLOWER: f64 = SPECIFIC_HEAT;
const HEATER_CELSIUS: f64 = 50.0;
const COOLER_CELSIUS: f64 = 10.0;
const BREATH_CELSIUS: f64 = 34.0;
const KILOGRAMS_PER_LITRE: f64 = 0.001_2;
const JOULES_PER_KWH: f64 = 3.6e6;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Plant {
    Off,
    Heating,
    Cooling,
}

pub(super) struct PaperHouse {
    pub celsius: f64,
    pub set_point: f64,
    band: f64,
    plant: Plant,
}

impl PaperHouse {
    pub fn new(celsius: f64, band: f64) -> Self {
        Self { celsius, set_point: celsius, band, plant: Plant::Off }
    }

    /// Lets `seconds` pass with someone breathing `litres_a_minute`, and gives the heat moved, in kWh.
    ///
    /// Between switchings the air approaches an equilibrium exponentially, so each stretch is exact.
    pub fn advance(&mut self, mut seconds: f64, outdoors: f64, litres_a_minute: f64) -> f64 {
        let breath = litres_a_minute / 60.0 * KILOGRAMS_PER_LITRE * SPECIFIC_HEAT;
        let mut joules = 0.0;
        while seconds > 0.0 {
            self.switch();
            let (blower, supply) = match self.plant {
                Plant::Off => (0.0, 0.0),
                Plant::Heating => (BLOWER, HEATER_CELSIUS),
                Plant::Cooling => (BLOWER, COOLER_CELSIUS),
            };
            let conductance = HEAT_LOSS + breath + blower;
            let equilibrium =
                (HEAT_LOSS * outdoors + breath * BREATH_CELSIUS + blower * supply) / conductance;
            let time_constant = CAPACITY / conductance;
            let gap = self.celsius - equilibrium;

            // The plant stops at the set-point, and starts at the edge of the band.
            let next_switch =
                self.set_point - if self.plant == Plant::Off { self.band.copysign(gap) } else { 0.0 };
            let share = (next_switch - equilibrium) / gap;
            let until_switch =
                if share > 0.0 && share < 1.0 { -time_constant * log(share) } else { f64::INFINITY };
            let stretch = until_switch.min(seconds);
            let end = if until_switch <= seconds {
                next_switch
            } else {
                equilibrium + gap * exp(-stretch / time_constant)
            };

            joules +=
                (blower * ((supply - equilibrium) * stretch - (self.celsius - end) * time_constant)).abs();
            self.celsius = end;
            seconds -= stretch;
        }
        joules / JOULES_PER_KWH
    }

    fn switch(&mut self) {
        let (celsius, set_point) = (self.celsius, self.set_point);
        self.plant = match self.plant {
            _ if celsius <= set_point - self.band => Plant::Heating,
            _ if celsius >= set_point + self.band => Plant::Cooling,
            Plant::Heating if celsius < set_point => Plant::Heating,
            Plant::Cooling if celsius > set_point => Plant::Cooling,
            _ => Plant::Off,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heated_house_follows_its_closed_form() {
        let mut house = PaperHouse::new(15.0, 0.5);
        house.set_point = 30.0;
        house.advance(360.0, 10.0, 0.0);
        let equilibrium = (650.6 * 10.0 + 1005.4 * 50.0) / (650.6 + 1005.4);
        let expected =
            equilibrium + (15.0 - equilibrium) * f64::exp(-360.0 * (650.6 + 1005.4) / (1778.4 * 1005.4));
        assert!((house.celsius - expected).abs() < 1e-9, "{} is not {expected}", house.celsius);
    }

    #[test]
    fn an_idle_house_cools_by_its_closed_form_and_breath_slows_that() {
        let after_an_hour = |litres| {
            let mut house = PaperHouse::new(20.0, 50.0);
            assert_eq!(house.advance(3600.0, 5.0, litres), 0.0);
            house.celsius
        };
        let expected = 5.0 + 15.0 * f64::exp(-3600.0 * 650.6 / (1778.4 * 1005.4));
        assert!((after_an_hour(0.0) - expected).abs() < 1e-9);
        assert!(after_an_hour(12.0) > after_an_hour(6.0) && after_an_hour(6.0) > expected);
    }

    #[test]
    fn a_held_house_stays_in_its_band_and_pays_for_its_loss() {
        for (outdoors, lowest, highest) in [(0.0, 20.5, 21.0), (32.0, 21.0, 21.5)] {
            let mut house = PaperHouse::new(21.0, 0.5);
            let mut kwh = 0.0;
            for _ in 0..240 {
                kwh += house.advance(360.0, outdoors, 0.0);
                assert!((lowest..=highest).contains(&house.celsius), "{}", house.celsius);
            }
            let loss = 650.6 * f64::abs((lowest + highest) / 2.0 - outdoors) * 24.0 / 1000.0;
            assert!((kwh / loss - 1.0).abs() < 0.005, "{kwh} kWh against a loss of {loss}");
        }
    }

    #[test]
    fn how_time_is_cut_changes_nothing() {
        let (mut whole, mut cut) = (PaperHouse::new(16.0, 0.5), PaperHouse::new(16.0, 0.5));
        (whole.set_point, cut.set_point) = (22.0, 22.0);
        let kwh =
            whole.advance(1800.0, 3.0, 6.0) - (0..1800).map(|_| cut.advance(1.0, 3.0, 6.0)).sum::<f64>();
        assert!((whole.celsius - cut.celsius).abs() < 1e-6 && kwh.abs() < 1e-6);
    }
}
