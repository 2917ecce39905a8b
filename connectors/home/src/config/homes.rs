//! Every home that a process serves, by name, by topic and by token. They change while it runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use adaparl_edge::Edge;
use adaparl_edge::guard::Rules;
use adaparl_schemas::SmolStr;
use adaparl_settings::Document;

use super::home::Common;
use super::topics::{Routes, check_id, check_topic};
use super::{Dialect, Entry, Home, HomeConfig, MqttConfig, TokenHash};
use adaparl_edge::BadSetting;

/// How many different sets of rules are looked through, for one that a new home can share.
const SHARED_RULES: usize = 32;

/// The homes of the config and of the registry. Of two with one name, the registry's counts.
pub struct Homes {
    by_name: BTreeMap<SmolStr, Arc<Home>>,
    routes: Routes,
    tokens: BTreeMap<SmolStr, TokenHash>,
    /// How many homes have each token, by its first bytes.
    known_tokens: BTreeMap<[u8; 16], u32>,
    configured: BTreeMap<String, HomeConfig>,
    rules: Vec<Arc<Rules>>,
    common: Arc<Common>,
    has_broker: bool,
}

/// A home before and after it was added, replaced or removed.
#[derive(Clone)]
pub struct Change {
    /// As it was.
    pub old: Option<Arc<Home>>,
    /// As it is.
    pub new: Option<Arc<Home>>,
}

fn start_of(token: &TokenHash) -> [u8; 16] {
    *token.first_chunk().expect("a hash is longer")
}

impl Homes {
    /// Checks every home of the config.
    pub fn new(
        configs: &BTreeMap<String, HomeConfig>,
        mqtt: &MqttConfig,
        edge: &Edge,
    ) -> Result<Self, BadSetting> {
        check_topic("mqtt.base_topic", &mqtt.base_topic)?;
        mqtt.client_id.iter().try_for_each(|id| check_id("mqtt.client_id", id))?;
        let common = Arc::new(Common { edge: edge.clone(), base_topic: mqtt.base_topic.clone() });
        let (by_name, routes, tokens, known_tokens, configured, rules) = Default::default();
        let mut homes = Self {
            by_name,
            routes,
            tokens,
            known_tokens,
            configured,
            rules,
            common,
            has_broker: mqtt.host.is_some(),
        };
        homes.configure(configs).1.into_iter().next().map_or(Ok(homes), Err)
    }

    /// Makes these the homes of the config. Gives what changed, and why any home is left as it was.
    pub fn configure(&mut self, configs: &BTreeMap<String, HomeConfig>) -> (Vec<Change>, Vec<BadSetting>) {
        let (mut changes, mut refusals, before) =
            (Vec::new(), Vec::new(), std::mem::take(&mut self.configured));
        let is_ours = |homes: &Self, name: &str| homes.get(name).is_none_or(|home| !home.is_registered);
        for name in before.keys().filter(|name| !configs.contains_key(*name)) {
            changes.extend(is_ours(self, name).then(|| Change { old: self.remove(name), new: None }));
        }
        for (name, config) in configs {
            let is_known = before.get(name) == Some(config) && self.get(name).is_some();
            match (is_ours(self, name) && !is_known).then(|| self.insert(name, config, false)).transpose() {
                Ok(change) => {
                    changes.extend(change);
                    self.configured.insert(name.clone(), config.clone());
                }
                Err(refusal) => {
                    refusals.push(refusal);
                    self.configured
                        .extend(before.get_key_value(name).map(|(name, old)| (name.clone(), old.clone())));
                }
            }
        }
        (changes, refusals)
    }

    /// Makes the config's homes anew under other settings of the fleet. Registered ones must be registered again.
    pub fn follow(&mut self, settings: &Document) -> Result<(Vec<Change>, Vec<BadSetting>), BadSetting> {
        let edge = self.common.edge.under(settings)?;
        self.common = Arc::new(Common { edge, base_topic: self.common.base_topic.clone() });
        let (configs, tokens) = (std::mem::take(&mut self.configured), self.tokens.clone());
        let outcome = self.configure(&configs);
        configs.keys().for_each(|name| self.set_token(name, tokens.get(name.as_str()).copied()));
        self.configured = configs;
        Ok(outcome)
    }

    /// Takes an entry of the registry, or its removal.
    pub fn register(&mut self, name: &str, entry: Option<&Entry>) -> Result<Change, BadSetting> {
        let Some(entry) = entry else {
            let is_registered = self.get(name).is_some_and(|home| home.is_registered);
            return Ok(Change { old: is_registered.then(|| self.remove(name)).flatten(), new: None });
        };
        self.insert(name, &entry.config, true).inspect(|_| self.set_token(name, entry.token_hash()))
    }

    fn insert(&mut self, name: &str, config: &HomeConfig, is_registered: bool) -> Result<Change, BadSetting> {
        Home::check_name(name)?;
        let table = format!("homes.{name}");
        let mut home =
            Home::new(name, config, is_registered, &self.common).map_err(|bad| bad.under(&table))?;
        // A process with no broker can still take a registered home's requests.
        if let Some((key, _)) = config.topics().next().filter(|_| !self.has_broker && !is_registered) {
            return Err(BadSetting::new(format!("{table}.{key}"), "needs a broker: set mqtt.host"));
        }
        self.check_topics(&home).map_err(|bad| bad.under(&table))?;
        match self.rules.iter().find(|known| **known == home.rules) {
            Some(known) => home.rules = Arc::clone(known),
            None if self.rules.len() < SHARED_RULES => self.rules.push(Arc::clone(&home.rules)),
            None => {}
        }
        let (old, home) = (self.remove(name), Arc::new(home));
        bases(&home).for_each(|(_, base, dialect)| self.routes.add(base, &home, dialect));
        self.by_name.insert(home.name.clone(), Arc::clone(&home));
        Ok(Change { old, new: Some(home) })
    }

    /// No topic may belong to two homes, or be both a home's sensor and one of our own.
    fn check_topics(&self, home: &Home) -> Result<(), BadSetting> {
        let taken = |key, base: &str, other: &str| {
            BadSetting::new(key, format!("gives {base}, but all of {other}/# is taken already"))
        };
        let own = home.own_topic("");
        let own = own.trim_end_matches('/');
        for (key, base, _) in bases(home) {
            let below = format!("{base}/");
            let ours =
                self.route_own(&below).map(|(other, _)| format!("{}/{}", self.common.base_topic, other.name));
            let siblings = bases(home)
                .filter(|(other, ..)| *other != key)
                .map(|(_, base, _)| base.as_str())
                .chain([own]);
            let sibling = siblings.into_iter().find(|other| Routes::overlap(base, other)).map(str::to_owned);
            let other = self.routes.overlapping(base, &home.name).map(str::to_owned).or(ours).or(sibling);
            other.map_or(Ok(()), |other| Err(taken(key, base, &other)))?;
        }
        self.routes.overlapping(own, &home.name).map_or(Ok(()), |other| Err(taken("name", own, other)))
    }

    fn remove(&mut self, name: &str) -> Option<Arc<Home>> {
        self.set_token(name, None);
        self.by_name
            .remove(name)
            .inspect(|home| bases(home).for_each(|(_, base, _)| self.routes.remove(base)))
    }

    /// Gives a home another token, or none.
    pub fn set_token(&mut self, name: &str, token: Option<TokenHash>) {
        let old = match token {
            Some(token) => {
                *self.known_tokens.entry(start_of(&token)).or_default() += 1;
                self.tokens.insert(name.into(), token)
            }
            None => self.tokens.remove(name),
        };
        if let Some(old) = old.as_ref().map(start_of)
            && let Some(count @ 2..) = self.known_tokens.remove(&old)
        {
            self.known_tokens.insert(old, count - 1);
        }
    }

    /// A home's token.
    pub fn token(&self, name: &str) -> Option<&TokenHash> {
        self.tokens.get(name)
    }

    /// Whether any home has this token.
    pub fn knows(&self, token: &TokenHash) -> bool {
        self.known_tokens.contains_key(&start_of(token))
    }

    /// Whether any home has a token.
    pub fn have_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// Every home, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<Home>> {
        self.by_name.values()
    }

    /// Those of the config.
    pub fn configured(&self) -> impl Iterator<Item = &Arc<Home>> {
        self.configured.keys().filter_map(|name| self.get(name)).filter(|home| !home.is_registered)
    }

    /// The home with this name.
    pub fn get(&self, name: &str) -> Option<&Arc<Home>> {
        self.by_name.get(name)
    }

    /// A topic's home, who speaks there, and the levels below their base topic.
    pub fn route<'a>(&self, topic: &'a str) -> Option<(&Arc<Home>, Dialect, &'a str)> {
        self.routes
            .find(topic)
            .or_else(|| self.route_own(topic).map(|(home, levels)| (home, Dialect::Own, levels)))
    }

    fn route_own<'a>(&self, topic: &'a str) -> Option<(&Arc<Home>, &'a str)> {
        let (name, levels) =
            topic.strip_prefix(&self.common.base_topic)?.strip_prefix('/')?.split_once('/')?;
        Some((self.get(name)?, levels))
    }
}

fn bases(home: &Home) -> impl Iterator<Item = (&'static str, &SmolStr, Dialect)> {
    let all = [
        ("zigbee2mqtt", &home.zigbee2mqtt, Dialect::Zigbee2mqtt),
        ("statestream", &home.statestream, Dialect::Statestream),
    ];
    all.into_iter().filter_map(|(key, base, dialect)| Some((key, base.as_ref()?, dialect)))
}
