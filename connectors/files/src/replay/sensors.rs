//! The sensors of a recording: their names, roles and channels.

use std::collections::BTreeMap;

use adaparl_schemas::{Clue, Role, SensorMap, SmolStr};

use super::events::Channel;
use super::{RoleOrigin, SensorFacts};
use crate::limits::MAX_SENSORS;
use crate::names::Names;
use crate::{Problem, TemperatureUnit};

/// The channel of every label.
pub(super) const LABELS: u32 = 0;

#[derive(Clone, Copy)]
pub(super) struct Sensor {
    pub channel: u32,
    pub role: Role,
}

pub(super) struct Sensors<'a> {
    map: &'a SensorMap,
    /// By the name as written: single names, and pairs of names.
    known: [Names<Sensor>; 2],
    facts: BTreeMap<(SmolStr, Role), (RoleOrigin, Option<Clue>)>,
    channels: Vec<Channel>,
}

impl<'a> Sensors<'a> {
    pub fn new(map: &'a SensorMap) -> Self {
        let known = [(); 2].map(|()| Names::new("sensor names", MAX_SENSORS).ignoring_case());
        Self { map, known, facts: BTreeMap::new(), channels: vec![Channel::Label] }
    }

    /// The sensor with this name or, for `is_pair`, with these two names and a space between them.
    pub fn get(&mut self, written: &str, is_pair: bool, class: &str) -> Result<Sensor, Problem> {
        self.known[usize::from(is_pair)].get(written, |written| {
            let (name, role, origin) = identify(self.map, written, is_pair, class);
            self.facts.insert((name.into(), role), origin);
            self.channels.push(Channel::Sensor { name: name.into(), role, unit: TemperatureUnit::Celsius });
            Sensor { channel: self.channels.len() as u32 - 1, role }
        })
    }

    /// A further channel for the sensor, whose unit can be its own.
    pub fn branch(&mut self, sensor: Sensor) -> u32 {
        let name = self.name(sensor.channel).into();
        self.channels.push(Channel::Sensor { name, role: sensor.role, unit: TemperatureUnit::Celsius });
        self.channels.len() as u32 - 1
    }

    pub fn set_unit(&mut self, channel: u32, settled: TemperatureUnit) {
        if let Channel::Sensor { unit, .. } = &mut self.channels[channel as usize] {
            *unit = settled;
        }
    }

    pub fn name(&self, channel: u32) -> &str {
        match &self.channels[channel as usize] {
            Channel::Sensor { name, .. } => name,
            Channel::Label => "",
        }
    }

    pub fn finish(self) -> (Vec<Channel>, Vec<SensorFacts>) {
        let facts = self.facts.into_iter().map(|((name, role), (origin, clue))| SensorFacts {
            name,
            role,
            origin,
            clue,
        });
        (self.channels, facts.collect())
    }
}

/// Of a pair of names the first is enough, unless the second changes the role.
fn identify<'a>(
    map: &SensorMap,
    written: &'a str,
    is_pair: bool,
    class: &str,
) -> (&'a str, Role, (RoleOrigin, Option<Clue>)) {
    let (first, second) = written.split_once(' ').filter(|_| is_pair).unwrap_or((written, written));
    if let Some(role) = map.mapped(first) {
        return (first, role, (RoleOrigin::Mapped, None));
    }
    if let Some(role) = map.mapped(written).or_else(|| map.mapped(second)) {
        return (written, role, (RoleOrigin::Mapped, None));
    }
    match Role::suggest(written, class) {
        Some((role, clue)) if Role::guess(first) == Some(role) => {
            (first, role, (RoleOrigin::Guessed, Some(clue)))
        }
        Some((role, clue)) => (written, role, (RoleOrigin::Guessed, Some(clue))),
        None => (first, Role::Ignore, (RoleOrigin::Unrecognised, None)),
    }
}
