//! Learns when someone gets up and goes to bed, with ε-differential privacy for each week.
//!
//! Each week gives one noisy [answer] to two questions of the form "were they asleep at about 07:15?". A [belief] is
//! updated from the answers alone, and its times are handed to `schedule` after a delay. `docs/policies.md` has the proof.

mod answer;
mod belief;
mod v2;

use serde::{Deserialize, Serialize};

use self::answer::{Noise, Sums};
use self::belief::{Belief, NARROW, Question, WIDE};
pub(super) use self::v2::HabitV2;
use super::programme::kind_of_day;
use super::{Planner, PolicyConfig, Programme, Times, Turn};
use crate::clock::{DAY, HOUR, week_of};
use crate::key::Purpose;

/// A home whose sensors cannot see sleep shows that within about so many weeks.
const EARLY_WEEKS: u32 = 8;

/// One person's learner.
#[derive(Serialize, Deserialize)]
pub(crate) struct Routine {
    /// The weekday times in the settings. Learning starts again when they change.
    typed: Times,
    /// What the belief started from, and how wide it was.
    start: (Times, f64),
    belief: Belief,
    questions: [Question; 2],
    /// The week that is open. No earlier one is ever answered.
    week: i64,
    /// The least ε that was set during it.
    epsilon: f64,
    last_step: i64,
    sums: Sums,
    weeks_answered: u32,
    in_force: Times,
    /// Later times, each with the end of the last week that it rests on.
    pending: Vec<(i64, Times)>,
    /// The programme for `in_force`, with the fingerprint of the settings that it was made under.
    #[serde(skip)]
    programme: Option<Box<(u64, Programme<u8>)>>,
}

/// What has been learnt of a person. It holds nothing of any single week.
#[derive(Debug, Clone, PartialEq)]
pub struct Learnt {
    /// When they are taken to get up on weekdays.
    pub wake: crate::TimeOfDay,
    /// And to go to bed.
    pub bed: crate::TimeOfDay,
    /// How many weeks have given a noisy answer.
    pub weeks: u32,
    /// Whether those have shown that the home's sensors cannot see sleep.
    pub sees_no_sleep: bool,
}

impl Learnt {
    /// From `decide`'s [export](crate::Task::export) of a user, if they have been under `routine`.
    pub fn of(export: &serde_json::Value) -> Option<Self> {
        let routine = Routine::deserialize(&export["learner"]["memory"]["routine"]).ok()?;
        let Times { wake, bed } = routine.in_force;
        Some(Self { wake, bed, weeks: routine.weeks_answered, sees_no_sleep: routine.belief.is_blind() })
    }
}

impl Routine {
    /// A learner that starts from the times in the settings, or from `inherited` ones.
    pub fn new(turn: &Turn, inherited: Option<Times>) -> Self {
        let (typed, usual) = (turn.parameters().times[0], PolicyConfig::default());
        let is_given = inherited.is_none() && (typed.wake, typed.bed) != (usual.wake, usual.bed);
        let start = (inherited.unwrap_or(typed), if is_given { NARROW } else { WIDE });
        let belief = Belief::new(start.0, start.1);
        Self {
            typed,
            start,
            questions: belief.questions(),
            belief,
            week: week_of(turn.time),
            epsilon: turn.parameters().epsilon,
            last_step: turn.step,
            sums: Sums::default(),
            weeks_answered: 0,
            in_force: start.0,
            pending: Vec::new(),
            programme: None,
        }
    }

    pub fn fits(&self) -> bool {
        let mut all = [self.typed, self.start.0, self.in_force]
            .into_iter()
            .chain(self.pending.iter().map(|&(_, times)| times));
        self.belief.is_whole(self.questions)
            && self.epsilon >= 0.0
            && all.all(|times| times.wake != times.bed)
    }

    pub fn week(&self) -> i64 {
        self.week
    }

    /// Takes one step.
    pub fn step(&mut self, turn: &Turn) {
        let parameters = turn.parameters();
        if parameters.times[0] != self.typed {
            let epsilon = if week_of(turn.time) > self.week { parameters.epsilon } else { self.epsilon };
            *self = Self { week: self.week.max(week_of(turn.time)), epsilon, ..Self::new(turn, None) };
        }
        self.epsilon = self.epsilon.min(parameters.epsilon);
        if week_of(turn.time) > self.week {
            self.close_week(turn);
        }
        self.last_step = turn.step;
        let delay = i64::from(parameters.delay_days) * DAY;
        while let Some(&(_, times)) = self.pending.first().filter(|(closed, _)| turn.time >= closed + delay) {
            (self.in_force, self.programme) = (times, None);
            self.pending.remove(0);
        }

        let clock = turn.outlook.clock();
        let is_a_weekday = kind_of_day(clock) == 0 || parameters.times[0] == parameters.times[1];
        if let Some(is_in_bed) = turn.is_in_bed.filter(|_| week_of(turn.time) == self.week && is_a_weekday) {
            // One night ends and the next begins in the middle of the day, as the latest times have it.
            let latest = self.latest();
            let midday = latest.wake.hour() + (24.0 - latest.night_hours()) / 2.0;
            let night = clock.before((midday * HOUR as f64) as i64).day();
            self.sums.count(self.questions, (night, clock.hour()), is_in_bed, turn.shape.step_length);
        }
    }

    fn latest(&self) -> Times {
        self.pending.last().map_or(self.in_force, |&(_, times)| times)
    }

    fn close_week(&mut self, turn: &Turn) {
        let week = std::mem::replace(&mut self.week, week_of(turn.time));
        let (sums, epsilon) =
            (std::mem::take(&mut self.sums), std::mem::replace(&mut self.epsilon, turn.parameters().epsilon));
        // After a gap this may be a restored copy, whose original has answered the week already.
        if epsilon == 0.0 || turn.step != self.last_step + 1 {
            return;
        }
        let (mut random, noise) = (turn.key.stream(turn.user, week, Purpose::Answer), Noise::new(epsilon));
        let answer = noise.respond(sums.answer(), &mut random);

        let latest = self.latest();
        self.belief.update(self.questions, answer, noise, self.start, latest);
        (self.questions, self.weeks_answered) =
            (self.belief.questions(), self.weeks_answered.saturating_add(1));
        let next = match self.belief.is_blind() {
            // Early on, what was learnt from such answers is noise. Later they mean a long absence, which must change nothing.
            true => (self.weeks_answered <= EARLY_WEEKS).then_some(self.start.0),
            false => self.belief.better_times(latest),
        };
        self.pending.extend(next.filter(|&times| times != latest).map(|times| (turn.time, times)));
    }

    /// The action now, unless the times in force are those of the settings.
    pub fn action(&mut self, turn: &Turn, planner: &dyn Planner) -> Option<u8> {
        let (setup, learnt, typed) = (turn.setup, self.in_force, self.typed);
        if learnt == typed || setup.parameters.epsilon == 0.0 {
            return None;
        }
        self.programme.take_if(|made| made.0 != setup.fingerprint);
        let (_, programme) = &**self.programme.get_or_insert_with(|| {
            // A weekend's own times stay as they were typed.
            let own = setup.parameters.times[1];
            let mixed = Times {
                wake: if own.wake == typed.wake { learnt.wake } else { own.wake },
                bed: if own.bed == typed.bed { learnt.bed } else { own.bed },
            };
            let weekend = if (3.0..=14.0).contains(&mixed.night_hours()) { mixed } else { own };
            Box::new((setup.fingerprint, setup.plan(turn.shape, planner, [learnt, weekend])))
        });
        Some(programme.at(turn.outlook.clock()))
    }
}
