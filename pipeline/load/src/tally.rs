//! The actions that one run's steps got, and how long each took.

use std::ops::Range;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use crate::{Latency, Run, Second, Verdict};

/// A rate was kept unless less than this share of it was achieved, and a queue of this long was left at the end.
const KEPT_SHARE: f64 = 0.95;
const KEPT_QUEUE: Duration = Duration::from_secs(1);

/// When each of a run's steps is due, whatever the generator manages.
#[derive(Clone)]
pub(crate) struct Schedule {
    pub start: Instant,
    pub per_second: f64,
    pub places: Range<u64>,
    /// The places before this one warm up, and are not timed.
    pub first_timed: u64,
    /// If they are not evenly spaced: how long after the start each is due, and then the end.
    pub uneven: Option<Vec<Duration>>,
}

impl Schedule {
    pub fn due(&self, place: u64) -> Instant {
        let even = || Duration::from_secs_f64((place - self.places.start) as f64 / self.per_second);
        self.start + self.uneven.as_ref().map_or_else(even, |dues| dues[place as usize])
    }

    /// The first place that is not due yet.
    pub fn front(&self, now: Instant) -> u64 {
        let passed = now - self.start;
        let due = match &self.uneven {
            Some(dues) => dues.partition_point(|&due| due <= passed) as u64,
            None => (passed.as_secs_f64() * self.per_second) as u64 + 1,
        };
        self.places.end.min(self.places.start + due)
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
    /// By the second in which their steps were due, those of the warm-up too.
    seconds: Vec<Histogram<u64>>,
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
            seconds: Vec::new(),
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
            let due = self.schedule.due(place);
            let (second, latency) =
                ((due - self.schedule.start).as_secs() as usize, (now - due).as_micros() as u64);
            while self.seconds.len() <= second {
                self.seconds.push(Histogram::new(2).expect("two digits are within its range"));
            }
            self.seconds[second] += latency;
            if place >= self.schedule.first_timed {
                let due = self.schedule.front(now) - self.schedule.places.start;
                self.max_lag = self.max_lag.max(due.saturating_sub(self.answers));
                self.microseconds += latency;
            }
            (self.answers, self.last_answer) = (self.answers + 1, now);
        }
    }

    pub fn unanswered(&self) -> u64 {
        self.schedule.places.end - self.schedule.places.start - self.answers
    }

    pub fn close(self) -> Run {
        let Schedule { per_second, ref places, first_timed, .. } = *self.schedule;
        let (began, ended) = (self.schedule.due(first_timed), self.schedule.due(places.end));
        let achieved =
            self.microseconds.len() as f64 / (self.last_answer.max(ended) - began).as_secs_f64().max(1e-3);
        let is_behind = achieved < KEPT_SHARE * per_second && self.last_answer > ended + KEPT_QUEUE;
        let in_second = |(second, microseconds): (u32, &Histogram<u64>)| {
            let [p50, p99] =
                [0.5, 0.99].map(|quantile| microseconds.value_at_quantile(quantile) as f64 / 1000.0);
            (!microseconds.is_empty()).then_some(Second { second, p50, p99 })
        };
        Run {
            verdict: match () {
                () if self.unanswered() + self.repeated > 0 => Verdict::NotExact,
                () if is_behind => Verdict::Overloaded,
                () => Verdict::Kept,
            },
            timeline: (0..).zip(&self.seconds).filter_map(in_second).collect(),
            offered_per_second: per_second,
            achieved_per_second: achieved,
            steps: places.end - places.start,
            lost: self.unanswered(),
            repeated: self.repeated,
            max_lag: self.max_lag,
            latency_ms: Latency::of(&self.microseconds),
            worker_cpu_seconds: None,
            worker_memory_bytes: None,
            contention: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thousand steps in ten seconds, each answered after the milliseconds that `delays` gives.
    fn run(delays: impl Fn(u64) -> Vec<u64>) -> Run {
        let schedule = Schedule {
            start: Instant::now(),
            per_second: 100.0,
            places: 0..1000,
            first_timed: 0,
            uneven: None,
        };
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
    fn a_queue_that_grows_to_the_end_is_an_overload_and_shows_over_time() {
        let (steady, growing) = (run(|_| vec![900]), run(|place| vec![8 * place]));
        assert_eq!([steady.verdict, growing.verdict], [Verdict::Kept, Verdict::Overloaded]);
        assert!(growing.timeline.len() == 10 && growing.timeline.is_sorted_by(|a, b| a.p99 + 700.0 < b.p99));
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
