//! The guard's model of the thermostat, or device shadow. It matches each report against recent writes, to tell the
//! echo of a write from a change that a resident made by hand.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Alert, DeviceStatus, Preset, Rules, SetPoints};
use crate::apps::thermostat::{DeviceMode, Season};

/// Devices show "off", and an open window, as a set-point this low, in Celsius.
const OFF: f64 = 7.3;
/// An entity's set-point outside this, in Celsius, is in another unit than the config says.
const PLAUSIBLE: RangeInclusive<f64> = 2.0..=45.0;
/// A set-point that changes within this many milliseconds of a mode, a preset or a window is taken to be caused by
/// it. Devices report them in separate messages.
pub(super) const TOGETHER: i64 = 2000;
/// How long Home Assistant may take to restart, and then to start its automations.
const RESTARTING: i64 = 10 * 60_000;
const STARTING: i64 = 5000;
/// For this long after a write, a device may still report its old set-point, or round ours its own way.
const SETTLING: i64 = 10_000;
/// The most by which a device rounds a set-point, in Celsius.
const ROUNDING: f64 = 0.56;
/// A write with no echo is taken for lost after this long.
const ECHO_TIMEOUT: i64 = 10 * 60_000;
/// How many unanswered writes are kept, in case their echoes come late.
const MAX_UNANSWERED: usize = 4;

/// How a report from the device is interpreted.
pub(super) enum Report {
    Nothing,
    /// Its mode or the like has changed, which explains a new set-point.
    Changed,
    /// A set-point has moved for no reason that we know of. `to` is the one set-point, or a range's low end.
    Moved {
        to: Option<f64>,
        is_warmer: bool,
    },
}

/// What is known of one thermostat. Set-points are in Celsius.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Dial {
    pub mode: Option<DeviceMode>,
    pub is_unavailable: bool,
    pub has_open_window: bool,
    pub preset: Presets,
    /// When the mode, the availability, the window or the preset last changed.
    pub changed: Option<i64>,
    pub main: MainSetPoint,
    pub high: HighEnd,
    /// Set when Home Assistant restarts, which may reset the device. From this time on it is written to, whatever
    /// it shows.
    pub rewrite_at: Option<i64>,
    /// Whether the guard has been offline, and so the blueprint may have written the fallback.
    pub was_offline: bool,
}

/// Home Assistant names a preset whenever a set-point equals that preset's temperature, ours included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Presets {
    /// `None` until the device has named one.
    pub shown: Option<Preset>,
    /// Since when it has been in a preset that someone chose.
    pub chosen: Option<i64>,
    /// The last preset that came with a write of ours, and that write's set-point.
    pub ours: Option<(Preset, f64)>,
}

/// The one set-point, or a range's low end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MainSetPoint {
    pub reported: Option<f64>,
    last_write: Option<Write>,
    /// When a write was last confirmed.
    echoed: Option<i64>,
    /// The set-point that the device showed after the last write, if it rounded that write.
    rounded: Option<f32>,
    /// The writes that the device has not yet echoed, oldest first.
    unanswered: Vec<Write>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct HighEnd {
    reported: Option<f32>,
    written: Option<f32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Write {
    time: i64,
    set_point: f64,
    replaced: Option<f64>,
}

fn is_recent(time: Option<i64>, span: i64, now: i64) -> bool {
    time.is_some_and(|time| (0..=span).contains(&(now - time)))
}

impl MainSetPoint {
    /// Takes a reported set-point. Returns how far it has moved, unless a write of the guard's explains that.
    fn take(&mut self, rules: &Rules, set_point: f64, now: i64) -> Option<f64> {
        let by =
            self.reported.replace(set_point).map(|before| set_point - before).filter(|by| by.abs() > 0.01);
        if let Some(echoed) = self.unanswered.iter().rposition(|write| rules.same(write.set_point, set_point))
        {
            self.unanswered.drain(..=echoed);
            self.echoed = Some(now);
            return None;
        }
        let write = self.last_write;
        let is_settling = self.is_settling(now);
        // A device that has not moved may only be repeating itself, unless rounding must have left it where it was.
        let reach = if by.is_some() { ROUNDING } else { ROUNDING / 2.0 };
        let is_near = write.is_some_and(|write| (write.set_point - set_point).abs() <= reach);
        if is_near && (is_settling || !self.unanswered.is_empty()) {
            (self.rounded, self.echoed) = (Some(set_point as f32), Some(now));
            self.unanswered.clear();
            return None;
        }
        let repeats_old_value = is_settling && write.is_some_and(|write| write.replaced == Some(set_point));
        if repeats_old_value { None } else { by }
    }

    fn is_settling(&self, now: i64) -> bool {
        is_recent(self.written_at(), SETTLING, now)
    }

    pub fn written_at(&self) -> Option<i64> {
        self.last_write.map(|write| write.time)
    }

    pub fn shows(&self, rules: &Rules, set_point: f64) -> bool {
        let was_rounded =
            self.rounded.is_some() && self.rounded == self.reported.map(|celsius| celsius as f32);
        let written = if was_rounded { self.last_write.map(|write| write.set_point) } else { None };
        [self.reported, written].into_iter().flatten().any(|shown| rules.same(shown, set_point))
    }

    /// The set-point that the guard last wrote, if the device shows it.
    fn ours(&self, rules: &Rules) -> Option<f64> {
        self.last_write.map(|write| write.set_point).filter(|&written| self.shows(rules, written))
    }

    fn note_write(&mut self, rules: &Rules, set_point: f64, now: i64) {
        let write = Write { time: now, set_point, replaced: self.reported };
        if self.unanswered.len() == MAX_UNANSWERED {
            // The oldest stays, to tell since when the device has been silent.
            self.unanswered.remove(1);
        }
        // What changes nothing has no echo, unless it takes back a write that is still on its way.
        if !self.shows(rules, set_point) || !self.unanswered.is_empty() {
            self.unanswered.push(write);
            self.rounded = None;
        }
        self.last_write = Some(write);
    }

    pub fn is_unresponsive(&self, now: i64) -> bool {
        self.unanswered.first().is_some_and(|write| now - write.time >= ECHO_TIMEOUT)
    }
}

impl HighEnd {
    fn take(&mut self, high: f64, is_settling: bool) -> Option<f64> {
        let by = self
            .reported
            .replace(high as f32)
            .map(|before| high - f64::from(before))
            .filter(|by| by.abs() > 0.01);
        let is_echo =
            self.written.take_if(|written| (f64::from(*written) - high).abs() <= ROUNDING).is_some();
        let awaits_echo = is_settling && self.written.is_some();
        if is_echo || awaits_echo { None } else { by }
    }
}

impl Presets {
    fn take(&mut self, rules: &Rules, named: Option<Preset>, main: &MainSetPoint, now: i64) {
        if let Some(preset) = named.filter(|&preset| Some(preset) != self.shown) {
            self.shown = Some(preset);
            self.chosen = if preset == Preset::Ordinary { None } else { self.chosen.or(Some(now)) };
        }
        // The preset and the set-point are separate messages, and either may come first.
        let Some((preset, set_point)) = self.shown.zip(main.ours(rules)) else { return };
        let came_with_a_write = main.is_settling(now) || is_recent(main.echoed, TOGETHER, now);
        let is_known =
            self.ours.is_some_and(|(own, celsius)| own == preset && rules.same(celsius, set_point));
        // Nobody's Away is cancelled because it came at the moment of a write.
        let follows_set_points = rules.is_entity || preset == Preset::Eco;
        if is_recent(self.chosen, TOGETHER, now) && follows_set_points && (came_with_a_write || is_known) {
            (self.chosen, self.ours) = (None, Some((preset, set_point)));
        }
    }
}

impl Dial {
    pub fn report(&mut self, rules: &Rules, status: DeviceStatus, now: i64) -> Report {
        let circumstances =
            |dial: &Self| (dial.preset.chosen.is_some(), dial.has_open_window, dial.is_unavailable);
        let (before, mode_before) = (circumstances(self), self.mode);
        self.take_mode(status.mode);
        self.has_open_window = status.has_open_window.unwrap_or(self.has_open_window);
        self.is_unavailable |= status.is_unavailable;

        // Some devices show "off" as 0, whatever their unit.
        let celsius = |degrees: Option<f64>| {
            let celsius =
                degrees.map(|degrees| if degrees == 0.0 { OFF } else { rules.unit.to_celsius(degrees) });
            celsius.filter(|celsius| (-50.0..=100.0).contains(celsius))
        };
        let main = celsius(if self.is_range() { status.low } else { status.set_point });
        if main.is_some_and(|set_point| self.is_the_blueprints(rules, set_point)) {
            self.main.note_write(rules, rules.fallback(Season::Heating), now);
            self.changed = Some(now);
        }
        let moved = main.and_then(|set_point| self.main.take(rules, set_point, now));
        let high = if self.is_range() { celsius(status.high) } else { None };
        let high_moved = high.and_then(|high| self.high.take(high, self.main.is_settling(now)));
        self.preset.take(rules, status.preset, &self.main, now);

        if circumstances(self) != before || mode_before.is_some_and(|mode| Some(mode) != self.mode) {
            self.changed = Some(now);
            return Report::Changed;
        }
        match moved.or(high_moved) {
            Some(by) if self.rewrite_at.is_none() && !is_recent(self.changed, TOGETHER, now) => {
                self.main.unanswered.clear();
                let to = if moved.is_some() { main } else { None };
                Report::Moved { to, is_warmer: by > 0.0 }
            }
            _ => Report::Nothing,
        }
    }

    fn take_mode(&mut self, mode: Option<DeviceMode>) {
        let Some(mode) = mode else { return };
        let meaning = |dial: &Self| (dial.season(), dial.is_range());
        let before = meaning(self);
        (self.mode, self.is_unavailable) = (Some(mode), false);
        if meaning(self) != before {
            (self.main, self.high) = Default::default();
        }
    }

    fn is_the_blueprints(&self, rules: &Rules, set_point: f64) -> bool {
        let is_fallback = rules.same(set_point, rules.fallback(Season::Heating));
        let has_moved = self.main.reported.is_some_and(|before| !rules.same(before, set_point));
        self.was_offline
            && rules.is_entity
            && (self.mode == Some(DeviceMode::Heating) || self.is_range())
            && is_fallback
            && has_moved
    }

    /// What its one set-point, or the low end of its range, is for.
    pub fn season(&self) -> Season {
        if self.mode == Some(DeviceMode::Cooling) { Season::Cooling } else { Season::Heating }
    }

    pub fn is_range(&self) -> bool {
        self.mode == Some(DeviceMode::Range)
    }

    /// Its Home Assistant has stopped, or has started.
    pub fn hub(&mut self, is_online: bool, now: i64) {
        self.rewrite_at = Some(now + if is_online { STARTING } else { RESTARTING });
    }

    /// The reason not to write to the device, if there is one, in a home whose controls are planned for `season`.
    pub fn doubt(&self, rules: &Rules, season: Season) -> Option<Alert> {
        match (self.mode, self.main.reported) {
            _ if self.is_unavailable => Some(Alert::Unavailable),
            (Some(DeviceMode::Other), _) => Some(Alert::NotHeating),
            (Some(DeviceMode::Unregulated), _) => Some(Alert::Unregulated),
            (Some(DeviceMode::Cooling | DeviceMode::Range), _) if !rules.cools(season) => {
                Some(Alert::Cooling)
            }
            (Some(DeviceMode::Off), _) => None,
            (_, Some(set_point)) if rules.is_entity && !PLAUSIBLE.contains(&set_point) => {
                Some(Alert::ImplausibleDevice)
            }
            (None, None) if rules.is_entity => Some(Alert::ModeUnknown),
            _ => None,
        }
    }

    pub fn is_off(&self) -> bool {
        self.mode == Some(DeviceMode::Off) || self.main.reported.is_some_and(|set_point| set_point <= OFF)
    }

    pub fn reported(&self) -> Option<SetPoints> {
        Some(SetPoints { main: self.main.reported?, high: self.high.reported.map(f64::from) })
    }

    /// The set-points that the device will show once it has taken the pending writes.
    pub fn expected(&self) -> Option<SetPoints> {
        let main = self.main.unanswered.last().map(|write| write.set_point).or(self.main.reported)?;
        Some(SetPoints { main, high: self.high.written.or(self.high.reported).map(f64::from) })
    }

    /// Whether the device has confirmed `wanted`, and no other write is on its way to it.
    pub fn shows(&self, rules: &Rules, wanted: SetPoints) -> bool {
        let is_expected = self.expected().is_some_and(|expected| Self::same_high(rules, expected, wanted));
        let is_on_its_way =
            self.main.unanswered.last().is_some_and(|write| !rules.same(write.set_point, wanted.main));
        self.main.shows(rules, wanted.main) && is_expected && !is_on_its_way && self.high.written.is_none()
    }

    fn same_high(rules: &Rules, one: SetPoints, wanted: SetPoints) -> bool {
        wanted.high.is_none_or(|wanted| one.high.is_some_and(|high| rules.same(high, wanted)))
    }

    /// Lets time pass. A clock that was set back must not lock the device for as long.
    pub fn advance(&mut self, rules: &Rules, is_reachable: bool, now: i64) {
        let writes = self.main.last_write.iter_mut().chain(&mut self.main.unanswered);
        writes
            .map(|write| &mut write.time)
            .chain(&mut self.preset.chosen)
            .for_each(|time| *time = now.min(*time));
        self.rewrite_at = self.rewrite_at.map(|time| time.min(now + RESTARTING));
        // Nothing was to be written after the restart, so a new set-point is someone's choice again.
        self.rewrite_at.take_if(|time| now >= *time + SETTLING + rules.control_life());
        self.was_offline &= !is_reachable;
    }

    /// Notes a write and returns true. Returns false if the write is needless, or is too soon and not urgent.
    pub fn write(&mut self, rules: &Rules, wanted: SetPoints, is_urgent: bool, now: i64) -> bool {
        let is_waiting = !self.main.unanswered.is_empty() || self.high.written.is_some();
        let is_same =
            |told: SetPoints| rules.same(told.main, wanted.main) && Self::same_high(rules, told, wanted);
        let pause = match (is_waiting && self.expected().is_some_and(is_same), is_urgent) {
            (true, _) => rules.dwell.max(ECHO_TIMEOUT),
            (false, true) => 0,
            (false, false) => rules.dwell,
        };
        let is_too_soon = self.main.written_at().is_some_and(|time| now - time < pause);
        if self.rewrite_at.map_or(is_too_soon || self.shows(rules, wanted), |time| now < time) {
            return false;
        }
        if self.rewrite_at.take().is_some() {
            self.changed = Some(now);
        }
        let is_new = |&high: &f64| self.high.reported.is_none_or(|shown| !rules.same(shown.into(), high));
        self.high.written = wanted.high.filter(is_new).map(|high| high as f32);
        self.main.note_write(rules, wanted.main, now);
        true
    }
}
