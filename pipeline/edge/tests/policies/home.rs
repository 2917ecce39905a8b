//! One home, with a step every half hour, so that months pass quickly.

use adaparl_edge::apps::thermostat::ComfortConfig;
use adaparl_edge::{BadRecord, DAY, Edge, EdgeConfig, Outbox, PolicyConfig, SecretKey, Stage, Task, Topic};
use adaparl_schemas::{Decision, Event, Reading, Record, Role, SensorEvent, Value};

pub const STEPS_A_DAY: usize = 48;
const STEP: i64 = DAY / STEPS_A_DAY as i64;

/// A Monday's midnight.
const START: i64 = 1_767_571_200_000;

/// Readings, each with the step of the day at whose start it comes.
pub type Day = Vec<(usize, Role, Value)>;

pub fn config(policy: PolicyConfig) -> EdgeConfig {
    let mut config = EdgeConfig { policy, ..EdgeConfig::default() };
    config.thermostat.comfort = ComfortConfig::PMV;
    config.thermostat.step_seconds = (STEP / 1000) as u32;
    config
}

/// A day on which each state starts at its hour.
pub fn day(states: &[(usize, &str)]) -> Day {
    states.iter().map(|&(hour, state)| (2 * hour, Role::Activity, Value::Name(state.into()))).collect()
}

pub struct Home {
    edge: Edge,
    pub infer: Box<dyn Task>,
    pub decide: Box<dyn Task>,
    pub now: i64,
    /// The seed of the secret key, from the next restart on.
    pub key: u64,
    snapshots: [Option<Vec<u8>>; 2],
    /// As the cloud gets them.
    pub actions: Vec<Vec<u8>>,
    pub decisions: Vec<Decision>,
}

impl Home {
    pub fn new(config: &EdgeConfig) -> Self {
        let mut home = Self::unheard(config);
        home.sense(Role::Humidity, Value::Number(50.0));
        home
    }

    pub fn unheard(config: &EdgeConfig) -> Self {
        let edge = Edge::new(config, SecretKey::from_seed(1)).unwrap();
        let [infer, decide] = [Stage::Infer, Stage::Decide].map(|stage| edge.task(stage));
        Self {
            edge,
            infer,
            decide,
            now: START,
            key: 1,
            snapshots: [None, None],
            actions: Vec::new(),
            decisions: Vec::new(),
        }
    }

    pub fn send(&mut self, time: i64, body: Event) -> Result<(), BadRecord> {
        let (mut observed, mut released) = (Outbox::default(), Outbox::default());
        self.infer.process(
            b"flat",
            &SensorEvent { user: "flat".into(), time, body }.encode(),
            &mut observed,
        )?;
        observed
            .iter()
            .try_for_each(|output| self.decide.process(b"flat", output.value.unwrap(), &mut released))?;
        for output in released.iter() {
            match output.topic {
                Topic::Actions => self.actions.push(output.value.unwrap().to_vec()),
                _ => self.decisions.push(Decision::decode(output.value.unwrap()).unwrap()),
            }
        }
        Ok(())
    }

    pub fn send_now(&mut self, body: Event) -> Result<(), BadRecord> {
        self.send(self.now, body)
    }

    fn sense(&mut self, role: Role, value: Value) {
        self.send_now(Event::Reading(Reading { sensor: role.to_string().into(), role: Some(role), value }))
            .unwrap();
    }

    /// Lives a day, and gives its set-point in each hour.
    pub fn live(&mut self, day: &Day) -> Vec<f64> {
        self.live_steps(day, 0..STEPS_A_DAY);
        self.decisions[self.decisions.len() - STEPS_A_DAY..].iter().step_by(2).map(|row| row.action).collect()
    }

    pub fn live_steps(&mut self, day: &Day, steps: std::ops::Range<usize>) {
        for step in steps {
            for (_, role, value) in day.iter().filter(|reading| reading.0 == step) {
                self.sense(*role, value.clone());
            }
            self.send(self.edge.shape().cadence("flat").due(self.now / STEP), Event::Tick {}).unwrap();
            self.now += STEP;
        }
    }

    /// The latest snapshot of each stage.
    pub fn saved(&mut self) -> [Option<Vec<u8>>; 2] {
        for (task, latest) in [&mut self.infer, &mut self.decide].into_iter().zip(&mut self.snapshots) {
            let mut out = Outbox::default();
            task.checkpoint(&mut out);
            out.iter().for_each(|record| *latest = record.value.map(Vec::from));
        }
        self.snapshots.clone()
    }

    /// Goes on from snapshots, under `config`, in a process that shares nothing with this one.
    pub fn restore(&mut self, config: &EdgeConfig, saved: &[Option<Vec<u8>>; 2]) {
        self.edge = Edge::new(config, SecretKey::from_seed(self.key)).unwrap();
        [self.infer, self.decide] = [Stage::Infer, Stage::Decide].map(|stage| self.edge.task(stage));
        for (task, snapshot) in [&mut self.infer, &mut self.decide].into_iter().zip(saved) {
            task.restore(b"flat", snapshot.as_deref()).unwrap();
        }
    }

    pub fn restart(&mut self, config: &EdgeConfig) {
        let saved = self.saved();
        self.restore(config, &saved);
    }
}
