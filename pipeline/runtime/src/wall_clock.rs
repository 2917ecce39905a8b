//! The time that live ticks carry.

use std::time::{Duration, Instant};

use jiff::Timestamp;

/// A larger change of the machine's clock is a jump, and not a correction.
const MAX_CORRECTION_MS: i64 = 60_000;
/// How long a jump ahead must last to be believed.
const PROBATION: Duration = Duration::from_secs(10);

/// The machine's clock, checked against its monotonic one, so that a brief jump ahead moves no user.
#[derive(Debug, Default)]
pub struct WallClock {
    /// The last time that was believed, and when it was read.
    believed: Option<(i64, Instant)>,
    ahead_since: Option<Instant>,
}

impl WallClock {
    /// In Unix milliseconds.
    pub fn now(&mut self) -> i64 {
        self.check(Timestamp::now().as_millisecond(), Instant::now())
    }

    fn check(&mut self, shown: i64, at: Instant) -> i64 {
        let expected = self.believed.map_or(shown, |(time, read)| time + (at - read).as_millis() as i64);
        let seconds = (shown - expected) / 1000;
        if shown - expected > MAX_CORRECTION_MS {
            let since = *self.ahead_since.get_or_insert_with(|| {
                tracing::warn!("the machine's clock jumped {seconds} s ahead: steps follow it if that lasts");
                at
            });
            if at - since < PROBATION {
                return expected;
            }
        } else if expected - shown > MAX_CORRECTION_MS {
            tracing::warn!("the machine's clock went {} s back: no step is decided twice", -seconds);
        }
        (self.believed, self.ahead_since) = (Some((shown, at)), None);
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YEAR: i64 = 365 * 86_400_000;

    /// The times that are believed of a clock that is read each second, and is wrong by `errors`.
    fn believed_errors(errors: &[i64]) -> Vec<i64> {
        let (mut clock, start) = (WallClock::default(), Instant::now());
        let read = |(second, error): (u64, &i64)| {
            let time = 50 * YEAR + second as i64 * 1000;
            clock.check(time + error, start + Duration::from_secs(second)) - time
        };
        (0..).zip(errors).map(read).collect()
    }

    #[test]
    fn a_jump_ahead_counts_only_if_it_lasts_and_one_back_at_once() {
        assert_eq!(believed_errors(&[0, YEAR, 0, 500]), [0, 0, 0, 500]);
        assert_eq!(believed_errors(&[YEAR, 0]), [YEAR, 0]);
        let lasting = believed_errors(&[[0].as_slice(), &[YEAR; 12]].concat());
        assert_eq!(lasting[10..], [0, YEAR, YEAR]);
    }
}
