//! The simulator's randomness, which has nothing to do with the secret key.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// The stream that `seed` gives one user for one purpose, named in at most 16 bytes.
pub(crate) fn stream(seed: u64, user: usize, purpose: &str) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8..16].copy_from_slice(&(user as u64).to_le_bytes());
    key[16..][..purpose.len()].copy_from_slice(purpose.as_bytes());
    ChaCha8Rng::from_seed(key)
}
