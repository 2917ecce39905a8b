//! A load as a fleet lives it: the workers tick by the wall clock, and each reading is sent at its own time.

use std::thread::sleep;
use std::time::{Duration, Instant};

use adaparl_edge::Cadence;
use adaparl_kafka::{KafkaConfig, READINGS_LINGER, Reader, Start, Writer};
use adaparl_schemas::{Action, Event, SensorEvent};
use jiff::Timestamp;

use crate::generator::{NAP, PATIENCE, START_PATIENCE, exchange};
use crate::tally::{Schedule, Tally};
use crate::{Crowd, Error, Run};

/// How long it may take to draw up a run, for each user.
const PLANNING_PER_USER: Duration = Duration::from_micros(3);

impl Crowd {
    /// Waits until the first live tick has brought every seeded user to the present.
    pub fn wait_for_the_present(
        &self,
        config: &KafkaConfig,
        is_interrupted: &dyn Fn() -> bool,
    ) -> Result<(), Error> {
        let (mut actions, mut seen, mut heard) =
            (Reader::<Action>::alone(config, Start::Earliest)?, 0, Instant::now());
        while seen < self.mix.users() {
            match actions.poll(Duration::from_millis(100))?.len() as u64 {
                0 if is_interrupted() => return Err(Error::Interrupted),
                0 if heard.elapsed() > START_PATIENCE => return Err(Error::NoAnswer),
                0 => {}
                count => (seen, heard) = (seen + count, Instant::now()),
            }
        }
        Ok(())
    }

    /// Sends the readings of `warm_up` and `timed`, and times each step from when it is due.
    pub fn live(
        &self,
        config: &KafkaConfig,
        [warm_up, timed]: [Duration; 2],
        is_interrupted: &dyn Fn() -> bool,
    ) -> Result<Run, Error> {
        let (writer, mut actions) =
            (Writer::lingering(config, READINGS_LINGER)?, Reader::alone(config, Start::Latest)?);
        let lead = Duration::from_millis(100) + PLANNING_PER_USER * self.mix.users() as u32;
        let (start, from) =
            (Instant::now() + lead, Timestamp::now().as_millisecond() + lead.as_millis() as i64);
        let (times, step_length) =
            (from..from + (warm_up + timed).as_millis() as i64, self.lives.step_length);
        let (mut steps, mut readings) = (Vec::new(), Vec::new());
        for user in 0..self.mix.users() {
            let cadence = Cadence::new(&self.id(user), step_length);
            for step in cadence.first_step(times.start)..=cadence.first_step(times.end) {
                let (due, moment) = (cadence.due(step), self.lives.moment(user, step));
                steps.extend(times.contains(&due).then_some((due, user)));
                let events = moment.events.iter().filter(|event| event.body != Event::Tick {});
                let dated =
                    events.map(|event| (due - (moment.observation.time - event.time), user, &event.body));
                readings.extend(dated.filter(|(time, ..)| times.contains(time)));
            }
        }
        steps.sort_unstable();
        readings.sort_by_key(|&(time, ..)| time);

        let after = |time: i64| Duration::from_millis((time - from) as u64);
        let mut dues = Vec::from_iter(steps.iter().map(|&(due, _)| after(due)));
        dues.push(warm_up + timed);
        let schedule = Schedule {
            start,
            per_second: self.mix.users() as f64 * 1000.0 / step_length as f64,
            places: 0..steps.len() as u64,
            first_timed: dues.partition_point(|&due| due < warm_up) as u64,
            uneven: Some(dues),
        };
        let send = |is_wanted: &dyn Fn() -> bool| {
            for &(time, user, body) in &readings {
                while Instant::now() < start + after(time) && is_wanted() {
                    sleep(4 * NAP);
                }
                writer.send(&SensorEvent { user: self.id(user), time, body: body.clone() })?;
            }
            while Instant::now() < start + warm_up + timed && is_wanted() {
                sleep(4 * NAP);
            }
            Ok(writer.flush()?)
        };
        let place_of = |action: &Action| {
            steps.binary_search(&(action.time, self.user_of(action)?)).ok().map(|place| place as u64)
        };
        let mut answered = Vec::new();
        let mut tally = Tally::new(&schedule, &mut answered);
        exchange(send, (&mut actions, &mut tally), place_of, (PATIENCE, is_interrupted))?;
        Ok(tally.close())
    }
}
