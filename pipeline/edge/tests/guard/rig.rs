use adaparl_edge::apps::thermostat::{Season, State};
use adaparl_edge::guard::{
    Alert, DeviceMode, DeviceStatus, Guard, GuardConfig, GuardEvent, GuardOutput, Plan, Rules, Situation,
    Units,
};
use adaparl_schemas::{Basis, Unit};

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const STEP: i64 = 6 * MINUTE;
/// 2027-01-15T08:00:00Z.
pub const START: i64 = 1_800_000_000_000;

/// A household that heats to 21 and would cool to 25.
pub const PLAN: Plan =
    Plan { season: Season::Heating, programme: [21.0, 25.0], last_action: None, holiday: None };

/// The part of a guard's output that most tests look at.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outcome {
    pub write: Option<f64>,
    pub write_high: Option<f64>,
    pub until: Option<i64>,
    pub basis: Option<Basis>,
    pub state: &'static str,
    pub alert: Option<Alert>,
}

/// Nothing to do.
pub const QUIET: Outcome =
    Outcome { write: None, write_high: None, until: None, basis: None, state: "active", alert: None };

/// A guard that is stored and read back before everything that it does.
pub struct Rig {
    pub rules: Rules,
    pub guard: Guard,
    pub situation: Situation,
    pub now: i64,
}

pub fn rules(mut keys: serde_json::Value, actions: Unit, device: Unit) -> Rules {
    keys.as_object_mut().unwrap().entry("mode").or_insert("apply".into());
    let config: GuardConfig = serde_json::from_value(keys).unwrap();
    Rules::new(&config, Units { actions, device }, STEP).unwrap()
}

impl Rig {
    /// A thermostat in Celsius that has reported 18.
    pub fn new(keys: serde_json::Value) -> Self {
        let mut rig = Self::of(keys, Unit::C, Unit::C);
        assert_eq!(rig.shows(18.0), None);
        rig
    }

    /// One that has shown our 21 for a while.
    pub fn settled(keys: serde_json::Value) -> Self {
        let mut rig = Self::new(keys);
        let output = rig.step(0, 21.0);
        rig.confirm(output);
        rig.step(STEP, 21.0);
        rig
    }

    /// One that has said nothing yet. It is written to, unless the keys say otherwise.
    pub fn of(keys: serde_json::Value, actions: Unit, device: Unit) -> Self {
        let rules = rules(keys, actions, device);
        let mut rig = Self { rules, guard: Guard::default(), situation: Situation::under(PLAN), now: START };
        rig.wait(0);
        rig
    }

    pub fn take(&mut self, event: GuardEvent) -> bool {
        self.guard.take(&self.rules, event, self.now)
    }

    pub fn advance(&mut self, span: i64) -> GuardOutput {
        self.now += span;
        self.guard = serde_json::from_slice(&serde_json::to_vec(&self.guard).unwrap()).unwrap();
        self.guard.advance(&self.rules, &self.situation, self.now)
    }

    pub fn wait(&mut self, span: i64) -> Outcome {
        let GuardOutput { write, basis, state, alert, .. } = self.advance(span);
        let (write, write_high) = (write.map(|it| it.main), write.and_then(|it| it.high));
        Outcome { write, write_high, until: state.until(), basis, state: state.name(), alert }
    }

    pub fn window(&mut self, is_open: bool) -> Outcome {
        self.situation.is_window_open = is_open;
        self.wait(0)
    }

    /// After `span`, a step whose action the cloud leaves as it is, in a room whose sensor lives.
    pub fn step(&mut self, span: i64, action: f64) -> Outcome {
        self.step_in(State::Relaxed, span, action)
    }

    pub fn step_in(&mut self, state: State, span: i64, action: f64) -> Outcome {
        self.now += span;
        self.take(GuardEvent::Room(20.0));
        self.take(GuardEvent::Decided { due: self.now, action, state: Some(state) });
        self.control(self.now, action);
        self.wait(0)
    }

    /// The writes of so many steps, each with its step from 1.
    pub fn live(&mut self, state: State, steps: usize, action: f64) -> Vec<(usize, f64)> {
        let step = |step| {
            let output = self.step_in(state, STEP, action);
            self.confirm(output).map(|write| (step, write))
        };
        (1..=steps).filter_map(step).collect()
    }

    pub fn control(&mut self, due: i64, value: f64) -> bool {
        self.take(GuardEvent::Control { due, value })
    }

    pub fn says(&mut self, set_point: Option<f64>, mode: Option<DeviceMode>) -> Option<f64> {
        self.tells(DeviceStatus { set_point, mode, ..DeviceStatus::default() })
    }

    /// The set-point that the learner is told was chosen by hand, if nothing follows to explain it.
    pub fn tells(&mut self, status: DeviceStatus) -> Option<f64> {
        let unreachable = Situation { is_reachable: false, ..self.situation };
        let soon =
            |rig: &Self| rig.guard.clone().advance(&rig.rules, &unreachable, rig.now + 3 * SECOND).turned;
        // Earlier turns have been given already.
        let earlier = soon(self);
        self.take(GuardEvent::Reported(status));
        soon(self).filter(|turned| Some(*turned) != earlier).map(|(celsius, _)| celsius)
    }

    pub fn shows(&mut self, set_point: f64) -> Option<f64> {
        self.says(Some(set_point), Some(DeviceMode::Heating))
    }

    /// What was written, which the device confirms.
    pub fn confirm(&mut self, output: Outcome) -> Option<f64> {
        output.write.inspect(|_| assert_eq!(self.says(output.write, None), None))
    }

    /// What is written after `span`, which the device confirms.
    pub fn writes(&mut self, span: i64) -> Option<f64> {
        let output = self.wait(span);
        self.confirm(output)
    }

    pub fn vote_at(&mut self, is_for_warmer: bool, time: i64) -> Option<f64> {
        self.take(GuardEvent::Vote { is_for_warmer, time });
        self.writes(0)
    }

    pub fn vote(&mut self, is_for_warmer: bool) -> Option<f64> {
        self.now += SECOND;
        self.vote_at(is_for_warmer, self.now)
    }
}
