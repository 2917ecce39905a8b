//! Chooses the set-point that a guard writes in each state. Set-points are in Celsius.

use super::presence::Presence;
use super::{Guard, GuardState, Plan, Rules, SetPoints};
use crate::apps::thermostat::Season;

impl Guard {
    /// What to write now, if anything. The device must be reachable.
    pub(super) fn write(&mut self, rules: &Rules, plan: &Plan, now: i64) -> Option<SetPoints> {
        let is_urgent = std::mem::take(&mut self.is_urgent);
        let departs = self.state.lowers() || self.hand.hold.is_some() || self.votes.is_some();
        self.has_departed |= departs;
        let wanted = self.wanted(rules, plan, now)?;
        let allowed = rules.fit(self.dial.season(), wanted);
        // After a restart the device is written to whatever it shows, unless the limits would turn a vote round.
        let must_rewrite =
            self.dial.rewrite_at.is_some() && (self.votes.is_none() || rules.same(allowed.main, wanted.main));
        if !must_rewrite && self.dial.shows(rules, wanted) {
            self.has_departed = departs;
            return None;
        }
        self.dial.write(rules, allowed, is_urgent, now).then_some(allowed)
    }

    /// What the device should show. It lies outside the limits only where a hand has put it there.
    fn wanted(&self, rules: &Rules, plan: &Plan, now: i64) -> Option<SetPoints> {
        let season = self.dial.season();
        let both_ends = |of: &dyn Fn(Season) -> f64| {
            rules.fit(
                season,
                SetPoints { main: of(season), high: self.dial.is_range().then(|| of(Season::Cooling)) },
            )
        };
        let planned = match self.state {
            GuardState::Shadow | GuardState::Standby | GuardState::Off | GuardState::Preset => return None,
            // A valve in its own window mode looks after itself.
            GuardState::Airing { .. } if self.dial.has_open_window => return None,
            GuardState::Airing { .. } => {
                let cheapest = both_ends(&|season| rules.cheapest(season));
                let is_cheaper = |shown: SetPoints| season.sign() * (shown.main - cheapest.main) < 0.0;
                // A hand may have gone further than the limits let a pause go. A range's other end must pause all the same.
                let is_enough = |shown: SetPoints| is_cheaper(shown) && shown.high >= cheapest.high;
                return (!self.dial.expected().is_some_and(is_enough)).then_some(cheapest);
            }
            GuardState::Held { .. } => self.hand.hold.and_then(|hold| hold.at),
            GuardState::Holiday { .. } => plan.holiday.map(|holiday| {
                both_ends(&|season| {
                    if season == Season::Heating { holiday.floor } else { rules.cheapest(season) }
                })
            }),
            GuardState::Returning { .. } => {
                plan.holiday.map(|holiday| both_ends(&|season| holiday.ahead[season as usize].0))
            }
            GuardState::Fallback => Some(both_ends(&|season| rules.fallback(season))),
            GuardState::SetBack { .. } | GuardState::Active => match self.controls.fresh(rules, now) {
                Some(_) => Some(both_ends(&|season| self.following(rules, plan, season, now))),
                // With no control, the household's own programme is the way back.
                None => (self.has_departed && self.votes.is_none())
                    .then(|| both_ends(&|season| plan.programme[season as usize])),
            },
        };
        match (planned, self.votes) {
            (Some(planned), Some(votes)) => Some(votes.bound(planned)),
            (None, Some(votes)) => self.dial.expected().map(|expected| votes.bound(expected)),
            (planned, None) => planned,
        }
    }

    /// The set-point that is asked for. It is the control, if that was planned for this season and an action can
    /// express the household's temperature. Otherwise it is the household's own programme.
    fn asked(&self, plan: &Plan, season: Season) -> f64 {
        let falls_short = |control: f64| plan.last_action.is_some_and(|last| (control - last).abs() < 0.05);
        let control = self.controls.planned_for(season).filter(|&control| !falls_short(control));
        control.unwrap_or(plan.programme[season as usize])
    }

    /// The set-point that is [asked for](Self::asked), after any set-back or boost.
    fn following(&self, rules: &Rules, plan: &Plan, season: Season, now: i64) -> f64 {
        let asked = self.asked(plan, season);
        let is_up = self.presence == Presence::Up && self.controls.has_fresh_action(rules, now);
        match (self.state, rules.setback, rules.boost) {
            (GuardState::SetBack { .. }, Some(kelvins), _) => asked - season.sign() * kelvins,
            (_, _, Some(least)) if is_up && season == Season::Heating => asked.max(least),
            _ => asked,
        }
    }

    /// What the cloud last asked for, as the device would take it.
    pub(super) fn proposed(&self, rules: &Rules, plan: &Plan) -> Option<f64> {
        // A device that has said nothing is taken to do what the controls are planned for.
        let season =
            if self.dial.mode.is_none() && !rules.applies() { plan.season } else { self.dial.season() };
        self.controls.control.map(|_| rules.nearest(season, self.asked(plan, season)))
    }
}
