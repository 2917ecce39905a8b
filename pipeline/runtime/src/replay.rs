//! The driver for logs that exist already, or that a simulation makes up as it goes.
//!
//! Users never meet, so each one's life runs from start to end through a [`Pipeline`] of its own.
//! That keeps memory flat, and the rows the same on any number of threads.

use std::iter::Peekable;
use std::ops::RangeInclusive;

use adaparl_edge::{Cadence, DAY, Edge, Shape};
use adaparl_schemas::{Event, SensorEvent, SmolStr};

use crate::{Error, Pipeline, Released};

/// One user's sensor log, a step at a time.
pub trait Feed: Send {
    /// Appends the events up to the next step, in order of time and ending in its tick. At the log's end it
    /// gives `false`, and appends those that follow the last step.
    fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, Error>;

    /// Hands the last step's action to the world. A recording ignores it.
    fn apply(&mut self, _action: f64) {}
}

/// Runs a whole log through a new pipeline, and hands each step's events and outcome to `each`. Gives the pipeline as it ends.
pub fn replay<E: From<Error>>(
    feed: &mut dyn Feed,
    edge: &Edge,
    mut each: impl FnMut(&[SensorEvent], &[Released]) -> Result<(), E>,
) -> Result<Pipeline, E> {
    let (mut pipeline, mut events, mut released) = (Pipeline::new(edge), Vec::new(), Vec::new());
    while feed.next_step(&mut events)? {
        events.iter().try_for_each(|event| pipeline.submit(event, &mut released)).map_err(Error::from)?;
        released.iter().for_each(|step| feed.apply(step.action.action));
        each(&events, &released)?;
        events.clear();
        released.clear();
    }
    Ok(pipeline)
}

/// A recording, with ticks written from its own times.
pub struct RecordedFeed<I: Iterator> {
    user: SmolStr,
    cadence: Cadence,
    step: i64,
    last_reading: i64,
    events: Peekable<I>,
}

impl<I: Iterator> RecordedFeed<I> {
    /// The steps span the `readings`: were labels to count, they would change every action.
    pub fn new(user: SmolStr, readings: RangeInclusive<i64>, events: I, shape: &Shape) -> Self {
        let cadence = shape.cadence(&user);
        let (step, last_reading) = (cadence.first_step(*readings.start()), *readings.end());
        Self { user, cadence, step, last_reading, events: events.peekable() }
    }
}

impl<I: Iterator<Item = Result<SensorEvent, Error>> + Send> Feed for RecordedFeed<I> {
    fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, Error> {
        let due = self.cadence.due(self.step);
        while let Some(event) =
            self.events.next_if(|event| !event.as_ref().is_ok_and(|event| event.time > due))
        {
            events.push(event?);
        }
        // A label up to a day after the last reading still belongs to the recording.
        let goes_on = matches!(self.events.peek(), Some(Ok(next)) if next.time <= self.last_reading + DAY);
        if due > self.last_reading && !goes_on {
            return Ok(false);
        }
        events.push(SensorEvent { user: self.user.clone(), time: due, body: Event::Tick {} });
        self.step += 1;
        Ok(true)
    }
}
