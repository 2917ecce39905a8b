//! `infer` and `decide`, joined by encoded records as they are on Kafka.

use adaparl_edge::{BadRecord, Edge, Outbox, Stage, Task, Topic};
use adaparl_schemas::{Action, Decision, Record, SensorEvent};

/// The two records of one step, as read back from their bytes.
#[derive(Debug, Clone, PartialEq)]
pub struct Released {
    /// What the cloud gets.
    pub action: Action,
    /// What stays private.
    pub decision: Decision,
}

/// Both stages, for any number of users.
pub struct Pipeline {
    infer: Box<dyn Task>,
    decide: Box<dyn Task>,
    event: Vec<u8>,
    observations: Outbox,
    outputs: Outbox,
}

impl Pipeline {
    /// A pipeline that knows no user yet.
    pub fn new(edge: &Edge) -> Self {
        let (infer, decide) = (edge.task(Stage::Infer), edge.task(Stage::Decide));
        Self { infer, decide, event: Vec::new(), observations: Outbox::default(), outputs: Outbox::default() }
    }

    /// Passes one event through both stages, and appends the steps that it decided.
    pub fn submit(&mut self, event: &SensorEvent, released: &mut Vec<Released>) -> Result<(), BadRecord> {
        self.event.clear();
        self.observations.clear();
        self.outputs.clear();
        event.encode_into(&mut self.event);
        self.infer.process(event.user.as_bytes(), &self.event, &mut self.observations)?;
        for observation in self.observations.iter() {
            let value = observation.value.unwrap_or_default();
            self.decide.process(observation.user.as_bytes(), value, &mut self.outputs)?;
        }
        let values =
            |topic| self.outputs.iter().filter(move |out| out.topic == topic).filter_map(|out| out.value);
        for (action, decision) in values(Topic::Actions).zip(values(Topic::Decisions)) {
            released
                .push(Released { action: Action::decode(action)?, decision: Decision::decode(decision)? });
        }
        Ok(())
    }

    /// What `infer` made of the last event.
    pub fn observations(&self) -> &Outbox {
        &self.observations
    }

    /// A stage's task, to checkpoint or to restore.
    pub fn task(&mut self, stage: Stage) -> &mut dyn Task {
        match stage {
            Stage::Infer => self.infer.as_mut(),
            Stage::Decide => self.decide.as_mut(),
        }
    }
}
