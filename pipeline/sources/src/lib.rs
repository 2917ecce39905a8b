//! Where users' sensor logs come from: a simulation or files.

mod attendance;
mod inspection;

use adaparl_edge::{Edge, Shape};
use adaparl_files::Recording;
use adaparl_lectures::Student;
use adaparl_runtime::{Error, Feed, RecordedFeed, Released};
use adaparl_schemas::{SensorEvent, SmolStr};
use adaparl_sim::{Simulation, World};

use crate::attendance::Attendance;
pub use crate::attendance::survey;
pub use crate::inspection::Inspection;

/// A number of users, each with a sensor log that can be started at any time, and again.
pub enum Source {
    /// A closed loop: the readings depend on the actions.
    Simulated(Simulation),
    /// An open loop: the actions change nothing.
    Recorded(Recording),
    /// Students' recorded lectures, which are an open loop too.
    Lectures(Vec<Student>),
}

impl Source {
    /// How many users there are.
    pub fn users(&self) -> usize {
        match self {
            Self::Simulated(simulation) => simulation.users(),
            Self::Recorded(recording) => recording.users().len(),
            Self::Lectures(students) => students.len(),
        }
    }

    /// A user's id.
    pub fn user(&self, index: usize) -> SmolStr {
        match self {
            Self::Simulated(simulation) => simulation.user(index),
            Self::Recorded(recording) => recording.users()[index].id.clone(),
            Self::Lectures(students) => students[index].id.clone(),
        }
    }

    /// A user's log from its start.
    pub fn feed(&self, index: usize, shape: &Shape) -> Box<dyn Feed> {
        match self {
            Self::Simulated(simulation) => Box::new(SimulatedFeed(simulation.world(index))),
            Self::Recorded(recording) => {
                let span = &recording.users()[index];
                let events = recording.events(index).map(|event| event.map_err(Error::feed));
                Box::new(RecordedFeed::new(span.id.clone(), span.first..=span.last, events, shape))
            }
            Self::Lectures(students) => Box::new(Attendance::new(&students[index], shape)),
        }
    }

    /// Runs one user's whole log through a new pipeline, and hands each step's events and outcome to `each`.
    pub fn run<E: From<Error>>(
        &self,
        index: usize,
        edge: &Edge,
        each: impl FnMut(&[SensorEvent], &[Released]) -> Result<(), E>,
    ) -> Result<(), E> {
        adaparl_runtime::replay(self.feed(index, edge.shape()).as_mut(), edge, each).map(drop)
    }
}

struct SimulatedFeed(Box<dyn World>);

impl Feed for SimulatedFeed {
    fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, Error> {
        Ok(self.0.live_step(events))
    }

    fn apply(&mut self, action: f64) {
        self.0.apply(action);
    }
}
