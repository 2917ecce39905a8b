//! The sets of states that an eavesdropper may want to tell from the rest.

use super::Day;

/// A state is rare if it occurs on fewer days than this, or in a smaller share of the steps.
const RARE_DAYS: usize = 8;
const RARE_SHARE: f64 = 0.02;

/// One state, or all the rare ones.
#[derive(Clone, Copy)]
pub(crate) struct Secret {
    /// A bit for each of its states.
    states: u64,
    pub is_rare: bool,
}

impl Secret {
    /// Each state in turn, and then the rare ones as one if there are several, and others beside them.
    pub fn all(states: usize, truth: &[Option<u8>], days: &[Day]) -> Vec<Self> {
        let steps = truth.iter().flatten().count() as f64;
        let new = |states: u64| {
            let is_in = |state: &&u8| states >> **state & 1 == 1;
            let counts =
                days.iter().map(|day| truth[day.rows.clone()].iter().flatten().filter(is_in).count());
            let (days, inside) =
                counts.fold((0, 0), |(days, all), count| (days + usize::from(count > 0), all + count));
            Self { states, is_rare: days < RARE_DAYS || (inside as f64) < RARE_SHARE * steps }
        };
        let mut secrets: Vec<Self> = (0..states).map(|state| new(1 << state)).collect();
        let rare: u64 = secrets.iter().filter(|secret| secret.is_rare).map(|secret| secret.states).sum();
        secrets.extend((2..states as u32).contains(&rare.count_ones()).then(|| new(rare)));
        secrets
    }

    pub fn holds(self, state: usize) -> bool {
        self.states >> state & 1 == 1
    }

    pub fn states(self) -> impl Iterator<Item = usize> {
        let mut left = self.states;
        std::iter::from_fn(move || {
            let state = (left != 0).then(|| left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            state
        })
    }
}

/// Whether a state's name is one under which logs say that nobody is in.
pub(crate) fn is_absence(state: &str) -> bool {
    ["away", "not_home", "unoccupied", "vacant", "absent"].iter().any(|name| name.eq_ignore_ascii_case(state))
}
