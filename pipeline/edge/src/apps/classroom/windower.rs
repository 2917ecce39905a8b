//! Cuts chunks of any length into windows of one length.

use adaparl_schemas::Eeg;
use serde::{Deserialize, Serialize};

use super::{WINDOW_SECONDS, measure, summary::Summary};
use crate::clock::SECOND;

/// A chunk that is dated this near to the end of the one before continues it.
const JITTER: i64 = SECOND / 2;

/// The only samples that are ever kept: those of the window that is not yet full.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Windower {
    unfinished: Eeg,
    next_chunk_due: i64,
}

impl Windower {
    /// Adds every window that the chunk completes to `summary`.
    pub fn take(&mut self, chunk: &Eeg, dated: i64, summary: &mut Summary) {
        let Eeg { rate_hz, f3, f4 } = &mut self.unfinished;
        // A window across a gap would have a jump in it.
        if chunk.rate_hz != *rate_hz || (dated - self.next_chunk_due).abs() > JITTER {
            *rate_hz = chunk.rate_hz;
            f3.clear();
            f4.clear();
        }
        self.next_chunk_due = dated + (chunk.f3.len() as f64 / *rate_hz * SECOND as f64) as i64;

        f3.extend(&chunk.f3);
        f4.extend(&chunk.f4);
        let length = (*rate_hz * f64::from(WINDOW_SECONDS)).round() as usize;
        for (left, right) in f3.chunks_exact(length).zip(f4.chunks_exact(length)) {
            summary.add(measure(left, right, *rate_hz));
        }
        for channel in [f3, f4] {
            *channel = channel.chunks_exact(length).remainder().to_vec();
        }
    }
}
