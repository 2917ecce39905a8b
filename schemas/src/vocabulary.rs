//! Each application's own words. Reports and messages take them from here, and are otherwise worded for any application.

use serde::Serialize;

use crate::Summary;

/// What an application calls things, and what it measures.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Vocabulary {
    /// Its name in the config, and that of its table there.
    pub app: &'static str,
    /// One of those whom it serves.
    pub person: &'static str,
    /// The names of its actions 1, 2 and so on, where they are the same in every deployment.
    pub action_names: &'static [&'static str],
    /// What a model supplies when a recording cannot, as the start of a sentence.
    pub modelled: &'static str,
    /// Why it cannot.
    pub why_modelled: &'static str,
    /// Other data from which an eavesdropper could learn the state.
    pub other_data: &'static str,
    /// Whether adaparl infers its states, and is not told them.
    pub infers_states: bool,
    /// Whether people can be away from it for whole days.
    pub has_holidays: bool,
    /// Its figures of how well people are served, the main one first.
    #[serde(skip)]
    pub summaries: &'static [Summary],
}

impl Vocabulary {
    /// Also that of a log from another system.
    pub const THERMOSTAT: Self = Self {
        app: "thermostat",
        person: "user",
        action_names: &[],
        modelled: "Comfort is",
        why_modelled: "the recorded home never saw these set-points",
        other_data: "other data such as a smart meter's",
        infers_states: true,
        has_holidays: true,
        summaries: &[Summary::TIME_IN_COMFORT, Summary::PMV_STD, Summary::ENERGY],
    };
    /// The VR classroom's.
    pub const CLASSROOM: Self = Self {
        app: "classroom",
        person: "student",
        action_names: &["break", "enable VR", "disable VR", "change content", "no change"],
        modelled: "Quiz scores are",
        why_modelled: "the recorded class never saw these actions",
        other_data: "other data such as the headset's",
        infers_states: true,
        has_holidays: false,
        summaries: &[Summary::QUIZ_SCORE],
    };
    /// That of an application which its config describes.
    pub const CUSTOM: Self = Self {
        app: "custom",
        person: "user",
        action_names: &[],
        modelled: "Rewards are",
        why_modelled: "they come from the table custom.rewards",
        other_data: "other data about the same people",
        infers_states: false,
        has_holidays: false,
        summaries: &[Summary::MEAN_REWARD],
    };
    /// Every application's.
    pub const ALL: [Self; 3] = [Self::THERMOSTAT, Self::CLASSROOM, Self::CUSTOM];
}
