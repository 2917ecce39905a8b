//! Remembers the readings of a user's last hour or two of activity, in a Bloom filter (Bloom, 1970) of two
//! generations.
//!
//! It tells a redelivered reading from one whose clock was set back. A burst saturates the filter, which then takes
//! every reading for one that came before. That is the safer mistake.

use serde::{Deserialize, Serialize};

use crate::clock::HOUR;

const GENERATION: i64 = HOUR;

/// 512 bits, in halves since serde's arrays end at 32.
type Bits = [[u8; 32]; 2];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct RecentReadings {
    current: Bits,
    previous: Bits,
    /// When the current generation began.
    since: i64,
}

/// The three bits that a fingerprint sets, each as its half, its byte and its mask.
fn places(fingerprint: u32) -> [(usize, usize, u8); 3] {
    [0, 9, 18]
        .map(|shift| (fingerprint >> shift) as usize)
        .map(|bit| (bit >> 8 & 1, bit >> 3 & 31, 1 << (bit & 7)))
}

impl RecentReadings {
    /// A saturated Bloom filter: every lookup answers yes.
    pub fn saturated() -> Self {
        Self { current: [[u8::MAX; 32]; 2], ..Self::default() }
    }

    pub fn fingerprint(record: &[u8]) -> u32 {
        let [a, b, c, d, ..] = *blake3::hash(record).as_bytes();
        u32::from_le_bytes([a, b, c, d])
    }

    pub fn holds(&self, fingerprint: u32) -> bool {
        let is_in =
            |bits: &Bits| places(fingerprint).iter().all(|&(half, byte, mask)| bits[half][byte] & mask != 0);
        is_in(&self.current) || is_in(&self.previous)
    }

    pub fn insert(&mut self, fingerprint: u32, now: i64) {
        if (now - self.since).abs() >= GENERATION {
            (self.previous, self.since) = (std::mem::take(&mut self.current), now);
        }
        places(fingerprint).into_iter().for_each(|(half, byte, mask)| self.current[half][byte] |= mask);
    }
}
