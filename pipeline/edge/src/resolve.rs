//! The one resolver: from the fleet's settings and the layers above them to the config that one person lives by.
//!
//! Each layer was checked when it was written, but one below it may have changed since. So resolving never fails,
//! and nobody's actions stop. Where two layers contradict each other, the upper one wins.

use adaparl_settings::Keys;
use serde_json::json;

use crate::{BadSetting, EdgeConfig, PolicyConfig, personal_keys};

/// How long a night is taken to last, when only one of its ends can be kept.
const NIGHT_HOURS: f64 = 8.0;

/// What layers of settings come to.
#[derive(Debug, Clone)]
pub struct Resolution {
    /// The config.
    pub config: EdgeConfig,
    /// The times that were moved, since an upper layer has waking or bed at the very same time.
    pub moved: Vec<BadSetting>,
    /// The keys that cannot be used, and are passed over.
    pub left_out: Vec<BadSetting>,
}

/// The lowest layer, in the forms that make it cheap to put others above it.
pub(crate) struct FleetLayer {
    config: EdgeConfig,
    keys: Keys,
    policy_keys: Keys,
}

impl FleetLayer {
    pub fn new(config: &EdgeConfig) -> Self {
        let keys = Keys::of(config);
        Self { config: config.clone(), policy_keys: keys.clone().only(is_of_policy), keys }
    }

    /// The config with `layers` above it.
    fn under(&self, layers: &[Keys]) -> Result<EdgeConfig, BadSetting> {
        let stacked = |lowest: &Keys| layers.iter().fold(lowest.clone(), Keys::under);
        // Most people have only their own times, and a restart resolves everyone's. So the other tables are not read again.
        if layers.iter().flat_map(Keys::iter).all(|(key, _)| is_of_policy(key)) {
            return Ok(EdgeConfig {
                policy: stacked(&self.policy_keys).read("policy")?,
                ..self.config.clone()
            });
        }
        Ok(stacked(&self.keys).read("")?)
    }
}

fn is_of_policy(key: &str) -> bool {
    key.starts_with("policy.")
}

/// `layers` lie above `fleet`, the last on top. `build` checks a config, and makes what it is needed for.
pub(crate) fn resolve<T>(
    fleet: &FleetLayer,
    layers: &[Keys],
    build: impl Fn(&EdgeConfig) -> Result<T, BadSetting>,
) -> (T, Resolution) {
    let attempt = |layers: &[Keys]| {
        let (config, moved) = stack(fleet, layers)?;
        Ok::<_, BadSetting>((build(&config)?, Resolution { config, moved, left_out: Vec::new() }))
    };
    if let Ok(whole) = attempt(layers) {
        return whole;
    }
    // One key at a time, and the policy first, since no other key may cost someone their privacy.
    let (mut kept, mut left_out) = (vec![Keys::default(); layers.len()], Vec::new());
    let mut entries = Vec::from_iter(
        layers.iter().enumerate().flat_map(|(level, layer)| layer.iter().map(move |entry| (level, entry))),
    );
    entries.sort_by_key(|(_, (key, _))| *key != "policy.name");
    for (level, (key, value)) in entries {
        kept[level].set(key, value.clone());
        if let Err(bad) = attempt(&kept) {
            kept[level].set(key, json!(null));
            left_out.push(bad);
        }
    }
    let (built, resolution) = attempt(&kept).expect("the fleet's own settings have been checked");
    (built, Resolution { left_out, ..resolution })
}

fn stack(fleet: &FleetLayer, layers: &[Keys]) -> Result<(EdgeConfig, Vec<BadSetting>), BadSetting> {
    static KNOWN: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(personal_keys);
    for (key, _) in layers.iter().flat_map(Keys::iter) {
        let is_personal = KNOWN.iter().any(|known| known == key);
        BadSetting::unless(is_personal, format_args!("{key:?}"), "is no key that a person can have")?;
    }
    let mut config = fleet.under(layers)?;
    let level = |key: &str| layers.iter().rposition(|layer| layer.get(key).is_some());
    let moved = separate_times(&mut config.policy, level);
    Ok((config, moved))
}

/// Where waking and bed are the same time, moves the one that is from the lower `level`.
fn separate_times(policy: &mut PolicyConfig, level: impl Fn(&str) -> Option<usize>) -> Vec<BadSetting> {
    let mut moved = Vec::new();
    let mut note = |key: &str, time| {
        moved.push(BadSetting::new(
            format!("policy.{key}"),
            format!(
                "must differ from the time of {}, which is also {time}",
                if key.ends_with("wake") { "bed" } else { "waking" }
            ),
        ))
    };
    let (wake, bed) = (level("policy.wake"), level("policy.bed"));
    if policy.wake == policy.bed && wake != bed {
        note(if wake < bed { "wake" } else { "bed" }, policy.wake);
        if wake < bed {
            policy.wake = policy.bed.after(NIGHT_HOURS);
        } else {
            policy.bed = policy.wake.after(-NIGHT_HOURS);
        }
    }
    let (wake, wake_level) =
        policy.weekend_wake.map_or((policy.wake, wake), |time| (time, level("policy.weekend_wake")));
    let (bed, bed_level) =
        policy.weekend_bed.map_or((policy.bed, bed), |time| (time, level("policy.weekend_bed")));
    if wake == bed && wake_level != bed_level {
        note(if wake_level < bed_level { "weekend_wake" } else { "weekend_bed" }, wake);
        if wake_level < bed_level {
            policy.weekend_wake = Some(bed.after(NIGHT_HOURS));
        } else {
            policy.weekend_bed = Some(wake.after(-NIGHT_HOURS));
        }
    }
    moved
}
