//! A home's [`Senses`] as snapshot version 1 stored them.

use adaparl_schemas::Role;
use serde::Deserialize;

use super::DeviceMode;
use super::occupancy::v1::{Level, Rules};
use super::occupancy::v2::OccupancyV2;
use super::room::Room;
use super::senses::Senses;
use super::sensors::{Sensor, Sensors};
use crate::store::Stored;

#[derive(Deserialize)]
pub(crate) struct SensesV1 {
    /// Each with whether it has ever said "off".
    sensors: Vec<(Sensor, bool)>,
    occupancy: Rules,
    room: Room,
}

impl Stored for Senses {
    type V1 = SensesV1;
    type V2 = (Sensors, OccupancyV2, Room, Option<(DeviceMode, Option<f32>)>);

    /// `infer` did not keep a person's own policy, so it may be `routine`.
    fn from_v2((sensors, occupancy, room, shown): Self::V2) -> Self {
        Self {
            sensors,
            occupancy: occupancy.into(),
            room,
            shown,
            weekly: Some(Box::default()),
            ..Self::default()
        }
    }

    fn from_v1(SensesV1 { sensors, occupancy, mut room }: SensesV1) -> Self {
        // In version 1 a single vote or turn of the dial could shift comfort by 8 °C, for good.
        if !sensors.iter().any(|(sensor, _)| sensor.role == Role::Comfort) {
            room.taste.cut_back();
        }
        let switches = (0..=u8::MAX).zip(&sensors).filter(|(_, (sensor, _))| sensor.role.is_switch());
        let occupancy = occupancy.into_filter(switches.map(|(number, (sensor, releases))| Level {
            sensor: number,
            role: sensor.role,
            on: sensor.value == 1.0,
            heard: sensor.heard,
            releases: *releases,
        }));
        Self {
            sensors: Vec::from_iter(sensors.into_iter().map(|(sensor, _)| sensor)).into(),
            occupancy,
            room,
            weekly: Some(Box::default()),
            ..Self::default()
        }
    }
}
