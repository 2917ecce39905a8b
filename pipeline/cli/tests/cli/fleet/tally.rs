//! How a fleet's rows differ from those of `run`.

use std::collections::HashMap;

use adaparl_kafka::Carried;

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    pub lost: usize,
    pub repeated: usize,
    /// Rows with another value, or of a step that should not exist.
    pub differing: usize,
    /// Rows that come after a later step of their user.
    pub reordered: usize,
}

impl Tally {
    pub fn of<R: Carried + PartialEq>(found: &[R], expected: &[R], step: fn(&R) -> i64) -> Self {
        let mut unseen: HashMap<_, _> =
            expected.iter().map(|row| ((row.user(), step(row)), (row, true))).collect();
        let (mut tally, mut latest) = (Self::default(), HashMap::new());
        for row in found {
            match unseen.get_mut(&(row.user(), step(row))) {
                Some((twin, is_unseen)) => {
                    tally.repeated += usize::from(!std::mem::replace(is_unseen, false));
                    tally.differing += usize::from(*twin != row);
                }
                None => tally.differing += 1,
            }
            tally.reordered += usize::from(latest.insert(row.user(), step(row)) > Some(step(row)));
        }
        Self { lost: unseen.values().filter(|(_, is_unseen)| *is_unseen).count(), ..tally }
    }
}

#[test]
fn the_tally_sees_each_kind_of_fault() {
    let row = |(step, action)| adaparl_schemas::Action { user: "a".into(), step, time: 0, action };
    let expected = [(1, 60.0), (2, 61.0), (3, 62.0), (4, 63.0)].map(row);
    let found = [(2, 61.0), (2, 61.0), (1, 60.0), (3, 70.0)].map(row);
    assert_eq!(
        Tally::of(&found, &expected, |row| row.step),
        Tally { lost: 1, repeated: 1, differing: 1, reordered: 1 }
    );
}
