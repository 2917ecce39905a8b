//! The likeliest state given one action.

use super::{Attack, Attacker, TrainingSet, look_up, smooth};
use crate::series::ActionSeries;

pub(crate) const ATTACK: Attack = Attack {
    name: "per_step_bayes",
    description: "Reads one action at a time",
    remedy: None,
    is_trained: true,
    reads_values: true,
    prepare: |seen| seen.varies().then(|| Box::new(PerStepBayes(seen.actions)) as _),
};

struct PerStepBayes<'a>(pub &'a ActionSeries);

impl Attacker for PerStepBayes<'_> {
    fn predict(&self, training: &TrainingSet) -> Vec<f32> {
        let (symbol, states, prior) = (&self.0.symbol, training.states, training.prior());
        let mut table = vec![0.0; self.0.symbols * states];
        training.examples().for_each(|(row, state)| table[usize::from(symbol[row]) * states + state] += 1.0);
        table.chunks_mut(states).for_each(|counts| smooth(counts, &prior, 0.5));
        look_up(&table, states, symbol.iter().map(|&symbol| symbol.into()))
    }
}
