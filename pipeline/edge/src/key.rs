//! The secret key, and the random streams that it names.

use std::fmt;
use std::str::FromStr;

use rand::SeedableRng;
use rand_chacha::ChaCha12Rng;

use crate::BadSetting;

/// The source of every random choice. Whoever has it can undo the noise in the actions.
#[derive(Clone)]
pub struct SecretKey([u8; 32]);

/// What a stream is drawn for. One use never shifts the draws of another.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Choice = 0,
    Mask = 1,
    StandIn = 2,
    /// Drawn for a week, and not for a step.
    Answer = 3,
}

impl SecretKey {
    /// A key from random bytes.
    pub fn new(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// A guessable key, for simulations and replays only.
    pub fn from_seed(seed: u64) -> Self {
        Self(blake3::derive_key("adaparl secret key from a seed", &seed.to_le_bytes()))
    }

    /// Tells keys apart, and gives none of a random one away.
    pub fn fingerprint(&self) -> String {
        blake3::keyed_hash(&self.0, b"fingerprint").to_hex()[..16].to_owned()
    }

    /// The same stream whenever a step is retried, so that a reader of aborted transactions gets no
    /// second sample of a state.
    pub(crate) fn stream(&self, user: &str, step: i64, purpose: Purpose) -> ChaCha12Rng {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        hasher.update(&[purpose as u8]).update(&step.to_le_bytes()).update(user.as_bytes());
        ChaCha12Rng::from_seed(hasher.finalize().into())
    }
}

impl FromStr for SecretKey {
    type Err = BadSetting;

    fn from_str(hex: &str) -> Result<Self, BadSetting> {
        let problem = "must be 64 hex digits, as `openssl rand -hex 32` prints".to_owned();
        let bytes =
            blake3::Hash::from_hex(hex.trim()).map_err(|_| BadSetting::new("the secret key", problem))?;
        Ok(Self(bytes.into()))
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("SecretKey(redacted)")
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_stream_is_named_by_key_user_step_and_purpose() {
        let draw = |seed, user, step, purpose| {
            SecretKey::from_seed(seed).stream(user, step, purpose).random::<u64>()
        };
        let first = draw(1, "a", 5, Purpose::Choice);
        assert_eq!(first, draw(1, "a", 5, Purpose::Choice));
        assert_ne!(first, draw(2, "a", 5, Purpose::Choice));
        assert_ne!(first, draw(1, "b", 5, Purpose::Choice));
        assert_ne!(first, draw(1, "a", 6, Purpose::Choice));
        assert_ne!(first, draw(1, "a", 5, Purpose::Mask));
    }

    #[test]
    fn a_key_is_never_printed() {
        let hex = "ab".repeat(32);
        assert_eq!(format!("{:?}", hex.parse::<SecretKey>().unwrap()), "SecretKey(redacted)");
        assert!(!hex[1..].parse::<SecretKey>().unwrap_err().to_string().contains("abab"));
    }
}
