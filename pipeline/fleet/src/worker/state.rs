//! The life cycle of a partition that a worker has restored.
//!
//! ```text
//!                         the fleet's settings change
//! restored ──> Running ───────────────────────────────> Outdated
//!    │            ^                                         │
//!    │            └───────── every user is saved ───────────┘
//!    └───────> Unsettled ─── every user is saved ──> restored again
//!
//! any state ── revoked, or the worker stops ──> Leaving ── every user is saved ──> dropped
//! ```
//!
//! Only a running partition takes input. In each other state it writes snapshots until every user has a current
//! one, so that whatever comes next needs no recovery.

/// Where a partition is in its life cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// It takes input.
    Running,
    /// The fleet has newer settings. A recovery knows only one set of them, so every user is saved before the
    /// switch.
    Outdated,
    /// The partition was recovered under other settings, or up to another offset than the group's.
    Unsettled {
        /// The offset at which the recovery ended.
        recovered_until: i64,
    },
    /// Another worker will get it.
    Leaving {
        /// The offset at which the recovery ended, if the partition was unsettled.
        recovered_until: Option<i64>,
    },
}

impl State {
    /// The state after the fleet's settings have changed. A partition that will be dropped need not switch.
    pub fn outdated(self) -> Self {
        if self == Self::Running { Self::Outdated } else { self }
    }

    /// The state after the partition was revoked, or the worker was told to stop.
    pub fn leaving(self) -> Self {
        Self::Leaving { recovered_until: self.recovered_until() }
    }

    /// The offset that the users' state reflects, where that may not be the partition's position.
    pub fn recovered_until(self) -> Option<i64> {
        match self {
            Self::Running | Self::Outdated => None,
            Self::Unsettled { recovered_until } => Some(recovered_until),
            Self::Leaving { recovered_until } => recovered_until,
        }
    }

    pub fn is_leaving(self) -> bool {
        matches!(self, Self::Leaving { .. })
    }

    /// Whether the partition is dropped from memory once every user is saved.
    pub fn ends_in_drop(self) -> bool {
        matches!(self, Self::Unsettled { .. } | Self::Leaving { .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_settings_never_keep_a_partition_that_must_go() {
        assert_eq!(State::Running.outdated(), State::Outdated);
        for state in [State::Unsettled { recovered_until: 7 }, State::Running.leaving()] {
            assert_eq!(state.outdated(), state);
            assert!(state.ends_in_drop());
        }
    }

    #[test]
    fn an_unsettled_partition_that_leaves_still_tells_its_next_owner_where_recovery_ended() {
        assert_eq!(State::Unsettled { recovered_until: 7 }.leaving().leaving().recovered_until(), Some(7));
        assert_eq!(State::Outdated.leaving().recovered_until(), None);
    }
}
