//! When one user's rows begin and end, and whether a mistyped date lies far from the rest.

use jiff::Timestamp;

use crate::{Error, InputConfig, Place, Problem};

const DAY_MILLIS: i64 = 86_400_000;

/// A row's time, and where the row is.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub time: i64,
    pub file: usize,
    pub line: u64,
}

/// Rows with no long gap among them.
#[derive(Clone, Copy)]
struct Stretch {
    first: Mark,
    last: Mark,
    rows: u64,
}

impl Stretch {
    fn absorb(&mut self, other: &Self) {
        if other.first.time < self.first.time {
            self.first = other.first;
        }
        if other.last.time > self.last.time {
            self.last = other.last;
        }
        self.rows += other.rows;
    }
}

/// Takes rows in any order, and keeps only the ends of their stretches.
#[derive(Clone)]
pub(crate) struct Span {
    stretches: Vec<Stretch>,
    max_gap: i64,
}

impl Span {
    pub fn new(input: &InputConfig) -> Self {
        Self { stretches: Vec::new(), max_gap: i64::from(input.max_gap_days.get()) * DAY_MILLIS }
    }

    pub fn add(&mut self, mark: Mark) {
        self.insert(Stretch { first: mark, last: mark, rows: 1 });
    }

    pub fn merge(&mut self, other: &Self) {
        other.stretches.iter().for_each(|stretch| self.insert(*stretch));
    }

    fn insert(&mut self, new: Stretch) {
        let reaches =
            |earlier: &Stretch, later: &Stretch| later.first.time - earlier.last.time <= self.max_gap;
        let at = self.stretches.partition_point(|stretch| !reaches(stretch, &new));
        match self.stretches.get_mut(at) {
            Some(stretch) if reaches(&new, stretch) => stretch.absorb(&new),
            _ => {
                self.stretches.reserve_exact(1);
                self.stretches.insert(at, new);
            }
        }
        while self.stretches.get(at + 1).is_some_and(|next| reaches(&self.stretches[at], next)) {
            let next = self.stretches.remove(at + 1);
            self.stretches[at].absorb(&next);
        }
    }

    pub fn rows(&self) -> u64 {
        self.stretches.iter().map(|stretch| stretch.rows).sum()
    }

    /// The first and last time, if there are rows. A gap is blamed on the side with fewer rows.
    pub fn ends(&self, user: &str, files: &[Place]) -> Result<Option<(i64, i64)>, Error> {
        let (stray, neighbour) = match &self.stretches[..] {
            [] => return Ok(None),
            [only] => return Ok(Some((only.first.time, only.last.time))),
            [before, after, ..] if before.rows < after.rows => (before.last, after.first),
            [before, after, ..] => (after.first, before.last),
        };
        let place = |mark: Mark| files[mark.file].clone().at(mark.line);
        Err(place(stray).refuse(Problem::Gap {
            user: user.to_owned(),
            time: Timestamp::from_millisecond(stray.time).unwrap_or_default(),
            days: (stray.time - neighbour.time).abs() / DAY_MILLIS,
            neighbour: place(neighbour),
        }))
    }
}
