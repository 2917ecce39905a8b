//! A positive control: plants a leak of known size in a user's actions, to check that the attacker would see one.

use crate::series::{ActionSeries, Series};

const SPELL_MILLIS: i64 = 2 * 3_600_000;

/// The main signal, with an action of its own for each state in some spells of two hours. Reading those gives an
/// advantage of `size`.
pub(crate) fn planted(series: &Series, size: f64) -> ActionSeries {
    // A pair of steps is put in order if either of them is shown.
    let (actions, share) = (&series.actions, 1.0 - (1.0 - size).sqrt());
    let action = |row: usize| {
        // Multiples of the golden ratio spread the spells evenly over days and hours.
        let spell = actions.time[row].div_euclid(SPELL_MILLIS) as u32;
        let is_shown = f64::from(spell.wrapping_mul(0x9E37_79B9)) < share * f64::from(u32::MAX);
        let shown_state = if is_shown { series.truth[row] } else { None };
        match shown_state {
            // The states take turns below and above all other actions.
            Some(state) => {
                actions.symbols as f64
                    * (0.5 + f64::from(2 + state / 2) * [-1.0, 1.0][usize::from(state % 2)])
            }
            None => actions.symbol[row].into(),
        }
    };
    actions.with_numbers("planted", (0..actions.rows()).map(action))
}
