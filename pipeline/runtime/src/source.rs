//! Where users' sensor logs come from: a simulation or files.

use adaparl_edge::{Edge, Shape};
use adaparl_files::Recording;
use adaparl_lectures::Student;
use adaparl_schemas::{SensorEvent, SmolStr};
use adaparl_sim::{Simulation, World};

use crate::attendance::Attendance;
use crate::replay::Replay;
use crate::{Error, Pipeline, Released};

/// A number of users, each with a sensor log that can be started at any time, and again.
pub enum Source {
    /// A closed loop: the readings depend on the actions.
    Simulated(Simulation),
    /// An open loop: the actions change nothing.
    Recorded(Recording),
    /// Students' recorded lectures, which are an open loop too.
    Lectures(Vec<Student>),
}

/// One user's sensor log, a step at a time.
pub struct Feed(Kind);

enum Kind {
    World(Box<dyn World>),
    Replay(Box<Replay>),
    Attendance(Box<Attendance>),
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
    pub fn feed(&self, index: usize, shape: &Shape) -> Feed {
        Feed(match self {
            Self::Simulated(simulation) => Kind::World(simulation.world(index)),
            Self::Recorded(recording) => Kind::Replay(Box::new(Replay::new(recording, index, shape))),
            Self::Lectures(students) => Kind::Attendance(Box::new(Attendance::new(&students[index], shape))),
        })
    }

    /// Runs one user's whole log through a new pipeline, and hands each step's events and outcome to `each`.
    pub fn run<E: From<Error>>(
        &self,
        index: usize,
        edge: &Edge,
        mut each: impl FnMut(&[SensorEvent], &[Released]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut feed, mut pipeline) = (self.feed(index, edge.shape()), Pipeline::new(edge));
        let (mut events, mut released) = (Vec::new(), Vec::new());
        while feed.next_step(&mut events)? {
            events.iter().try_for_each(|event| pipeline.submit(event, &mut released)).map_err(Error::from)?;
            released.iter().for_each(|step| feed.apply(step.action.action));
            each(&events, &released)?;
            events.clear();
            released.clear();
        }
        Ok(())
    }
}

impl Feed {
    /// Appends the events up to the next step, in order of time and ending in its tick. `false` at the log's end.
    pub fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, Error> {
        match &mut self.0 {
            Kind::World(world) => Ok(world.live_step(events)),
            Kind::Replay(replay) => Ok(replay.next_step(events)?),
            Kind::Attendance(attendance) => Ok(attendance.next_step(events)?),
        }
    }

    /// Hands the last step's action to the world. A recording ignores it.
    pub fn apply(&mut self, action: f64) {
        if let Kind::World(world) = &mut self.0 {
            world.apply(action);
        }
    }
}
