//! Which home a topic belongs to. No topic belongs to two.

use std::collections::HashMap;

use super::BadConfig;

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

/// Base topics, each with its home's index.
#[derive(Default)]
pub(super) struct Routes(HashMap<String, (usize, Dialect)>);

impl Routes {
    /// Adds a base topic. Those that it could lie under must have been added before.
    pub fn add(&mut self, key: &str, base: &str, home: usize, dialect: Dialect) -> Result<(), BadConfig> {
        let below = format!("{base}/");
        if let Some((_, _, rest)) = self.find(&below) {
            let taken = &below[..below.len() - rest.len() - 1];
            return Err(BadConfig::new(key, format!("gives {base}, but all of {taken}/# is taken already")));
        }
        self.0.insert(base.to_owned(), (home, dialect));
        Ok(())
    }

    /// The base that `topic` lies under, and the levels below it.
    pub fn find<'a>(&self, topic: &'a str) -> Option<(usize, Dialect, &'a str)> {
        topic.match_indices('/').take_while(|&(end, _)| end <= 2 * MAX_TOPIC_BYTES).find_map(|(end, _)| {
            self.0.get(&topic[..end]).map(|&(home, dialect)| (home, dialect, &topic[end + 1..]))
        })
    }
}

/// Refuses what could match, or lead to, another topic than the one that it spells.
pub(super) fn check_topic(key: &str, topic: &str) -> Result<(), BadConfig> {
    let plain =
        |level: &str| !level.is_empty() && !level.contains(|c: char| "+#".contains(c) || c.is_control());
    let fits = topic.len() <= MAX_TOPIC_BYTES && !topic.starts_with('$') && topic.split('/').all(plain);
    let problem = format_args!(
        "must be at most {MAX_TOPIC_BYTES} bytes of topic, with no +, #, leading $ or empty level, not {topic:?}"
    );
    BadConfig::unless(fits, key, problem)
}

/// Refuses a name that would not stay one level of a topic, a URL or a Home Assistant id.
pub(super) fn check_id(key: &str, id: &str) -> Result<(), BadConfig> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let problem = format_args!("must be a name of 1 to {MAX_ID_BYTES} of a-z, A-Z, 0-9, - and _, not {id:?}");
    BadConfig::unless(plain && (1..=MAX_ID_BYTES).contains(&id.len()), key, problem)
}
