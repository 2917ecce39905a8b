//! What the rules of snapshot version 1 kept, and the filter that goes on from there.

use adaparl_schemas::Role;
use serde::Deserialize;

use super::Occupancy;
use super::belief::Belief;
use super::filter::Sign;
use super::model::{Phase, Place};
use super::switch::Switch;
use crate::apps::thermostat::State;

#[derive(Deserialize)]
pub(crate) struct Rules {
    last: Option<Sign>,
    _doubted: Option<(Sign, u8)>,
    at_door: Option<i64>,
    _chore: Option<(i64, i64)>,
    reported: Option<(State, i64)>,
    asleep: Option<i64>,
    slept_on: Option<u8>,
    empty: Option<i64>,
}

/// How a switch stood.
pub(crate) struct Level {
    pub sensor: u8,
    pub role: Role,
    pub on: bool,
    pub heard: i64,
    pub releases: bool,
}

impl Rules {
    pub fn into_filter(self, levels: impl Iterator<Item = Level>) -> Occupancy {
        let Self { last, at_door, reported, asleep, slept_on, empty, .. } = self;
        let switch = |Level { sensor, role, on, heard, releases }| {
            let mut switch = Switch::new(sensor, role, on, heard);
            (switch.releases, switch.slept_on) = (releases, slept_on == Some(sensor));
            // What is on in an empty home has been contradicted.
            switch.credit = f32::from(!on || empty.is_none());
            switch
        };
        let switches: Vec<_> = levels.map(switch).collect();
        let phase = match last {
            _ if empty.is_some() => Some(Phase::Out),
            _ if asleep > last.map(|sign| sign.time) => Some(Phase::Asleep),
            last => last.and_then(|sign| Place::of(sign.role)).map(Place::phase),
        };
        Occupancy {
            belief: phase.map_or_else(Belief::default, Belief::certain),
            time: switches.iter().map(|switch| switch.since).max().max(asleep),
            switches,
            last,
            at_door,
            empty_since: empty,
            reported,
            ..Occupancy::default()
        }
    }
}
