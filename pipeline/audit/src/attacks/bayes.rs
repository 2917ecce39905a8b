//! The likeliest state given one action.

use super::{Attacker, Lesson, lean_on, look_up};
use crate::series::Overheard;

pub(super) struct PerStepBayes<'a>(pub &'a Overheard);

impl Attacker for PerStepBayes<'_> {
    fn beliefs(&self, lesson: &Lesson) -> Vec<f32> {
        let (symbol, states, prior) = (&self.0.symbol, lesson.states, lesson.prior());
        let mut table = vec![0.0; self.0.symbols * states];
        lesson.taught().for_each(|(row, state)| table[usize::from(symbol[row]) * states + state] += 1.0);
        table.chunks_mut(states).for_each(|counts| lean_on(counts, &prior, 0.5));
        look_up(&table, states, symbol.iter().map(|&symbol| symbol.into()))
    }
}
