//! Sends each step when it is due, however far behind the pipeline is, and reads the actions.

use std::sync::OnceLock;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use adaparl_edge::Stage;
use adaparl_kafka::{KafkaConfig, Reader, Start};
use adaparl_schemas::Action;

use crate::tally::{Schedule, Tally};
use crate::{Crowd, Entry, Error, Run};

/// The generator sleeps this long between bursts. A step's wait for the next one counts as latency.
pub(crate) const NAP: Duration = Duration::from_micros(500);

/// After this much silence, the steps that still have no action are lost. It outlasts a dead worker's transaction.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// How long workers may take to start and restore.
pub(crate) const START_PATIENCE: Duration = Duration::from_secs(120);

/// After the last action, the reader waits this long for repeats.
const AFTERMATH: Duration = Duration::from_millis(300);

/// Enough to reach every partition.
const LEAST_FIRST_STEPS: u64 = 1000;

/// One run's load.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// Steps a second.
    pub per_second: f64,
    /// How long the load runs before it is timed.
    pub warm_up: Duration,
    /// How long it is timed.
    pub timed: Duration,
    /// How long the generator stops half-way, to show that the measurement notices.
    pub stall: Duration,
}

impl Pace {
    fn steps_in(self, span: Duration) -> u64 {
        (span.as_secs_f64() * self.per_second).ceil() as u64
    }

    /// How many steps it sends.
    pub fn steps(self) -> u64 {
        self.steps_in(self.warm_up) + self.steps_in(self.timed)
    }
}

/// A load on one fleet, which goes on from run to run.
pub struct Generator<'a> {
    crowd: &'a Crowd,
    entry: Entry,
    actions: Reader<Action>,
    answered: Vec<u64>,
    next_place: u64,
    is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> Generator<'a> {
    /// Returns once at least `first_steps` untimed steps have got their actions, and so the workers are ready.
    pub fn start(
        config: &KafkaConfig,
        stage: Stage,
        crowd: &'a Crowd,
        first_steps: u64,
        is_interrupted: &'a (dyn Fn() -> bool + Sync),
    ) -> Result<Self, Error> {
        let (entry, actions) = (Entry::connect(config, stage)?, Reader::alone(config, Start::Latest)?);
        let mut generator =
            Self { crowd, entry, actions, answered: Vec::new(), next_place: 0, is_interrupted };
        let (none, timed) = (Duration::ZERO, Duration::from_millis(250));
        let per_second = first_steps.max(LEAST_FIRST_STEPS) as f64 / timed.as_secs_f64();
        let pace = Pace { per_second, warm_up: none, timed, stall: none };
        let first = generator.run_with(pace, START_PATIENCE)?;
        if first.lost > 0 { Err(Error::NoAnswer) } else { Ok(generator) }
    }

    /// Offers one rate, and waits for its last action.
    pub fn run(&mut self, pace: Pace) -> Result<Run, Error> {
        self.run_with(pace, PATIENCE)
    }

    /// The first step that no user has had.
    pub fn next_step(&self) -> i64 {
        self.crowd.step_after(self.next_place)
    }

    fn run_with(&mut self, pace: Pace, patience: Duration) -> Result<Run, Error> {
        let Self { crowd, ref entry, is_interrupted, next_place: first, .. } = *self;
        self.next_place += pace.steps();
        if !crowd.fits_the_calendar(self.next_place) {
            return Err(Error::PastTheCalendar);
        }
        let schedule = Schedule {
            start: Instant::now(),
            per_second: pace.per_second,
            places: first..self.next_place,
            first_timed: first + pace.steps_in(pace.warm_up),
            uneven: None,
        };
        let mut tally = Tally::new(&schedule, &mut self.answered);
        let send = |is_wanted: &dyn Fn() -> bool| send_all(crowd, entry, &schedule, pace.stall, is_wanted);
        exchange(
            send,
            (&mut self.actions, &mut tally),
            |action| crowd.place_of(action),
            (patience, is_interrupted),
        )?;
        Ok(tally.close())
    }
}

/// Sends on one thread, and counts the actions on another until the last has come.
pub(crate) fn exchange(
    send: impl FnOnce(&dyn Fn() -> bool) -> Result<(), Error> + Send,
    (actions, tally): (&mut Reader<Action>, &mut Tally),
    place_of: impl Fn(&Action) -> Option<u64>,
    (patience, is_interrupted): (Duration, &dyn Fn() -> bool),
) -> Result<(), Error> {
    let (sent, read) = (OnceLock::new(), OnceLock::new());
    let mut read_all = || {
        let mut next_look = Instant::now();
        loop {
            let (arrived, now) = (actions.poll(Duration::from_millis(20))?, Instant::now());
            arrived.iter().filter_map(&place_of).for_each(|place| tally.count(place, now));
            if now < next_look {
                continue;
            }
            next_look = now + Duration::from_millis(50);
            let wait = if tally.unanswered() == 0 { AFTERMATH } else { patience };
            match sent.get() {
                _ if is_interrupted() => return Err(Error::Interrupted),
                Some(&Some(ended)) if now < tally.last_answer.max(ended) + wait => {}
                Some(_) => return Ok(()),
                None => {}
            }
        }
    };
    scope(|threads| {
        let sender = threads.spawn(|| {
            let outcome = send(&|| read.get().is_none());
            sent.get_or_init(|| outcome.is_ok().then(Instant::now));
            outcome
        });
        let outcome = read_all();
        read.get_or_init(|| ());
        outcome.and(sender.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn send_all(
    crowd: &Crowd,
    entry: &Entry,
    schedule: &Schedule,
    stall: Duration,
    is_wanted: impl Fn() -> bool,
) -> Result<(), Error> {
    let (half_way, mut front) = (schedule.first_timed.midpoint(schedule.places.end), schedule.places.start);
    for place in schedule.places.clone().take_while(|_| is_wanted()) {
        while place >= front && is_wanted() {
            front = schedule.front(Instant::now());
            if place >= front {
                sleep(NAP);
            }
        }
        if place == half_way {
            let end = Instant::now() + stall;
            while Instant::now() < end && is_wanted() {
                sleep(NAP);
            }
        }
        crowd.send(place, entry)?;
    }
    if is_wanted() { entry.flush() } else { Ok(()) }
}
