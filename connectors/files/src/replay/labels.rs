//! From a file's own labels to the application's states.

use foldhash::HashMap;

use super::ReplayOptions;
use crate::Problem;
use crate::limits::MAX_LABELS;
use crate::names::{Names, key};
use crate::value::is_missing;

/// CASAS's activity names, by the thermostat's states. `*` ends a stem.
const CASAS: &[(&str, &str)] = &[
    ("sleeping", "sleep* go_to_sleep nap"),
    ("away", "leave_home leavehome"),
    (
        "working",
        "bathe bathing shower toilet* bed_toilet* bed_to_toilet* personal_hygiene groom* dress* wake* cook* \
         meal_preparation kitchen_activity wash* clean* housekeeping chores laundry exercise enter_home morning_meds \
         evening_meds take_medicine",
    ),
    (
        "relaxed",
        "relax* read* watch_tv phone* eat* drink breakfast lunch dinner work work_at* work_on* work_in* desk_activity \
         entertain_guests meditate",
    ),
    ("unknown", "other_activity other step_out"),
];

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// An index into the application's states.
    State(usize),
    Unknown,
    /// Unknown too, and worth telling the user.
    Unmapped,
}

pub(super) struct Labels {
    /// The states' own names, and `[labels]` over them.
    configured: HashMap<String, Meaning>,
    /// What each spelling means in other files, and in CASAS's.
    seen: Names<[Meaning; 2]>,
    states: Vec<String>,
}

impl Labels {
    pub fn new(options: &ReplayOptions) -> Result<Self, Problem> {
        let states: Vec<_> = options.states.iter().map(|state| label_key(state)).collect();
        let mut configured: HashMap<_, _> = states.iter().cloned().zip((0..).map(Meaning::State)).collect();
        for (label, state) in &options.labels {
            let meaning = named(&states, &label_key(state)).ok_or_else(|| Problem::UnknownState {
                label: label.clone(),
                state: state.clone(),
                states: options.states.clone(),
            })?;
            configured.insert(label_key(label), meaning);
        }
        Ok(Self { configured, seen: Names::new("distinct labels", MAX_LABELS), states })
    }

    pub fn meaning(&mut self, label: &str, is_casas: bool) -> Result<Meaning, Problem> {
        let meanings = self.seen.get(label, |label| {
            let given = self
                .configured
                .get(&label_key(label))
                .copied()
                .or(is_missing(label).then_some(Meaning::Unknown));
            let usual = || named(&self.states, casas_state(&key(label))?);
            [given, given.or_else(usual)].map(|meaning| meaning.unwrap_or(Meaning::Unmapped))
        })?;
        Ok(meanings[usize::from(is_casas)])
    }
}

/// Labels such as `-1` or `+` keep their punctuation, which is all that tells them apart.
fn label_key(label: &str) -> String {
    if label.contains(char::is_alphabetic) { key(label).replace('_', "") } else { label.to_owned() }
}

fn named(states: &[String], name: &str) -> Option<Meaning> {
    let state = states.iter().position(|state| state == name).map(Meaning::State);
    state.or((name == "unknown").then_some(Meaning::Unknown))
}

fn casas_state(activity: &str) -> Option<&'static str> {
    // Where two live together, R1 and R2 say whose it is. One's absence or sleep is not the home's.
    let own = activity.strip_prefix("r1_").or(activity.strip_prefix("r2_"));
    let activity =
        own.filter(|own| !own.starts_with("leave") && !own.starts_with("sleep")).unwrap_or(activity);
    let matches =
        |name: &str| name.strip_suffix('*').map_or(activity == name, |stem| activity.starts_with(stem));
    CASAS.iter().find(|(_, names)| names.split(' ').any(matches)).map(|(state, _)| *state)
}
