//! `infer` and `decide` in one process. They hand each other the same records as on Kafka, but do not encode them.

use adaparl_edge::{BadRecord, Delivery, Edge, Input, Outbox, Stage, Task};
use adaparl_schemas::{Action, Decision, Observation, Record, SensorEvent};

/// The two records of one step.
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
        Self { infer, decide, event: Vec::new(), observations: Outbox::typed(), outputs: Outbox::typed() }
    }

    /// Passes one event through both stages, and appends the steps that it decided.
    pub fn submit(&mut self, event: &SensorEvent, released: &mut Vec<Released>) -> Result<(), BadRecord> {
        self.event.clear();
        self.observations.clear();
        self.outputs.clear();
        event.encode_into(&mut self.event);
        let (input, how) = (Input::Event(event.clone(), &self.event), Delivery::default());
        self.infer.deliver(event.user.as_bytes(), input, how, &mut self.observations)?;
        for observation in self.observations.observations() {
            let input = Input::Observation(observation.clone());
            self.decide.deliver(observation.user.as_bytes(), input, how, &mut self.outputs)?;
        }
        released.extend(
            self.outputs.drain_decisions().map(|decision| Released { action: decision.action(), decision }),
        );
        Ok(())
    }

    /// What `infer` made of the last event.
    pub fn observations(&self) -> &[Observation] {
        self.observations.observations()
    }

    /// A stage's task, to checkpoint or to restore.
    pub fn task(&mut self, stage: Stage) -> &mut dyn Task {
        match stage {
            Stage::Infer => self.infer.as_mut(),
            Stage::Decide => self.decide.as_mut(),
        }
    }
}
