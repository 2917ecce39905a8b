//! The greatest load that keeps a limit on latency, by bisection.

use adaparl_report::thousands;
use serde::{Deserialize, Serialize};

use crate::{Conditions, Run, Verdict};

/// A search ends when the rates that passed and failed are this near.
const RESOLUTION: f64 = 1.1;
/// A later search starts from the last one's answer, in steps of this.
const NEARBY: f64 = 1.2;
const LEAST_RATE: f64 = 10.0;

/// What the searches found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Capacity {
    /// By the median search. A home takes one step in each `thermostat.step_seconds`.
    pub homes_per_worker: u64,
    /// By the lowest and the highest.
    pub homes_per_worker_range: [u64; 2],
    /// Each search's greatest achieved rate that kept the limit, for all workers together. 0 if none did.
    pub steps_per_second: Vec<f64>,
}

impl Capacity {
    pub(crate) fn finding(&self, conditions: &Conditions) -> String {
        let (limit, [low, high]) =
            (conditions.max_p99_ms.unwrap_or_default(), self.homes_per_worker_range.map(thousands));
        if self.homes_per_worker == 0 {
            return format!("No load keeps p99 within {limit} ms.");
        }
        let spread = match self.steps_per_second.len() {
            1 => "from one search".to_owned(),
            searches => format!("{low} to {high} over {searches} searches"),
        };
        format!(
            "A worker keeps p99 within {limit} ms at the steps of {} homes ({spread}). It held {} users: \
             memory for more is not tested.",
            thousands(self.homes_per_worker),
            thousands(conditions.users / conditions.workers.max(1) as u64)
        )
    }
}

/// Searches `repeats` times. `offer` runs a rate, and [holds it to the limit](Run::hold_to). Gives every run too, in their order.
pub fn search<E>(
    conditions: &Conditions,
    repeats: u32,
    step_seconds: f64,
    mut offer: impl FnMut(f64) -> Result<Run, E>,
) -> Result<(Capacity, Vec<Run>), E> {
    let (mut runs, mut found) = (Vec::new(), Vec::<f64>::new());
    for _ in 0..repeats {
        let near = found.last().filter(|&&rate| rate > 0.0).map(|rate| (*rate, NEARBY));
        // A short run can end before its queue passes the limit, so the offered rate would overstate the capacity.
        let mut achieved = 0.0;
        bisect(near.unwrap_or((conditions.rates[0].into(), 2.0)), &mut |rate| {
            let run = offer(rate)?;
            let is_kept = run.verdict == Verdict::Kept;
            if is_kept {
                achieved = run.achieved_per_second.max(achieved);
            }
            runs.push(run);
            Ok(is_kept)
        })?;
        found.push(achieved.floor());
    }
    let mut homes = Vec::from_iter(
        found.iter().map(|rate| (rate * step_seconds) as u64 / conditions.workers.max(1) as u64),
    );
    homes.sort_unstable();
    let (homes_per_worker, homes_per_worker_range) =
        (homes[(homes.len() - 1) / 2], [homes[0], homes[homes.len() - 1]]);
    Ok((Capacity { homes_per_worker, homes_per_worker_range, steps_per_second: found }, runs))
}

/// Tries rates until one that passed and one that failed are close, or until the least one fails.
fn bisect<E>(
    (mut rate, mut factor): (f64, f64),
    passes: &mut impl FnMut(f64) -> Result<bool, E>,
) -> Result<(), E> {
    let (mut passed, mut failed) = (None, None);
    loop {
        *if passes(rate)? { &mut passed } else { &mut failed } = Some(rate);
        rate = match (passed, failed) {
            (Some(low), Some(high)) if high <= low * RESOLUTION || high - low < 2.0 => return Ok(()),
            (Some(low), Some(high)) => f64::sqrt(low * high),
            (Some(_), None) => rate * factor,
            (None, _) if rate <= LEAST_RATE => return Ok(()),
            (None, _) => rate / factor,
        }
        .round()
        .max(1.0);
        factor = f64::min(factor * factor, 2.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One search of a worker that answers `most` steps a second, in runs that pass up to `tolerated` times that.
    fn found(start: u32, most: f64, tolerated: f64) -> f64 {
        let conditions = Conditions { rates: vec![start], ..Conditions::default() };
        let offer = |rate: f64| {
            Ok::<_, ()>(Run {
                verdict: if rate <= most * tolerated { Verdict::Kept } else { Verdict::OverLimit },
                offered_per_second: rate,
                achieved_per_second: rate.min(most),
                steps: 0,
                lost: 0,
                repeated: 0,
                max_lag: 0,
                latency_ms: None,
                worker_cpu_seconds: None,
                worker_memory_bytes: None,
                contention: None,
                timeline: Vec::new(),
            })
        };
        search(&conditions, 1, 1.0, offer).unwrap().0.steps_per_second[0]
    }

    #[test]
    fn it_finds_a_threshold_from_either_side_to_within_a_tenth() {
        for (start, most) in [(1000, 37_000.0), (1000, 130.0), (5000, 5000.0)] {
            let found = found(start, most, 1.0);
            assert!(found <= most && most < found * RESOLUTION, "{found} for {most}");
        }
        assert_eq!(found(1000, 0.0, 1.0), 0.0);
    }

    #[test]
    fn a_search_that_starts_in_small_steps_reaches_a_distant_threshold_too() {
        for (start, threshold) in [(1000.0, 37_000.0), (1000.0, 130.0), (5000.0, 5000.0)] {
            let mut found = 0.0;
            let mut passes = |rate: f64| {
                if rate <= threshold {
                    found = rate.max(found);
                }
                Ok(rate <= threshold)
            };
            bisect::<()>((start, NEARBY), &mut passes).unwrap();
            assert!(threshold < found * RESOLUTION, "{found} for {threshold}");
        }
    }

    #[test]
    fn runs_too_short_to_fill_the_queue_claim_no_more_than_was_achieved() {
        assert_eq!(found(1000, 37_000.0, 1.5), 37_000.0);
    }
}
