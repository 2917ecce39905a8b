//! The one document that holds a deployment's settings, and the ways in which it changes.

use serde::{Deserialize, Serialize};

use crate::released::{CHOICES_OF_POLICY, defaults_before_0_3};
use crate::{Difference, Group, Keys, Scope, is_under};

/// The most that a document may take as JSON: room for some 300,000 entries in `[sensors]`.
pub const MAX_BYTES: usize = 16 << 20;

/// The settings of a fleet or a live run. It holds no key of [`Scope::Process`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "version", rename = "3")]
pub struct Document {
    /// Counts the changes of the settings in force.
    revision: u64,
    /// What a key that is left out returns to. A later release's other default does not reach them.
    defaults: Keys,
    /// What an earlier release stored, and no config has given since.
    inherited: Keys,
    /// What was given on purpose.
    applied: Keys,
    /// The groups whose stage has never run. Any process may still give their keys for the first time.
    open: Vec<Group>,
    /// Whether the deployment ran under a release before 0.3.0.
    is_migrated: bool,
}

impl Default for Document {
    /// That of a deployment in which nothing has run.
    fn default() -> Self {
        let (defaults, inherited, applied) = Default::default();
        Self { revision: 0, defaults, inherited, applied, open: Group::ALL.into(), is_migrated: false }
    }
}

impl Document {
    /// That of a deployment from before 0.3.0, which `stored` these keys. It stored none of the `open` groups.
    pub fn inherit(stored: Keys, open: &[Group]) -> Self {
        let inherited = stored.only(|key| Scope::of(key) != Scope::Process);
        Self {
            defaults: defaults_before_0_3(&inherited),
            inherited,
            open: open.into(),
            is_migrated: true,
            ..Self::default()
        }
    }

    /// Reads a stored one. The error says why it cannot.
    pub fn from_json(bytes: &[u8]) -> Result<Self, String> {
        let json: serde_json::Value = serde_json::from_slice(bytes).map_err(|cause| cause.to_string())?;
        match json["version"].as_str() {
            Some("3") => serde_json::from_value(json).map_err(|cause| cause.to_string()),
            _ => Err(format!("it has format {}, which this release does not know: upgrade", json["version"])),
        }
    }

    /// As it is stored.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("settings are JSON")
    }

    /// Grows with every change of the settings in force, and when the first worker or config has settled them.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The settings in force.
    pub fn in_force(&self) -> Keys {
        self.defaults.clone().under(&self.inherited).under(&self.applied)
    }

    /// Names the settings in force, in any release and any deployment.
    pub fn digest(&self) -> String {
        let json = serde_json::to_vec(&self.in_force()).expect("settings are JSON");
        blake3::hash(&json).to_hex()[..32].to_owned()
    }

    /// What a key that is left out returns to.
    pub fn defaults(&self) -> &Keys {
        &self.defaults
    }

    /// What was given on purpose.
    pub fn applied(&self) -> &Keys {
        &self.applied
    }

    /// Whether a config, or an earlier release's record, has given `key` a value.
    pub fn is_set(&self, key: &str) -> bool {
        self.applied.get(key).or(self.inherited.get(key)).is_some()
    }

    /// Whether the stage that goes by `group` has never run, and no config has been applied.
    pub fn is_open(&self, group: Group) -> bool {
        self.open.contains(&group)
    }

    /// Whether no step has ever been decided, and no config applied.
    pub fn is_new(&self) -> bool {
        self.is_open(Group::Stages) && !self.is_migrated
    }

    /// What `given` would change, on top of the settings in force.
    pub fn conflicts(&self, given: &Keys) -> Vec<Difference> {
        let is_repeated = |key: &str| given.get(key).is_some_and(|value| self.applied.has(key, value));
        let before = self.in_force();
        before.differences(&before.clone().under(&given.clone().only(|key| !is_repeated(key))))
    }

    /// What stays in force though `given` does not name it, and would go if that were applied. Unless `given`
    /// `is_whole`, this is only what no config has ever given.
    pub fn lost_without(&self, given: &Keys, is_whole: bool) -> Vec<Difference> {
        let mut next = self.clone();
        next.apply(given);
        let mut lost = self.in_force().differences(&next.in_force());
        lost.retain(|Difference { key, .. }| {
            given.get(key).is_none() && (is_whole || self.inherited.get(key).is_some())
        });
        lost
    }

    /// Makes `given` the whole config.
    pub fn apply(&mut self, given: &Keys) {
        self.change(|document| {
            let is_kept = |key: &str| {
                given.get(key).is_none() && !CHOICES_OF_POLICY.iter().any(|table| is_under(key, table))
            };
            let kept = std::mem::take(&mut document.inherited).only(is_kept);
            document.defaults = std::mem::take(&mut document.defaults).under(&kept);
            document.applied = given.clone();
            document.open.clear();
        });
    }

    /// Takes the keys of a process that is starting, and that runs the stages of these `groups`.
    ///
    /// A key of an open group is taken if nobody has given it before. Any other must have the value in force.
    pub fn join(&mut self, given: &Keys, groups: &[Group]) -> Result<(), Box<Difference>> {
        let is_new = |key: &str| self.is_open(Group::of(key)) && !self.is_set(key);
        let new = given.clone().only(is_new);
        if let Some(difference) = self.conflicts(&given.clone().only(|key| !is_new(key))).into_iter().next() {
            return Err(Box::new(difference));
        }
        self.change(|document| {
            // What an old config gives again was chosen on purpose, and goes when a later config leaves it out.
            let inherited = std::mem::take(&mut document.inherited);
            let confirmed = inherited.clone().only(|key| given.get(key).is_some());
            document.inherited = inherited.only(|key| given.get(key).is_none());
            document.applied = std::mem::take(&mut document.applied).under(&confirmed).under(&new);
            document.open.retain(|group| !groups.contains(group));
        });
        Ok(())
    }

    /// Pins those of `defaults` that it has none for, and those that it is to `replace`.
    pub fn pin(&mut self, defaults: &Keys, replace: impl Fn(&str) -> bool) {
        self.change(|document| {
            for (key, value) in defaults.iter() {
                if replace(key) || document.defaults.get(key).is_none() {
                    document.defaults.set(key, value.clone());
                }
            }
        });
    }

    /// The same settings for a copy of the deployment, which has `own` keys in place of those that `is_replaced`.
    pub fn for_a_copy(mut self, own: &Keys, is_replaced: impl Fn(&str) -> bool) -> Self {
        self.change(|document| {
            for layer in [&mut document.defaults, &mut document.inherited, &mut document.applied] {
                *layer = std::mem::take(layer).only(|key| !is_replaced(key));
            }
            document.applied = std::mem::take(&mut document.applied).under(own);
        });
        self
    }

    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let before = (self.in_force(), self.is_open(Group::Stages));
        change(self);
        self.revision += u64::from((self.in_force(), self.is_open(Group::Stages)) != before);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn keys(nested: Value) -> Keys {
        Keys::of(&nested)
    }

    fn defaults() -> Keys {
        keys(json!({ "policy": { "name": "schedule", "wake": "07:00" }, "canary": { "percent": 0 } }))
    }

    #[test]
    fn only_the_first_to_give_a_key_is_believed_and_only_until_its_stage_has_run() {
        let (mut document, none) = (Document::default(), keys(json!({ "policy": { "name": "none" } })));
        document.pin(&defaults(), |_| true);
        document.join(&keys(json!({ "policy": { "wake": "06:00" } })), &[]).unwrap();
        assert!(document.join(&keys(json!({ "policy": { "wake": "05:00" } })), &[]).is_err());
        document.join(&Keys::default(), &[Group::Stages]).unwrap();

        let before = document.clone();
        assert_eq!(document.join(&none, &[Group::Stages]).unwrap_err().key, "policy.name");
        document.join(&keys(json!({ "policy": { "name": "schedule" } })), &[Group::Stages]).unwrap();
        assert_eq!(document, before);
        document.join(&keys(json!({ "kafka": { "import": { "topic": "t" } } })), &[Group::Import]).unwrap();
        assert!(document.revision() > before.revision());
    }

    #[test]
    fn a_key_that_is_left_out_returns_to_the_pinned_default() {
        let mut document = Document::default();
        document.pin(&defaults(), |_| true);
        document.apply(&keys(json!({ "policy": { "wake": "06:00" }, "canary": { "percent": 5 } })));
        document.pin(&keys(json!({ "policy": { "wake": "08:00", "newer": 1 } })), |_| false);
        document.apply(&Keys::default());
        assert_eq!(document.in_force(), defaults().under(&keys(json!({ "policy": { "newer": 1 } }))));
    }

    #[test]
    fn an_old_record_keeps_its_temperatures_and_times_and_not_its_policy() {
        let stored = json!({
            "policy": { "name": "none", "wake": "06:00" },
            "canary": { "percent": 5 },
            "thermostat": { "comfort": { "relaxed": [20.5, 23.5] } },
            "kafka": { "brokers": "there:9092" },
        });
        let mut document = Document::inherit(keys(stored), &[]);
        document.pin(&defaults(), |_| false);
        let lost =
            Vec::from_iter(document.lost_without(&Keys::default(), false).iter().map(ToString::to_string));
        assert_eq!(lost, ["policy.name: \"none\" -> \"schedule\"", "canary.percent: 5 -> 0"]);
        document.apply(&Keys::default());
        let now = document.in_force().nested();
        assert_eq!(
            now["thermostat"]["comfort"],
            json!({ "sleeping": "pmv", "working": "pmv", "relaxed": [20.5, 23.5] })
        );
        assert_eq!((&now["policy"]["wake"], &now["kafka"]), (&json!("06:00"), &Value::Null));
    }
}
