//! `shield`: a stand-in takes the place of the states to hide, and a plan gives the action.
//!
//! The plan is a guarantee: while it stands, the actions cannot tell apart two states that share
//! one. The stand-in is a defence whose strength can only be measured.

use serde::{Deserialize, Serialize};

use super::stand_in::StandIn;
use super::{DAILY_FADE, plan};
use crate::key::Purpose;
use crate::learn::config::StateSet;
use crate::learn::table::Table;
use crate::learn::{Chosen, Turn};
use crate::{LocalTime, Shape};

#[derive(Serialize, Deserialize)]
pub(super) struct Shield {
    budget_bits: f64,
    hidden: StateSet,
    stand_in: Option<StandIn>,
    /// Whether the stand-in acted at the last step.
    hiding: bool,
    /// Steps shown in each state.
    shown: Box<[f32]>,
    /// The action for each state; empty before the first revision.
    pub plan: Vec<u8>,
    /// The last action, and for how many steps it has been sent.
    held: Option<(u8, u32)>,
}

impl Shield {
    pub fn new(shape: &Shape) -> Self {
        let shown = vec![0.0; shape.states.len()].into();
        Self {
            budget_bits: 0.0,
            hidden: StateSet::default(),
            stand_in: None,
            hiding: false,
            shown,
            plan: Vec::new(),
            held: None,
        }
    }

    /// Takes the policy's parameters, and says whether they are new.
    pub fn set_terms(&mut self, budget_bits: f64, hidden: StateSet, shape: &Shape) -> bool {
        let changed = (budget_bits, hidden) != (self.budget_bits, self.hidden);
        if hidden != self.hidden {
            *self = Self {
                hidden,
                stand_in: (!hidden.is_empty()).then(|| StandIn::new(hidden, shape)),
                ..Self::new(shape)
            };
        }
        self.budget_bits = budget_bits;
        changed
    }

    pub fn fits(&self, shape: &Shape) -> bool {
        let mut actions = self.plan.iter().chain(self.held.as_ref().map(|(action, _)| action));
        [self.shown.len(), self.plan.len()] == [shape.states.len(); 2]
            && actions.all(|&action| usize::from(action) < shape.actions.len())
            && self.stand_in.as_ref().is_none_or(|stand_in| stand_in.fits(shape))
    }

    pub fn revise(&mut self, worth: &Table<f64>) {
        let shares = plan::shares(&self.shown, |state| !self.hidden.contains(state));
        let current = Some(&self.plan[..]).filter(|plan| !plan.is_empty());
        self.plan = plan::revise(current, worth, &shares, self.budget_bits);
        self.shown.iter_mut().for_each(|count| *count *= DAILY_FADE);
    }

    pub fn choose(&mut self, turn: &Turn, clock: LocalTime) -> Chosen {
        let is_hidden = !turn.is_known && self.stand_in.is_some() || self.hidden.contains(turn.state);
        let shown = match &mut self.stand_in {
            Some(stand_in) if is_hidden => stand_in.act(clock, &mut turn.stream(Purpose::StandIn)),
            Some(stand_in) => stand_in.watch(turn.state, clock),
            None => turn.state,
        };
        self.shown[usize::from(shown)] += f32::from(turn.is_known);
        // People come home on their feet, so a change at that very step would mark the moment.
        let returns = std::mem::replace(&mut self.hiding, is_hidden) && !self.hiding;
        // The dwell looks at actions alone, so it tells nothing that they do not.
        let wanted = self.plan[usize::from(shown)];
        let kept = self
            .held
            .filter(|&(action, steps)| action == wanted || returns || steps < turn.outlook.dwell_steps());
        let action =
            self.held.insert(kept.map_or((wanted, 1), |(action, steps)| (action, steps.saturating_add(1)))).0;
        let planned = if self.hiding { "stand_in" } else { "plan" };
        Chosen { action, reason: if action == wanted { planned } else { "dwell" } }
    }
}
