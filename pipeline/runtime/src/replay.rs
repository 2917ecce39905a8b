//! One user's recording, with ticks written from its own times.

use std::iter::Peekable;

use adaparl_edge::{Cadence, DAY, Shape};
use adaparl_files::{Error, Events, Recording};
use adaparl_schemas::{Event, SensorEvent, SmolStr};

pub(crate) struct Replay {
    user: SmolStr,
    cadence: Cadence,
    step: i64,
    last_reading: i64,
    events: Peekable<Events>,
}

impl Replay {
    /// The steps start at the first reading: were it a label, the labels would change every action.
    pub fn new(recording: &Recording, index: usize, shape: &Shape) -> Self {
        let span = &recording.users()[index];
        let (cadence, events) = (shape.cadence(&span.id), recording.events(index).peekable());
        Self {
            user: span.id.clone(),
            cadence,
            step: cadence.first_step(span.first),
            last_reading: span.last,
            events,
        }
    }

    pub fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, Error> {
        let (due, before) = (self.cadence.due(self.step), events.len());
        while let Some(event) =
            self.events.next_if(|event| !event.as_ref().is_ok_and(|event| event.time > due))
        {
            events.push(event?);
        }
        // A label up to a day after the last reading still belongs to the recording.
        let goes_on = matches!(self.events.peek(), Some(Ok(next)) if next.time <= self.last_reading + DAY);
        if due > self.last_reading && !goes_on {
            events.truncate(before);
            return Ok(false);
        }
        events.push(SensorEvent { user: self.user.clone(), time: due, body: Event::Tick {} });
        self.step += 1;
        Ok(true)
    }
}
