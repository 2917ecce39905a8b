//! An action's way to the thermostat: the cloud's rule, then the guard.

use adaparl_edge::apps::thermostat::{Season, State};
use adaparl_edge::cloud::Limits;
use adaparl_edge::guard::{
    DeviceMode, DeviceStatus, Guard, GuardConfig, GuardEvent, Mode, Plan, Rules, Situation, Units,
};
use adaparl_edge::{BadSetting, EdgeConfig, Shape};
use adaparl_runtime::Released;
use adaparl_schemas::Basis;

use crate::CompareConfig;

/// A thermostat that takes every write at once.
#[derive(Clone)]
pub(crate) struct Device {
    limits: Limits,
    /// `None` when cooling, for which a comparison models no guard.
    rules: Option<Rules>,
    guard: Guard,
    /// In the unit of actions. `None` before the first.
    pub set_point: Option<f64>,
    /// What the guard last told the learner.
    pub basis: Basis,
}

impl Device {
    pub fn new(
        config: &EdgeConfig,
        shape: &Shape,
        compare: &CompareConfig,
        limits: Limits,
    ) -> Result<Self, BadSetting> {
        let unit = config.thermostat.unit;
        let guard = GuardConfig {
            mode: Mode::Apply,
            setback: compare.setback,
            boost: compare.boost,
            ..GuardConfig::default()
        };
        let rules =
            Rules::new(&guard, Units { actions: unit, device: unit }, shape.step_length).map_err(|bad| {
                BadSetting {
                    key: if bad.key == "boost" { "compare.boost" } else { "compare.setback" }.into(),
                    ..bad
                }
            })?;
        let rules = Some(rules).filter(|_| config.thermostat.season == Season::Heating);
        Ok(Self { limits, rules, guard: Guard::default(), set_point: None, basis: Basis::Measured })
    }

    /// Takes one step's action, in a room at `celsius`.
    pub fn take(&mut self, Released { action, decision }: &Released, celsius: f64) {
        let (control, now) = (self.limits.control(action), action.time);
        let Some(rules) = &self.rules else { return self.set_point = Some(control.value) };
        let state = decision.state.as_deref().and_then(State::named);
        let step = [
            GuardEvent::Room(celsius),
            GuardEvent::Decided { due: now, action: action.action, state },
            GuardEvent::Control { due: now, value: control.value },
        ];
        step.into_iter().for_each(|event| _ = self.guard.take(rules, event, now));
        // Every step brings a control, so the household's own programme is never asked for.
        let situation = Situation::under(Plan {
            season: Season::Heating,
            programme: [celsius; 2],
            last_action: None,
            holiday: None,
        });
        // The second round takes in the device's echo of a write.
        for _ in 0..2 {
            let echo = DeviceStatus {
                set_point: self.set_point,
                mode: Some(DeviceMode::Heating),
                ..Default::default()
            };
            self.guard.take(rules, GuardEvent::Reported(echo), now);
            let output = self.guard.advance(rules, &situation, now);
            self.set_point = output.write.map(|written| written.main).or(self.set_point);
            self.basis = output.basis.unwrap_or(self.basis);
        }
    }
}
