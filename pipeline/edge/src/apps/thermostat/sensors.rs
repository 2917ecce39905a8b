//! A home's sensors, each with its last reading.
//!
//! Names such as `binary_sensor.kitchen_motion_occupancy` would take a quarter of a worker's memory if each had an
//! allocation of its own, so a home keeps them all in one string.

use adaparl_schemas::{Role, SmolStr};
use serde::{Deserialize, Serialize, Serializer};

/// A sensor and its last reading. Snapshots and exports hold a list of these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sensor<Name = SmolStr> {
    pub name: Name,
    pub role: Role,
    /// The reading's own time and its value, by which a redelivery is recognised.
    pub dated: i64,
    pub value: f32,
    /// When the reading counted, by the clock of the ticks.
    pub heard: i64,
}

impl<Name> Sensor<Name> {
    fn named<Other>(&self, name: Other) -> Sensor<Other> {
        Sensor { name, role: self.role, dated: self.dated, value: self.value, heard: self.heard }
    }
}

/// A sensor's position in the list is its number in the occupancy filter.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<Sensor>")]
pub(crate) struct Sensors {
    /// Every name, in order, with nothing between them.
    names: Box<str>,
    /// In place of its name, each has the name's length.
    list: Box<[Sensor<u16>]>,
}

impl Sensors {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sensor<&str>> {
        let mut start = 0;
        self.list.iter().map(move |sensor| {
            let name = &self.names[start..][..sensor.name.into()];
            start += name.len();
            sensor.named(name)
        })
    }

    /// The position and the last reading of the sensor with this name.
    pub fn find(&self, name: &str) -> Option<(usize, Sensor<&str>)> {
        self.iter().enumerate().find(|(_, sensor)| sensor.name == name)
    }

    /// Stores a new reading of the sensor that [`find`](Self::find) found at `position`.
    pub fn update(&mut self, position: usize, sensor: Sensor<&str>) {
        self.list[position] = sensor.named(self.list[position].name);
    }

    /// Puts a new sensor in place of the one at `position`, or after the last. It copies them all, which is rare.
    pub fn insert(&mut self, position: usize, sensor: Sensor<&str>) {
        let (before, after) = (self.iter().take(position), self.iter().skip(position + 1));
        *self = Self::from(Vec::from_iter(before.chain([sensor]).chain(after)));
    }

    pub fn redate(&mut self, moved: &dyn Fn(i64) -> i64) {
        self.list.iter_mut().for_each(|sensor| sensor.heard = moved(sensor.heard));
    }
}

impl<Name: AsRef<str>> From<Vec<Sensor<Name>>> for Sensors {
    fn from(sensors: Vec<Sensor<Name>>) -> Self {
        // A name was checked against `MAX_NAME_BYTES`, so its length fits.
        let list = sensors.iter().map(|sensor| sensor.named(sensor.name.as_ref().len() as u16)).collect();
        let names = Vec::from_iter(sensors.iter().map(|sensor| sensor.name.as_ref())).concat();
        Self { names: names.into(), list }
    }
}

impl Serialize for Sensors {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_behaves_and_is_stored_as_a_plain_list() {
        let names = ["a", "ab", "b", "küche", "binary_sensor.kitchen_motion_occupancy", "bab"];
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let (mut sensors, mut plain) = (Sensors::default(), Vec::<Sensor<&str>>::new());
        for time in 0..500 {
            let name = names[usize::from(random.random_range(0..6u8))];
            let sensor = Sensor { name, role: Role::Kitchen, dated: time, value: 1.0, heard: time };
            let known = plain.iter().position(|sensor| sensor.name == name);
            assert_eq!(sensors.find(name), known.map(|position| (position, plain[position])));
            let position = known.unwrap_or(plain.len().min(random.random_range(0..4u8).into()));
            match known {
                Some(_) => sensors.update(position, sensor),
                None => sensors.insert(position, sensor),
            }
            plain.splice(position..plain.len().min(position + 1), [sensor]);

            let bytes = postcard::to_stdvec(&sensors).unwrap();
            assert_eq!(bytes, postcard::to_stdvec(&plain).unwrap());
            sensors = postcard::from_bytes(&bytes).unwrap();
        }
    }
}
