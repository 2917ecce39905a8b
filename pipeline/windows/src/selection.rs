//! The rows that a reader wants.

/// Files and row groups that cannot hold such rows are skipped. Other rows may still come.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// From this time on, in Unix milliseconds.
    pub from: Option<i64>,
    /// Before this time.
    pub to: Option<i64>,
    /// Only these users, unless there are none.
    pub users: Vec<String>,
}

impl Selection {
    /// Whether it meets the times from `first` to `last`, where `None` is no bound.
    pub(crate) fn overlaps(&self, first: Option<i64>, last: Option<i64>) -> bool {
        self.from.zip(last).is_none_or(|(from, last)| from <= last)
            && self.to.zip(first).is_none_or(|(to, first)| first < to)
    }

    pub(crate) fn wants_any(&self, is_there: impl Fn(&str) -> bool) -> bool {
        self.users.is_empty() || self.users.iter().any(|user| is_there(user))
    }
}
