//! One user's recording, with ticks written from its own times.

use std::iter::Peekable;
use std::ops::RangeInclusive;

use adaparl_edge::{Cadence, Shape};
use adaparl_files::{Error, Events, Recording};
use adaparl_schemas::{Event, SensorEvent, SmolStr};

pub(crate) struct Replay {
    user: SmolStr,
    cadence: Cadence,
    steps: RangeInclusive<i64>,
    events: Peekable<Events>,
}

impl Replay {
    /// The steps span the user's readings, and labels do not stretch them.
    pub fn new(recording: &Recording, index: usize, shape: &Shape) -> Self {
        let span = &recording.users()[index];
        let cadence = shape.cadence(&span.id);
        let steps = cadence.first_step(span.first)..=cadence.latest_step(span.last);
        Self { user: span.id.clone(), cadence, steps, events: recording.events(index).peekable() }
    }

    pub fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, Error> {
        let Some(step) = self.steps.next() else { return Ok(false) };
        let due = self.cadence.due(step);
        while let Some(event) =
            self.events.next_if(|event| !event.as_ref().is_ok_and(|event| event.time > due))
        {
            events.push(event?);
        }
        events.push(SensorEvent { user: self.user.clone(), time: due, body: Event::Tick {} });
        Ok(true)
    }
}
