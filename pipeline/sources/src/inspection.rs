//! What inference makes of a recorded home's sensors.

use std::collections::BTreeMap;

use adaparl_edge::apps::thermostat::diagnose;
use adaparl_edge::apps::thermostat::occupancy::{BlindSpot, Diagnosis};
use adaparl_edge::{Edge, Outbox, Stage};
use adaparl_runtime::{Error, Released};
use adaparl_schemas::{Event, Record, SensorEvent, SmolStr};

use crate::Source;

/// One home, at the last step that was looked at.
#[derive(Default)]
pub struct Inspection {
    /// When that step was due.
    pub time: i64,
    /// How many readings each sensor had given.
    pub readings: BTreeMap<SmolStr, u64>,
    /// `None` before the first step.
    pub diagnosis: Option<Diagnosis>,
}

impl Source {
    /// As [`run`](Self::run), and gives what a recorded home's sensors cannot tell.
    pub fn run_and_diagnose<E: From<Error>>(
        &self,
        index: usize,
        edge: &Edge,
        each: impl FnMut(&[SensorEvent], &[Released]) -> Result<(), E>,
    ) -> Result<Vec<BlindSpot>, E> {
        let mut pipeline = adaparl_runtime::replay(self.feed(index, edge.shape()).as_mut(), edge, each)?;
        let export =
            matches!(self, Self::Recorded(_)).then(|| pipeline.task(Stage::Infer).export(&self.user(index)));
        Ok(export
            .flatten()
            .as_ref()
            .and_then(diagnose)
            .map(|diagnosis| diagnosis.blind_spots)
            .unwrap_or_default())
    }

    /// Runs a home's log through `infer`, up to the last step that is due by `until`.
    pub fn inspect(&self, index: usize, edge: &Edge, until: i64) -> Result<Inspection, Error> {
        let (mut feed, mut infer) = (self.feed(index, edge.shape()), edge.task(Stage::Infer));
        let (mut inspection, mut events, mut observations) =
            (Inspection::default(), Vec::new(), Outbox::default());
        while feed.next_step(&mut events)? && events.last().is_some_and(|tick| tick.time <= until) {
            for event in events.drain(..) {
                infer.process(event.user.as_bytes(), &event.encode(), &mut observations)?;
                inspection.time = event.time;
                if let Event::Reading(reading) = event.body {
                    *inspection.readings.entry(reading.sensor).or_default() += 1;
                }
            }
            observations.clear();
        }
        inspection.diagnosis = infer.export(&self.user(index)).as_ref().and_then(diagnose);
        Ok(inspection)
    }
}
