//! The actions that one run's steps got, and how long each took.

use std::ops::Range;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use crate::{Latency, Run};

/// When each of a run's steps is due, whatever the generator manages.
#[derive(Clone)]
pub(crate) struct Schedule {
    pub start: Instant,
    pub per_second: f64,
    pub places: Range<u64>,
    /// The places before this one warm up, and are not timed.
    pub first_timed: u64,
}

impl Schedule {
    pub fn due(&self, place: u64) -> Instant {
        self.start + Duration::from_secs_f64((place - self.places.start) as f64 / self.per_second)
    }

    /// The first place that is not due yet.
    pub fn front(&self, now: Instant) -> u64 {
        let due = (now - self.start).as_secs_f64() * self.per_second;
        self.places.end.min(self.places.start + due as u64 + 1)
    }
}

pub(crate) struct Tally<'a> {
    schedule: &'a Schedule,
    /// A bit for each place of this run and of those before it.
    answered: &'a mut Vec<u64>,
    answers: u64,
    repeated: u64,
    max_lag: u64,
    /// It grows to fit any sample.
    microseconds: Histogram<u64>,
    pub last_answer: Instant,
}

impl<'a> Tally<'a> {
    pub fn new(schedule: &'a Schedule, answered: &'a mut Vec<u64>) -> Self {
        answered.resize(schedule.places.end.div_ceil(64) as usize, 0);
        let microseconds = Histogram::new(3).expect("three digits are within its range");
        Self {
            schedule,
            answered,
            answers: 0,
            repeated: 0,
            max_lag: 0,
            microseconds,
            last_answer: schedule.start,
        }
    }

    pub fn count(&mut self, place: u64, now: Instant) {
        if place >= self.schedule.places.end {
            return;
        }
        let (word, bit) = (&mut self.answered[(place / 64) as usize], 1 << (place % 64));
        if std::mem::replace(word, *word | bit) & bit != 0 {
            self.repeated += 1;
        } else if self.schedule.places.contains(&place) {
            if place >= self.schedule.first_timed {
                let due = self.schedule.front(now) - self.schedule.places.start;
                self.max_lag = self.max_lag.max(due.saturating_sub(self.answers));
                self.microseconds += (now - self.schedule.due(place)).as_micros() as u64;
            }
            (self.answers, self.last_answer) = (self.answers + 1, now);
        }
    }

    pub fn unanswered(&self) -> u64 {
        self.schedule.places.end - self.schedule.places.start - self.answers
    }

    pub fn close(self) -> Run {
        let Schedule { per_second, ref places, first_timed, .. } = *self.schedule;
        let took = self.last_answer.max(self.schedule.due(places.end)) - self.schedule.due(first_timed);
        Run {
            offered_per_second: per_second,
            achieved_per_second: self.microseconds.len() as f64 / took.as_secs_f64(),
            steps: places.end - places.start,
            lost: self.unanswered(),
            repeated: self.repeated,
            max_lag: self.max_lag,
            latency_ms: Latency::of(&self.microseconds),
            worker_cpu_seconds: None,
            worker_memory_bytes: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thousand steps in ten seconds, each answered after the milliseconds that `delays` gives.
    fn run(delays: impl Fn(u64) -> Vec<u64>) -> Run {
        let schedule = Schedule { start: Instant::now(), per_second: 100.0, places: 0..1000, first_timed: 0 };
        let mut arrivals = Vec::new();
        for place in 0..1000 {
            arrivals.extend(
                delays(place).iter().map(|&ms| (schedule.due(place) + Duration::from_millis(ms), place)),
            );
        }
        arrivals.sort();
        let mut answered = Vec::new();
        let mut tally = Tally::new(&schedule, &mut answered);
        arrivals.into_iter().for_each(|(time, place)| tally.count(place, time));
        tally.close()
    }

    #[test]
    fn a_stall_delays_every_step_that_fell_due_in_it() {
        let stalled = run(|place| vec![if (400..600).contains(&place) { 10 * (600 - place) + 1 } else { 1 }]);
        let Latency { p50, p90, max, .. } = stalled.latency_ms.unwrap();
        assert_eq!([p50, p90 / 10.0, max / 10.0].map(f64::round), [1.0, 100.0, 200.0]);
        assert_eq!((stalled.max_lag, stalled.achieved_per_second.round()), (201, 100.0));
    }

    #[test]
    fn lost_and_repeated_actions_are_counted_and_an_hour_is_a_sample_too() {
        let faulty = run(|place| match place {
            0..3 => vec![],
            3..5 => vec![1, 2],
            5 => vec![3_600_000],
            _ => vec![1],
        });
        assert_eq!((faulty.lost, faulty.repeated), (3, 2));
        assert!((faulty.latency_ms.unwrap().max / 3_600_000.0 - 1.0).abs() < 0.001);
    }
}
