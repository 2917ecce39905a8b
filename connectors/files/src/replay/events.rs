//! From the sorted entries back to events.

use std::iter::Peekable;
use std::sync::Arc;

use adaparl_schemas::{Event, Reading, Role, SensorEvent, Settings, SmolStr, Value};
use serde::{Deserialize, Serialize};

use super::UserSpan;
use crate::sort::{Records, Sorted};
use crate::value::within_range;
use crate::{Error, TemperatureUnit};

/// A reading or a label. Its channel says which, and what the value means.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub channel: u32,
    pub value: f64,
}

/// What an entry's value means.
pub(super) enum Channel {
    /// The index of a name, or [`UNKNOWN`].
    Label,
    /// By the role: 0 or 1, a measurement in `unit`, or the index of a name.
    Sensor { name: SmolStr, role: Role, unit: TemperatureUnit },
}

/// The value of a label that names no state.
pub(super) const UNKNOWN: f64 = -1.0;

/// What all of a recording's iterators share.
pub(super) struct Contents {
    pub entries: Sorted<Entry>,
    pub channels: Vec<Channel>,
    pub names: Vec<SmolStr>,
}

/// One user's events, from [`Recording::events`](crate::Recording::events).
pub struct Events {
    contents: Arc<Contents>,
    user: SmolStr,
    /// Earlier readings are left out.
    first: i64,
    /// Until the setting has been given.
    time_zone: Option<SmolStr>,
    entries: Peekable<Records<Entry>>,
    label: f64,
}

impl Events {
    pub(super) fn new(contents: Arc<Contents>, user: &UserSpan, number: u32) -> Self {
        Self {
            entries: contents.entries.of_user(number).peekable(),
            contents,
            user: user.id.clone(),
            first: user.first,
            time_zone: user.time_zone.clone(),
            label: UNKNOWN,
        }
    }

    fn body(&mut self, time: i64, Entry { channel, value }: Entry) -> Option<Event> {
        let named = || self.contents.names[value as usize].clone();
        match &self.contents.channels[channel as usize] {
            Channel::Label if value == self.label => None,
            Channel::Label => {
                let state = (value != UNKNOWN).then(named);
                self.label = value;
                Some(Event::Label { state })
            }
            Channel::Sensor { .. } if time < self.first => None,
            Channel::Sensor { name, role, unit } => {
                let value = match role {
                    Role::Activity | Role::Control => Value::Name(named()),
                    _ if role.is_switch() => Value::Switch(value != 0.0),
                    // A temperature was stored before its unit was known, and counted if it is out of range.
                    _ => Value::Number(within_range(*role, unit.to_celsius(value)).ok()?),
                };
                Some(Event::Reading(Reading { sensor: name.clone(), role: Some(*role), value }))
            }
        }
    }
}

impl Iterator for Events {
    type Item = Result<SensorEvent, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(zone) = self.time_zone.take() {
            let time = self
                .entries
                .peek()
                .and_then(|entry| entry.as_ref().ok())
                .map_or(self.first, |(time, _)| *time);
            let body = Event::Settings(Settings { time_zone: Some(zone), ..Settings::default() }.into());
            return Some(Ok(SensorEvent { user: self.user.clone(), time, body }));
        }
        loop {
            let (time, entry) = match self.entries.next()? {
                Ok(entry) => entry,
                Err(error) => return Some(Err(error)),
            };
            if let Some(body) = self.body(time, entry) {
                return Some(Ok(SensorEvent { user: self.user.clone(), time, body }));
            }
        }
    }
}
