//! The filter as snapshot version 2 stored it, before it learnt a home's habits.

use serde::Deserialize;

use super::Occupancy;
use super::belief::Belief;
use super::filter::Sign;
use super::switch::Switch;
use crate::apps::thermostat::State;

#[derive(Deserialize)]
pub(crate) struct OccupancyV2 {
    belief: Belief,
    time: Option<i64>,
    offset: i64,
    switches: Vec<Switch>,
    last: Option<Sign>,
    at_door: Option<i64>,
    empty_since: Option<i64>,
    doubted_hours: Option<f32>,
    reported: Option<(State, i64)>,
}

impl From<OccupancyV2> for Occupancy {
    fn from(old: OccupancyV2) -> Self {
        let OccupancyV2 {
            belief,
            time,
            offset,
            switches,
            last,
            at_door,
            empty_since,
            doubted_hours,
            reported,
        } = old;
        Self {
            belief,
            time,
            offset,
            switches,
            last,
            at_door,
            empty_since,
            doubted_hours,
            reported,
            ..Self::default()
        }
    }
}
