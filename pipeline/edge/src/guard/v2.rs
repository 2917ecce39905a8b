//! Migrates a guard from the format that releases up to 0.2.0 stored.

use serde::Deserialize;

use super::dial::{Dial, HighEnd, MainSetPoint, Presets};
use super::hand::{Hand, Hold};
use super::presence::Presence;
use super::votes::Votes;
use super::window::Window;
use super::{Guard, GuardState, Preset, Rules, SetPoints};
use crate::apps::thermostat::DeviceMode;

/// The lasting part of a guard in the old format. The next step brings the rest again.
#[derive(Deserialize)]
pub struct GuardV2 {
    since: Option<i64>,
    held_since: Option<i64>,
    held_at: Option<(f64, Option<f64>)>,
    window_since: Option<i64>,
    dial: DialV2,
    votes: Option<VotesV2>,
    voted: Option<i64>,
    #[serde(default)]
    presence: Presence,
    #[serde(default)]
    in_fallback: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DialV2 {
    #[serde(flatten)]
    main: MainSetPoint,
    told_mode: bool,
    switched_off: bool,
    in_other_mode: bool,
    cools: bool,
    range: Option<HighEnd>,
    is_in_preset: bool,
    is_our_preset: bool,
    has_open_window: bool,
    is_unavailable: bool,
}

#[derive(Deserialize)]
struct VotesV2 {
    origin: f64,
    target: f64,
    arrived: i64,
}

impl GuardV2 {
    /// Today's guard. The limit of a window pause, which had none, counts from `now`.
    pub fn upgrade(self, rules: &Rules, now: i64) -> Guard {
        let old = self.dial;
        let mode = match old {
            DialV2 { switched_off: true, .. } => Some(DeviceMode::Off),
            DialV2 { in_other_mode: true, .. } => Some(DeviceMode::Other),
            DialV2 { range: Some(_), .. } => Some(DeviceMode::Range),
            DialV2 { cools: true, .. } => Some(DeviceMode::Cooling),
            DialV2 { told_mode, .. } => told_mode.then_some(DeviceMode::Heating),
        };
        // Which preset a write of ours brought was not stored. It is nearly always Eco.
        let ours =
            if old.is_our_preset { old.main.reported.map(|celsius| (Preset::Eco, celsius)) } else { None };
        let dial = Dial {
            mode,
            is_unavailable: old.is_unavailable,
            has_open_window: old.has_open_window,
            preset: Presets { shown: None, chosen: old.is_in_preset.then_some(now), ours },
            main: old.main,
            high: old.range.unwrap_or_default(),
            ..Dial::default()
        };
        let at = self.held_at.map(|(main, high)| SetPoints { main, high }).or(dial.reported());
        let mut guard = Guard {
            state: if self.in_fallback { GuardState::Fallback } else { GuardState::Active },
            hand: Hand { hold: self.held_since.map(|since| Hold { since, at }), turn: None },
            window: self
                .window_since
                .map_or(Window::Shut, |since| Window::Open { since, until: now + rules.airing }),
            presence: self.presence,
            votes: self.votes.map(|VotesV2 { origin, target, arrived }| Votes {
                origin,
                target: SetPoints { main: target, high: None },
                is_floor: target > origin,
                is_ceiling: target < origin,
                arrived,
            }),
            voted: self.voted,
            has_departed: self.window_since.is_some(),
            dial,
            ..Guard::default()
        };
        guard.watch.since = self.since;
        guard
    }
}
