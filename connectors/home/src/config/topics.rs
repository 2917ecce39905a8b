//! Which home a topic belongs to. No topic belongs to two.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use adaparl_schemas::SmolStr;

use super::Home;
use adaparl_edge::BadSetting;

const MAX_TOPIC_BYTES: usize = 256;
const MAX_ID_BYTES: usize = 64;

/// Who speaks under a base topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// zigbee2mqtt.
    Zigbee2mqtt,
    /// Home Assistant's `mqtt_statestream`.
    Statestream,
    /// adaparl's own topics for one home.
    Own,
}

/// The base topics of zigbee2mqtts and statestreams, each with its home.
#[derive(Default)]
pub(super) struct Routes(BTreeMap<SmolStr, (Arc<Home>, Dialect)>);

impl Routes {
    pub fn add(&mut self, base: &SmolStr, home: &Arc<Home>, dialect: Dialect) {
        self.0.insert(base.clone(), (Arc::clone(home), dialect));
    }

    pub fn remove(&mut self, base: &str) {
        self.0.remove(base);
    }

    /// Whether one of two bases is the other, or lies under it.
    pub fn overlap(one: &str, other: &str) -> bool {
        let [one, other] = [one, other].map(|base| format!("{base}/"));
        one.starts_with(&other) || other.starts_with(&one)
    }

    /// A base of another home than `name` that overlaps this one.
    pub fn overlapping(&self, base: &str, name: &str) -> Option<&str> {
        let below = format!("{base}/");
        let above = below.match_indices('/').filter_map(|(end, _)| self.0.get_key_value(&below[..end]));
        let under = self.0.range::<str, _>((Bound::Included(&*below), Bound::Unbounded));
        let mut all = above.chain(under.take_while(|(other, _)| other.starts_with(&below)));
        all.find(|(_, (home, _))| home.name != name).map(|(other, _)| other.as_str())
    }

    /// The base that `topic` lies under, and the levels below it.
    pub fn find<'a>(&self, topic: &'a str) -> Option<(&Arc<Home>, Dialect, &'a str)> {
        topic.match_indices('/').take_while(|&(end, _)| end <= MAX_TOPIC_BYTES).find_map(|(end, _)| {
            self.0.get(&topic[..end]).map(|(home, dialect)| (home, *dialect, &topic[end + 1..]))
        })
    }
}

/// Refuses what could match, or lead to, another topic than the one that it spells.
pub(super) fn check_topic(key: &str, topic: &str) -> Result<(), BadSetting> {
    let plain =
        |level: &str| !level.is_empty() && !level.contains(|c: char| "+#".contains(c) || c.is_control());
    let fits = topic.len() <= MAX_TOPIC_BYTES && !topic.starts_with('$') && topic.split('/').all(plain);
    let problem = format_args!(
        "must be at most {MAX_TOPIC_BYTES} bytes of topic, with no +, #, leading $ or empty level, not {topic:?}"
    );
    BadSetting::unless(fits, key, problem)
}

/// Refuses a name that would not stay one level of a topic, a URL or a Home Assistant id.
pub(super) fn check_id(key: &str, id: &str) -> Result<(), BadSetting> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let problem = format_args!("must be a name of 1 to {MAX_ID_BYTES} of a-z, A-Z, 0-9, - and _, not {id:?}");
    BadSetting::unless(plain && (1..=MAX_ID_BYTES).contains(&id.len()), key, problem)
}
