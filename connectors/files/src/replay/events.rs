//! From the store's entries back to events.

use std::ops::Range;
use std::sync::Arc;

use adaparl_schemas::{Event, Reading, Role, SensorEvent, SmolStr, Value};

use super::store::{Cursor, Entry, Store};
use crate::value::within_range;
use crate::{Error, TemperatureUnit};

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
    pub store: Store,
    pub channels: Vec<Channel>,
    pub names: Vec<SmolStr>,
}

/// One user's events, from [`Recording::events`](crate::Recording::events).
pub struct Events {
    contents: Arc<Contents>,
    user: SmolStr,
    cursor: Cursor,
    label: f64,
}

impl Events {
    pub(super) fn new(contents: Arc<Contents>, user: SmolStr, entries: Range<u64>) -> Self {
        Self { contents, user, cursor: Cursor::new(entries), label: UNKNOWN }
    }

    fn body(&mut self, Entry { channel, value, .. }: Entry) -> Option<Event> {
        let named = || self.contents.names[value as usize].clone();
        match &self.contents.channels[channel as usize] {
            Channel::Label if value == self.label => None,
            Channel::Label => {
                let state = (value != UNKNOWN).then(named);
                self.label = value;
                Some(Event::Label { state })
            }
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
        loop {
            let entry = match self.cursor.next(&self.contents.store) {
                Ok(entry) => entry?,
                Err(cause) => return Some(Err(Error::Temporary(cause))),
            };
            if let Some(body) = self.body(entry) {
                return Some(Ok(SensorEvent { user: self.user.clone(), time: entry.time, body }));
            }
        }
    }
}
