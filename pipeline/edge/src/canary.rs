//! Another policy for a stable share of the users.

use serde::{Deserialize, Serialize};

use crate::{BadSetting, PolicyName, within};

/// The config's `[canary]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CanaryConfig {
    /// In place of `policy.name`. Its parameters are those of `[policy]`.
    pub policy: Option<PolicyName>,
    /// How many of the users get it. A greater share holds everyone of a smaller one.
    pub percent: f64,
}

impl CanaryConfig {
    pub(crate) fn check(self) -> Result<(), BadSetting> {
        if within("canary.percent", self.percent, 0.0..=100.0)? > 0.0 && self.policy.is_none() {
            let problem = "must name the policy that canary.percent of the users get".to_owned();
            return Err(BadSetting::new("canary.policy", problem));
        }
        Ok(())
    }

    /// The canary's policy, if it is for `user`. That depends on their id alone, so it tells nothing of them.
    pub fn policy_of(self, user: &str) -> Option<PolicyName> {
        self.policy.filter(|_| {
            // With a prefix, since the bare id's hash is the user's offset in the step.
            let [a, b, c, d, ..] =
                *blake3::Hasher::new().update(b"canary:").update(user.as_bytes()).finalize().as_bytes();
            f64::from(u32::from_le_bytes([a, b, c, d])) < self.percent / 100.0 * 2f64.powi(32)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_near_its_percentage_and_holds_every_smaller_one() {
        let share = |percent| {
            let canary = CanaryConfig { policy: Some(PolicyName::Random), percent };
            Vec::from_iter((0..10_000).filter(|user| canary.policy_of(&format!("home-{user}")).is_some()))
        };
        let [none, small, large, all] = [0.0, 5.0, 20.0, 100.0].map(share);
        assert_eq!((none.len(), all.len()), (0, 10_000));
        assert!((430..570).contains(&small.len()) && (1870..2130).contains(&large.len()));
        assert!(small.iter().all(|user| large.contains(user)));
    }
}
