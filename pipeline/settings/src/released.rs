//! What earlier releases meant by the keys that they did not store. These tables never change.

use serde_json::json;

use crate::Keys;

/// The keys that choose a policy or weaken one. In releases before 0.3.0 any worker could change them by being
/// started, so a stored value may be an accident, and it never becomes a default.
pub(crate) const CHOICES_OF_POLICY: &[&str] = &[
    "policy.name",
    "policy.zeta",
    "policy.lambda_percent",
    "policy.p",
    "policy.budget_bits",
    "policy.stand_in",
    "canary",
];

/// The defaults of a deployment from before 0.3.0 that has `stored` these keys, where they are not today's.
pub(crate) fn defaults_before_0_3(stored: &Keys) -> Keys {
    let mut defaults =
        Keys::from_iter([("archive.keep_decisions_days", json!("always")), ("policy.delay_days", json!(28))]);
    for state in ["sleeping", "working", "relaxed"] {
        let key = format!("thermostat.comfort.{state}");
        if stored.get(&key).is_none() {
            defaults.set(&key, json!("pmv"));
        }
    }
    defaults
}
