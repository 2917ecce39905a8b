//! The config's `[custom]`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::clock::SECOND;
use crate::{ActionName, BadSetting, Shape, within};

/// The most states, and the most actions.
const MOST: usize = 64;
const MAX_NAME_CHARS: usize = 64;
/// The largest numeric action.
pub(crate) const LARGEST: f64 = 1e9;

/// The config's `[custom]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CustomConfig {
    /// The states' names. While the state is unknown, a policy acts as in the first.
    pub states: Vec<String>,
    /// All names, or all numbers.
    pub actions: Vec<ActionName>,
    /// The time from one action to the next.
    pub step_seconds: u32,
    /// How long a state stands with no further reading.
    pub state_hours: f64,
    /// For each state, what each action earns where no reward is measured.
    pub rewards: BTreeMap<String, Vec<f64>>,
}

impl Default for CustomConfig {
    fn default() -> Self {
        Self {
            states: Vec::new(),
            actions: Vec::new(),
            step_seconds: 300,
            state_hours: 24.0,
            rewards: BTreeMap::new(),
        }
    }
}

/// Keeps a list of names for the life of the process, once, so that a decision can carry a name without copying it.
fn interned(names: Vec<&str>) -> &'static [&'static str] {
    static LISTS: Mutex<BTreeSet<&'static [&'static str]>> = Mutex::new(BTreeSet::new());
    let mut lists = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = lists.iter().find(|known| ***known == names[..]) {
        return known;
    }
    let list: &[&str] = Vec::from_iter(names.into_iter().map(|name| &*name.to_owned().leak())).leak();
    lists.insert(list);
    list
}

fn check_list(key: &str, words: &[String]) -> Result<(), BadSetting> {
    let problem = format_args!("must list 2 to {MOST}, not {}", words.len());
    BadSetting::unless((2..=MOST).contains(&words.len()), key, problem)?;
    for (place, word) in words.iter().enumerate() {
        let is_plain = (1..=MAX_NAME_CHARS).contains(&word.chars().count())
            && word.trim() == word
            && !word.contains(char::is_control);
        let problem = format_args!(
            "must hold names of 1 to {MAX_NAME_CHARS} characters with no space at either end, not {word:?}"
        );
        BadSetting::unless(is_plain, key, problem)?;
        let is_new = !words[..place].iter().any(|other| other.to_lowercase() == word.to_lowercase());
        BadSetting::unless(is_new, key, format_args!("has {word:?} twice"))?;
    }
    Ok(())
}

impl CustomConfig {
    pub(super) fn shape(&self) -> Result<Shape, BadSetting> {
        check_list("custom.states", &self.states)?;
        let is_free =
            !self.states.iter().any(|state| state.eq_ignore_ascii_case(adaparl_schemas::SensorMap::UNKNOWN));
        BadSetting::unless(
            is_free,
            "custom.states",
            "cannot have \"unknown\", which means that there is no state",
        )?;
        check_list("custom.actions", &Vec::from_iter(self.actions.iter().map(ToString::to_string)))?;

        let (mut names, mut numbers) = (Vec::new(), Vec::new());
        for action in &self.actions {
            match action {
                ActionName::Name(name) => names.push(name.as_str()),
                ActionName::Number(number) => {
                    numbers.push(within("custom.actions", *number, -LARGEST..=LARGEST)?)
                }
            }
        }
        BadSetting::unless(
            names.is_empty() || numbers.is_empty(),
            "custom.actions",
            "must be all names or all numbers",
        )?;
        numbers.extend((1..=names.len()).map(|place| place as f64));
        within("custom.state_hours", self.state_hours, 0.001..=24.0 * 366.0)?;
        Ok(Shape {
            app: "custom",
            states: interned(self.states.iter().map(String::as_str).collect()),
            actions: numbers,
            action_names: interned(names),
            step_length: i64::from(within("custom.step_seconds", self.step_seconds, 1..=86_400)?) * SECOND,
            // The paper's rate takes thousands of steps in one state to tell a good action from the best.
            default_alpha: 0.1,
            default_lambda_percent: 80.0,
            default_stand_in: &[],
            assumed_state: 0,
        })
    }

    /// The rewards by state and action. Empty if none are given.
    pub(super) fn reward_table(&self, shape: &Shape) -> Result<Vec<Vec<f64>>, BadSetting> {
        let mut table = vec![Vec::new(); if self.rewards.is_empty() { 0 } else { shape.states.len() }];
        for (name, rewards) in &self.rewards {
            let key = format!("custom.rewards.{name}");
            let unknown =
                || BadSetting::new(&key, format!("names none of the states {}", shape.states.join(", ")));
            let state = shape.state(name).ok_or_else(unknown)?;
            let problem = format_args!(
                "must have a reward for each of the {} actions, not {}",
                shape.actions.len(),
                rewards.len()
            );
            BadSetting::unless(rewards.len() == shape.actions.len(), &key, problem)?;
            table[usize::from(state)] =
                rewards.iter().map(|&reward| within(&key, reward, -1.0..=1.0)).collect::<Result<_, _>>()?;
        }
        match table.iter().position(Vec::is_empty) {
            Some(state) => {
                Err(BadSetting::new("custom.rewards", format!("lacks the state {:?}", shape.states[state])))
            }
            None => Ok(table),
        }
    }
}
