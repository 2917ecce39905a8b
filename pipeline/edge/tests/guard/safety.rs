//! The safety rules of `docs/homes.md`, over random histories of a simulated thermostat and its household.

use std::collections::BTreeSet;

use adaparl_edge::DAY;
use adaparl_edge::apps::thermostat::State;
use adaparl_edge::guard::{
    Alert, DeviceMode, DeviceStatus, Guard, GuardEvent, GuardOutput, GuardState, Holiday, Preset, Rules,
    Situation,
};
use adaparl_schemas::Unit;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::rig::{HOUR, MINUTE, PLAN, SECOND, START, STEP, rules};

const HISTORIES: u64 = 10_000;
const EVENTS: usize = 60;
/// The programme's set-points and the fallback all lie at or above this.
const WARM: f64 = 18.0;

struct World {
    random: StdRng,
    rules: Rules,
    limits: [f64; 2],
    guard: Guard,
    situation: Situation,
    now: i64,
    /// What the thermostat is really set to, and what it was last told or last said.
    dial: f64,
    told: f64,
    mode: DeviceMode,
    /// Whether it takes no writes.
    is_deaf: bool,
    /// Whether its set-point is one that the guard wrote.
    is_ours: bool,
    room: f64,
    person: State,
    last: GuardOutput,
    /// When the present state began.
    entered: i64,
    /// Since when nothing but the guard has kept a reachable thermostat low, with neither a limit nor an alert.
    low_since: Option<i64>,
    log: Vec<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let limits = *[[12.0, 27.0], [16.0, 23.0]].choose(&mut random).unwrap();
        let keys = json!({
            "min": limits[0], "max": limits[1], "setback": 4,
            "entity": random.random_bool(0.5).then_some("climate.hall"),
            "dwell_minutes": ([0, 30].choose(&mut random)), "hold_minutes": ([0, 120].choose(&mut random)),
            "control_timeout_minutes": ([60, 6000].choose(&mut random)),
        });
        let mut world = Self {
            log: vec![format!("seed {seed}: {keys}")],
            random,
            rules: rules(keys, Unit::C, Unit::C),
            limits,
            guard: Guard::default(),
            situation: Situation::under(PLAN),
            now: START,
            dial: 20.0,
            told: 20.0,
            mode: DeviceMode::Heating,
            is_deaf: false,
            is_ours: false,
            room: 20.0,
            person: State::Relaxed,
            last: GuardOutput::default(),
            entered: START,
            low_since: None,
        };
        world.report(DeviceStatus::default());
        world
    }

    #[track_caller]
    fn check(&self, holds: bool, rule: &str) {
        assert!(holds, "{rule}: {:?}\n{}", self.last, self.log.join("\n"));
    }

    fn take(&mut self, event: GuardEvent) {
        self.guard.take(&self.rules, event, self.now);
    }

    fn report(&mut self, status: DeviceStatus) {
        self.take(GuardEvent::Reported(DeviceStatus {
            set_point: Some(self.dial),
            mode: Some(self.mode),
            ..status
        }));
    }

    /// Lets time pass, checks the rules that always hold, and gives what was written.
    fn advance(&mut self, span: i64) -> Option<f64> {
        self.now += span;
        self.situation.plan.holiday.take_if(|holiday| holiday.until <= self.now);
        let output = self.guard.advance(&self.rules, &self.situation, self.now);
        if std::mem::replace(&mut self.last, output).state != output.state {
            self.entered = self.now;
        }
        let (write, shown) = (output.write.map(|written| written.main), self.dial);
        if let Some(set_point) = write {
            self.log.push(format!("  wrote {set_point} at {} in {:?}", self.now - START, output.state));
            self.check(
                (self.limits[0]..=self.limits[1]).contains(&set_point),
                "every write is within the limits",
            );
            self.check(
                self.situation.is_reachable && self.mode == DeviceMode::Heating,
                "only heating is written to",
            );
            // A device may round it.
            let is_said = output.told.is_some_and(|told| (told.main - set_point).abs() <= 0.5);
            self.check(is_said, "the status says what was written");
            self.told = set_point;
            if !self.is_deaf {
                (self.dial, self.is_ours) = (set_point, true);
                self.report(DeviceStatus::default());
            }
        }
        let said = output.told.map(|told| told.main);
        self.check(
            said == Some(self.told) || said == Some(shown),
            "the status says what the device was told",
        );
        self.check(self.room >= 10.0 || output.alert == Some(Alert::Cold), "a cold room alerts");

        let has_limit = match output.state {
            GuardState::Airing { until } => until > self.now && until <= self.entered + HOUR + MINUTE,
            GuardState::SetBack { until } => until > self.now && until <= self.entered + DAY,
            GuardState::Holiday { until } => {
                self.situation.plan.holiday.is_some_and(|holiday| holiday.until == until)
            }
            // These are the household's own doing.
            GuardState::Held { .. } | GuardState::Off => true,
            GuardState::Preset => self.now < self.entered + DAY,
            _ => output.votes.is_some(),
        };
        let is_low = self.is_ours && self.dial < WARM && self.situation.is_reachable;
        self.low_since =
            self.low_since.or(Some(self.now)).filter(|_| is_low && !has_limit && output.alert.is_none());
        // The dwell, a restart of Home Assistant and the wait for a device that does not confirm fit within this.
        self.check(
            self.low_since.is_none_or(|since| self.now - since <= 45 * MINUTE),
            "nothing lowers the heat without a limit or an alert",
        );
        write
    }

    fn steps(&mut self, count: u32) {
        for _ in 0..count {
            self.now += STEP;
            let action = if (self.now - START) % DAY < 8 * HOUR { WARM } else { 21.0 };
            self.take(GuardEvent::Room(self.room));
            self.take(GuardEvent::Decided { due: self.now, action, state: Some(self.person) });
            self.take(GuardEvent::Control { due: self.now, value: action });
            self.advance(0);
        }
    }

    fn vote(&mut self) {
        let (is_for_warmer, before) = (self.random.random(), self.dial);
        let is_unanswered = self.last.told.is_some_and(|told| told.main != before);
        self.log.push(format!("  for warmer: {is_for_warmer}"));
        self.take(GuardEvent::Vote { is_for_warmer, time: self.now });
        let moved = self.advance(0).map_or(0.0, |set_point| set_point - before);
        // A write that is on its way to a dial beyond the limits can be taken back only as far as the limit.
        let is_taken_back = is_unanswered && !(self.limits[0]..=self.limits[1]).contains(&before);
        self.check(
            is_taken_back || if is_for_warmer { moved >= 0.0 } else { moved <= 0.0 },
            "a vote never moves the wrong way",
        );
    }

    fn resume(&mut self) {
        // The service ends a holiday in the household's settings.
        self.situation.plan.holiday = None;
        self.take(GuardEvent::Resume);
        self.advance(0);
        let GuardOutput { state, votes, .. } = self.last;
        let is_over = !state.lowers() && !matches!(state, GuardState::Held { .. }) && votes.is_none();
        self.check(is_over, "Resume ends whatever the guard started");
    }

    fn restart(&mut self) {
        // The service lets time pass after every report, before it stores anything.
        self.advance(0);
        let is_clean = self.random.random_bool(0.3);
        if is_clean {
            let was = self.last.state;
            self.situation.is_stopping = true;
            let write = self.advance(0);
            self.check(write.is_none() || was.is_undone_by_a_stop(), "a stop writes only to undo");
            self.check(!self.last.state.is_undone_by_a_stop(), "a stop undoes a pause and a set-back");
            self.situation.is_stopping = false;
        }
        let stored = if self.random.random() { self.guard.lasting() } else { self.guard.clone() };
        self.guard = serde_json::from_slice(&serde_json::to_vec(&stored).unwrap()).unwrap();
        self.take(GuardEvent::Restarted);
        let is_confirmed = self.last.told.is_some_and(|told| told.main == self.dial);
        if !is_clean && is_confirmed && self.random.random() {
            let before = self.last.state;
            let write = self.advance(0);
            self.check(write.is_none() || before != self.last.state, "a hand-over writes nothing");
        } else {
            (self.now, self.low_since) = (self.now + self.random.random_range(0..3 * HOUR), None);
        }
    }

    fn happen(&mut self) {
        let kind = self.random.random_range(0..18);
        self.log.push(format!("{kind} at {}", self.now - START));
        match kind {
            0..=2 => {
                let count = *[1, 3, 12, 12, 60].choose(&mut self.random).unwrap();
                self.steps(count);
            }
            3 => {
                let span = *[MINUTE, 20 * MINUTE, 3 * HOUR].choose(&mut self.random).unwrap();
                (0..10).for_each(|_| _ = self.advance(span));
            }
            4 | 5 => self.vote(),
            6 => self.resume(),
            7 => self.restart(),
            8 | 9 => self.situation.is_window_open ^= true,
            10 => {
                (self.dial, self.is_ours) = (f64::from(self.random.random_range(20..56)) / 2.0, false);
                self.log.push(format!("  turned to {}", self.dial));
                self.report(DeviceStatus::default());
            }
            11 => {
                let preset = *[Preset::Ordinary, Preset::Ordinary, Preset::Away, Preset::Eco]
                    .choose(&mut self.random)
                    .unwrap();
                let has_open_window = Some(self.random.random_bool(0.2));
                self.report(DeviceStatus {
                    preset: Some(preset),
                    has_open_window,
                    ..DeviceStatus::default()
                });
            }
            12 => {
                let modes = [
                    DeviceMode::Heating,
                    DeviceMode::Heating,
                    DeviceMode::Heating,
                    DeviceMode::Off,
                    DeviceMode::Other,
                ];
                self.mode = *modes.choose(&mut self.random).unwrap();
                self.report(DeviceStatus::default());
            }
            13 => {
                self.room =
                    *[-1.0, 9.0, 20.0, 20.0, 20.0, 20.0, 20.0, 20.0].choose(&mut self.random).unwrap();
                self.take(GuardEvent::Room(self.room));
            }
            14 => self.person = *[State::Away, State::Away, State::Relaxed].choose(&mut self.random).unwrap(),
            15 => {
                let until = self.now + self.random.random_range(HOUR..3 * DAY);
                let holiday = Holiday { until, floor: 12.0, ahead: [(21.0, 5 * HOUR); 2] };
                self.situation.plan.holiday = self.random.random_bool(0.4).then_some(holiday);
            }
            16 => {
                self.situation.is_reachable = self.random.random_bool(0.8);
                self.is_deaf = self.random.random_bool(0.1);
            }
            _ => {
                let is_online = self.random.random();
                self.take(GuardEvent::Hub { is_online });
            }
        }
        self.advance(0);
        let pause = *[SECOND, 3 * SECOND, MINUTE].choose(&mut self.random).unwrap();
        self.advance(pause);
    }
}

#[test]
fn the_safety_rules_hold_over_random_histories() {
    let mut seen = BTreeSet::new();
    for seed in 0..HISTORIES {
        let mut world = World::new(seed);
        for _ in 0..EVENTS {
            world.happen();
            seen.extend(format!("{:?}", world.last.state).split(' ').next().map(str::to_owned));
        }
    }
    assert_eq!(seen.len(), 10, "every state but Shadow must occur: {seen:?}");
}
